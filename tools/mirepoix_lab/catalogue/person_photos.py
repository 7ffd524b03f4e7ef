"""Lays out the shipped person-seen head's photos as class folders.

Usage: python -m mirepoix_lab.catalogue.person_photos DATA OUT

`person-labels.csv` is model-labelled, from contact sheets; doubtful pictures were left out. The
clips nearly always show hands, so parts of their frames supply the same hob with nobody at it.
"""

import csv
import sys
from functools import cache
from pathlib import Path

from PIL import Image

from mirepoix.senses.frames import frames

PARTS = {
    "": None,
    "upper-left": (0, 42, 248, 168),
    "upper-right": (200, 42, 448, 168),
    "lower": (130, 168, 378, 294),
}
"""Boxes in a frame of 448 by 336."""


def lay_out(data: Path, out: Path) -> None:
    for row in csv.DictReader(
        Path(__file__).with_name("person-labels.csv").read_text().splitlines()
    ):
        file, folder = data / row["file"], out / row["folder"]
        folder.mkdir(parents=True, exist_ok=True)
        if row["at_s"]:
            frame = _each_second(file)[float(row["at_s"])].crop(PARTS[row["part"]])
            frame.save(folder / f"{row['source']}__{file.stem}-{row['at_s']}{row['part']}.png")
        else:
            (folder / row["file"].replace("/", "-")).symlink_to(file.resolve())


@cache
def _each_second(clip: Path) -> dict[float, Image.Image]:
    return {round(offset_s, 1): frame for offset_s, frame in frames(clip.read_bytes(), 336, 1)}


if __name__ == "__main__":
    lay_out(*map(Path, sys.argv[1:]))
