"""Our messages as Kafka's records, and back."""

import time
from typing import Any

from mirepoix import tracing
from mirepoix.bus import Outgoing, Record
from mirepoix.bus.topics import Topic

_LOG_APPEND_TIME = 1
_REDRIVE = "mirepoix-redrive"


def value_of(output: Outgoing) -> bytes | None:
    """Compaction removes a key only for a null value."""
    value = output.message.SerializeToString()
    return None if output.topic.retention_s is None and not value else value


def headers_of(output: Outgoing) -> list[tuple[str, bytes]]:
    headers = [(tracing.HEADER, each.encode()) for each in output.traces or tracing.current()]
    return [*headers, (_REDRIVE, output.redrive.encode())] if output.redrive else headers


def record_of(topic: Topic, raw: Any) -> Record:
    record = Record(
        topic, text_of(raw.key), raw.value or b"", raw.timestamp, raw.partition, raw.offset
    )
    if raw.headers:
        record = record._replace(
            traces=tuple(text_of(value) for name, value in raw.headers if name == tracing.HEADER),
            redrive=text_of(dict(raw.headers).get(_REDRIVE)),
        )
    if raw.timestamp_type == _LOG_APPEND_TIME:
        return record
    created_ms = raw.timestamp if raw.timestamp > 0 else None
    return record._replace(append_time_ms=int(time.time() * 1000), create_time_ms=created_ms)


def text_of(given: bytes | None) -> str:
    """An outside producer's key or header may be absent, or any bytes."""
    return (given or b"").decode(errors="replace")
