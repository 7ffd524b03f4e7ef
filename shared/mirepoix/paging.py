"""Cuts lists into pages, by count and by size."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Protocol, TypeVar

from google.protobuf.message import Message

from mirepoix.errors import InvalidInputError

MAX_PAGE = 1000
MAX_PAGE_BYTES = 3_000_000
"""Within the 4 MiB that gRPC clients accept by default."""
LAST_CURSOR = 2**63 - 1

ItemT = TypeVar("ItemT", bound=Message)


class Paged(Protocol):
    page_size: int
    page_token: str


def size_of(request: Paged) -> int:
    return min(request.page_size or 100, MAX_PAGE)


def number_in(token: str) -> int:
    if not (token.isascii() and token.isdecimal() and len(token) < 19):
        raise InvalidInputError("page_token is not one that this method gave")
    return int(token)


def page(request: Paged, items: Iterable[tuple[object, ItemT]]) -> tuple[list[ItemT], str]:
    """The first items, and the next one's token. Each comes with the token that starts at it."""
    taken: list[ItemT] = []
    size_bytes = 0
    for token, item in items:
        size_bytes += item.ByteSize()
        if taken and (len(taken) == size_of(request) or size_bytes > MAX_PAGE_BYTES):
            return taken, str(token)
        taken.append(item)
    return taken, ""


def newest_first(
    request: Paged, read: Callable[[int, int], Iterable[tuple[int, ItemT]]]
) -> tuple[list[ItemT], str]:
    """`read` takes a cursor to go back from, and a count."""
    start = number_in(request.page_token) if request.page_token else LAST_CURSOR
    return page(request, read(start, size_of(request) + 1))


def by_name(items: Mapping[str, ItemT], start: str) -> Iterator[tuple[str, ItemT]]:
    names = sorted(items)
    return ((name, items[name]) for name in names[bisect_left(names, start) :])
