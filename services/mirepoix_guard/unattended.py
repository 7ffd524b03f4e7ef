"""Heat that is on with nobody seen, heard or sensed."""

from collections.abc import Collection

from msgspec.structs import replace

from mirepoix.alerts import severity_named
from mirepoix.readings.quantities import MEASURES
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import MODALITY_VISION
from mirepoix.v1.observation_pb2 import Quantity, Reading
from mirepoix_guard import heat as heating
from mirepoix_guard.pulses import Pulses, is_overtaken, is_periodic, is_quick_camera
from mirepoix_guard.reports import Report
from mirepoix_guard.settings import Timer, Unattended
from mirepoix_guard.state import Concern, Heat, KitchenState, Presence, Scene, Subject
from mirepoix_guard.wording import duration, exact_duration, where

UNATTENDED = "unattended-cooking"
WARMING_C = 45
GLIMPSES_WITHIN_S = 45
"""A still scene is encoded only once a minute, so a poster cannot confirm itself."""
DESERTED_AFTER_S = 180
SMOKE_LINGERS_S = 300
OCCUPIED_FOR_S = 1800
"""How long one "on" is believed from a sensor that speaks only when it changes."""

_TIMED = {
    "frying": f"a pan at frying heat, from {heating.FRYING_C} °C,",
    "simmering": "a pan on the heat",
    "oven": "an oven on",
    "hob_full": f"a hob drawing {heating.FULL_W} W or more without a break",
    "hob_cycling": "a hob on",
}


def observe(presence: Presence, pulses: Pulses, report: Report, now: float) -> Presence:
    for sample in report.samples:
        if sample.quantity == pb.QUANTITY_OCCUPANCY:
            key = sample.key
            if (last := pulses.get(key)) and is_overtaken(report.time, last.time):
                continue
            if sample.value:
                occupied = tuple(sorted({*presence.occupied, key}))
                presence = replace(presence, occupied=occupied, attended_time=now)
            elif key in presence.occupied:
                occupied = tuple(each for each in presence.occupied if each != key)
                presence = replace(presence, occupied=occupied)
    return presence


def perceive(
    presence: Presence, detection: Detection, new: Collection[int], now: float, settings: Unattended
) -> Presence:
    """`new` has the indexes of the inputs that are neither repeated nor frozen."""
    for finding in detection.findings:
        if finding.input_index not in new or not finding.HasField("person"):
            continue
        if detection.context.inputs[finding.input_index].embedding.modality == MODALITY_VISION:
            presence = replace(presence, sees_people=True)
        if finding.person >= settings.person_score:
            confirmed = presence.glimpse_time and now - presence.glimpse_time <= GLIMPSES_WITHIN_S
            attended_time = now if confirmed else presence.attended_time
            presence = replace(presence, glimpse_time=now, attended_time=attended_time)
    return presence


def be_told(state: KitchenState, now: float, settings: Unattended, *, spoken: bool) -> Presence:
    """Takes an "I'm here", unless it would quiet a critical.

    A voice may be a television's. It counts only until a timer would have run out without any
    voice, so all that is said can no more than double the time to a critical.
    """
    presence = state.presence
    if any(
        each.subject.kind == UNATTENDED and each.severity == SEVERITY_CRITICAL
        for each in state.incidents
    ):
        return presence
    if not spoken:
        return replace(presence, typed_time=now)
    timers = settings.watched if is_watched(presence, state.pulses) else settings.unwatched
    sure_time = max(presence.attended_time, presence.typed_time)
    overdue = any(
        now - max(sure_time, since) >= getattr(timers, name).critical_s
        for heat in state.heats.values()
        if heat.on_since is not None
        for since, name, _ in _timers(heat, state)
    )
    return presence if overdue else replace(presence, spoken_time=now)


def review(presence: Presence, pulses: Pulses, now: float) -> Presence:
    """An occupancy sensor's "on" stands only while the sensor is known to be alive."""
    if not presence.occupied:
        return presence
    occupied = tuple(
        key
        for key in presence.occupied
        if (pulse := pulses.get(key))
        and not pulse.fault
        and (is_periodic(pulse) or now - pulse.handled_time < OCCUPIED_FOR_S)
    )
    attended_time = now if occupied else presence.attended_time
    return replace(presence, occupied=occupied, attended_time=attended_time)


def is_watched(presence: Presence, pulses: Pulses) -> bool:
    """Whether an empty kitchen would be known to be empty.

    A dead sensor still counts, to be safe. One that said "on" long ago may yet be right.
    """
    return any(
        (each.kind == "occupancy" and (each.fault or not each.value or key in presence.occupied))
        or (presence.sees_people and is_quick_camera(each))
        for key, each in pulses.items()
    )


def scene_of(state: KitchenState, now: float) -> Scene:
    frying = tended = False
    for each in state.heats.values():
        if each.last_hard and now - each.last_hard < SMOKE_LINGERS_S and heating.is_pan(each):
            frying, tended = True, tended or each.tended
    if not frying:
        return Scene()
    watched = is_watched(state.presence, state.pulses)
    alone_s = now - state.presence.attended_time if watched else 0
    return Scene(
        frying=alone_s < SMOKE_LINGERS_S,
        tended=tended,
        deserted=alone_s > DESERTED_AFTER_S,
    )


def judge(
    state: KitchenState, now: float, settings: Unattended
) -> tuple[list[Concern], set[Subject]]:
    """Returns the concerns, and the incidents to hold open."""
    concerns, held = [], set()
    presence = state.presence
    attended_time = max(presence.attended_time, presence.typed_time, presence.spoken_time)
    for heat in state.heats.values():
        if heat.on_since is None:
            continue
        subject = Subject(UNATTENDED, heat.place, False)
        if subject in state.standing and now - attended_time >= 60:
            held.add(subject)
        # In a thermostat's pause the timer runs, but the heat may just have been turned off.
        if now - max(attended_time, heat.on_since) < 60 or heat.last_on != now:
            continue
        watched = is_watched(state.presence, state.pulses)
        timers = settings.watched if watched else settings.unwatched
        for since, name, doing in _timers(heat, state):
            timer: Timer = getattr(timers, name)
            alone_s = now - max(attended_time, since)
            if alone_s >= min(timer.notice_s or timer.warning_s, timer.warning_s):
                concerns.append(_concern(heat, doing, alone_s, name, timer, watched, now))
    return concerns, held


def _timers(heat: Heat, state: KitchenState) -> list[tuple[float, str, str]]:
    """Since when each runs, its name in the settings, and what is going on."""
    since, place = heat.on_since or 0, where(heat.place)
    if heat.quantity in (pb.QUANTITY_OVEN_POWER, pb.QUANTITY_OVEN_TEMPERATURE):
        return [(since, "oven", f"The oven{place} has been on")]
    if heating.is_pan(heat):
        gentle = since, "simmering", f"The pan{place} has been on the heat"
        hard = "frying", f"The pan{place} has been at frying heat"
    elif any(_is_on_hob(each, heat, state) for each in state.heats.items()):
        # The pan's own sensor says whether it is frying.
        return [(since, "simmering", f"The hob{place} has been on")]
    else:
        gentle = since, "hob_cycling", f"The hob{place} has been on"
        hard = "hob_full", f"The hob{place} has been at full power"
    return [gentle] if heat.hard_since is None else [(heat.hard_since, *hard), gentle]


def _is_on_hob(other: tuple[str, Heat], hob: Heat, state: KitchenState) -> bool:
    key, pan = other
    works = key in state.pulses and not state.pulses[key].fault
    there = not pan.place or not hob.place or pan.place == hob.place
    return heating.is_pan(pan) and works and there and pan.value >= WARMING_C


def _concern(
    heat: Heat, doing: str, alone_s: float, name: str, timer: Timer, watched: bool, now: float
) -> Concern:
    critical = alone_s >= timer.critical_s
    lesser = "warning" if alone_s >= timer.warning_s else "notice"
    severity = "critical" if critical else lesser
    length = exact_duration(getattr(timer, f"{severity}_s"))
    setting = f"guard.unattended.{'watched' if watched else 'unwatched'}.{name}.{severity}_s"
    nobody = "with no sign of anyone" if watched else "and nothing here can tell if anyone is by it"
    advice = "Turn it off." if critical else "Go and look, or acknowledge this to carry on."
    quantity = Quantity.ValueType(heat.quantity)
    return Concern(
        Subject(UNATTENDED, heat.place, False),
        severity_named(severity),
        f"{doing} for {duration(alone_s)}, {nobody}. {advice}",
        now,
        "",
        Reading(
            sensor=heat.sensor,
            value=heat.value,
            unit=MEASURES[quantity].unit or "",
            quantity=quantity,
            place=heat.place,
        ),
        limit=f"{_TIMED[name]} for {length} with no sign of anyone ({setting})",
    )
