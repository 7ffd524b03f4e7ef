"""Reads and writes the compacted topics."""

import base64
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from google.protobuf.message import Message

from mirepoix.bus import Bus, Outgoing, topics
from mirepoix.bus.topics import Topic
from mirepoix.errors import UnavailableError
from mirepoix.v1.runner_pb2 import Checkpoint
from mirepoix_cli.backups.tables import Row

PUBLISHED_AT_ONCE = 500

COMPACTED = [each for each in topics.BUILT_IN if each.retention_s is None]
# Notify's memory is work in hand. Brought back, it could cut power for a fire that is long over.
_PASSING = (topics.NOTIFY_STATE, topics.HEARTBEATS)
BACKED_UP = {each.name: each for each in COMPACTED if each not in _PASSING}


def rows_of(bus: Bus, topic: Topic) -> Iterator[Row]:
    for key, message in sorted(_current(bus, topic).items()):
        yield {"key": key, "value": base64.b64encode(message.SerializeToString()).decode()}


def messages_in(topic: Topic, rows: Iterable[Row]) -> dict[str, Message]:
    messages = {row["key"]: topic.decode(base64.b64decode(row["value"])) for row in rows}
    for each in messages.values() if topic.message is Checkpoint else ():
        each.ClearField("positions")  # They were in another bus.
    return messages


@contextmanager
def put_back_on_failure(bus: Bus) -> Iterator[None]:
    """A bus has no transactions."""
    before = {topic: dict(_current(bus, topic)) for topic in COMPACTED}
    try:
        yield
    except BaseException as cause:
        try:
            for topic, messages in before.items():
                if dict(_current(bus, topic)) != messages:
                    replace(bus, topic, messages)
        except UnavailableError as error:
            raise UnavailableError(
                f"{error}. The restore may be half done: run it again, with --replace"
            ) from cause
        raise


def replace(bus: Bus, topic: Topic, messages: dict[str, Message]) -> None:
    deleted = [(key, topic.message()) for key in _current(bus, topic) if key not in messages]
    rows = [*messages.items(), *deleted]
    if topic.message is Checkpoint:
        # Until Kafka compacts, a deleted checkpoint still counts unless another outranks it.
        rows = [*((key, _outranking(each)) for key, each in rows), *deleted]
    for start in range(0, len(rows), PUBLISHED_AT_ONCE):
        bus.publish([Outgoing(topic, *row) for row in rows[start : start + PUBLISHED_AT_ONCE]])


def _current(bus: Bus, topic: Topic) -> Mapping[str, Message]:
    table = bus.table(topic)
    table.sync()
    return table.rows()


def _outranking(saved: Message) -> Checkpoint:
    """It must outrank the checkpoints that this bus has."""
    checkpoint = Checkpoint.FromString(saved.SerializeToString())
    checkpoint.epoch = time.time_ns()
    return checkpoint
