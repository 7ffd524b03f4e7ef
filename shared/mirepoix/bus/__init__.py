"""The bus: topics keyed by kitchen, delivered at least once to each consumer group."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from google.protobuf.message import Message

from mirepoix.bus.topics import Topic


class Outgoing(NamedTuple):
    topic: Topic
    key: str
    message: Message
    traces: tuple[str, ...] = ()
    """A `traceparent` for each trace that it is in. Left out, that of the call being served."""
    redrive: str = ""
    """For a dead letter that is sent again: the group that it failed in, and its position then."""


class Record(NamedTuple):
    topic: Topic
    key: str
    value: bytes
    append_time_ms: int
    partition: int = 0
    offset: int = 0
    create_time_ms: int | None = None
    """By its producer's clock, on a topic that does not stamp its own."""
    traces: tuple[str, ...] = ()
    redrive: str = ""

    @property
    def position(self) -> str:
        """Differs between the records of a topic, and is the same on a redelivery."""
        return f"{self.partition}:{self.offset}:{self.append_time_ms}"


@dataclass(frozen=True)
class Subscription:
    topics: tuple[Topic, ...]
    sheds: bool = False
    """Under overload, drop the oldest messages rather than fall behind or hold up the writer."""


class Consumer(Protocol):
    """One member of a group. Use it from one thread."""

    redelivers: bool
    """Whether a record that was polled can be polled again, here or by a later owner."""

    def poll(self, max_records: int, timeout_s: float) -> list[Record]:
        """The next records, in order within each topic and key. Empty after `timeout_s`."""

    def commit(self, undone: Sequence[Record] = ()) -> None:
        """Mark all that has been polled as done, apart from the last batch's `undone` end."""

    def caught_up(self) -> bool:
        """Whether nothing is known to be waiting."""

    def lag(self) -> int | None:
        """How many messages were last known to be waiting. None before that is known."""

    def owns(self) -> bool:
        """Whether its keys are still its own, now and for some seconds more.

        If not, what it polled since the last commit goes to their next owner, which may be itself.
        """

    def reassigned(self) -> bool:
        """Whether this member has been given its keys anew since it last asked."""

    def read_compacted(self, topic: Topic) -> Iterable[Record]:
        """What a compacted topic holds for this member's keys, oldest first."""

    def close(self) -> None: ...


class Table(Protocol):
    """The whole of a compacted topic, kept up to date. Safe to share between threads."""

    def rows(self) -> Mapping[str, Any]:
        """Each key's message. It never waits, and is the same object until something changes."""

    def sync(self) -> None:
        """Wait until `rows` includes all that has been published so far."""


class Tap(Protocol):
    """A copy of one key's messages, in no group. Nothing waits for it. Use it from one thread."""

    @property
    def missed(self) -> int:
        """How many were gone before it read them. On Kafka, some may have been of other keys."""

    def drain(self, timeout_s: float) -> Iterator[Record]:
        """At least all that was published before the call. With none, it waits `timeout_s`."""

    def close(self) -> None: ...


class Bus(Protocol):
    """Safe to share between threads. An outage raises `UnavailableError`."""

    def publish(self, outputs: Sequence[Outgoing]) -> None:
        """Return once the bus holds every message.

        One that is too big for its topic raises `InvalidInputError`, after the rest are sent.
        """

    def subscribe(self, group: str, subscription: Subscription) -> Consumer: ...

    def tap(self, topics: Sequence[Topic], key: str | None) -> Tap:
        """It gets what is published once this has returned, and nothing from before the call.

        With no `key`, that is every key's.
        """

    def table(self, topic: Topic) -> Table:
        """The first call for a topic returns once it has been read to its end."""

    def latest(self, topic: Topic, key: str) -> bytes:
        """What a compacted topic holds for one key, or nothing. It may be slow."""

    def erase(self, key: str, until: float) -> list[str]:
        """Take a key's messages, up to a time, off the disk where that is possible and safe.

        Returns what stays and for how long, in plain words. Compacted topics keep the key's latest.
        """

    def close(self) -> None: ...
