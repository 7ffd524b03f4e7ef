"""What one sensor's track calls for: now, or once it has gone quiet."""

from collections.abc import Iterator

from msgspec.structs import replace

from mirepoix.alerts import severity_named
from mirepoix.readings.quantities import MEASURES
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_WARNING, Severity
from mirepoix.v1.observation_pb2 import Reading
from mirepoix_guard import dose, trends
from mirepoix_guard.checks import CHECKS
from mirepoix_guard.settings import PAN_CEILING_C, GuardSettings, Limit
from mirepoix_guard.state import Concern, Subject, Track
from mirepoix_guard.unattended import DESERTED_AFTER_S
from mirepoix_guard.wording import duration

MAX_WAIT_S, SLOWEST_S = 90, 600
SOON_S = 60
"""A leap raises nothing if the reading that will settle it is due within this."""

_CEILING = Limit(level=PAN_CEILING_C, severity="critical")
_LEAP = f"a pan's reading that leaps to {PAN_CEILING_C} °C or more, and is not yet confirmed"
_SILENT = ", going by the last reading of a sensor that then fell silent"
_LONE = ", suspected from one reading that nothing has followed"


def subject(track: Track) -> Subject:
    return Subject(CHECKS[track.check].kind, track.place, track.late)


def is_over(track: Track) -> bool:
    return bool(track.over_since) or is_breathed(track)


def patience(interval_s: float | None) -> float:
    """How long after a reading the next is overdue."""
    if interval_s is None or interval_s > SLOWEST_S:
        return MAX_WAIT_S  # It speaks only when something changes, and this may be all.
    return max(1.5 * interval_s, 5)


def suspense(interval_s: float | None) -> float:
    """How long a lone reading over a limit waits for the next. A glitch may lose that one too."""
    return max(patience(interval_s), min(max(4 * (interval_s or 0), 60), 120))


def limits_of(check: str, settings: GuardSettings) -> tuple[Limit, ...]:
    limits = CHECKS[check].limits(settings)
    return (*(limits.limits if limits else ()), *[_CEILING] * (check == "pan"))


def level_of(track: Track, limit: Limit) -> float:
    return round(limit.level + track.allowance[limit.severity == "critical"], 9)


def found(track: Track, settings: GuardSettings) -> list[Concern]:
    if track.doubted:
        # Critical as soon as the next reading agrees, or fails to come.
        if track.leaps.bit_count() > 1 or patience(track.interval_s) > SOON_S:
            reason = f"The pan's sensor leapt to {track.value:.0f} °C. Check the pan now."
            return [_concern(track, SEVERITY_WARNING, reason, _LEAP, track.time)]
        return []
    if not is_over(track):
        return []
    held = (limit for limit, due in _exceeded(track, settings) if track.time >= due)
    concerns = [_breach(track, limit, track.time) for limit in held]
    return [*concerns, _overdose(track, track.time)] if track.dose >= 1 else concerns


def projected(track: Track, deserted: bool) -> Iterator[Concern]:
    from_c = trends.DESERTED_FROM_C if deserted else trends.PAST_COOKING_C
    if not from_c <= track.value < PAN_CEILING_C:
        return
    if (left_s := trends.seconds_to_ceiling(track.history, from_c)) is not None:
        reason = (
            f"{CHECKS['pan'].stated(track.value, track.place)} and climbing"
            f"{', with nobody there' * deserted}: it will reach {PAN_CEILING_C} in about "
            f"{duration(max(10, round(left_s, -1)))}. {CHECKS['pan'].warning}"
        )
        alone = f", with nobody there for {duration(DESERTED_AFTER_S)}" if deserted else ""
        rule = (
            f"a pan past {from_c} °C whose trend reaches {PAN_CEILING_C} °C within "
            f"{duration(trends.CREEP_HORIZON_S)}{alone}"
        )
        yield _concern(track, SEVERITY_WARNING, reason, rule, track.time)


def believed(track: Track, silent_s: float, settings: GuardSettings) -> Iterator[Concern]:
    lone = all(since == track.time for since in track.over_since.values())
    sure_s = suspense(track.interval_s) if lone else patience(track.interval_s)
    uneasy_s = min(max(2.5 * (track.interval_s or MAX_WAIT_S), 35), MAX_WAIT_S, sure_s)
    if silent_s < uneasy_s:
        return
    basis = _SILENT if silent_s >= sure_s else _LONE
    concerns = [_breach(track, limit, due, basis) for limit, due in _exceeded(track, settings)]
    if track.check == "monoxide":
        left_s = (1 - track.dose) * dose.seconds_to_alarm(track.value)
        concerns.append(_overdose(track, track.time + left_s, basis))
    for concern in concerns:
        if track.time + silent_s < concern.time:
            continue
        if silent_s >= sure_s:
            yield replace(concern, time=max(concern.time, track.time + sure_s))
        elif concern.severity == SEVERITY_CRITICAL:
            stated = CHECKS[track.check].stated(track.level, track.place)
            reason = f"{stated}, by one reading that nothing has followed. Go and look."
            time = max(concern.time, track.time + uneasy_s)
            yield _concern(track, SEVERITY_WARNING, reason, concern.limit, time)


def is_breathed(track: Track) -> bool:
    return track.check == "monoxide" and track.value >= dose.LOWEST_PPM


def _exceeded(track: Track, settings: GuardSettings) -> Iterator[tuple[Limit, float]]:
    """Each limit that its last reading is over, and when that will have been held."""
    for limit in limits_of(track.check, settings) if track.over_since else ():
        level = level_of(track, limit)
        if track.level >= level and (since := track.over_since.get(level)) is not None:
            yield limit, since + limit.hold_s


def _breach(track: Track, limit: Limit, time: float, basis: str = "") -> Concern:
    check, severity = CHECKS[track.check], severity_named(limit.severity)
    setting = "" if limit is _CEILING else f" ({check.setting})"
    if allowance := track.allowance[limit.severity == "critical"]:
        limit = limit.model_copy(update={"level": level_of(track, limit)})
        setting += f", of which {allowance:g} allows for frying (guard.smoke.frying_allowance)"
    reason = check.reason(track.level, limit, track.place)
    return _concern(track, severity, reason, f"{check.rule(limit)}{setting}{basis}", time)


def _overdose(track: Track, time: float, basis: str = "") -> Concern:
    check = CHECKS[track.check]
    stated = check.stated(track.value, track.place)
    reason = f"{stated}, and has been high for long enough to do harm. {check.critical}"
    length = duration(dose.seconds_to_alarm(track.value))
    rule = f"the dose that {check.watches} {track.value:.0f} {check.unit} gives in {length}{basis}"
    return _concern(track, SEVERITY_CRITICAL, reason, rule, time)


def _concern(
    track: Track, severity: Severity.ValueType, reason: str, rule: str, time: float
) -> Concern:
    quantity = CHECKS[track.check].quantity
    reading = Reading(
        sensor=track.sensor,
        value=track.value,
        unit=MEASURES[quantity].unit or "",
        quantity=quantity,
        place=track.place,
    )
    witness = f"{track.source}\n{track.sensor}"
    return Concern(subject(track), severity, reason, time, witness, reading, limit=rule)
