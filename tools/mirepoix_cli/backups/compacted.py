"""Reads and writes the compacted topics."""

import base64
import time
from collections.abc import Iterable, Iterator

from google.protobuf.message import Message

from mirepoix.bus import Bus, Outgoing, topics
from mirepoix.bus.topics import Topic
from mirepoix.v1.runner_pb2 import Checkpoint
from mirepoix_cli.backups.tables import Row

PUBLISHED_AT_ONCE = 500

COMPACTED = [each for each in topics.BUILT_IN if each.retention_s is None]
# Notify's memory is work in hand. Brought back, it could cut power for a fire that is long over.
_PASSING = (topics.NOTIFY_STATE, topics.HEARTBEATS)
BACKED_UP = {each.name: each for each in COMPACTED if each not in _PASSING}


def rows_of(bus: Bus, topic: Topic) -> Iterator[Row]:
    table = bus.table(topic)
    table.sync()
    for key, message in sorted(table.rows().items()):
        yield {"key": key, "value": base64.b64encode(message.SerializeToString()).decode()}


def messages_in(topic: Topic, rows: Iterable[Row]) -> dict[str, Message]:
    return {row["key"]: topic.decode(base64.b64decode(row["value"])) for row in rows}


def replace(bus: Bus, topic: Topic, messages: dict[str, Message]) -> None:
    deleted = [(key, topic.message()) for key in bus.table(topic).rows() if key not in messages]
    rows = [*messages.items(), *deleted]
    if topic.message is Checkpoint:
        # Until Kafka compacts, a deleted checkpoint still counts unless another outranks it.
        rows = [*((key, _for_this_bus(each)) for key, each in rows), *deleted]
    for start in range(0, len(rows), PUBLISHED_AT_ONCE):
        bus.publish([Outgoing(topic, *row) for row in rows[start : start + PUBLISHED_AT_ONCE]])


def _for_this_bus(saved: Message) -> Checkpoint:
    """Its positions were in another bus, and it must outrank the checkpoints in this one."""
    checkpoint = Checkpoint.FromString(saved.SerializeToString())
    checkpoint.ClearField("positions")
    checkpoint.epoch = time.time_ns()
    return checkpoint
