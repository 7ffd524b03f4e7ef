"""One member of a Kafka consumer group."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import structlog
from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.errors import CommitFailedError, KafkaError, RebalanceInProgressError

from mirepoix.bus import Record
from mirepoix.bus.kafka_records import record_of
from mirepoix.bus.topics import Topic
from mirepoix.errors import UnavailableError

if TYPE_CHECKING:
    from mirepoix.bus.kafka import KafkaBus

log = structlog.get_logger()

TIMEOUT_MS = 15_000
LEASE_S = 2
"""How long an accepted commit proves ownership. The shortest session is three times as long."""


class _Assignments(ConsumerRebalanceListener):  # type: ignore[misc]
    """Only takes note: kafka-python calls it on the loop that sends heartbeats."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        self.changed = False
        self.settled = False
        self._consumer = consumer

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """Nothing needs saving, as each batch is committed before the next poll.

        In 3.0.13, a rejoin that new metadata began is forgotten if a poll times out during it, and
        the consumer stalls for good. Marking the rejoin as needed makes the next poll finish it.
        """
        self.rejoin()

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.changed = self.settled = True

    def rejoin(self) -> None:
        self.settled = False
        self._consumer._coordinator.request_rejoin()


class Member:
    redelivers = True

    def __init__(self, bus: "KafkaBus", group: str, topics: Sequence[Topic]) -> None:
        self._bus = bus
        self._topics = {bus.name(topic): topic for topic in topics}
        self._consumer = bus.reader(
            group_id=group,
            # Only this assignor gives one member the same partition of each topic.
            partition_assignment_strategy=[RangePartitionAssignor],
            # The default of 45 s is too long for a kitchen to go unguarded.
            session_timeout_ms=int(bus.settings.session_timeout_s * 1000),
            heartbeat_interval_ms=1000,
            # A fetch session says nothing of an idle partition that is lost and then given back.
            # Its end would stay unknown, and ticks would wait for it for ever.
            enable_incremental_fetch_sessions=False,
            # A topic that the broker made itself would have the wrong retention and size.
            allow_auto_create_topics=False,
        )
        self._assignments = _Assignments(self._consumer)
        self._consumer.subscribe(list(self._topics), listener=self._assignments)
        self._in_hand: dict[TopicPartition, int] = {}
        """Where the batch that is not yet done begins."""
        self._lease_end = 0.0

    def poll(self, max_records: int, timeout_s: float) -> list[Record]:
        with self._bus.reaching():
            fetched = self._consumer.poll(timeout_s * 1000, max_records)
        self._in_hand = {partition: raws[0].offset for partition, raws in fetched.items() if raws}
        return [
            record_of(self._topics[partition.topic], raw)
            for partition, raws in fetched.items()
            for raw in raws
        ]

    def commit(self, undone: Sequence[Record] = ()) -> None:
        self._in_hand = {
            TopicPartition(self._bus.name(each.topic), each.partition): each.offset
            for each in reversed(undone)
        }
        try:
            self._commit(self._done() if undone else None)
        except KafkaError as error:
            # Not retried: during a rebalance only a poll helps, and the next commit covers this.
            log.warning("a commit failed, so its batch may be repeated", cause=str(error))
            self._lease_end = 0

    def owns(self) -> bool:
        """Asked by a commit that moves nothing, which the broker takes only from the owner."""
        if self._assignments.settled and time.monotonic() >= self._lease_end:
            with self._bus.reaching():
                try:
                    self._commit(self._a_place())
                except (CommitFailedError, RebalanceInProgressError):
                    self._assignments.rejoin()
        if not self._assignments.settled:
            # kafka-python keeps its place in a partition that it is given again.
            for partition in self._in_hand.keys() & self._consumer.assignment():
                self._consumer.seek(partition, self._in_hand[partition])
            self._in_hand = {}
        return self._assignments.settled

    def caught_up(self) -> bool:
        return self.lag() == 0

    def lag(self) -> int | None:
        total = 0
        with self._bus.reaching():
            for partition in self._consumer.assignment():
                end = self._consumer.highwater(partition)
                if end is None or (position := self._consumer.position(partition, 0)) is None:
                    return None
                total += max(0, end - position)
        return total

    def reassigned(self) -> bool:
        changed, self._assignments.changed = self._assignments.changed, False
        return changed

    def read_compacted(self, topic: Topic) -> Iterator[Record]:
        self._bus.ensure_aligned([topic, *self._topics.values()])
        owned = {partition.partition for partition in self._consumer.assignment()}
        partitions = [TopicPartition(self._bus.name(topic), number) for number in owned]
        if partitions:
            yield from self._bus.read_whole(topic, partitions)

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=2000)

    def _commit(self, offsets: Mapping[TopicPartition, OffsetAndMetadata] | None) -> None:
        asked_time = time.monotonic()
        self._consumer.commit(offsets, timeout_ms=TIMEOUT_MS)
        self._lease_end = asked_time + LEASE_S

    def _done(self) -> dict[TopicPartition, OffsetAndMetadata]:
        """Where each partition stands, short of what is still in hand."""
        polled = {each: self._consumer.position(each, 0) for each in self._consumer.assignment()}
        done = {each: offset for each, offset in polled.items() if offset is not None}
        return {each: OffsetAndMetadata(at, "", -1) for each, at in (done | self._in_hand).items()}

    def _a_place(self) -> dict[TopicPartition, OffsetAndMetadata]:
        """One partition, with the offset up to which all is done. None for an idle member."""
        for partition in self._in_hand or self._consumer.assignment():
            offset = self._in_hand.get(partition)
            if offset is None and (offset := self._consumer.position(partition, 2000)) is None:
                raise UnavailableError(f"Kafka has not said where {partition.topic} stands")
            return {partition: OffsetAndMetadata(offset, "", -1)}
        return {}
