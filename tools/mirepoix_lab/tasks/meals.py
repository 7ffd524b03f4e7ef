"""Reads a folder of meals: photos, `labels.csv`, and perhaps `menu.csv`."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import islice
from pathlib import Path

from mirepoix.errors import InvalidInputError
from mirepoix.readings.units import plain_characters
from mirepoix_lab.media_files import PHOTOS, files_under, read
from mirepoix_lab.replay.numbers import MISSING, Numbers
from mirepoix_lab.replay.table import SEPARATORS, first_rows, rows_in

MAX_KCAL = 20_000
MAX_MEALS = 10_000
_KCAL_UNITS = ("", "kcal", "cal", "calories")
_HEADINGS = {
    "photo": r"(photo|image|picture|file)( ?(file|name|path))?",
    "item": r"(menu )?(item|name|dish)",
    "items": r"items?",
    "kcal": r"(total )?(kcal|calories|(energy|calories) kcal)",
}
_FAULTS_SHOWN = 5


def read_meals(folder: Path) -> dict[Path, float]:
    """Each photo's kcal. A row that gives none takes the sum of its items on the menu."""
    if not folder.is_dir():
        raise InvalidInputError(f"{folder} is not a folder")
    labels = _Csv(folder / "labels.csv", "photo", {"kcal", "items"})
    if len(labels.rows) > MAX_MEALS:
        labels.refuse([f"it is over the limit of {MAX_MEALS:,} rows"])
    photos = _photos_by_name(folder)
    menu = _menu(folder / "menu.csv") if any(map(_needs_menu, labels.rows.values())) else {}
    meals: dict[Path, float] = {}
    faults = []
    for line, row in labels.rows.items():
        try:
            photo = _photo(row["photo"], photos)
            kcal = _summed(row["items"], menu) if _needs_menu(row) else labels.kcal(row["kcal"])
            if meals.setdefault(photo, kcal) != kcal:
                raise InvalidInputError(f"{row['photo']!r} has another figure on an earlier line")
        except InvalidInputError as error:
            faults.append(f"line {line}: {error}")
    labels.refuse(faults if labels.rows else ["it has no rows"])
    return meals


class _Csv:
    """The rows under the first header that has the column `key` and any of `values`."""

    def __init__(self, file: Path, key: str, values: Collection[str]) -> None:
        self._file = file
        try:
            self._read(plain_characters(read(file).decode("utf-8-sig")), key, values)
        except UnicodeDecodeError:
            self.refuse(["it is not UTF-8 text; save it as 'CSV UTF-8'"])
        except InvalidInputError as error:
            self.refuse([str(error)])

    def kcal(self, cell: str) -> float:
        if cell.lower() in MISSING:
            raise InvalidInputError("it gives no kcal")
        kcal, unit = self._numbers.read(cell)
        if unit.lower() not in _KCAL_UNITS or not 0 <= kcal <= MAX_KCAL:
            raise InvalidInputError(f"{cell[:40]!r} is not a number of kcal from 0 to {MAX_KCAL:,}")
        if re.match(r"[1-9]\d?[.,]\d{3}(?![\d.,])", cell) and kcal < 100:
            raise InvalidInputError(
                f"{cell!r} may hold a decimal or a thousands mark; leave it out"
            )
        return kcal

    def refuse(self, faults: list[str]) -> None:
        if faults:
            more = len(faults) - _FAULTS_SHOWN
            shown = faults[:_FAULTS_SHOWN] + [f"and {more:,} more"] * (more > 0)
            raise InvalidInputError(f"{self._file}: {'; '.join(shown)}")

    def _read(self, text: str, key: str, values: Collection[str]) -> None:
        separator, above, columns = _header(text, key, values)
        header, *below = islice(rows_in(text, separator, strict=True), above, None)
        self.rows: dict[int, dict[str, str]] = {}
        for row in below:
            # A comma in a figure, with no quotes around it, would lose the figure's end.
            if len(row.cells) > len(header.cells) and row.cell(len(header.cells))[:1].isdigit():
                raise InvalidInputError(f"line {row.line} has more cells than the header")
            cells = {name: row.cell(columns.get(name)) for name in (key, *values)}
            # A row of units, or a note, has no key and no figure.
            if row.cells != header.cells and (cells[key] or re.search(r"\d", cells["kcal"])):
                self.rows[row.line] = cells
        figures = [row["kcal"] for row in self.rows.values()]
        try:
            self._numbers = Numbers(figures, separator)
        except InvalidInputError:  # Only "1,020" is in doubt, and no meal has 1.02 kcal.
            self._numbers = Numbers(figures, "")


def _header(text: str, key: str, values: Collection[str]) -> tuple[str, int, dict[str, int]]:
    """Its separator, how many rows lie above it, and where each column is."""
    for separator in SEPARATORS:
        for above, row in enumerate(first_rows(text, separator)):
            headings = [re.sub(r"[\W_]+", " ", cell).strip().lower() for cell in row.cells]
            found = [
                (name, at)
                for at, heading in enumerate(headings)
                for name in (key, *values)
                if re.fullmatch(_HEADINGS[name], heading)
            ]
            columns = dict(found)
            if key in columns and len(columns) > 1:
                if len(found) > len(columns):
                    raise InvalidInputError(f"line {row.line} has two columns for the same thing")
                return separator, above, columns
    raise InvalidInputError(f"it needs a header with the columns '{key}' and 'kcal'")


def _needs_menu(row: Mapping[str, str]) -> bool:
    return row["kcal"].lower() in MISSING and bool(row["items"])


def _menu(file: Path) -> dict[str, float]:
    if not file.exists():
        return {}
    table = _Csv(file, "item", {"kcal"})
    menu: dict[str, float] = {}
    for line, row in table.rows.items():
        try:
            kcal = table.kcal(row["kcal"])
            if menu.setdefault(_key(row["item"]), kcal) != kcal:
                raise InvalidInputError(f"{row['item']!r} has another figure on an earlier line")
        except InvalidInputError as error:
            table.refuse([f"line {line}: {error}"])
    return menu


def _summed(items: str, menu: Mapping[str, float]) -> float:
    names = []
    for part in map(_key, re.split("[,;+|]", items)):
        names += [part] if part in menu else part.split()
    if unknown := [name for name in names or [items] if name not in menu]:
        raise InvalidInputError(f"it gives no kcal, and menu.csv gives none for {unknown[0]!r}")
    return sum(menu[name] for name in names)


def _photos_by_name(folder: Path) -> dict[str, set[Path]]:
    """Under its path, and also without its folders or its suffix."""
    photos = defaultdict(set)
    for file in files_under(folder, PHOTOS):
        path = file.relative_to(folder)
        for name in (f"./{path}", path, path.with_suffix(""), path.name, path.stem):
            photos[_key(str(name))].add(file)
    return photos


def _photo(name: str, photos: Mapping[str, set[Path]]) -> Path:
    found = photos.get(_key(f"./{name}")) or photos.get(_key(name))
    if not found:
        raise InvalidInputError(f"there is no photo {name[:200]!r} in the folder")
    if len(found) > 1:
        raise InvalidInputError(
            f"{name!r} could be any of {len(found)} photos; give its whole path"
        )
    return next(iter(found))


def _key(name: str) -> str:
    return " ".join(plain_characters(name).replace("\\", "/").casefold().split())
