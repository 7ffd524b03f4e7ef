"""A sensor log: a CSV file with a time column, and a column for each sensor."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mirepoix.errors import InvalidInputError
from mirepoix.readings import interpret
from mirepoix.readings.inference import infer
from mirepoix.readings.quantities import MEASURES, describe
from mirepoix.v1.observation_pb2 import Observation, Quantity, Reading, Readings
from mirepoix_guard.checks import BY_QUANTITY
from mirepoix_lab.replay.headings import Heading
from mirepoix_lab.replay.numbers import MISSING, Numbers
from mirepoix_lab.replay.player import Cue
from mirepoix_lab.replay.table import Row, Table, read_table
from mirepoix_lab.replay.times import DateOrder, read_times

_PLACES = ("place", "location", "burner", "device", "sensor")
"""Headings of a column that says whose readings a row holds."""


@dataclass(frozen=True)
class _Column:
    index: int
    heading: Heading
    quantity: Quantity.ValueType


class SensorLog:
    """A bad row or cell is skipped, and added to `faults`."""

    def __init__(
        self, data: bytes, renames: Mapping[str, str] = {}, dates: DateOrder | None = None
    ) -> None:
        table = read_table(data, renames)
        if not table.rows:
            raise InvalidInputError("it has a header, but no readings")
        self.faults: list[str] = []
        self._header = table.header
        names = [name.lower() for name in table.header]
        self._place = next((names.index(each) for each in _PLACES if each in names), None)
        self._columns = list(_guarded_columns(table))
        if not self._columns:
            listed = ", ".join(filter(None, table.header))
            raise InvalidInputError(
                f"none of its columns ({listed}) holds numbers for a pan, the air or smoke. "
                "Say what one is with --column 'NAME=pan temperature (°C)'"
            )
        time_cells, time_unit = _time_cells(table)
        cells = (row.cell(column.index) for row in table.rows for column in self._columns)
        self._numbers = Numbers([*cells, *time_cells], table.separator)
        self._rows: list[tuple[float, Row]] = []
        times = read_times(time_cells, time_unit, self._numbers, dates)
        for time, cell, row in zip(times, time_cells, table.rows, strict=True):
            if len(row.cells) > len(table.header):
                self.faults.append(f"line {row.line}: it has more cells than the header")
            elif time is None:
                self.faults.append(f"line {row.line}: '{cell[:40]}' is not a time")
            else:
                self._rows.append((time, row))
        if not self._rows:
            raise InvalidInputError(f"no row could be read; {self.faults[0]}")
        self._rows.sort(key=lambda each: each[0])

    def __len__(self) -> int:
        return len(self._rows)

    def summary(self) -> str:
        """How the columns were understood, as a wrong guess must not pass unseen."""
        guarded = {each.index: describe(each.quantity) for each in self._columns}
        read = ", ".join(f"'{self._header[index]}' as {what}" for index, what in guarded.items())
        others = [
            f"'{name}'"
            for index, name in enumerate(self._header)
            if name and index not in (*guarded, self._place) and not Heading.of(name).is_time
        ]
        return f"Guarding {read}." + (
            f" No limit applies to {', '.join(others)}." if others else ""
        )

    def cues(self) -> Iterator[Cue]:
        # Two sensors of one quantity are two places, so each gets its own alerts.
        counts = Counter(column.quantity for column in self._columns)
        names = Counter(column.heading.name for column in self._columns)
        places = {
            each: ""
            if counts[each.quantity] == 1
            else each.heading.name
            if names[each.heading.name] == 1
            else f"column {each.index + 1}"
            for each in self._columns
        }
        start = self._rows[0][0]
        for time, row in self._rows:
            if readings := list(self._readings(row, places)):
                observation = Observation(source="log", readings=Readings(readings=readings))
                yield Cue(time - start, observation, f"line {row.line}")

    def _readings(self, row: Row, places: Mapping[_Column, str]) -> Iterator[Reading]:
        named = "" if self._place is None else row.cell(self._place)
        for column, place in places.items():
            if (cell := row.cell(column.index)).lower() in MISSING:
                continue
            try:
                value, unit = self._numbers.read(cell)
            except InvalidInputError as error:
                self.faults.append(f"line {row.line}, '{column.heading.name}': {error}")
                continue
            yield Reading(
                sensor=column.heading.name,
                value=value,
                unit=unit or column.heading.unit,
                quantity=column.quantity,
                place=f"{named} {place}".strip(),
            )


def _guarded_columns(table: Table) -> Iterator[_Column]:
    for index, text in enumerate(table.header):
        heading = Heading.of(text)
        empty = not any(re.search(r"\d", row.cell(index)) for row in table.rows)
        if empty or not heading.name or heading.is_time:
            continue
        unit = heading.unit or _unit_in_cells(table, index)
        if (quantity := infer(heading.name, unit)) in BY_QUANTITY:
            try:
                interpret(heading.name, unit, quantity)
            except InvalidInputError as error:
                meant = f"{describe(quantity)} ({MEASURES[quantity].unit})"
                raise InvalidInputError(
                    f"column '{text}': {error}. Say what it is with --column '{text}={meant}', "
                    f"or skip it with --column '{text}='"
                ) from error
            yield _Column(index, heading, quantity)


def _unit_in_cells(table: Table, index: int) -> str:
    first = next((cell for row in table.rows if (cell := row.cell(index))), "")
    return first.lstrip("-+−0123456789., ") if first[:1].isdigit() else ""


def _time_cells(table: Table) -> tuple[list[str], str]:
    """The time column, joined to the date column if they are apart, and its unit."""
    headings = {
        index: heading
        for index, text in enumerate(table.header)
        if (heading := Heading.of(text)).is_time
    }
    dates = [index for index, heading in headings.items() if heading.words == {"date"}]
    time = next((index for index in headings if index not in dates), dates[0] if dates else 0)
    cells = [row.cell(time) for row in table.rows]
    if dates and time != dates[0] and ":" in cells[0][:3]:
        cells = [
            f"{row.cell(dates[0])} {cell}" for row, cell in zip(table.rows, cells, strict=True)
        ]
    return cells, headings[time].unit
