"""Finds the table in a CSV file as people save it: any separator, under any title."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from mirepoix.errors import InvalidInputError
from mirepoix.readings.units import plain_characters
from mirepoix_lab.replay.headings import Heading

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 60
_NOT_DATA = re.compile(r"# .*|```\w*|(total|sum|average|mean):?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[Row]
    separator: str


def read_table(data: bytes, renames: Mapping[str, str]) -> Table:
    """`renames` replaces headings, matched in any letter case."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError("it is not UTF-8 text; save it as 'CSV UTF-8'") from error
    text = plain_characters(text)
    folded = {plain_characters(old).strip().casefold(): new for old, new in renames.items()}
    for separator in _SEPARATORS:
        start = list(islice(_rows(text, separator, strict=False), _HEADER_WITHIN))
        for index, row in enumerate(start):
            header = [folded.get(cell.casefold(), cell) for cell in row.cells]
            times = [at for at, cell in enumerate(header) if Heading.of(cell).is_time]
            # A line of a title may say "Date: ...", but it also holds a value.
            if times and len(header) > 1 and not any(map(_is_value, header)):
                if unused := folded.keys() - {cell.casefold() for cell in row.cells}:
                    raise InvalidInputError(f"it has no column named '{min(unused)}'")
                below = list(_rows(text, separator, strict=True))[index + 1 :]
                rows = [each for each in below if each.cells != row.cells]
                if rows and not any(map(_is_value, rows[0].cells)):
                    header = _with_units(header, rows.pop(0))
                return Table(header, rows, separator)
    raise InvalidInputError(
        "no header was found. A sensor log has a column named 'time (s)' or 'timestamp', "
        "and columns such as 'pan temperature (°C)'. --column 'OLD=NEW' renames one"
    )


def _rows(text: str, separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            line = reader.line_num + 1
            cells = [" ".join(cell.split()) for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not _NOT_DATA.fullmatch(cells[0]):
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        if strict:
            raise InvalidInputError(f"line {line} is not valid CSV: {error}") from error


def _is_value(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d[\d\s.,:/TZ+-]*", cell))


def _with_units(header: list[str], units: Row) -> list[str]:
    """Join a second header row, which holds the units."""
    return [
        f"{name} ({unit.strip('()[]')})"
        if (unit := units.cell(index).strip("-")) and not Heading.of(name).unit
        else name
        for index, name in enumerate(header)
    ]
