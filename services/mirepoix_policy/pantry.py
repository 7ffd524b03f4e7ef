"""What a kitchen has, has run out of, and seems to have."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date

from mirepoix.errors import InvalidInputError
from mirepoix.messages import seconds, timestamp
from mirepoix.names import folded
from mirepoix.v1.household_pb2 import (
    STOCK_AT_HAND,
    STOCK_OUT,
    STOCK_PROPOSED,
    Pantry,
    PantryItem,
    Stock,
)
from mirepoix_policy.ingredients import Role, Taught, read_line
from mirepoix_policy.needs import check_names

MAX_ITEMS = 1000
LAPSE_S = 7 * 86_400


def keys_of(name: str, taught: Taught | None) -> tuple[str, ...]:
    """Of the foods in a name such as "2 free-range eggs". None if it is unknown."""
    return tuple(each.key for each in read_line(name, taught).foods if each.role is Role.MAIN)


class Larder:
    """Reads and changes a `Pantry`."""

    def __init__(self, pantry: Pantry, taught: Taught | None, now: float) -> None:
        self._pantry, self._taught, self._now = pantry, taught, now
        self._items = {
            self._identity(item.name): item
            for item in pantry.items
            if item.stock == STOCK_AT_HAND or now < seconds(item.update_time) + LAPSE_S
        }

    def items(self, stock: Stock.ValueType | None = None) -> list[PantryItem]:
        return [each for each in self._items.values() if stock in (None, each.stock)]

    def on(self, day: date) -> dict[str, float | None]:
        """The key of each food that is good on that day, and the days that it then has left."""
        found: dict[str, float | None] = {}
        for keys, item in self._items.items():
            left = (_date(item) - day).days if item.expiry_date else None
            if item.stock == STOCK_AT_HAND and (left is None or left >= 0):
                found |= dict.fromkeys(keys, left)
        return found

    def out_of(self) -> set[str]:
        return {key for keys, it in self._items.items() if it.stock == STOCK_OUT for key in keys}

    def add(self, items: Sequence[PantryItem]) -> None:
        check_names("the pantry", [each.name for each in items], MAX_ITEMS)
        for item in items:
            expiry = _date(item).isoformat() if item.expiry_date else ""
            self._put(item.name, STOCK_AT_HAND, expiry)
        self._save()

    def run_out(self, names: Sequence[str]) -> None:
        check_names("out", names, MAX_ITEMS)
        for name in names:
            self._put(name, STOCK_OUT)
        self._save()

    def propose(self, names: Iterable[str]) -> None:
        for name in names:
            known = self._items.get(self._identity(name))
            if len(self._items) < MAX_ITEMS and (not known or known.stock == STOCK_PROPOSED):
                self._put(name, STOCK_PROPOSED)
        self._save()

    def remove(self, names: Sequence[str]) -> None:
        check_names("remove", names, MAX_ITEMS)
        for name in names:
            self._items.pop(self._identity(name), None)
        self._save()

    def _put(self, name: str, stock: Stock.ValueType, expiry_date: str = "") -> None:
        self._items[self._identity(name)] = PantryItem(
            name=name.strip(),
            stock=stock,
            expiry_date=expiry_date,
            update_time=timestamp(self._now),
        )

    def _identity(self, name: str) -> tuple[str, ...]:
        return keys_of(name, self._taught) or (f"unknown:{folded(name).strip()}",)

    def _save(self) -> None:
        if len(self._items) > MAX_ITEMS:
            raise InvalidInputError(f"a pantry holds at most {MAX_ITEMS:,} foods")
        self._pantry.CopyFrom(Pantry(items=self._items.values()))


def _date(item: PantryItem) -> date:
    """Only with the year first, as 03/04 is two different days."""
    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", item.expiry_date.strip()):
        with suppress(ValueError):
            return date(*map(int, parts.groups()))
    raise InvalidInputError(
        f"{item.name} expires on {item.expiry_date[:32]!r}; write the date like 2027-01-31"
    )
