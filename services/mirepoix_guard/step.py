"""The guard: a pure function of a kitchen's state and one event."""

from msgspec.structs import replace

from mirepoix.kitchens.index import MappingIndex
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.command_pb2 import Command
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_guard import (
    allergens,
    breaches,
    commands,
    detectors,
    distress,
    health,
    heat,
    perceived,
    physical,
    power_cuts,
    pulses,
    retiring,
    sightings,
    unattended,
)
from mirepoix_guard.incidents import (
    LINGER_S,
    clear_others,
    end_snoozes,
    linger,
    note_easing,
    raise_concerns,
    review_presumption,
)
from mirepoix_guard.reports import Report, report_of
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import Concern, KitchenState, Scene, Subject

Event = Observation | Detection | Command | Kitchen | None
"""Standardised readings, a detection, a command, a new set-up, or None for the passing of time."""


def step(
    state: KitchenState, event: Event, now: float, settings: GuardSettings
) -> tuple[KitchenState, list[Alert]]:
    before, time = state, now
    alerts: list[Alert] = []
    if isinstance(event, Observation):
        report = report_of(event)
        time = report.time
        state, concerns = _observe(state, report, now, settings)
    elif isinstance(event, Detection):
        state, concerns = _perceive(state, event, now, settings)
    elif isinstance(event, Command):
        state, concerns, alerts = commands.obey(state, event, now, settings)
    elif isinstance(event, Kitchen):
        state, concerns = retiring.retire(state, retiring.remapped(MappingIndex([event]))), []
    else:
        state, concerns = _wait(state, now, settings)
    if not concerns and not state.incidents:
        return state, alerts
    incidents, raised = raise_concerns(state.kitchen, state.incidents, concerns)
    if isinstance(event, Observation):
        incidents = tuple(review_presumption(each, concerns, time) for each in incidents)
    held = _held(state)
    lost = set() if isinstance(event, Observation) else _lost(before, state)
    lately = tuple(each for each in state.cleared if now - each[1] < LINGER_S)
    incidents = tuple(linger(each, each.subject in held, lately, now) for each in incidents)
    held |= {each.subject for each in incidents if now < (each.linger_end_time or now)}
    # What only an outage raised never happened, so the next one is no recurrence.
    ending = (each for each in incidents if each.subject not in held and each.presumed != "outage")
    lately += tuple((each.subject, now) for each in ending)
    incidents, cleared = clear_others(state.kitchen, incidents, held, lost, time)
    incidents, resumed = end_snoozes(state.kitchen, incidents, now)
    if isinstance(event, Observation):
        incidents = tuple(
            note_easing(each, _severity(state, each.subject), time) for each in incidents
        )
    return replace(state, incidents=incidents, cleared=lately), [
        *alerts,
        *raised,
        *cleared,
        *resumed,
    ]


def is_busy(state: KitchenState) -> bool:
    """Whether a timer is running that needs time to pass in small steps."""
    return bool(state.incidents or state.cuts) or (
        any(map(breaches.is_over, state.tracks.values()))
        or any(
            each.on_since is not None or each.value >= heat.ON_C for each in state.heats.values()
        )
    )


def _observe(
    state: KitchenState, report: Report, now: float, settings: GuardSettings
) -> tuple[KitchenState, list[Concern]]:
    report = health.screen(report, state.heats)
    scene = Scene() if report.late else unattended.scene_of(state, now)
    tracks, concerns = physical.measure(state.tracks, report, scene, settings)
    switches, alarms = detectors.observe(state.switches, state.pulses, report, now, settings)
    concerns += alarms
    if report.late:
        return replace(state, tracks=tracks, switches=switches, time=now), concerns
    beats = pulses.observe(state.pulses, report, now)
    heats, plunged = heat.observe(state.heats, report, now)
    presence = unattended.observe(state.presence, state.pulses, report, now)
    if plunged and not unattended.is_watched(presence, beats):
        presence = replace(presence, attended_time=now)
    if state.sightings and heat.has_smoking_pan(heats, now):
        concerns += perceived.confirm(state.sightings, state.incidents, report.time)
    return replace(
        state,
        tracks=tracks,
        switches=switches,
        pulses=beats,
        heats=heats,
        presence=presence,
        time=now,
    ), concerns


def _perceive(
    state: KitchenState, detection: Detection, now: float, settings: GuardSettings
) -> tuple[KitchenState, list[Concern]]:
    beats, new = state.pulses, set()
    for index, each in enumerate(detection.context.inputs):
        beats, is_new = pulses.perceive(beats, each.embedding, now)
        if is_new:
            new.add(index)
    presence = unattended.perceive(state.presence, detection, new, now, settings.unattended)
    limit_passed = any(physical.shows_fire(each, now) for each in state.tracks.values()) or any(
        map(detectors.shows_fire, state.switches.values())
    )
    hot_pan = heat.has_smoking_pan(state.heats, now)
    sighted, concerns = perceived.perceive(
        state.sightings, detection, now, limit_passed, hot_pan, settings
    )
    return replace(state, sightings=sighted, pulses=beats, presence=presence, time=now), concerns


def _wait(
    state: KitchenState, now: float, settings: GuardSettings
) -> tuple[KitchenState, list[Concern]]:
    tracks, concerns = physical.wait(state.tracks, now, settings)
    drilling = state.drill_time is not None and now - state.drill_time < commands.DRILL_S
    distressed = state.distress_time is not None and now - state.distress_time < distress.OPEN_FOR_S
    state = replace(
        state,
        tracks=tracks,
        sightings=state.sightings and sightings.forget(state.sightings, now, settings),
        switches=state.switches and detectors.forget(state.switches, now, settings),
        heats=heat.review(state.heats, state.pulses, now, settings.unattended),
        presence=unattended.review(state.presence, state.pulses, now),
        allergens=state.allergens and allergens.forget(state.allergens, now),
        drill_time=state.drill_time if drilling else None,
        distress_time=state.distress_time if distressed else None,
        time=now,
    )
    beats, faults, failing = health.judge(state, now)
    alone, cooking = unattended.judge(state, now, settings.unattended)
    cuts, outcomes = power_cuts.judge(state, now)
    standing = tuple(sorted(failing | cooking | {each.subject for each in (*faults, *alone)}))
    state = replace(state, pulses=beats, cuts=cuts, standing=standing)
    return state, [*concerns, *faults, *alone, *outcomes]


def _alarmed(state: KitchenState) -> set[Subject]:
    """What sensors say is wrong right now."""
    alarmed = {breaches.subject(each) for each in state.tracks.values() if each.alarmed}
    return alarmed | {each.subject for each in state.switches.values() if each.on}


def _lost(before: KitchenState, after: KitchenState) -> set[Subject]:
    """Those whose sensors are forgotten."""
    gone = before.heats.keys() - after.heats.keys()
    unknown = {Subject(unattended.UNATTENDED, before.heats[key].place, False) for key in gone}
    return unknown | (_alarmed(before) - _alarmed(after))


def _held(state: KitchenState) -> set[Subject]:
    held = {*_alarmed(state), *state.standing, *power_cuts.held(state.cuts)}
    held |= {each.subject for each in state.switches.values()}
    held |= {Subject(each.kind, "", each.late) for each in state.sightings}
    held |= {subject for subject, _ in state.allergens}
    if state.distress_time is not None:
        held.add(distress.DISTRESS)
    return held if state.drill_time is None else held | {commands.DRILL}


def _severity(state: KitchenState, subject: Subject) -> int | None:
    """The worst that its sensors call for now. None for what has no such sensors."""
    if any(each.subject == subject and each.on for each in state.switches.values()):
        return None
    tracks = [each for each in state.tracks.values() if breaches.subject(each) == subject]
    return max(
        (each.severity for each in tracks), default=0 if subject.kind in detectors.KINDS else None
    )
