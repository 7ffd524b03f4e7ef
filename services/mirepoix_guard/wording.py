"""Phrases that several hazards share."""

from collections.abc import Sequence

LEAVE = "Treat it as a fire: get everyone out and call for help."
GAS_ADVICE = "Touch no switch and light nothing. Turn the gas off, open the windows and get out."
MONOXIDE_ADVICE = "Get everyone into fresh air now, and call for help."
PAST_LIMIT = "a sensor is past its limit"


def where(place: str) -> str:
    return f" ({place})" if place else ""


def duration(length_s: float) -> str:
    if length_s < 120:
        return f"{length_s:.0f} seconds"
    return f"{length_s / 60:.0f} minutes" if length_s < 10_800 else f"{length_s / 3600:.0f} hours"


def exact_duration(length_s: float) -> str:
    """For a setting, which rounding would misquote."""
    if length_s >= 120 and not length_s % 60:
        return f"{length_s / 60:g} minutes"
    return f"{length_s:g} second{'s' * (length_s != 1)}"


def listed(clauses: Sequence[str]) -> str:
    return ", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))


def fire_reason(clauses: Sequence[str], critical: bool) -> str:
    if critical:
        return f"Fire: {listed(clauses)}. Get everyone out, and put no water on burning oil."
    return f"There may be a fire: {listed(clauses)}. Go and look."


def sensor_name(source: str, sensor: str) -> str:
    """A Home Assistant entity's one field is called "state"."""
    return " ".join(
        filter(None, [source, "" if source and sensor in ("state", source) else sensor])
    )
