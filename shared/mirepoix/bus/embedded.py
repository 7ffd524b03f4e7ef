"""The bus of a single process: a bounded queue for each group, backed by a journal."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import structlog

from mirepoix import metrics, tracing
from mirepoix.bus import Outgoing, Record, Subscription
from mirepoix.bus.journal import Journal
from mirepoix.bus.rows import Rows
from mirepoix.bus.topics import ALERTS, COMMANDS, DETECTIONS, Topic
from mirepoix.errors import UnavailableError
from mirepoix.messages import MIB

log = structlog.get_logger()

MAX_RECORDS = 10_000
MAX_BYTES = 64 * MIB
REST_S = 10
"""How long a failed disk is left alone, so that waiting for it does not slow the guard."""
SETTLE_S = 3
"""How long an erasure waits for the groups to finish with a key's messages."""


class EmbeddedBus:
    """A group gets what is published while it is subscribed, and has one member.

    With `storage`, a group that never sheds also gets what it left undone in an earlier process.
    """

    def __init__(
        self,
        storage: Path | None = None,
        clock: Callable[[], float] = time.time,
        publish_timeout_s: float = 10,
    ) -> None:
        self._clock = clock
        self._publish_timeout_s = publish_timeout_s
        self._journal = Journal(storage / "bus.sqlite3" if storage else None)
        self._stores = storage is not None
        # Past every offset in an earlier process's checkpoints, whatever the clock says.
        self._offsets = itertools.count(self._journal.count_start() << 40 if storage else 0)
        self._queues: dict[str, list[_Queue]] = {}
        self._taps: list[_Tap] = []
        self._tables: dict[Topic, Rows] = {}
        self._ordering = threading.Lock()
        self._failed_time = -float("inf")

    def publish(self, outputs: Sequence[Outgoing]) -> None:
        for name in {output.topic.name for output in outputs}:
            for queue in self._queues.get(name, ()):
                queue.wait_for_room(self._publish_timeout_s)
        values = [output.message.SerializeToString() for output in outputs]
        with self._ordering:
            now_ms = round(self._clock() * 1000)
            offsets, served = self._offsets, tracing.current()
            records = [
                Record(topic, key, value, now_ms, 0, next(offsets), None, traces or served, redrive)
                for (topic, key, _, traces, redrive), value in zip(outputs, values, strict=True)
            ]
            self._store(records)
            for record in records:
                for queue in self._queues.get(record.topic.name, ()):
                    queue.put(record)
                for tap in self._taps:
                    tap.put(record)
                if record.topic.retention_s is None and record.topic in self._tables:
                    self._tables[record.topic].put(record.key, record.value)

    def subscribe(self, group: str, subscription: Subscription) -> "_Queue":
        with self._ordering:
            queue = _Queue(group, subscription, self._journal, self._stores)
            for topic in subscription.topics:
                self._queues[topic.name] = [*self._queues.get(topic.name, ()), queue]
        return queue

    def tap(self, topics: Sequence[Topic], key: str | None) -> "_Tap":
        tap = _Tap(tuple(topics), key, self._journal)
        with self._ordering:
            self._taps = [*(each for each in self._taps if not each.closed), tap]
        return tap

    def table(self, topic: Topic) -> Rows:
        with self._ordering:
            if topic not in self._tables:
                rows = Rows(topic)
                for record in self._journal.compacted(topic):
                    rows.put(record.key, record.value)
                self._tables[topic] = rows
            return self._tables[topic]

    def latest(self, topic: Topic, key: str) -> bytes:
        return self._journal.latest(topic, key)

    def erase(self, key: str, until: float) -> list[str]:
        until_ms, deadline = round(until * 1000), time.monotonic() + SETTLE_S
        with self._ordering:
            queues = itertools.chain(*self._queues.values())
            live = {each.group for each in queues if not each.closed}
        while live & set(self._journal.readers_of(key, until_ms)) and time.monotonic() < deadline:
            time.sleep(0.02)
        # Without these, an alarm could go untold, or never be seen to end.
        self._journal.erase(key, until_ms, spared=(ALERTS, COMMANDS))
        if readers := self._journal.readers_of(key, until_ms):
            return [
                f"Alerts and commands that wait for {', '.join(sorted(set(readers)))} "
                f"({len(readers)}) stay until a server has handled them. Then erase again."
            ]
        return []

    def close(self) -> None:
        self._journal.close()

    def _store(self, records: Sequence[Record]) -> None:
        compacted = [record for record in records if record.topic.retention_s is None]
        queued = [
            (queue.group, record)
            for record in records
            for queue in self._queues.get(record.topic.name, ())
            # Detections hold what was seen and heard, which stays off the disk.
            if queue.redelivers and record.topic is not DETECTIONS
        ]
        if not compacted and not queued:
            return
        vital = any(record.topic.vital for record in records)
        if not vital and time.monotonic() - self._failed_time < REST_S:
            return
        try:
            self._journal.write(compacted, queued, vital)
        except UnavailableError as error:
            if vital:
                raise
            self._failed_time = time.monotonic()
            log.error("guarding on, but a restart would lose recent state", cause=str(error))


class _Queue:
    def __init__(
        self, group: str, subscription: Subscription, journal: Journal, stores: bool
    ) -> None:
        self.group = group
        self.redelivers = stores and not subscription.sheds
        self.missed = 0
        self._sheds = subscription.sheds
        self._journal = journal
        left = journal.queued(group, subscription.topics) if self.redelivers else []
        self._records = deque(left)
        self._bytes = sum(len(record.value) for record in left)
        self._changed = threading.Condition()
        self._polled_offset = -1
        self._failed_time = -float("inf")
        self._new = True
        self.closed = False

    def wait_for_room(self, timeout_s: float) -> None:
        if self._sheds or self._has_room():
            return
        with self._changed:
            if not self._changed.wait_for(self._has_room, timeout_s):
                raise UnavailableError(f"{self.group} has fallen behind, and its queue is full")

    def put(self, record: Record) -> None:
        with self._changed:
            while self._sheds and not self._has_room():
                self._take()
                self.missed += 1
                metrics.SHED.labels(self.group).inc()
            if not self.closed:
                self._records.append(record)
                self._bytes += len(record.value)
                self._changed.notify_all()

    def poll(self, max_records: int, timeout_s: float) -> list[Record]:
        with self._changed:
            if timeout_s:
                self._changed.wait_for(lambda: self._records, timeout_s)
            records = [self._take() for _ in range(min(max_records, len(self._records)))]
            if records:
                self._polled_offset = records[-1].offset
                self._changed.notify_all()
            return records

    def commit(self, undone: Sequence[Record] = ()) -> None:
        if self.redelivers and time.monotonic() - self._failed_time >= REST_S:
            # The next commit covers one that fails.
            with suppress(UnavailableError):
                done = undone[0].offset - 1 if undone else self._polled_offset
                self._journal.done(self.group, done)
                return
            self._failed_time = time.monotonic()

    def caught_up(self) -> bool:
        return not self._records

    def lag(self) -> int:
        return len(self._records)

    def owns(self) -> bool:
        return True

    def reassigned(self) -> bool:
        new, self._new = self._new, False
        return new

    def read_compacted(self, topic: Topic) -> Iterable[Record]:
        return self._journal.compacted(topic)

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._records.clear()
            self._bytes = 0
            self._changed.notify_all()

    def _has_room(self) -> bool:
        return len(self._records) < MAX_RECORDS and self._bytes < MAX_BYTES

    def _take(self) -> Record:
        record = self._records.popleft()
        self._bytes -= len(record.value)
        return record


class _Tap(_Queue):
    def __init__(self, topics: tuple[Topic, ...], key: str | None, journal: Journal) -> None:
        super().__init__("tap", Subscription(topics, sheds=True), journal, stores=False)
        self._topics = topics
        self._key = key

    def put(self, record: Record) -> None:
        if self._key in (None, record.key) and record.topic in self._topics:
            super().put(record)

    def drain(self, timeout_s: float) -> Iterator[Record]:
        # One at a time, so that a reader that stalls holds no more than the queue does.
        yield from self.poll(1, timeout_s)
        for _ in range(len(self._records)):
            yield from self.poll(1, 0)
