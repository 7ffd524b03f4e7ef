"""Conversions between Python values and the contract's messages."""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message
from google.protobuf.timestamp_pb2 import Timestamp

from mirepoix.errors import InvalidInputError

MIB = 1024 * 1024
MAX_MESSAGE_BYTES = 16 * MIB
LATE_S = 120
"""An observation older than this is late."""
YEAR_9000 = 221_845_392_000
"""In Unix seconds. A later time is no date."""

MessageT = TypeVar("MessageT", bound=Message)


def parse(kind: type[MessageT], data: bytes) -> MessageT:
    try:
        return kind.FromString(data)
    except DecodeError as error:
        name = kind.DESCRIPTOR.full_name
        raise InvalidInputError(f"the bytes are not a {name} protobuf") from error


def check_size(size_bytes: int) -> None:
    if size_bytes > MAX_MESSAGE_BYTES:
        raise InvalidInputError(
            f"the message is {size_bytes / MIB:.1f} MiB; "
            f"the limit is {MAX_MESSAGE_BYTES // MIB} MiB"
        )


def timestamp(unix_s: float) -> Timestamp:
    return set_time(Timestamp(), unix_s)


def set_time(field: Timestamp, unix_s: float) -> Timestamp:
    micros = round(unix_s * 1e6)
    field.seconds, field.nanos = micros // 1_000_000, micros % 1_000_000 * 1000
    return field


def seconds(time: Timestamp) -> float:
    return time.seconds + time.nanos / 1e9


def plain_name(enum_name: str) -> str:
    """`HAZARD_CONTROLLED_FLAME` as `controlled-flame`."""
    return enum_name.partition("_")[2].lower().replace("_", "-")
