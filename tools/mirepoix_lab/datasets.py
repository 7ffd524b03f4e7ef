"""Folders with one subfolder for each class."""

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
    if (folder / "train").is_dir() and (folder / "val").is_dir():
        folder /= split
    examples = [
        Example(file, subfolder.name)
        for subfolder in sorted(folder.iterdir())
        if subfolder.is_dir() and not is_hidden(subfolder.name)
        for file in files_under(subfolder, suffixes)
    ]
    if not examples:
        raise InvalidInputError(
            f"{folder} needs one subfolder for each class, with files that end in one of "
            + " ".join(sorted(suffixes))
        )
    return examples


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
