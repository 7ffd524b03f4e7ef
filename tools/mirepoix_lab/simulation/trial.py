"""Plays an episode through the gateway and the guard, at their defaults, and judges the alerts."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from mirepoix import client
from mirepoix.alerts import RAISING
from mirepoix.bus import Outgoing, Record, topics
from mirepoix.inference.local import LocalInference
from mirepoix.messages import timestamp
from mirepoix.readings.units import ON_OFF
from mirepoix.runner.lockstep import Lockstep
from mirepoix.settings import SERVICES
from mirepoix.v1.alert_pb2 import Alert, Severity
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.runner_pb2 import DeadLetter
from mirepoix_lab.replay.player import START
from mirepoix_lab.simulation.devices import SENSORS, Report
from mirepoix_lab.simulation.episodes import Episode
from mirepoix_lab.simulation.figures import FIGURES
from mirepoix_lab.simulation.hazards import HAZARDS, Course

KITCHEN = "simulated"
TICK_S = 2
"""The longest that the services' clock stands still."""
_UNPLUGGED = f"{FIGURES['glitches.unplugged_c']} °C is not possible"

Perceived = Callable[[float], Iterable[Embedding]]
"""What a camera and a microphone give at each tick."""


@dataclass(frozen=True)
class Raised:
    """An alert that opened or got worse."""

    at_s: float
    """When it was published, which may be after the time that it bears."""
    incident: str
    kind: str
    severity: Severity.ValueType
    reason: str
    doing: str


@dataclass(frozen=True)
class Trial:
    name: str
    scenario: str
    kit: str
    hob: str
    interval_s: int
    cooking_s: int
    length_s: int
    observations: int
    course: Course | None
    raised: Sequence[Raised]
    dead_letters: Sequence[str]
    """Their causes, apart from an unplugged probe's reading, which is rightly refused."""

    @property
    def incidents(self) -> list[Raised]:
        """Each once, at its worst."""
        worst: dict[str, Raised] = {}
        for each in self.raised:
            if each.incident not in worst or each.severity > worst[each.incident].severity:
                worst[each.incident] = each
        return list(worst.values())

    @property
    def caught_s(self) -> float | None:
        """When the first alert that counts for the hazard came, however late."""
        if not self.course:
            return None
        hazard = HAZARDS[self.scenario]
        counting = (
            each.at_s
            for each in self.raised
            if each.at_s >= self.course.onset_s
            and each.kind in hazard.kinds.split()
            and each.severity >= hazard.severity
        )
        return next(counting, None)

    @property
    def lead_s(self) -> float | None:
        """How long before the deadline it was caught."""
        if self.caught_s is None or not self.course or self.course.deadline_s is None:
            return None
        return self.course.deadline_s - self.caught_s

    @property
    def missed(self) -> bool:
        owed = self.course is not None and self.course.deadline_s is not None
        return owed and (self.lead_s is None or self.lead_s < 0)

    @property
    def early(self) -> bool:
        """It alarmed before a standard allows."""
        if self.caught_s is None or not self.course or self.course.not_before_s is None:
            return False
        return self.caught_s < self.course.not_before_s


def trial(episode: Episode, perceived: Perceived | None = None) -> Trial:
    """With `perceived`, the learned models run too."""
    reports = episode.reports()
    raised, dead_letters = [], []
    for at_s, record in _played(reports, episode.kitchen.now_s, perceived):
        message = record.topic.message.FromString(record.value)
        if isinstance(message, DeadLetter) and _UNPLUGGED not in message.cause:
            dead_letters.append(message.cause)
        elif isinstance(message, Alert) and message.transition in RAISING:
            told = message.id, message.kind, message.severity, message.reason
            raised.append(Raised(at_s, *told, episode.doing(at_s)))
    return Trial(
        name=episode.name,
        scenario=episode.scenario,
        kit=episode.kit,
        hob=episode.kitchen.hob.kind,
        interval_s=episode.interval_s,
        cooking_s=episode.cooking_s,
        length_s=episode.kitchen.now_s,
        observations=len(reports),
        course=episode.course,
        raised=raised,
        dead_letters=dead_letters,
    )


def _played(
    reports: Sequence[Report], length_s: int, perceived: Perceived | None
) -> Iterator[tuple[float, Record]]:
    lockstep = Lockstep(LocalInference(), [topics.ALERTS, topics.DEAD_LETTERS])
    lockstep.now = START
    for name in (
        "gateway",
        "guard",
        *(("sensor", "fusion", "classification") if perceived else ()),
    ):
        service = SERVICES.create(name, None, name, lockstep.host)
        service.load()
        lockstep.add(service)
    ticks = ((float(at_s), None) for at_s in range(0, length_s, TICK_S))
    arrivals = ((report.arrival_s, report) for report in reports)
    for at_s, report in heapq.merge(ticks, arrivals, key=lambda event: event[0]):
        if report is None:
            records = lockstep.advance(START + at_s)
            for embedding in perceived(at_s) if perceived else ():
                embedding.kitchen = KITCHEN
                embedding.event_time.CopyFrom(timestamp(START + at_s))
                records += lockstep.publish([Outgoing(topics.EMBEDDINGS, KITCHEN, embedding)])
        else:
            lockstep.now = START + at_s
            sent = Outgoing(topics.INGEST_READINGS, KITCHEN, _observation(report))
            records = lockstep.publish([sent])
        for record in records:
            yield at_s, record


def _observation(report: Report) -> Observation:
    values: dict[str, tuple[float, str] | bool] = {}
    for sensor, value in report.values.items():
        name, unit = SENSORS[sensor]
        values[name] = bool(value) if unit == ON_OFF else (value, unit)
    return client.readings(KITCHEN, values, source=report.device, time=START + report.taken_s)
