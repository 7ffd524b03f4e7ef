"""The guard: a pure function of a kitchen's state and one event."""

from dataclasses import replace

from mirepoix.messages import seconds
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_guard import perceived, physical
from mirepoix_guard.incidents import clear_others, raise_concerns
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState, Subject

Event = Observation | Detection | None
"""Standardised readings, a detection, or None for the passing of time."""


def step(
    state: KitchenState, event: Event, now: float, settings: GuardSettings
) -> tuple[KitchenState, list[Alert]]:
    tracks, sightings, time = state.tracks, state.sightings, now
    if isinstance(event, Observation):
        time = seconds(event.event_time)
        tracks, concerns = physical.measure(tracks, event, settings)
    elif isinstance(event, Detection):
        limit_passed = any(physical.is_raging(track, now) for track in tracks.values())
        sightings, concerns = perceived.perceive(sightings, event, now, limit_passed, settings)
    else:
        tracks, concerns = physical.wait(tracks, now, settings)
        sightings = perceived.forget(sightings, now, settings)
    incidents = state.incidents
    alerts: list[Alert] = []
    if concerns:
        incidents, alerts = raise_concerns(state.kitchen, incidents, concerns)
    if incidents:
        held = {physical.subject(each) for each in tracks.values() if each.alarmed}
        held |= {Subject(sighting.kind, "", sighting.late) for sighting in sightings}
        incidents, cleared = clear_others(state.kitchen, incidents, held, time, event is not None)
        alerts += cleared
    return replace(state, tracks=tracks, sightings=sightings, incidents=incidents), alerts
