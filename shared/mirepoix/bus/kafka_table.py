"""Follows every partition of a compacted topic, in a thread of its own."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing

import structlog
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from mirepoix.bus.rows import Rows
from mirepoix.bus.topics import Topic
from mirepoix.errors import UnavailableError

log = structlog.get_logger()

STALL_S = 15


class KafkaTable(Rows):
    """Through an outage, it keeps the rows that it has."""

    def __init__(
        self, topic: Topic, reader: KafkaConsumer, partitions: Sequence[TopicPartition]
    ) -> None:
        super().__init__(topic)
        self._reader = reader
        self._partitions = list(partitions)
        self._asked = self._answered = self._read = 0
        self._progress = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, name=topic.name, daemon=True)
        self._thread.start()

    def sync(self) -> None:
        with self._progress:
            self._asked += 1
            asked = self._asked
            while self._answered < asked:
                read = self._read
                answered = self._progress.wait_for(lambda: self._answered >= asked, STALL_S)
                if not answered and read == self._read:
                    raise UnavailableError(f"Kafka stopped sending {self._topic.name}")

    def close(self) -> None:
        self._closing.set()
        self._thread.join(1)

    def _follow(self) -> None:
        with closing(self._reader) as reader:
            reader.assign(self._partitions)
            while not self._closing.is_set():
                try:
                    self._poll()
                    if (asked := self._asked) > self._answered and self._catch_up():
                        with self._progress:
                            self._answered = asked
                            self._progress.notify_all()
                except KafkaError as error:
                    log.warning("trying again", topic=self._topic.name, cause=str(error))
                    self._closing.wait(1)

    def _catch_up(self) -> bool:
        ends = self._reader.end_offsets(self._partitions, STALL_S * 1000)
        deadline = time.monotonic() + STALL_S
        while any((self._reader.position(each, 1000) or 0) < end for each, end in ends.items()):
            if self._closing.is_set() or time.monotonic() > deadline:
                return False
            self._poll()
        return True

    def _poll(self) -> None:
        for records in self._reader.poll(100).values():
            self._read += len(records)
            for record in records:
                self.put((record.key or b"").decode(errors="replace"), record.value or b"")
