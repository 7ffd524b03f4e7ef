"""Events for the guard's `step`, each as the guard's time and what happened then."""

import random

from mirepoix.messages import plain_name, seconds, timestamp
from mirepoix.readings import standardise
from mirepoix.v1.alert_pb2 import TRANSITION_ESCALATED, TRANSITION_OPENED, Severity, Transition
from mirepoix.v1.command_pb2 import Command
from mirepoix.v1.detection_pb2 import HAZARD_FIRE, HAZARD_NONE, Detection, Mass
from mirepoix.v1.embedding_pb2 import MODALITY_SENSOR, MODALITY_VISION, NOVELTY_FRESH, Embedding
from mirepoix.v1.observation_pb2 import Observation, Reading, Readings
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import step

UNITS = {
    "pan": "°C",
    "air": "°C",
    "oven": "°C",
    "smoke": "1/m",
    "co": "ppm",
    "gas": "%LEL",
    "hob": "W",
    "battery": "%",
}


def reading(time, sensor, value, place="", late=False, source="", received=None):
    if isinstance(value, bool):
        sent = Reading(sensor=sensor, state=value, place=place)
    else:
        sent = Reading(sensor=sensor, value=value, unit=UNITS[sensor], place=place)
    received, impossible = time if received is None else received, []
    return received, Observation(
        source=source,
        event_time=timestamp(time),
        receive_time=timestamp(received),
        late=late,
        readings=Readings(readings=standardise([sent], impossible)[0], impossible=impossible),
    )


def series(sensor, values, every=10, start=0, **options):
    return [reading(start + every * i, sensor, each, **options) for i, each in enumerate(values)]


def steady(sensor, value, length_s, every=10, noise=0, **options):
    count, generator = int(length_s / every), random.Random(0)
    values = [value + generator.gauss(0, noise) if noise else value for _ in range(count)]
    return series(sensor, values, every, **options)


def detection(time, *witnesses, hazard=HAZARD_FIRE, alarm=None):
    """Each witness is a modality and an observation's id, and perhaps its parent's."""
    made = Detection(hazard={"fire_belief": 0.9 if hazard == HAZARD_FIRE else 0})
    for index, (modality, name, *parent) in enumerate(witnesses):
        embedding = Embedding(
            modality=modality,
            observation_id=name,
            parent_id="".join(parent),
            event_time=timestamp(time),
        )
        made.context.inputs.add(embedding=embedding)
        masses = [Mass(hazards=[hazard], mass=0.9)]
        made.findings.add(input_index=index, masses=masses, smoke_alarm=alarm)
        made.hazard.finding_indexes.append(index)
    return time, made


def part(modality, time, fire=0.0, alarm=None, **fields):
    """An input, with its own head's mass on fire and score for a smoke alarm."""
    name = fields.pop("observation_id", f"{modality} at {time}")
    made = Embedding(modality=modality, observation_id=name, event_time=timestamp(time), **fields)
    return made, fire, alarm


def fused(time, score, *parts, rows=None):
    """A detection with a situation of all its parts, or one for each of `rows` and its score."""
    made = Detection()
    for index, (embedding, fire, alarm) in enumerate(parts):
        made.context.inputs.add(embedding=embedding)
        if embedding.modality != MODALITY_SENSOR:
            masses = [Mass(hazards=[HAZARD_FIRE], mass=fire)]
            if embedding.modality == MODALITY_VISION:
                masses.append(Mass(hazards=[HAZARD_NONE], mass=0.95 - fire))
            made.hazard.finding_indexes.append(len(made.findings))
            made.findings.add(input_index=index, masses=masses, smoke_alarm=alarm)
            made.hazard.fire_belief = max(made.hazard.fire_belief, fire)
    for index, (row, fire) in enumerate((rows or {tuple(range(len(parts))): score}).items()):
        made.context.fused.add(input_indexes=row)
        hazards = [{"name": "none", "score": 1 - fire}, {"name": "fire", "score": fire}]
        made.situations.add(fused_index=index, hazards=hazards)
    return time, made


def perceived(time, modality, person, vector=None, novelty=NOVELTY_FRESH):
    """A frame or a sound, which differs from the others unless `vector` is given."""
    embedding = Embedding(
        modality=modality,
        source="device",
        event_time=timestamp(time),
        novelty=novelty,
        vector=vector or str(time).encode(),
    )
    made = Detection(findings=[{"person": person}])
    made.context.inputs.add(embedding=embedding)
    return time, made


def command(time, **action):
    return time, Command(id=f"at {time}", actor="ann", **action)


def tick(time):
    return time, None


def with_ticks(*streams, until=0, every=5):
    events = [event for stream in streams for event in stream]
    times = [time for time, _ in events]
    ticks = map(tick, range(int(min(times)), int(max(until, *times)) + 1, every))
    return sorted([*events, *ticks], key=lambda event: event[0])


def run(events, **settings):
    state, alerts, limits = KitchenState("home"), [], GuardSettings(**settings)
    for now, event in events:
        state, new = step(state, event, now, limits)
        alerts += new
    for alert in alerts:
        assert bool(alert.limit) + bool(alert.judgement) == (alert.kind != "drill"), alert
    return alerts


def told(events, **settings):
    """Each alert's time, kind, and severity or other transition."""
    return [
        (
            seconds(alert.event_time),
            alert.kind,
            plain_name(
                Severity.Name(alert.severity)
                if alert.transition in (TRANSITION_OPENED, TRANSITION_ESCALATED)
                else Transition.Name(alert.transition)
            ),
        )
        for alert in run(events, **settings)
    ]
