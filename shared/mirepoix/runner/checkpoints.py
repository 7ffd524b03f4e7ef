"""Keeps a stateful handler's memory, and its place in its inputs, in a compacted topic."""

import time
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any

import structlog
from google.protobuf.message import Message

from mirepoix.bus import Consumer, Outgoing, Record, topics
from mirepoix.errors import InvalidInputError
from mirepoix.messages import parse
from mirepoix.runner.service import StatefulHandler
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.runner_pb2 import Checkpoint

log = structlog.get_logger()

REMEMBERED = 256
"""A key's observations. A worker commits after so many outputs for a key, so repeats no more."""
_FINGERPRINT_BYTES = 6

_Place = tuple[int, int, int]
"""A record's partition, offset and append time."""


class Checkpoints:
    def __init__(self, handler: StatefulHandler[Any], consumer: Consumer) -> None:
        self._handler = handler
        self._consumer = consumer
        self._epoch = 0
        self._positions: dict[str, dict[str, _Place]] = {}
        self._fingerprints: dict[str, bytes] = {}

    def restore(self) -> list[Outgoing]:
        """Take over the consumer's keys, from the last checkpoint of each one's latest owner."""
        latest: dict[str, Checkpoint] = {}
        for record in self._consumer.read_compacted(self._handler.state_topic):
            try:
                checkpoint = parse(Checkpoint, record.value)
            except InvalidInputError:
                log.error("skipping a damaged checkpoint", kitchen=record.key)
                continue
            if checkpoint.epoch >= latest.get(record.key, checkpoint).epoch:
                latest[record.key] = checkpoint
        # The clock separates two owners that restored the same checkpoints.
        self._epoch = max([time.time_ns(), *(each.epoch + 1 for each in latest.values())])
        self._positions = {
            key: {
                name: (at.partition, at.offset, at.append_time_ms)
                for name, at in each.positions.items()
            }
            for key, each in latest.items()
        }
        self._fingerprints = {key: each.fingerprints for key, each in latest.items()}
        unsent = [
            Outgoing(topics.ALERTS, key, alert)
            for key, each in latest.items()
            for alert in each.unsent_alerts
        ]
        return [*unsent, *self._handler.restore({key: each.state for key, each in latest.items()})]

    def include(self, record: Record) -> bool:
        """Count a record into its key's state. False if it is there already."""
        if not self._consumer.redelivers:
            return True
        positions = self._positions.setdefault(record.key, {})
        place = partition, offset, time_ms = record.partition, record.offset, record.append_time_ms
        last = positions.get(record.topic.name)
        if last and partition == last[0] and offset <= last[1] and time_ms <= last[2]:
            return False
        positions[record.topic.name] = place
        return True

    def handle_once(self, message: Message, record: Record) -> Iterator[Outgoing]:
        """Skip an observation that a sender or the gateway has sent again, as a new record."""
        known = self._fingerprints.get(record.key, b"")
        new = fingerprint(message) if isinstance(message, Observation) and message.id else b""
        if new and new in known:
            return
        yield from self._handler.handle(message, record)
        # Only now, as one that failed may be tried again.
        self._fingerprints[record.key] = (known + new)[-REMEMBERED * _FINGERPRINT_BYTES :]

    def ahead_of(self, outputs: Sequence[Outgoing]) -> list[Outgoing]:
        """The checkpoints to write before the outputs' alerts are published."""
        alerts: dict[str, list[Alert]] = {}
        for output in outputs:
            if isinstance(output.message, Alert):
                alerts.setdefault(output.key, []).append(output.message)
        return [self._checkpoint(key, unsent) for key, unsent in alerts.items()]

    def of(self, keys: Iterable[str]) -> list[Outgoing]:
        return [self._checkpoint(key, ()) for key in {*keys, *self._handler.changed()}]

    def _checkpoint(self, key: str, unsent: Sequence[Alert]) -> Outgoing:
        checkpoint = Checkpoint(
            epoch=self._epoch,
            state=self._handler.snapshot(key),
            unsent_alerts=unsent,
            fingerprints=self._fingerprints.get(key, b""),
        )
        for name, place in self._positions.get(key, {}).items():
            position = checkpoint.positions[name]
            position.partition, position.offset, position.append_time_ms = place
        return Outgoing(self._handler.state_topic, key, checkpoint)


def fingerprint(observation: Observation) -> bytes:
    """Not of the id alone, or a sensor that reuses one would never be heard again."""
    time = observation.source_time if observation.HasField("source_time") else None
    same = Observation(
        id=observation.id,
        source=observation.source,
        source_time=time or observation.event_time,
        readings=observation.readings,
    )
    return blake2b(same.SerializeToString(), digest_size=_FINGERPRINT_BYTES).digest()
