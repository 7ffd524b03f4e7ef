"""Sensors that have gone silent, stuck or impossible, each judged against its own rhythm."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_NOTICE, SEVERITY_WARNING
from mirepoix_guard import heat as heating
from mirepoix_guard.pulses import (
    CAMERA,
    GAUGES,
    STATES,
    Pulses,
    is_installed,
    is_media,
    is_periodic,
)
from mirepoix_guard.reports import Report, Sample
from mirepoix_guard.settings import PAN_CEILING_C
from mirepoix_guard.state import Concern, Heat, KitchenState, Pulse, Subject
from mirepoix_guard.wording import duration, sensor_name, where

SENSOR_FAULT, PAN_LOST = "sensor-fault", "pan-sensor-lost"
SILENT, STUCK, IMPOSSIBLE = "silent", "stuck", "impossible"

MINUTE, HOUR = 60, 3600
FORGET_S = 7 * 24 * HOUR
SETTLE_S = 5 * MINUTE
"""A notice outlasts its fault by this, so that a flaky sensor makes one."""
CHANCE_OF_REPEATS = 1e-7
IMPOSSIBLE_READINGS, IMPOSSIBLE_FOR_S = 3, 30
FROZEN_FOR_S = 10 * MINUTE
HOT_C = 115
"""Past boiling."""
COLDEST_C, POWER_ON_C = -50, 85
FULL_HEAT_C_PER_S = 0.5
"""As oil climbed in the two real fires, from frying heat on."""
PAN_LOST_FOR_S = HOUR
NEARBY_S = 2 * MINUTE

_PROBES = {pb.QUANTITY_PAN_TEMPERATURE, pb.QUANTITY_AIR_TEMPERATURE, pb.QUANTITY_OVEN_TEMPERATURE}


@dataclass(frozen=True)
class _Kitchen:
    now: float
    heard_time: float
    """When any sensor last reported."""
    cooking_s: float
    frying_s: float


def judge(state: KitchenState, now: float) -> tuple[Pulses, list[Concern], set[Subject]]:
    """Returns the pulses with their faults, the concerns, and the incidents to hold open."""
    if not state.pulses:
        return state.pulses, [], set()
    heats = state.heats.values()
    pans = [each for each in heats if heating.is_pan(each)]
    kitchen = _Kitchen(
        now,
        max(each.handled_time for each in state.pulses.values()),
        max([0, *(each.last_on - each.on_since for each in heats if each.on_since is not None)]),
        max([0, *(each.last_on - each.hard_since for each in pans if each.hard_since is not None)]),
    )
    pulses, held = {}, set()
    concerns: list[Concern] = []
    faulty: dict[tuple[str, str], list[Pulse]] = {}
    rules: dict[tuple[str, str], str] = {}
    for key, pulse in state.pulses.items():
        if now - pulse.handled_time > (FORGET_S if is_installed(pulse) else HOUR):
            continue
        pan = state.heats.get(key)
        if pan and not (heating.is_pan(pan) and pan.value >= HOT_C):
            pan = None
        fault = _fault(pulse, kitchen, hot=pan is not None)
        if fault == STUCK and not pulse.fault and _is_alarmed(pulse, state):
            fault = ""  # It has reached the end of its scale.
        if fault or pulse.fault:
            pulse = replace(pulse, fault=fault, fault_time=now)
        pulses[key] = pulse
        if fault and pan and now - _since(pulse) < PAN_LOST_FOR_S:
            concerns += _pan_lost(pulse, pan, _rule(pulse, kitchen, hot=True), state, now)
        elif fault:
            device = pulse.source, pulse.place
            faulty.setdefault(device, []).append(pulse)
            if device not in rules:
                rules[device] = _rule(pulse, kitchen, hot=pan is not None)
        elif pulse.fault_time and now - pulse.fault_time < SETTLE_S:
            held.add(Subject(SENSOR_FAULT, pulse.place, False))
            if now - pulse.fault_time < MINUTE:
                held.add(Subject(PAN_LOST, pulse.place, False))
    concerns += (_notice(group, rules[device], now) for device, group in faulty.items())
    return pulses, concerns, held


def screen(report: Report, heats: heating.Heats) -> Report:
    """Set aside what only a failed probe reads, such as zero from a pan that was just frying."""
    failed = [each for each in report.samples if _has_failed(each, heats)]
    if not failed:
        return report
    sound = [each for each in report.samples if not _has_failed(each, heats)]
    return replace(report, samples=sound, impossible=[*report.impossible, *failed])


def _has_failed(sample: Sample, heats: heating.Heats) -> bool:
    if sample.quantity not in _PROBES or (sample.value > 0 and sample.value != POWER_ON_C):
        return False
    last = heats.get(sample.key)
    return sample.value < COLDEST_C or bool(last and last.value >= heating.FRYING_C)


def silence_limit(pulse: Pulse, hot: bool = False) -> float:
    """The longest gap is left out, as it may have been an outage."""
    rhythm = pulse.rhythm
    if hot:
        # A hot pan's temperature never stands still for long, so even an idle sensor would speak.
        return min(max(4 * rhythm.usual_s, MINUTE), 15 * MINUTE) if rhythm.gaps else 3 * MINUTE
    if is_media(pulse) or is_periodic(pulse):
        return max(4 * rhythm.usual_s, 3 * rhythm.second_longest_s, 2 * MINUTE)
    learned = rhythm.gaps >= 20 and pulse.kind in GAUGES
    return max(3 * rhythm.longest_s, 2 * HOUR if learned else 25 * HOUR)


def _fault(pulse: Pulse, kitchen: _Kitchen, hot: bool) -> str:
    silent_s = kitchen.now - pulse.handled_time
    if _reads_impossibly(pulse, silent_s):
        return IMPOSSIBLE
    if silent_s >= MINUTE and is_installed(pulse):
        if silent_s >= _allowed_silence_s(pulse, kitchen, hot):
            return IMPOSSIBLE if pulse.impossible else SILENT
        if pulse.fault == SILENT and kitchen.now - pulse.fault_time < silent_s:
            return SILENT
    return STUCK if pulse.repeats >= 6 and _is_stuck(pulse, kitchen, hot) else ""


def _rule(pulse: Pulse, kitchen: _Kitchen, hot: bool) -> str:
    """The one by which `_fault` found its fault."""
    if _reads_impossibly(pulse, kitchen.now - pulse.handled_time):
        return (
            f"{IMPOSSIBLE_READINGS} impossible readings, "
            f"with no sound one for {duration(IMPOSSIBLE_FOR_S)}"
        )
    if pulse.fault != STUCK:
        length = duration(_allowed_silence_s(pulse, kitchen, hot))
        lack = "no possible reading" if pulse.fault == IMPOSSIBLE else "silence"
        return f"{lack} for {length}, which is too long for this {_thing(pulse)}'s rhythm"
    if pulse.kind == CAMERA:
        return f"the same picture through {duration(FROZEN_FOR_S)} of cooking"
    if is_media(pulse):
        return f"no new sound through {duration(FROZEN_FOR_S)} of frying"
    length = duration(_allowed_rest_s(pulse, hot))
    return f"one value for {length} or more, from a sensor that used to waver"


def _reads_impossibly(pulse: Pulse, silent_s: float) -> bool:
    return pulse.impossible >= IMPOSSIBLE_READINGS and silent_s >= IMPOSSIBLE_FOR_S


def _allowed_silence_s(pulse: Pulse, kitchen: _Kitchen, hot: bool) -> float:
    limit_s = silence_limit(pulse, hot)
    # A room's thermometer is only a backstop: an idle kitchen's logger may rest.
    idle = not kitchen.cooking_s and kitchen.heard_time - pulse.handled_time < MINUTE
    return max(limit_s, 2 * HOUR) if idle and pulse.kind == "air-temperature" else limit_s


def _is_stuck(pulse: Pulse, kitchen: _Kitchen, hot: bool) -> bool:
    still_s = pulse.handled_time - pulse.change_time
    if pulse.fault == STUCK:
        return still_s >= MINUTE
    if is_media(pulse):
        # A dark, quiet kitchen is the same all night, but not while food is on.
        busy_s = kitchen.cooking_s if pulse.kind == CAMERA else kitchen.frying_s
        return is_installed(pulse) and min(still_s, busy_s) >= FROZEN_FOR_S
    if pulse.kind not in GAUGES or not pulse.value:
        return False
    if pulse.jitter < 0.2 and not (hot and _is_fine(pulse)):
        return False
    if (
        pulse.liveliness < 0.3
        or (1 - min(pulse.liveliness, 0.9)) ** pulse.repeats > CHANCE_OF_REPEATS
    ):
        return False
    return still_s >= _allowed_rest_s(pulse, hot)


def _is_fine(pulse: Pulse) -> bool:
    """A sensor that counts in whole degrees may rest on one. A finer one on a hot pan cannot."""
    return all(abs(each - round(each)) > 0.01 for each in (2 * pulse.value, 1.8 * pulse.value))


def _allowed_rest_s(pulse: Pulse, hot: bool) -> float:
    """The less it used to move, the longer it may rest."""
    if hot:
        return min((3 if _is_fine(pulse) else 6) / pulse.liveliness**2, 8) * MINUTE
    return 25 / pulse.liveliness**2 * MINUTE


def _is_alarmed(pulse: Pulse, state: KitchenState) -> bool:
    names = pulse.source, pulse.sensor, pulse.place
    return any(
        track.alarmed and (track.source, track.sensor, track.place) == names
        for track in state.tracks.values()
    )


def _since(pulse: Pulse) -> float:
    return pulse.change_time if pulse.fault == STUCK else pulse.handled_time


def _pan_lost(
    pulse: Pulse, pan: Heat, rule: str, state: KitchenState, now: float
) -> Iterator[Concern]:
    subject = Subject(PAN_LOST, pulse.place, False)
    lost = f"The pan{where(pan.place)} was at {pan.value:.0f} °C, and {_described(pulse, now)}."
    witness = f"{pulse.source}\n{pulse.sensor}"
    rule = f"a pan at {HOT_C} °C or more, and then {rule}"
    yield Concern(subject, SEVERITY_WARNING, f"{lost} Go and look.", now, witness, limit=rule)
    incident = next((each for each in state.incidents if each.subject == subject), None)
    # Being stuck is only a suspicion, so people get the whole time to answer.
    since = (incident.open_time if incident else now) if pulse.fault == STUCK else _since(pulse)
    could_burn = now - since >= (PAN_CEILING_C - pan.value) / FULL_HEAT_C_PER_S
    answered = incident is not None and incident.acknowledged
    watched = now - state.presence.attended_time < NEARBY_S
    hobs = heating.hobs_at(state.heats, pan.place).values()
    hob_off = bool(hobs) and all(now - each.last_on > NEARBY_S for each in hobs)
    if pulse.fault == STUCK and not hobs:
        return  # A suspicion alone must not cut the power.
    if could_burn and not (answered or watched or hob_off):
        reason = f"{lost} It may be overheating by now. Turn the heat off."
        rule = (
            f"a pan whose sensor is lost for long enough to reach {PAN_CEILING_C} °C, "
            f"at {FULL_HEAT_C_PER_S} °C a second"
        )
        yield Concern(subject, SEVERITY_CRITICAL, reason, now, witness, limit=rule)


def _notice(group: Sequence[Pulse], rule: str, now: float) -> Concern:
    """One for each device, however many of its sensors failed."""
    first = group[0]
    described = _described(first, now)
    others = _others(group[1:])
    reason = f"{described[0].upper()}{described[1:]}{others}. Until it is fixed, it guards nothing."
    subject = Subject(SENSOR_FAULT, first.place, False)
    return Concern(subject, SEVERITY_NOTICE, reason, now, first.source or first.sensor, limit=rule)


def _others(pulses: Collection[Pulse]) -> str:
    names = ", ".join(f"'{each.sensor or each.kind}'" for each in list(pulses)[:5])
    return names and f"; {names} of the same device failed too"


def _thing(pulse: Pulse) -> str:
    return pulse.kind if is_media(pulse) else "detector" if pulse.kind in STATES else "sensor"


def _described(pulse: Pulse, now: float) -> str:
    name = f"the {_thing(pulse)} '{sensor_name(pulse.source, pulse.sensor)}'"
    length = duration(now - _since(pulse))
    if pulse.fault == IMPOSSIBLE:
        return f"{name} gives impossible readings"
    if pulse.fault == STUCK:
        return f"{name} has given exactly the same for {length}"
    usual = is_periodic(pulse) and max(1, pulse.rhythm.usual_s)
    return f"{name} has been silent for {length}" + (
        f", though it reports every {usual:.0f} s" if usual else ""
    )
