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
    traces = output.traces or tracing.current()
    headers = [(tracing.HEADER, each.encode()) for each in traces] if traces else []
    return [*headers, (_REDRIVE, output.redrive.encode())] if output.redrive else headers


def record_of(topic: Topic, raw: Any) -> Record:
    time_ms, created_ms = raw.timestamp, None
    if raw.timestamp_type != _LOG_APPEND_TIME:
        time_ms, created_ms = int(time.time() * 1000), time_ms if time_ms > 0 else None
    key, value = text_of(raw.key), raw.value or b""
    record = Record(topic, key, value, time_ms, raw.partition, raw.offset, created_ms)
    if not raw.headers:
        return record
    return record._replace(
        traces=tuple(text_of(value) for name, value in raw.headers if name == tracing.HEADER),
        redrive=text_of(dict(raw.headers).get(_REDRIVE)),
    )


def text_of(given: bytes | None) -> str:
    """An outside producer's key or header may be absent, or any bytes."""
    return (given or b"").decode(errors="replace")
