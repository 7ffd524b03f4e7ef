"""The bus of a single process: a bounded queue for each group, and compacted topics in SQLite."""

import itertools
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mirepoix import metrics
from mirepoix.bus import Outgoing, Record, Subscription
from mirepoix.bus.topics import Topic
from mirepoix.errors import UnavailableError
from mirepoix.messages import MIB

MAX_RECORDS = 10_000
MAX_BYTES = 64 * MIB


class EmbeddedBus:
    """A group gets what is published while it is subscribed, and has one member."""

    def __init__(
        self,
        storage: Path | None = None,
        clock: Callable[[], float] = time.time,
        publish_timeout_s: float = 10,
    ) -> None:
        self._clock = clock
        self._publish_timeout_s = publish_timeout_s
        self._offsets = itertools.count()
        self._queues: list[_Queue] = []
        self._compacted = _CompactedTopics(storage / "bus.sqlite3" if storage else None)

    def publish(self, outputs: Sequence[Outgoing]) -> None:
        now_ms = round(self._clock() * 1000)
        compacted = []
        for topic, key, message in outputs:
            record = Record(topic, key, message.SerializeToString(), now_ms, 0, next(self._offsets))
            if topic.retention_s is None:
                compacted.append(record)
            for queue in self._queues:
                if topic in queue.subscription.topics:
                    queue.put(record, self._publish_timeout_s)
        if compacted:
            self._compacted.write(compacted)

    def subscribe(self, group: str, subscription: Subscription) -> "_Queue":
        queue = _Queue(group, subscription, self._compacted)
        self._queues = [*self._queues, queue]
        return queue

    def close(self) -> None:
        self._compacted.close()


class _Queue:
    redelivers = False

    def __init__(
        self, group: str, subscription: Subscription, compacted: "_CompactedTopics"
    ) -> None:
        self.subscription = subscription
        self._group = group
        self._compacted = compacted
        self._records: deque[Record] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._new = True
        self._closed = False

    def put(self, record: Record, timeout_s: float) -> None:
        with self._changed:
            while self.subscription.sheds and not self._has_room():
                self._take()
                metrics.SHED.labels(self._group).inc()
            if not self._changed.wait_for(self._has_room, timeout_s):
                raise UnavailableError(f"{self._group} has fallen behind, and its queue is full")
            if not self._closed:
                self._records.append(record)
                self._bytes += len(record.value)
                self._changed.notify_all()

    def poll(self, max_records: int, timeout_s: float) -> list[Record]:
        with self._changed:
            if timeout_s:
                self._changed.wait_for(lambda: self._records, timeout_s)
            records = [self._take() for _ in range(min(max_records, len(self._records)))]
            self._changed.notify_all()
            return records

    def commit(self) -> None:
        """Nothing to do: a polled record has already left the queue."""

    def caught_up(self) -> bool:
        return not self._records

    def reassigned(self) -> bool:
        new, self._new = self._new, False
        return new

    def read_compacted(self, topic: Topic) -> Iterable[Record]:
        return self._compacted.read(topic)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._records.clear()
            self._bytes = 0
            self._changed.notify_all()

    def _has_room(self) -> bool:
        return len(self._records) < MAX_RECORDS and self._bytes < MAX_BYTES

    def _take(self) -> Record:
        record = self._records.popleft()
        self._bytes -= len(record.value)
        return record


class _CompactedTopics:
    def __init__(self, file: Path | None) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(file or ":memory:", check_same_thread=False)
        self._database.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS compacted (
                topic TEXT, key TEXT, value BLOB, append_time_ms INTEGER, PRIMARY KEY (topic, key)
            );
            """
        )

    def write(self, records: list[Record]) -> None:
        rows = [(each.topic.name, each.key, each.value, each.append_time_ms) for each in records]
        with self._transaction() as database:
            database.executemany("REPLACE INTO compacted VALUES (?, ?, ?, ?)", rows)

    def read(self, topic: Topic) -> list[Record]:
        query = "SELECT key, value, append_time_ms FROM compacted WHERE topic = ? ORDER BY rowid"
        with self._transaction() as database:
            return [Record(topic, *row) for row in database.execute(query, [topic.name])]

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.OperationalError as error:
            raise UnavailableError(f"the bus's database failed: {error}") from error
