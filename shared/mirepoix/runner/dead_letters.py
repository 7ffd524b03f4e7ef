"""Turns a failed message into a dead letter, a log line and a count."""

import re

import structlog

from mirepoix import metrics
from mirepoix.bus import Outgoing, Record, topics
from mirepoix.errors import InvalidInputError, MirepoixError, code_of
from mirepoix.messages import parse, timestamp
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.runner_pb2 import DeadLetter

log = structlog.get_logger()

MAX_PAYLOAD_BYTES = 64 * 1024
_REDRIVE = re.compile(r"(.+) (\d{1,10}):(\d{1,19}):(\d{1,15})")


def dead_letter(
    group: str, record: Record, error: Exception, now: float, *, partly_handled: bool = False
) -> Outgoing:
    expected = isinstance(error, MirepoixError)
    letter = DeadLetter(
        service=group,
        topic=record.topic.name,
        position=record.position,
        code=code_of(error),
        cause=str(error) if expected else f"{type(error).__name__}; the service's log has more",
        fail_time=timestamp(now),
        size_bytes=len(record.value),
        payload=record.value if _may_keep(record) else b"",
        partly_handled=partly_handled,
    )
    metrics.DEAD_LETTERS.labels(group, letter.code).inc()
    (log.warning if expected else log.error)(
        "dead letter",
        handler=group,
        topic=letter.topic,
        key=record.key,
        cause=letter.cause,
        exc_info=None if expected else error,
    )
    return Outgoing(topics.DEAD_LETTERS, record.key, letter)


def is_for(group: str, record: Record) -> bool:
    """A re-driven message is only for the group that it failed in. The others have had it."""
    found = record.redrive and _REDRIVE.fullmatch(record.redrive)
    return not found or found[1] == group


def as_first_sent(record: Record) -> Record:
    """A re-driven message keeps its place and time, and so its id and its age."""
    if not (found := record.redrive and _REDRIVE.fullmatch(record.redrive)):
        return record
    partition, offset, time_ms = map(int, found.groups()[1:])
    return record._replace(partition=partition, offset=offset, append_time_ms=time_ms)


def _may_keep(record: Record) -> bool:
    """Dead letters last a week, which what was seen, heard or said must not."""
    if record.topic.retention_s == topics.TEN_MINUTES or len(record.value) > MAX_PAYLOAD_BYTES:
        return False
    if record.topic.foreign:
        return False  # It could be anything.
    try:
        message = parse(record.topic.message, record.value)
    except InvalidInputError:
        return False  # It could be anything.
    return not isinstance(message, Observation) or message.HasField("readings")
