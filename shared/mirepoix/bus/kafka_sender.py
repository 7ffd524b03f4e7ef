"""Writes to Kafka."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from kafka import KafkaProducer
from kafka.errors import MessageSizeTooLargeError
from kafka.partitioner import murmur2

from mirepoix.bus import Outgoing
from mirepoix.bus.kafka_member import TIMEOUT_MS
from mirepoix.bus.kafka_records import headers_of, value_of
from mirepoix.bus.topics import TEN_MINUTES, Topic
from mirepoix.errors import InvalidInputError
from mirepoix.messages import MAX_MESSAGE_BYTES, MIB
from mirepoix.names import MAX_NAME

# Room for what the gateway adds to a message of the greatest size.
MAX_RECORD_BYTES = MAX_MESSAGE_BYTES + MIB

_remembered_murmur2 = lru_cache(100_000)(murmur2)


class Sender:
    """Media has a producer of its own, so that no reading or alert queues behind a photo."""

    def __init__(self, connection: dict[str, Any], name: Callable[[Topic], str]) -> None:
        self._name = name
        self._lasting, self._fleeting = _producer(connection), _producer(connection)

    def send(self, outputs: Sequence[Outgoing]) -> None:
        """Returns once the broker holds them all."""
        by_topic: dict[str, list[Outgoing]] = {}
        for output in outputs:
            by_topic.setdefault(output.topic.name, []).append(output)
        sends = [(each[0].topic, self._start(each[0].topic, each)) for each in by_topic.values()]
        refused = []
        for topic, futures in sends:
            for future in futures:
                try:
                    if not future.succeeded():
                        future.get()
                except MessageSizeTooLargeError:
                    refused.append(self._name(topic))
        if refused:
            raise InvalidInputError(f"a message is over the max.message.bytes of {refused[0]}")

    def partition_of(self, topic: Topic, key: str) -> int:
        return _hash(key.encode()) % self._partitions(topic)

    def close(self) -> None:
        for producer in (self._lasting, self._fleeting):
            producer.close(timeout=TIMEOUT_MS / 1000)

    def _start(self, topic: Topic, outputs: Sequence[Outgoing]) -> list[Any]:
        send, name, count = self._for(topic).send, self._name(topic), self._partitions(topic)
        return [
            send(
                name, value_of(each), key := each.key.encode(), headers_of(each), _hash(key) % count
            )
            for each in outputs
        ]

    def _partitions(self, topic: Topic) -> int:
        return len(self._for(topic).partitions_for(self._name(topic)))

    def _for(self, topic: Topic) -> KafkaProducer:
        return self._fleeting if topic.retention_s == TEN_MINUTES else self._lasting


def _hash(key: bytes) -> int:
    """As Kafka's default partitioner has it. In Python, that is a third of a send."""
    hashed: int = (_remembered_murmur2 if len(key) <= MAX_NAME else murmur2)(key)
    return hashed & 0x7FFFFFFF


def _producer(connection: dict[str, Any]) -> KafkaProducer:
    return KafkaProducer(
        **connection,
        max_request_size=MAX_RECORD_BYTES,
        # A request takes one batch from each partition, and the default holds four checkpoints.
        batch_size=MIB // 2,
        # The client's own statistics cost time, and nothing reads them.
        metrics_enabled=False,
        # Fail within a caller's patience. The runner tries again for ever.
        request_timeout_ms=TIMEOUT_MS // 2,
        delivery_timeout_ms=TIMEOUT_MS,
        max_block_ms=TIMEOUT_MS,
        # Once a send has expired, 3.0.13's idempotent producer expires no other until the
        # broker is back, and then trips over its own numbering. Readers skip repeats
        # anyway, and one request at a time keeps the order.
        enable_idempotence=False,
        max_in_flight_requests_per_connection=1,
    )
