"""What a service is: handlers for the bus, and methods for gRPC.

A service holds logic alone. It reports trouble by raising from `mirepoix.errors`:

| Raised             | From a handler          | From a gRPC method |
| ------------------ | ----------------------- | ------------------ |
| `UnavailableError` | tried again until it works | UNAVAILABLE     |
| any other of ours  | a dead letter           | that error's code  |
| anything else      | a dead letter           | INTERNAL           |
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic

from google.protobuf.descriptor import ServiceDescriptor

from mirepoix.bus import Outgoing, Record, Subscription
from mirepoix.bus.topics import Topic
from mirepoix.messages import MessageT

BULK = 4096
"""A batch size for messages that take microseconds, against a commit that takes milliseconds."""


class Handler(ABC, Generic[MessageT]):
    """Logic for one consumer group. The runner calls it from a single thread."""

    subscription: Subscription
    batch_size = 256
    rest_s: float = 0
    """A server's pause after it has caught up, so that a trickle of messages comes in batches."""

    def expect(self, records: Sequence[Record]) -> None:
        """These are about to be handled, in this order, so work on them may begin. Never raise."""

    @abstractmethod
    def handle(self, message: MessageT, record: Record) -> Iterable[Outgoing]:
        """Take one message. What a generator yields before it raises is still published."""

    def flush(self) -> Iterable[Outgoing]:
        """End a batch: do the work that `handle` put off so as to do it together."""
        return ()

    def tick(self, now: float) -> Iterable[Outgoing]:
        """Let time pass. Ticks pause while messages are waiting, so a backlog is not silence."""
        return ()

    def stalled(self, stalled_s: float) -> None:
        """It has just been frozen, or cut off from the bus, for so long. That is not silence."""


class StatefulHandler(Handler[MessageT]):
    """A handler whose memory of each key outlives its process.

    The runner checkpoints each key that was handled or had output, and skips any redelivered
    message that the key's checkpoint already includes, and any observation that it has just had.
    """

    state_topic: Topic

    def changed(self) -> Iterable[str]:
        """Other keys to checkpoint: those that a tick has changed, with no output, since asked."""
        return ()

    @abstractmethod
    def snapshot(self, key: str) -> bytes: ...

    @abstractmethod
    def restore(self, snapshots: Mapping[str, bytes]) -> Iterable[Outgoing]:
        """Replace all state with that of the keys which this replica now owns."""


class Service:
    """The base of the plugins in `mirepoix.services`. Keep `__init__` quick."""

    handlers: Mapping[str, Handler[Any]] = {}
    """By consumer group. Each has its own thread, so none waits for another."""

    contract: ServiceDescriptor | None = None
    """The gRPC service that this object implements.

    The rpc `ListAlerts` is the method `list_alerts(request, call)`, called from many threads.
    A streamed request or response is an iterator.
    """

    page: Path | None = None
    """A folder of files. A process that runs this service serves them, with the HTTP API."""

    parallel_calls: int | None = None
    """For calls that compute in Python, and so slow every other thread, the guard's included.

    That many unary calls run at once. A few more wait their turn, and the rest are refused.
    """

    own_threads: Mapping[str, int] = {}
    """By a unary rpc's name. However many of those calls wait, a reading finds a free thread."""

    def load(self) -> None:
        """Do slow set-up, such as loading models. The service is NOT_SERVING until it returns."""

    def close(self) -> None:
        """Release what `load` took."""
