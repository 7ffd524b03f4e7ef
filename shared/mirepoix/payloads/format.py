"""What the built-in formats share: the limits of a message, and how its faults are told."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, ClassVar

from mirepoix.errors import InvalidInputError
from mirepoix.messages import MIB
from mirepoix.options import Options
from mirepoix.payloads import Payload
from mirepoix.v1.device_pb2 import DeviceReport

if TYPE_CHECKING:
    from mirepoix.host import Host

MAX_BYTES = MIB
MAX_RECORDS = 5000
MAX_TOPIC = 512
_FAULTS_SHOWN = 3


class Faults:
    """What was wrong with parts of a message. It is raised once the sound parts are out."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._count = 0

    def add(self, cause: str) -> None:
        self._count += 1
        if self._count <= _FAULTS_SHOWN:
            self._first.append(cause)

    def raise_any(self) -> None:
        if self._count:
            more = self._count - len(self._first)
            raise InvalidInputError("; ".join(self._first) + (f"; and {more} more" if more else ""))


class Format(ABC):
    Settings: ClassVar[type[Options]] = Options

    def __init__(self, settings: Options, host: "Host") -> None:  # noqa: B027
        pass

    def parse(self, payload: Payload) -> Iterator[DeviceReport]:
        if len(payload.topic) > MAX_TOPIC:
            raise InvalidInputError(f"the topic is longer than {MAX_TOPIC} characters")
        faults = Faults()
        yield from filter(None, self.read(payload, faults))
        faults.raise_any()

    @abstractmethod
    def read(self, payload: Payload, faults: Faults) -> Iterable[DeviceReport | None]:
        """None stands for a part with no readings."""


def text_of(payload: Payload) -> str:
    """A stray byte spoils only the name or the value that it is in."""
    if len(payload.data) > MAX_BYTES:
        raise InvalidInputError(
            f"the payload is {len(payload.data):,} bytes; the limit is {MAX_BYTES // MIB} MiB"
        )
    return payload.data.decode(errors="replace").removeprefix("\ufeff")


def check_count(count: int, what: str) -> None:
    if count > MAX_RECORDS:
        raise InvalidInputError(f"the payload has {count:,} {what}; the limit is {MAX_RECORDS:,}")
