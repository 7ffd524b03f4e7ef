"""The bus on Apache Kafka."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import structlog
from kafka import (
    KafkaAdminClient,
    KafkaConsumer,
    OffsetAndMetadata,
    TopicPartition,
)
from kafka.admin import ConfigResource
from kafka.errors import (
    CommitFailedError,
    KafkaError,
    SaslAuthenticationFailedError,
    TopicAlreadyExistsError,
    UnsupportedSaslMechanismError,
)

from mirepoix.bus import Outgoing, Record, Subscription
from mirepoix.bus.kafka_member import TIMEOUT_MS, Member
from mirepoix.bus.kafka_records import record_of
from mirepoix.bus.kafka_sender import MAX_RECORD_BYTES, Sender
from mirepoix.bus.kafka_table import KafkaTable
from mirepoix.bus.topics import BUILT_IN, Topic
from mirepoix.connections import tls_context
from mirepoix.errors import PreconditionError, UnavailableError
from mirepoix.settings import KafkaSettings

log = structlog.get_logger()

_TAPPED_AT_ONCE = 100


def topic_config(topic: Topic) -> dict[str, str]:
    config = {
        # The default of 1 MiB is less than a phone's photo.
        "max.message.bytes": str(MAX_RECORD_BYTES),
        # Retention and staleness must not rest on a producer's clock.
        "message.timestamp.type": "LogAppendTime",
    }
    if topic.retention_s is None:
        return config | {
            "cleanup.policy": "compact",
            # Time for a new owner to write over a former owner's late checkpoint.
            "min.compaction.lag.ms": "600000",
            # Only closed segments are compacted, and a restart reads the rest.
            "segment.ms": "600000",
        }
    # Only whole segments are deleted, and by default one stays open for a week.
    return config | {
        "retention.ms": str(topic.retention_s * 1000),
        "segment.ms": str(topic.retention_s * 1000 // 4),
    }


class KafkaBus:
    """Connects, and creates the topics that are missing."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self.created: set[str] = set()
        """The names of the topics that it made."""
        self._partitions: dict[Topic, int] = {}
        self._creating = threading.Lock()
        self._tables: dict[Topic, KafkaTable] = {}
        self._following = threading.Lock()
        self._security = _security(settings)
        with _explaining_refusals(settings):
            self._ensure(BUILT_IN)
        with self.reaching():
            self._sender = Sender(self.connection(), self.name)

    def publish(self, outputs: Sequence[Outgoing]) -> None:
        self._ensure({output.topic.name: output.topic for output in outputs}.values())
        with self.reaching():
            self._sender.send(outputs)

    def subscribe(self, group: str, subscription: Subscription) -> Member:
        self.ensure_aligned(subscription.topics)
        group = self.settings.prefix + group
        with self.reaching():
            for topic in subscription.topics:
                if topic.foreign:
                    self._skip_history(group, topic)
            return Member(self, group, subscription.topics)

    def tap(self, topics: Sequence[Topic], key: str | None) -> "_Tap":
        partitions = {
            partition: topic
            for topic in topics
            for partition in (
                self.partitions_of(topic) if key is None else [self._partition_of(topic, key)]
            )
        }
        with self.reaching():
            return _Tap(self, partitions, key)

    def latest(self, topic: Topic, key: str) -> bytes:
        value = b""
        for record in self.read_whole(topic, [self._partition_of(topic, key)]):
            if record.key == key:
                value = record.value
        return value

    def erase(self, key: str, until: float) -> list[str]:
        return [
            "Kafka keeps messages until they expire: media for 10 minutes; readings, detections "
            "and recommendations for a day; alerts and dead letters for a week."
        ]

    def table(self, topic: Topic) -> KafkaTable:
        with self._following:
            if topic not in self._tables:
                self._ensure([topic])
                with self.reaching():
                    reader = self.reader()
                table = KafkaTable(topic, reader, self.partitions_of(topic))
                try:
                    table.sync()
                except UnavailableError:
                    table.close()
                    raise
                self._tables[topic] = table
            return self._tables[topic]

    def close(self) -> None:
        for table in self._tables.values():
            table.close()
        self._sender.close()

    def name(self, topic: Topic) -> str:
        return topic.name if topic.foreign else self.settings.prefix + topic.name

    def connection(self) -> dict[str, Any]:
        return {
            "bootstrap_servers": [server.strip() for server in self.settings.servers.split(",")],
            "bootstrap_timeout_ms": TIMEOUT_MS,
            # The default of 30 s would leave kitchens unguarded after the broker is back.
            "reconnect_backoff_max_ms": 2000,
            **self._security,
        }

    def reader(self, **options: Any) -> KafkaConsumer:
        return KafkaConsumer(
            **self.connection(),
            metrics_enabled=False,
            # Auto-commit would lose the work in hand at a crash.
            enable_auto_commit=False,
            # A new group, or a reader whose place has expired, would otherwise skip to the end.
            auto_offset_reset="earliest",
            **options,
        )

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except KafkaError as error:
            raise UnavailableError(f"Kafka at {self.settings.servers}: {error}") from error

    def ensure_aligned(self, topics: Sequence[Topic]) -> None:
        """Make sure that a key lies in the same partition of each topic."""
        self._ensure(topics)
        counts = {self.name(topic): self._partitions[topic] for topic in topics}
        if len(set(counts.values())) > 1:
            raise PreconditionError(f"these topics need equal numbers of partitions: {counts}")

    def partitions_of(self, topic: Topic) -> list[TopicPartition]:
        self._ensure([topic])
        return [TopicPartition(self.name(topic), each) for each in range(self._partitions[topic])]

    def read_whole(self, topic: Topic, partitions: Sequence[TopicPartition]) -> Iterator[Record]:
        with (
            self.reaching(),
            closing(self.reader()) as reader,
        ):
            reader.assign(partitions)
            reader.seek_to_beginning()
            ends = reader.end_offsets(partitions, TIMEOUT_MS)
            progress = time.monotonic()
            while any((reader.position(each, TIMEOUT_MS) or 0) < end for each, end in ends.items()):
                for raws in reader.poll(100).values():
                    progress = time.monotonic()
                    yield from (record_of(topic, raw) for raw in raws)
                if time.monotonic() - progress > TIMEOUT_MS / 1000:
                    raise UnavailableError(f"Kafka stopped sending {topic.name}")

    def _partition_of(self, topic: Topic, key: str) -> TopicPartition:
        """As the producer chooses, so that the other partitions are not fetched."""
        self._ensure([topic])
        with self.reaching():
            return TopicPartition(self.name(topic), self._sender.partition_of(topic, key))

    def _skip_history(self, group: str, topic: Topic) -> None:
        """Start a new group at the end of someone else's topic, which may hold last week's fire."""
        with closing(self.reader(group_id=group)) as reader:
            partitions = self.partitions_of(topic)
            if all(reader.committed(each, timeout_ms=TIMEOUT_MS) is None for each in partitions):
                ends = reader.end_offsets(partitions, TIMEOUT_MS)
                offsets = {each: OffsetAndMetadata(end, "", -1) for each, end in ends.items()}
                with suppress(CommitFailedError):  # Another replica has done so, and joined.
                    reader.commit(offsets, timeout_ms=TIMEOUT_MS)

    def _ensure(self, topics: Iterable[Topic]) -> None:
        unknown = {self.name(topic): topic for topic in topics if topic not in self._partitions}
        if not unknown:
            return
        with (
            self._creating,
            self.reaching(),
            closing(KafkaAdminClient(**self.connection())) as admin,
        ):
            existing = unknown.keys() & set(admin.list_topics())
            _complete_configs(
                admin, {name: unknown[name] for name in existing if not unknown[name].foreign}
            )
            for name in unknown.keys() - existing:
                layout = {
                    "num_partitions": self.settings.partitions,
                    "replication_factor": self.settings.replication or -1,
                    "configs": topic_config(unknown[name]),
                }
                with suppress(TopicAlreadyExistsError):  # Another service got there first.
                    admin.create_topics({name: layout})
                    self.created.add(name)
            admin.wait_for_topics(list(unknown))
            for found in admin.describe_topics(list(unknown)):
                self._partitions[unknown[found["name"]]] = len(found["partitions"])


def _security(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": "PLAINTEXT"}
    if settings.tls or settings.ca_file or settings.certificate_file:
        context = tls_context(settings.ca_file, settings.certificate_file, settings.key_file)
        options = {"security_protocol": "SSL", "ssl_context": context}
    if settings.sasl:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.sasl,
            "sasl_plain_username": settings.username,
            "sasl_plain_password": settings.password.get_secret_value(),
        }
    return options


@contextmanager
def _explaining_refusals(settings: KafkaSettings) -> Iterator[None]:
    """kafka-python 3.0.13 raises only a timeout. Why it could not connect is in its log alone."""
    causes: list[Any] = []

    def note(record: logging.LogRecord) -> bool:
        causes.extend(each for each in record.args or () if isinstance(each, KafkaError))
        return True

    logger, where = logging.getLogger("kafka.net.manager"), f"Kafka at {settings.servers}"
    logger.addFilter(note)
    try:
        yield
    except UnavailableError as error:
        for cause in causes:
            if isinstance(cause, SaslAuthenticationFailedError):
                raise PreconditionError(
                    f"{where} refused the login; check kafka.username and kafka.password"
                ) from error
            if isinstance(cause, UnsupportedSaslMechanismError):
                raise PreconditionError(f"{where} does not offer {settings.sasl}") from error
            if "CERTIFICATE_VERIFY_FAILED" in str(cause):
                raise PreconditionError(f"{where}: check kafka.ca_file: {cause}") from error
        if settings.sasl and any("socket disconnected" in str(cause) for cause in causes):
            # The client may see the broker hang up before it reads why.
            raise UnavailableError(
                f"{where} hung up, as if it refused the login; check kafka.password"
            ) from error
        raise
    finally:
        logger.removeFilter(note)


def _complete_configs(admin: KafkaAdminClient, topics: Mapping[str, Topic]) -> None:
    """Add our settings where an existing topic has none of its own.

    A topic that the broker made for an early producer would otherwise keep media for a week.
    """
    if not topics:
        return
    resources = [ConfigResource("TOPIC", name) for name in topics]
    for name, given in admin.describe_configs(resources, config_filter="modified")["topic"].items():
        wanted = topic_config(topics[name])
        if missing := {key: wanted[key] for key in wanted.keys() - given.keys()}:
            result = admin.alter_configs([ConfigResource("TOPIC", name, missing)])
            log.info("completing a topic's settings", topic=name, added=missing, result=result)


class _Tap:
    def __init__(
        self, bus: KafkaBus, partitions: Mapping[TopicPartition, Topic], key: str | None
    ) -> None:
        self.missed = 0
        self._bus = bus
        self._partitions = partitions
        self._key = None if key is None else key.encode()
        self._reader = bus.reader()
        try:
            self._reader.assign(list(partitions))
            self._next = self._ends()
            for partition, offset in self._next.items():
                self._reader.seek(partition, offset)
        except KafkaError:
            self.close()
            raise

    def drain(self, timeout_s: float) -> Iterator[Record]:
        with self._bus.reaching():
            ends, progress = self._ends(), time.monotonic()
            while True:
                if fetched := self._reader.poll(timeout_s * 1000, _TAPPED_AT_ONCE):
                    yield from self._own(fetched)
                    progress = time.monotonic()
                if all(self._passed(*each) for each in ends.items()):
                    return
                if time.monotonic() - progress > TIMEOUT_MS / 1000:
                    raise UnavailableError("Kafka stopped sending")

    def close(self) -> None:
        self._reader.close(autocommit=False, timeout_ms=2000)

    def _ends(self) -> dict[TopicPartition, int]:
        return dict(self._reader.end_offsets(list(self._partitions), TIMEOUT_MS))

    def _own(self, fetched: Mapping[TopicPartition, Sequence[Any]]) -> Iterator[Record]:
        for partition, raws in fetched.items():
            for raw in raws:
                self._skip_to(partition, raw.offset)
                self._next[partition] = raw.offset + 1
                if self._key in (None, raw.key):
                    yield record_of(self._partitions[partition], raw)

    def _passed(self, partition: TopicPartition, end: int) -> bool:
        # All that it had left may have expired.
        self._skip_to(partition, self._reader.position(partition, TIMEOUT_MS) or 0)
        return self._next[partition] >= end

    def _skip_to(self, partition: TopicPartition, offset: int) -> None:
        if offset > self._next[partition]:
            self.missed += offset - self._next[partition]
            self._next[partition] = offset
