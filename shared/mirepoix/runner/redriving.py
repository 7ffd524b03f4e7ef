"""Reads the dead letters on Kafka, and sends them again to the handler that they failed in."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from mirepoix.bus import Outgoing, topics
from mirepoix.bus.kafka import KafkaBus
from mirepoix.bus.topics import Topic
from mirepoix.errors import InvalidInputError
from mirepoix.messages import LATE_S, parse, seconds
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.runner_pb2 import DeadLetter

_REDRIVABLE = {
    topic.name: topic
    for topic in (
        topics.INGEST_READINGS,
        topics.INGEST_DEVICES,
        topics.OBSERVATIONS_SENSOR,
        topics.ALERTS,
    )
}
"""These carry their own time. An old acknowledgement, say, would quiet today's alarm."""

State = Literal["waiting", "redriven", "not-kept", "partly-handled", "expired"]
_Identity = tuple[str, str, str]


@dataclass(frozen=True)
class Letter:
    key: str
    letter: DeadLetter
    state: State

    @property
    def kitchen(self) -> str:
        """An outside producer's key need not be the kitchen."""
        if self.letter.topic == topics.INGEST_READINGS.name and self.letter.payload:
            return parse(Observation, self.letter.payload).kitchen
        return self.key


def read_letters(bus: KafkaBus) -> list[Letter]:
    """Oldest first. A message that failed more than once is there once, with its last failure."""
    answered = {
        (_identity(each), seconds(each.fail_time)) for _, each in _read(bus, topics.REDRIVEN)
    }
    # A re-drive keeps the key, so all of one message's letters lie in one partition, in order.
    latest = {_identity(each): (key, each) for key, each in _read(bus, topics.DEAD_LETTERS)}
    letters = [
        Letter(key, each, _state(each, (identity, seconds(each.fail_time)) in answered))
        for identity, (key, each) in latest.items()
    ]
    return sorted(letters, key=lambda each: _sent_order(each.letter))


def redrive(bus: KafkaBus, letters: Sequence[Letter], now: float) -> None:
    """Send waiting letters. One that a crash here sends twice has the same id and time."""
    bus.publish([_again(each, now) for each in letters])
    bus.publish([Outgoing(topics.REDRIVEN, each.key, _receipt(each.letter)) for each in letters])


def _read(bus: KafkaBus, topic: Topic) -> Iterator[tuple[str, DeadLetter]]:
    for record in bus.read_whole(topic, bus.partitions_of(topic)):
        with suppress(InvalidInputError):  # Someone else wrote it.
            yield record.key, parse(DeadLetter, record.value)


def _identity(letter: DeadLetter) -> _Identity:
    return letter.service, letter.topic, letter.position


def _sent_order(letter: DeadLetter) -> list[int]:
    return [int(each) for each in reversed(letter.position.split(":")) if each.isdecimal()]


def _state(letter: DeadLetter, answered: bool) -> State:
    if answered:
        return "redriven"
    if not letter.payload:
        return "not-kept"
    if letter.partly_handled:
        return "partly-handled"
    return "waiting" if letter.topic in _REDRIVABLE else "expired"


def _again(given: Letter, now: float) -> Outgoing:
    letter, topic = given.letter, _REDRIVABLE[given.letter.topic]
    message = parse(topic.message, letter.payload)
    if topic is topics.OBSERVATIONS_SENSOR and isinstance(message, Observation):
        # It does not pass the gateway again, which would say so.
        message.late |= now - seconds(message.event_time) > LATE_S
    return Outgoing(topic, given.key, message, redrive=f"{letter.service} {letter.position}")


def _receipt(letter: DeadLetter) -> DeadLetter:
    service, topic, position = _identity(letter)
    return DeadLetter(service=service, topic=topic, position=position, fail_time=letter.fail_time)
