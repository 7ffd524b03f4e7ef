"""Reads MELD's layout: a CSV of lines for each split, and perhaps a `diaN_uttM.mp4` for each."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path

from mirepoix.errors import InvalidInputError
from mirepoix_classification.emotion.classes import EMOTIONS
from mirepoix_lab.media_files import VIDEOS, files_under, is_hidden, read
from mirepoix_lab.progress import note
from mirepoix_lab.replay.table import SEPARATORS, Row, first_rows, rows_in
from mirepoix_text.typography import plain

MAX_LINES = 200_000
_SPLIT_WORDS = {
    "train": ("train", "training"),
    "val": ("val", "dev", "valid", "validation", "test"),
}
"""In a file's or a folder's name, by preference."""
_COLUMNS = {
    "utterance": "text",
    "text": "text",
    "emotion": "label",
    "dialogueid": "dialogue",
    "utteranceid": "turn",
}


@dataclass(frozen=True)
class Line:
    text: str
    label: str
    dialogue: str
    turn: int = 0


@dataclass(frozen=True)
class Clip:
    clip: Path
    label: str
    dialogue: str
    line: Line


def is_meld(data: Path) -> bool:
    return data.is_file() or (data.is_dir() and any(_sheet(data, each) for each in _SPLIT_WORDS))


def lines(data: Path, split: str) -> list[Line]:
    """Dialogue by dialogue, in the order spoken. `data` is a CSV, or a folder with one a split."""
    file = _required_sheet(data, split)
    try:
        found = list(islice(_lines_in(read(file).decode("utf-8-sig")), MAX_LINES + 1))
        if not found:
            raise InvalidInputError("it has no line with both words and an emotion")
        if len(found) > MAX_LINES:
            raise InvalidInputError(f"it is over the limit of {MAX_LINES:,} lines")
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{file} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except InvalidInputError as error:
        raise InvalidInputError(f"{file}: {error}") from error
    return sorted(found, key=lambda line: (len(line.dialogue), line.dialogue, line.turn))


def dialogues(spoken: Sequence[Line]) -> list[list[Line]]:
    return [list(each) for _, each in groupby(spoken, lambda line: line.dialogue)]


def clips(data: Path, split: str) -> list[Clip]:
    """The lines that have a clip."""
    spoken, videos = lines(data, split), _videos(_required_sheet(data, split))
    found = [
        Clip(clip, line.label, line.dialogue, line)
        for line in spoken
        if (clip := videos.get(f"dia{line.dialogue}_utt{line.turn}"))
    ]
    if not found:
        raise InvalidInputError(
            f"{data} has no clips for its {split} lines. They are named like dia0_utt0.mp4, in a "
            f"folder beside the CSV whose name has the same split, such as {split}_splits"
        )
    if len(found) < len(spoken):
        note(f"{len(spoken) - len(found):,} of the {len(spoken):,} {split} lines have no clip")
    return found


def has_clips(data: Path) -> bool:
    sheets = [data] if data.is_file() else [_sheet(data, split) for split in _SPLIT_WORDS]
    return any(_videos(sheet) for sheet in sheets if sheet)


def _required_sheet(data: Path, split: str) -> Path:
    if data.is_file():
        return data
    if not data.is_dir():
        raise InvalidInputError(f"there is no file or folder {data}")
    if file := _sheet(data, split):
        return file
    raise InvalidInputError(
        f"{data} has no CSV whose name has {' or '.join(_SPLIT_WORDS[split])}, "
        f"such as {split}.csv or MELD's {_SPLIT_WORDS[split][split == 'val']}_sent_emo.csv"
    )


def _sheet(folder: Path, split: str) -> Path | None:
    # MELD's archive keeps the training sheet beside its clips, a level down.
    sheets = [
        file
        for pattern in ("*.[cC][sS][vV]", "*/*_sent_emo.csv")
        for file in sorted(folder.glob(pattern))
        if not is_hidden(file.name)
    ]
    named = (each for word in _SPLIT_WORDS[split] for each in sheets if word in _words(each.stem))
    return next(named, None)


def _videos(sheet: Path) -> dict[str, Path]:
    """By name. Each of MELD's splits counts from dia0, so a folder must be of the sheet's split."""
    split, found = _split_named(sheet.stem), defaultdict(list)
    for file in files_under(sheet.parent, VIDEOS):
        within = _split_named(os.path.relpath(file.parent, sheet.parent))
        if within == split or not (within or _has_other_splits(sheet)):
            found[file.stem.lower()].append(file)
    for first, *others in found.values():
        if others:
            raise InvalidInputError(f"{first} and {others[0]} are clips of the same line")
    return {name: files[0] for name, files in found.items()}


def _has_other_splits(sheet: Path) -> bool:
    return len({_split_named(each.stem) for each in sheet.parent.glob("*.csv")} - {""}) > 1


def _split_named(name: str) -> str:
    words = _words(name)
    if "test" in words:
        return "test"
    return next((split for split, own in _SPLIT_WORDS.items() if set(own) & set(words)), "")


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower())


def _lines_in(text: str) -> Iterator[Line]:
    separator, above, columns = _header(text)
    header, *rows = islice(rows_in(text, separator, strict=True), above, None)
    for row in rows:
        if row.cells != header.cells and (line := _line(row, columns)):
            yield line if "turn" in columns else replace(line, turn=row.line)


def _line(row: Row, columns: dict[str, int]) -> Line | None:
    text, label, dialogue, turn = (
        plain(row.cell(columns.get(name))) for name in ("text", "label", "dialogue", "turn")
    )
    if not label and (not text or len(row.cells) == 1):  # A note.
        return None
    if label.lower() not in EMOTIONS:
        raise InvalidInputError(
            f"line {row.line}: {label[:40]!r} is not one of {', '.join(EMOTIONS)}"
        )
    if not text:
        note(f"Skipping line {row.line}: it has no words")
        return None
    dialogue, turn = (re.sub(r"(?<=\d)[.,]0+$", "", each) for each in (dialogue, turn))
    if "turn" in columns and not re.fullmatch(r"\d{1,9}", turn):
        raise InvalidInputError(f"line {row.line}: its Utterance_ID is not a whole number")
    return Line(text, label.lower(), dialogue or f"line {row.line}", int(turn or 0))


def _header(text: str) -> tuple[str, int, dict[str, int]]:
    """Its separator, how many rows lie above it, and where each column is."""
    for separator in SEPARATORS:
        for above, row in enumerate(first_rows(text, separator)):
            headings = ["".join(_words(cell)) for cell in row.cells]
            found = [(_COLUMNS[each], at) for at, each in enumerate(headings) if each in _COLUMNS]
            if {"text", "label"} <= dict(found).keys():
                if len(found) > len(dict(found)):
                    raise InvalidInputError(f"line {row.line} has two columns for the same thing")
                return separator, above, dict(found)
    raise InvalidInputError("it needs a header with the columns Utterance and Emotion")
