"""Counts the parts of a protobuf before it is parsed, as two bytes can become two hundred."""

from collections.abc import Mapping
from functools import cache
from typing import cast

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from mirepoix.errors import InvalidInputError
from mirepoix.messages import MessageT, check_size, parse

MAX_PARTS = 1_000_000
_FIXED_BYTES = {1: 8, 5: 4, 3: 0, 4: 0}
_LENGTH_DELIMITED = 2


def parse_within_limits(message: type[MessageT], data: bytes) -> MessageT:
    check_size(len(data))
    check_parts(message, data)
    return parse(message, data)


def check_parts(message: type[Message], data: bytes) -> None:
    """A part is a field of any message that can hold other messages."""
    if len(data) <= 2 * MAX_PARTS:
        return
    parts, waiting = 0, [(cast(Descriptor, message.DESCRIPTOR), 0, len(data))]
    try:
        while waiting:
            kind, at, end = waiting.pop()
            inner = _branches(kind)
            while at < end:
                if (parts := parts + 1) > MAX_PARTS:
                    raise InvalidInputError(f"the message has over {MAX_PARTS:,} parts")
                tag, at = _varint(data, at)
                if tag & 7 in _FIXED_BYTES:
                    at += _FIXED_BYTES[tag & 7]
                    continue
                number, at = _varint(data, at)
                if tag & 7 == _LENGTH_DELIMITED:
                    if number and (branch := inner.get(tag >> 3)):
                        waiting.append((branch, at, min(at + number, end)))
                    at += number
    except IndexError as error:
        raise InvalidInputError(
            f"the bytes are not a {message.DESCRIPTOR.full_name} protobuf"
        ) from error


@cache
def _branches(kind: Descriptor) -> Mapping[int, Descriptor]:
    """The fields whose messages hold messages in turn."""
    return {
        field.number: inner
        for field in kind.fields
        if (inner := field.message_type) and any(each.message_type for each in inner.fields)
    }


def _varint(data: bytes, at: int) -> tuple[int, int]:
    if (byte := data[at]) < 0x80:
        return byte, at + 1
    number = 0
    for index, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise IndexError
