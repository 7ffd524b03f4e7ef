"""Keeps a stateful handler's memory, and its place in its inputs, in a compacted topic."""

import time
from collections.abc import Iterable
from typing import Any

import structlog

from mirepoix.bus import Consumer, Outgoing, Record
from mirepoix.errors import InvalidInputError
from mirepoix.messages import parse
from mirepoix.runner.service import StatefulHandler
from mirepoix.v1.runner_pb2 import Checkpoint, Position

log = structlog.get_logger()


class Checkpoints:
    def __init__(self, handler: StatefulHandler[Any], consumer: Consumer) -> None:
        self._handler = handler
        self._consumer = consumer
        self._epoch = 0
        self._positions: dict[str, dict[str, Position]] = {}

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
        self._positions = {key: dict(each.positions) for key, each in latest.items()}
        return list(self._handler.restore({key: each.state for key, each in latest.items()}))

    def include(self, record: Record) -> bool:
        """Count a record into its key's state. False if it is there already."""
        if not self._consumer.redelivers:
            return True
        positions = self._positions.setdefault(record.key, {})
        last = positions.get(record.topic.name)
        if (
            last
            and record.partition == last.partition
            and record.offset <= last.offset
            and record.append_time_ms <= last.append_time_ms
        ):
            return False
        positions[record.topic.name] = Position(
            partition=record.partition, offset=record.offset, append_time_ms=record.append_time_ms
        )
        return True

    def of(self, keys: Iterable[str]) -> list[Outgoing]:
        return [
            Outgoing(
                self._handler.state_topic,
                key,
                Checkpoint(
                    epoch=self._epoch,
                    positions=self._positions.get(key),
                    state=self._handler.snapshot(key),
                ),
            )
            for key in {*keys, *self._handler.changed()}
        ]
