"""Progress on standard error, which leaves standard output to results."""

import operator
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console

ItemT = TypeVar("ItemT")

NOTE_EVERY_S = 3
NOTES = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(text: str) -> None:
    NOTES.print(text, style="dim")


def track(items: Iterable[ItemT], doing: str, total: int | None = None) -> Iterator[ItemT]:
    """Say how far the work has got, every few seconds. Quick work says nothing."""
    total = total or operator.length_hint(items)
    due = time.monotonic() + NOTE_EVERY_S
    for done, item in enumerate(items):
        if time.monotonic() > due:
            note(f"{doing}: {done:,} of {total:,}")
            due = time.monotonic() + NOTE_EVERY_S
        yield item
