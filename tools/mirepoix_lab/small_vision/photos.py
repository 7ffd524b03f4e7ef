"""Labelled photos, held small and compressed so that a large folder fits in memory."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torch import Tensor

from mirepoix.errors import InvalidInputError
from mirepoix.linear_head import fingerprint
from mirepoix.senses.frames import frames, pixels
from mirepoix_lab.datasets import Example, class_folders, readable
from mirepoix_lab.epochs import validation_rows
from mirepoix_lab.fitting import Table, directions, near_duplicates
from mirepoix_lab.media_files import PICTURES
from mirepoix_lab.progress import note
from mirepoix_lab.tasks.pictures import thumbnail

KEPT_SIDE = 320
_DUPLICATE_COSINE = 0.97
_HOLD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class Photos:
    labels: list[str]
    jpegs: list[bytes]
    targets: Tensor
    """Places in `labels`."""
    fingerprints: Tensor
    """Of the files."""
    taught: Tensor
    """A teacher's vector for each. With no teacher they are empty."""

    @classmethod
    def read(cls, examples: Sequence[Example], labels: list[str] | None = None) -> "Photos":
        """A video counts as its first frame."""
        names, jpegs, fingerprints = [], [], []
        for example, data, jpeg in readable(examples, _small_jpeg, "Reading"):
            names.append(example.label)
            jpegs.append(jpeg)
            fingerprints.append(fingerprint(data))
        labels = labels or sorted(set(names))
        if unknown := sorted(set(names) - set(labels)):
            raise InvalidInputError(f"there are no training photos of {', '.join(unknown)}")
        if len(labels) < 2:
            raise InvalidInputError("training needs at least two classes with readable files")
        targets = torch.tensor([labels.index(name) for name in names])
        return cls(labels, jpegs, targets, torch.tensor(fingerprints), torch.empty(len(names), 0))

    def __len__(self) -> int:
        return len(self.jpegs)

    def __getitem__(self, rows: Tensor) -> "Photos":
        jpegs = [self.jpegs[row] for row in rows.tolist()]
        return Photos(
            self.labels, jpegs, self.targets[rows], self.fingerprints[rows], self.taught[rows]
        )

    def pictures(self) -> Iterator[Image.Image]:
        return (Image.open(io.BytesIO(each)) for each in self.jpegs)

    def squares(self, side: int) -> Tensor:
        """As the vision service gives them to a network."""
        return torch.from_numpy(pixels(list(self.pictures()), side))

    def groups(self) -> NDArray[np.str_]:
        """Photos that look the same share one."""
        shapes = np.array([thumbnail(each) for each in self.pictures()])
        return near_duplicates(directions(shapes), _DUPLICATE_COSINE)

    def names(self) -> list[str]:
        return [self.labels[each] for each in self.targets.tolist()]


def taught_and_held_out(folder: Path, seed: int) -> tuple[Photos, Photos]:
    """`train` and `val` if the folder has them, or else nine photos in ten and the rest."""
    examples, others = (class_folders(folder, PICTURES, split) for split in ("train", "val"))
    photos = Photos.read(examples)
    if others != examples:
        held_out = Photos.read(others, photos.labels)
        if leaked := int(torch.isin(held_out.fingerprints, photos.fingerprints).sum()):
            note(f"Scores will be too high: {leaked:,} files of val are in train too.")
        return photos, held_out
    table = Table.of(np.zeros((len(photos), 0)), photos.names(), photos.groups())
    held = validation_rows(table, seed, _HOLD_OUT_ONE_IN)
    if held is None:
        raise InvalidInputError("training needs two or more different photos of a class")
    taught, checked = (torch.from_numpy(np.flatnonzero(each)) for each in (~held, held))
    return photos[taught], photos[checked]


def _small_jpeg(data: bytes) -> bytes:
    picture = next(frames(data, KEPT_SIDE, 1))[1]
    if min(picture.size) > KEPT_SIDE:
        picture = ImageOps.cover(picture, (KEPT_SIDE, KEPT_SIDE))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()
