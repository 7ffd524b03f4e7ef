"""Carries each sampled observation's trace through a handler, whatever it batches or merges."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from cachetools import FIFOCache
from google.protobuf.message import Message

from mirepoix import tracing
from mirepoix.alerts import severity_name
from mirepoix.bus import Outgoing, Record
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.observation_pb2 import Observation

if TYPE_CHECKING:
    from opentelemetry.trace import Span

MAX_TRACES = 8
"""Of one message. A context is in the trace of each observation that is new in it."""
MAX_HELD = 10_000


class Spans:
    """A message has a span in each of its traces, from its turn in a batch until that is published.

    An output joins the traces of the message being handled. Embeddings, transcripts and contexts
    come out later than what they stand on, so they join those of the observations that they name.
    """

    def __init__(self, group: str) -> None:
        self._group = group
        self._open: dict[int, list[Span]] = {}
        self._held: FIFOCache[tuple[str, str], tuple[str, ...]] = FIFOCache(MAX_HELD)

    def begin(self, records: Sequence[Record], now: float) -> None:
        for record in records if tracing.is_on() else ():
            # Past the door, a message with no trace is one that was not sampled.
            for parent in record.traces[:MAX_TRACES] or [""] * record.topic.is_door:
                if span := tracing.start(f"process {self._group}", "CONSUMER", parent, {}):
                    span.set_attributes(self._about(record, now))
                    self._open.setdefault(id(record), []).append(span)

    def take(self, record: Record, message: Message) -> None:
        spans = self._open.get(id(record))
        if spans and isinstance(message, Observation | Embedding):
            name = message.id if isinstance(message, Observation) else message.observation_id
            self._held[record.key, name] = self._traces(record)

    def joined(
        self, outputs: Iterable[Outgoing], record: Record | None = None
    ) -> Iterable[Outgoing]:
        return self._joined(outputs, record) if self._open or self._held else outputs

    def fail(self, record: Record, code: str) -> None:
        for span in self._open.get(id(record), ()):
            tracing.fail(span, code)

    def end(self) -> None:
        while self._open:
            for span in self._open.popitem()[1]:
                span.end()

    def _about(self, record: Record, now: float) -> dict[str, str | int]:
        about: dict[str, str | int] = {
            "messaging.destination.name": record.topic.name,
            "messaging.consumer.group.name": self._group,
            "mirepoix.waited_ms": round(now * 1000) - record.append_time_ms,
        }
        # An outside producer's key could be anything.
        return about if record.topic.is_door else about | {"mirepoix.kitchen": record.key}

    def _traces(self, record: Record | None) -> tuple[str, ...]:
        return tuple(map(tracing.traceparent, self._open.get(id(record), ())))

    def _joined(self, outputs: Iterable[Outgoing], record: Record | None) -> Iterator[Outgoing]:
        for output in outputs:
            key, message = output.key, output.message
            if isinstance(message, Context):
                # Taken, as later contexts repeat an input without being caused by it.
                names = [each.embedding.observation_id for each in reversed(message.inputs)]
                traces = tuple(each for name in names for each in self._held.pop((key, name), ()))
            elif isinstance(message, Embedding):
                traces = self._held.get((key, message.observation_id), ())
            elif isinstance(message, Observation) and message.parent_id:
                traces = self._held.get((key, message.parent_id), ())
            else:
                traces = self._traces(record)
            if isinstance(message, Alert):
                for span in self._open.get(id(record), ()):
                    span.add_event("alert", _about_alert(message))
            yield output._replace(traces=traces[:MAX_TRACES])


def _about_alert(alert: Alert) -> dict[str, str | int]:
    return {
        "id": alert.id,
        "sequence": alert.sequence,
        "kind": alert.kind,
        "severity": severity_name(alert.severity),
    }
