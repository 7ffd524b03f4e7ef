"""Finds the table in a CSV file as people save it: any separator, under any title."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from mirepoix.errors import InvalidInputError
from mirepoix.readings.units import plain_characters
from mirepoix_lab.replay.headings import Heading
from mirepoix_lab.replay.renames import Renames

SEPARATORS = ",;\t|"
_HEADER_WITHIN = 60
_HEADER_WITHIN_CHARS = 1_000_000
_NOT_DATA = re.compile(r"# .*|```\w*|(total|sum|average|mean):?", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]
    separator: str


def read_table(text: str, renames: Renames, header: Sequence[str] = ()) -> Table:
    """`header` names the columns from the first, in place of any header that the file has."""
    text = plain_characters(text)
    if header:
        return _under(header, text)
    for separator in SEPARATORS:
        for index, row in enumerate(first_rows(text, separator)):
            named = [renames.heading(cell) for cell in row.cells]
            timed = any(Heading.of(cell).is_time for cell in named)
            # A line of a title may say "Date: ...", but it also holds a value.
            if timed and len(named) > 1 and not _has_values(named):
                below = islice(rows_in(text, separator, strict=True), index + 1, None)
                rows = [each for each in below if each.cells != row.cells]
                if rows and all(map(_is_unit, rows[0].cells)):
                    named = _with_units(named, rows.pop(0))
                return Table(named, rows, separator)
    raise InvalidInputError(
        "no header was found. A sensor log has a column named 'time (s)' or 'timestamp', "
        "and columns such as 'pan temperature (°C)'. If it has no header, name its columns, as in "
        "--header 'time,hob power (W)'. --column 'OLD=NEW' renames one"
    )


def _under(header: Sequence[str], text: str) -> Table:
    if not any(Heading.of(cell).is_time for cell in header):
        raise InvalidInputError("--header must name a column 'time', such as 'time (s)'")
    # Commas come last, as they may be decimal marks.
    for separator in reversed(SEPARATORS):
        start = first_rows(text, separator)
        full = [row for row in start if len(row.cells) > 1 and _has_values(row.cells)]
        if 2 * len(full) >= len(start) > 0:
            width = Counter(len(row.cells) for row in full).most_common(1)[0][0]
            first = next(row for row in full if len(row.cells) >= min(width, len(header)))
            rows = islice(rows_in(text, separator, strict=True), start.index(first), None)
            return Table([*header, *[""] * (width - len(header))], list(rows), separator)
    raise InvalidInputError("it has no rows of values, with commas, semicolons, tabs or bars")


def first_rows(text: str, separator: str) -> list[Row]:
    return list(
        islice(rows_in(text[:_HEADER_WITHIN_CHARS], separator, strict=False), _HEADER_WITHIN)
    )


def rows_in(text: str, separator: str, strict: bool) -> Iterator[Row]:
    # A StringIO would take four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            line = reader.line_num + 1
            cells = list(map(_tidied, cells))
            while cells and not cells[-1]:
                cells.pop()
            if cells and not _NOT_DATA.fullmatch(cells[0]):
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        if strict:
            raise InvalidInputError(f"line {line} is not valid CSV: {error}") from error


@lru_cache(maxsize=1 << 15)
def _tidied(cell: str) -> str:
    """A log repeats its values and names, so they share their memory."""
    return " ".join(cell.split())


def _has_values(cells: Iterable[str]) -> bool:
    return any(re.fullmatch(r"[-+]?\d[\d\s.,:/TZ+-]*", cell) for cell in cells)


def _is_unit(cell: str) -> bool:
    return not _has_values([cell]) and not re.search(r"\d:\d\d", cell)


def _with_units(header: list[str], units: Row) -> list[str]:
    """Join a second header row, which holds the units."""
    return [
        f"{name} ({unit.strip('()[]')})"
        if (unit := units.cell(index).strip("-")) and not Heading.of(name).unit
        else name
        for index, name in enumerate(header)
    ]
