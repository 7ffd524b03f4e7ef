"""Sends timed observations through the gateway and the services behind it."""

import math
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from mirepoix.bus import Outgoing, Record, topics
from mirepoix.inference import Inference
from mirepoix.kitchens import Kitchens
from mirepoix.kitchens.settings import kitchens_in
from mirepoix.messages import seconds, timestamp
from mirepoix.runner.lockstep import Lockstep
from mirepoix.runner.service import Service
from mirepoix.settings import SERVICES, Settings
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.runner_pb2 import DeadLetter
from mirepoix_guard.breaches import patience, suspense
from mirepoix_guard.health import PAN_LOST, SENSOR_FAULT
from mirepoix_lab.replay.rest import is_at_rest

START = 1_000_000_000.0
"""The Unix time at which every replay begins, so that a replay gives the same alerts each time."""
TICK_S = 15
TICK_SHARE = 0.01
"""Ticks spread out to this share of the time since the last cue, so a year's gap takes 1,100."""
TICKS_A_GAP = 20
"""In a slow log's usual gap, which is as finely as the log itself knows anything."""


@dataclass(frozen=True)
class Cue:
    offset_s: float
    observation: Observation
    origin: str | None
    """Where it came from, for a message about a fault. None for a repeat, whose fault is known."""
    idle_s: float = 0
    """Time just before it in which all was at rest, and which the services need not live."""


@dataclass(frozen=True)
class Fault:
    text: str


Outcome = Alert | Detection | Fault


def offset_of(alert: Alert) -> float:
    return round(seconds(alert.event_time) - START, 3)


class Player:
    """Starts with the gateway and the guard, which need no model."""

    def __init__(
        self, settings: Settings, inference: Inference, kitchen: str = "", *, played_as: str = ""
    ) -> None:
        """`kitchen` names the one in the settings whose mappings and limits apply."""
        self._settings = settings
        # Unique, as a server keeps a key frame for each kitchen that calls it.
        self._kitchen = played_as or f"replay-{uuid.uuid4()}"
        set_up = Kitchen()
        set_up.CopyFrom(Kitchens(kitchens_in(settings.kitchens, settings.mappings)).get(kitchen))
        set_up.name = self._kitchen
        self._lockstep = Lockstep(
            inference,
            [topics.ALERTS, topics.DETECTIONS, topics.DEAD_LETTERS],
            Kitchens([set_up], default_limits=settings.services.get("guard")),
            settings.weights(),
        )
        self.host = self._lockstep.host
        self._heard: dict[tuple[str, str, str], tuple[float, float | None]] = {}
        """Each sensor's last time and interval."""
        self._restless: set[tuple[str, str, str]] = set()
        self._gap_s = self._skipped_s = 0.0
        self.add(self.load(name) for name in ("gateway", "guard"))

    def load(self, name: str, **changes: object) -> Service:
        """`changes` are to its settings. Safe to call from another thread during play."""
        given = self._settings.services.get(name)
        if changes:
            given = SERVICES.settings(name, given, name).model_dump(exclude_unset=True) | changes
        service = SERVICES.create(name, given, name, self.host)
        service.load()
        return service

    def add(self, services: Iterable[Service]) -> None:
        """Give them in the order in which messages pass through them."""
        for service in services:
            self._lockstep.add(service)

    def play(self, cue: Cue) -> Iterator[Outcome]:
        self._skipped_s += cue.idle_s
        yield from self.wait(cue.offset_s)
        cue.observation.kitchen = self._kitchen
        topic = topics.INGEST_MEDIA
        if cue.observation.HasField("readings"):
            topic = topics.INGEST_READINGS
            self._note(cue.observation)
        sent = Outgoing(topic, self._kitchen, cue.observation)
        yield from self._outcomes(self._lockstep.publish([sent]), cue.origin)

    def send(self, output: Outgoing) -> None:
        """Such as someone's answer to an alert. What follows is only on the bus."""
        self._lockstep.publish([output])

    def wait(self, offset_s: float) -> Iterator[Outcome]:
        """Let time pass in steps, as the guard's timers run between readings."""
        start, end = self._lockstep.now, START + offset_s - self._skipped_s
        if start and end > start:
            rhythmic = math.isclose(end - start, self._gap_s, rel_tol=0.1)
            self._gap_s = end - start
            # At rest only a silence could be missed, and a gap as long as the last is none.
            steps = TICKS_A_GAP if self._restless else 1
            least_s = max(TICK_S, self._gap_s / steps if rhythmic else 0)
            now = start
            while (now := now + max(least_s, (now - start) * TICK_SHARE)) < end - 1:
                yield from self._outcomes(self._lockstep.advance(now), "")
        yield from self._outcomes(self._lockstep.advance(max(start, end)), "")

    def finish(self) -> Iterator[Outcome]:
        """Wait until the next readings are overdue, so that the last ones are believed."""
        now = self._lockstep.now
        for waiting in (patience, suspense):
            overdue = (time + waiting(interval_s) for time, interval_s in self._heard.values())
            end = max(now + 10, max(overdue, default=now + waiting(None)))
            for outcome in self.wait(end - START + self._skipped_s + 1e-3):
                # The longer wait is only for a last reading that is dire by itself.
                dire = isinstance(outcome, Alert) and outcome.severity == SEVERITY_CRITICAL
                if not is_about_silence(outcome) and (waiting is patience or dire):
                    yield outcome

    def _note(self, observation: Observation) -> None:
        now = self._lockstep.now
        for reading in observation.readings.readings:
            key = observation.source, reading.sensor, reading.place
            time, interval_s = self._heard.get(key, (now, None))
            self._heard[key] = now, now - time or interval_s
            (self._restless.discard if is_at_rest(reading) else self._restless.add)(key)

    def _outcomes(self, records: Iterable[Record], origin: str | None) -> Iterator[Outcome]:
        for record in records:
            message = record.topic.message.FromString(record.value)
            if isinstance(message, DeadLetter) and origin is not None:
                yield Fault(f"{origin}: {message.cause}" if origin else message.cause)
            elif isinstance(message, Alert):
                if self._skipped_s:
                    time = seconds(message.event_time) + self._skipped_s
                    message.event_time.CopyFrom(timestamp(time))
                yield message
            elif isinstance(message, Detection):
                yield message


def is_about_silence(outcome: Outcome) -> bool:
    """Where a recording ends, its sensors have not failed."""
    return isinstance(outcome, Alert) and outcome.kind in (SENSOR_FAULT, PAN_LOST)
