"""Checks an observation, puts it in standard form, and chooses its topic."""

import threading
from collections.abc import Callable, Iterator

from cachetools import LRUCache

from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError
from mirepoix.messages import check_size, seconds, timestamp
from mirepoix.names import check_name, check_text
from mirepoix.readings import standardise
from mirepoix.v1.observation_pb2 import Observation, Readings
from mirepoix_gateway.clocks import SourceClock

MAX_SOURCES = 100_000
LATE_S = 120
_YEAR_9000 = 221_845_392_000

_TOPICS = {
    "readings": topics.OBSERVATIONS_SENSOR,
    "picture": topics.OBSERVATIONS_VISION,
    "sound": topics.OBSERVATIONS_AUDIO,
    "text": topics.OBSERVATIONS_TEXT,
}


class Intake:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._source_clocks: LRUCache[tuple[str, ...], SourceClock] = LRUCache(MAX_SOURCES)
        self._lock = threading.Lock()

    def admit(self, sent: Observation, default_id: str, arrival_time: float) -> Iterator[Outgoing]:
        """Yield what is sound, then raise for what is not: a bad sensor must not hide a pan.

        `arrival_time` is when it reached the bus, so that a backlog keeps its spacing.
        """
        check_size(sent.ByteSize())
        check_name("kitchen", sent.kitchen, required=True)
        check_name("source", sent.source)
        check_name("id", sent.id)
        content = sent.WhichOneof("content")
        if content is None:
            raise InvalidInputError("the observation needs readings, a picture, a sound or text")
        admitted = Observation(id=sent.id or default_id, kitchen=sent.kitchen, source=sent.source)
        faults: list[str] = []
        if content == "readings":
            readings, faults = standardise(sent.readings.readings)
            if not readings:
                raise InvalidInputError(summary(faults))
            admitted.readings.CopyFrom(Readings(readings=readings))
        elif content == "text":
            check_text(sent.text)
            admitted.text = sent.text
        elif data := getattr(sent, content).data:
            getattr(admitted, content).data = data
        else:
            raise InvalidInputError(f"the {content} is empty")
        self._settle_time(sent, admitted, arrival_time)
        yield Outgoing(_TOPICS[content], admitted.kitchen, admitted)
        if faults:
            raise InvalidInputError(f"{summary(faults)} (the other readings were accepted)")

    def _settle_time(self, sent: Observation, admitted: Observation, arrival_time: float) -> None:
        now, event_time = self._clock(), arrival_time
        if sent.HasField("source_time"):
            source_time = seconds(sent.source_time)
            if not 0 <= source_time < _YEAR_9000:
                raise InvalidInputError(
                    f"source_time of {source_time:.0f} s is no date; is it in milliseconds?"
                )
            with self._lock:
                key = sent.kitchen, sent.source, sent.WhichOneof("content") or ""
                clock = self._source_clocks.setdefault(key, SourceClock())
                event_time = clock.event_time(source_time, arrival_time)
            admitted.source_time.CopyFrom(timestamp(source_time))
        admitted.receive_time.CopyFrom(timestamp(now))
        admitted.event_time.CopyFrom(timestamp(event_time))
        admitted.late = now - event_time > LATE_S


def summary(faults: list[str], shown: int = 3) -> str:
    """Short enough for a gRPC status, whose limit is 8 KiB."""
    more = f"; and {len(faults) - shown} more" if len(faults) > shown else ""
    return "; ".join(fault[:400] for fault in faults[:shown]) + more
