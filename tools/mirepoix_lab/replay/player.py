"""Sends timed observations through the gateway and the services behind it."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mirepoix.bus import Outgoing, Record, topics
from mirepoix.inference import Inference
from mirepoix.kitchens import Kitchens
from mirepoix.kitchens.settings import kitchens_in
from mirepoix.messages import seconds
from mirepoix.runner.lockstep import Lockstep
from mirepoix.runner.service import Service
from mirepoix.settings import SERVICES, Settings
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.runner_pb2 import DeadLetter
from mirepoix_guard.physical import patience

START = 1_000_000_000.0
"""The Unix time at which every replay begins, so that a replay gives the same alerts each time."""


@dataclass(frozen=True)
class Cue:
    offset_s: float
    observation: Observation
    origin: str
    """Where it came from, for a message about a fault."""


@dataclass(frozen=True)
class Fault:
    text: str


Outcome = Alert | Detection | Fault


def offset_of(alert: Alert) -> float:
    return round(seconds(alert.event_time) - START, 3)


class Player:
    """Starts with the gateway and the guard, which need no model."""

    def __init__(self, settings: Settings, inference: Inference, kitchen: str = "") -> None:
        """`kitchen` names the one in the settings whose mappings and limits apply."""
        self._settings = settings
        # Unique, as a server keeps a key frame for each kitchen that calls it.
        self._kitchen = f"replay-{uuid.uuid4()}"
        set_up = Kitchen()
        set_up.CopyFrom(Kitchens(kitchens_in(settings.kitchens, settings.mappings)).get(kitchen))
        set_up.name = self._kitchen
        self._lockstep = Lockstep(
            inference,
            [topics.ALERTS, topics.DETECTIONS, topics.DEAD_LETTERS],
            Kitchens([set_up], default_limits=settings.services.get("guard")),
        )
        self._last_reading_s: float | None = None
        self._interval_s: float | None = None
        self.add(self.load(name) for name in ("gateway", "guard"))

    def load(self, name: str) -> Service:
        """Safe to call from another thread while the player plays."""
        service = SERVICES.create(
            name, self._settings.services.get(name), name, self._lockstep.host
        )
        service.load()
        return service

    def add(self, services: Iterable[Service]) -> None:
        """Give them in the order in which messages pass through them."""
        for service in services:
            self._lockstep.add(service)

    def play(self, cue: Cue) -> Iterator[Outcome]:
        yield from _outcomes(self._lockstep.advance(START + cue.offset_s), "")
        cue.observation.kitchen = self._kitchen
        topic = topics.INGEST_MEDIA
        if cue.observation.HasField("readings"):
            topic = topics.INGEST_READINGS
            if self._last_reading_s is not None:
                self._interval_s = cue.offset_s - self._last_reading_s or self._interval_s
            self._last_reading_s = cue.offset_s
        sent = Outgoing(topic, self._kitchen, cue.observation)
        yield from _outcomes(self._lockstep.publish([sent]), cue.origin)

    def finish(self) -> Iterator[Outcome]:
        """Wait until the next reading is overdue, as a live guard would."""
        wait_s = max(10, patience(self._interval_s))
        yield from _outcomes(self._lockstep.advance(self._lockstep.now + wait_s), "")


def _outcomes(records: Iterable[Record], origin: str) -> Iterator[Outcome]:
    for record in records:
        message = record.topic.message.FromString(record.value)
        if isinstance(message, DeadLetter):
            yield Fault(f"{origin}: {message.cause}" if origin else message.cause)
        elif isinstance(message, Alert | Detection):
            yield message
