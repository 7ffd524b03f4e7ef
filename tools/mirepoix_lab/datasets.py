"""Folders with one subfolder for each class."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from mirepoix.errors import InvalidInputError
from mirepoix_lab.media_files import files_under, is_hidden, read
from mirepoix_lab.progress import note, track

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

SPLITS = {"train": ("train", "training"), "val": ("val", "valid", "validation", "test")}
NAMES_FILE = "classes.csv"


@dataclass(frozen=True)
class Example:
    file: Path
    label: str

    @property
    def recording(self) -> str:
        """Clips cut from one recording share the name before `__`, or all but a final `-A`."""
        return re.sub(r"__.*|-[A-Z]$", "", self.file.stem)


def class_folders(folder: Path, suffixes: Collection[str], split: str) -> list[Example]:
    """A folder that holds `train` and `val` stands for the one named by `split`."""
    if not folder.is_dir():
        raise InvalidInputError(f"{folder} is not a folder")
    folder = _split_of(folder, split)
    found = {each: files_under(each, suffixes) for each in _subfolders(folder)}
    examples = [Example(file, each.name) for each, files in found.items() for file in files]
    if not examples:
        raise InvalidInputError(
            f"{folder} needs one subfolder for each class, with files that end in one of "
            + " ".join(sorted(suffixes))
        )
    for subfolder, files in found.items():
        if re.search("[\ud800-\udfff]", subfolder.name):
            raise InvalidInputError(f"the name of {str(subfolder)!a} is not UTF-8. Rename it")
        if not files:
            note(f"Skipping {subfolder}: it holds nothing to learn from")
    if loose := sum(each.suffix.lower() in suffixes for each in _visible(folder) if each.is_file()):
        note(f"Skipping {loose:,} of the files in {folder}, as they are in no subfolder")
    return examples


def other_names(folder: Path) -> dict[str, list[str]]:
    """From the folder's `classes.csv`, whose rows are a subfolder and more names for it."""
    if not (file := folder / NAMES_FILE).is_file():
        return {}
    try:
        text = read(file).decode("utf-8-sig")
        rows = list(csv.reader(io.StringIO(text, None), delimiter=max(",;\t", key=text.count)))
    except (UnicodeDecodeError, csv.Error):
        note(f"Skipping {file}: save it as CSV in UTF-8")
        return {}
    return {
        row[0].strip(): [cell.strip() for cell in row[1:] if any(map(str.isalpha, cell))]
        for row in rows
        if row
    }


def _split_of(folder: Path, split: str) -> Path:
    within = {each.name.lower(): each for each in _subfolders(folder)}
    train, val = (
        next((within[name] for name in names if name in within), None) for names in SPLITS.values()
    )
    # With no subfolders, "train" is a class.
    if train and _subfolders(train):
        if ignored := [each.name for each in within.values() if each not in (train, val)]:
            note(f"Not using these folders beside {train.name}: {', '.join(sorted(ignored))}")
        return val if val and split == "val" else train
    return folder


def _subfolders(folder: Path) -> list[Path]:
    return [each for each in _visible(folder) if each.is_dir()]


def _visible(folder: Path) -> list[Path]:
    try:
        return sorted(each for each in folder.iterdir() if not is_hidden(each.name))
    except OSError as error:
        raise InvalidInputError(f"cannot read {folder}: {error.strerror}") from error


def thinned(items: Sequence[ItemT], most: int) -> Sequence[ItemT]:
    """At most `most` of them, evenly spread."""
    return items[:: max(1, math.ceil(len(items) / most))]


def readable(
    examples: Sequence[Example], work: Callable[[bytes], ResultT], doing: str
) -> Iterator[tuple[Example, bytes, ResultT]]:
    """Each example with its bytes and what `work` made of them. A broken file is skipped."""
    done = 0
    for example in track(examples, doing):
        try:
            data = read(example.file)
            result = work(data)
        except InvalidInputError as error:
            note(f"Skipping {example.file}: {error}")
            continue
        done += 1
        yield example, data, result
    if examples and not done:
        raise InvalidInputError("none of the files could be read")
