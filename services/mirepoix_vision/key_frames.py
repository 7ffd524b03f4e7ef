"""Spares the encoder a scene that has not changed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mirepoix.encoding.batch import Part, Sample
from mirepoix.v1.embedding_pb2 import NOVELTY_UNCHANGED

SIDE = 224
"""As fine as the encoder sees."""
_GOLDEN = (5**0.5 - 1) / 2
"""However many of its multiples are taken, their fractions lie evenly between 0 and 1."""


@dataclass(frozen=True)
class Shot:
    frame: Image.Image
    offset_s: float
    sketch: NDArray[np.uint8]

    @classmethod
    def of(cls, frame: Image.Image, offset_s: float = 0) -> "Shot":
        return cls(frame, offset_s, np.asarray(frame.resize((SIDE, SIDE), Image.Resampling.BOX)))


@dataclass(frozen=True)
class _KeyFrame:
    sample: Sample[Image.Image]
    sketch: NDArray[np.uint8]
    time: float


class KeyFrames:
    """One camera's gate.

    A frame is compared with the last key frame, not the last frame, so slow change adds up. The
    largest local change decides, not the average, so a small flame counts.
    """

    def __init__(self, threshold: int, refresh_s: float, number: int = 0) -> None:
        """By their `number`, cameras that start together are refreshed at different times."""
        self._threshold = threshold
        self._refresh_s = refresh_s
        self._early_s = number * _GOLDEN % 1 * refresh_s
        self._key: _KeyFrame | None = None

    def gate(self, shot: Shot, time: float) -> Part[Image.Image]:
        key, sketch, offset_s = self._key, shot.sketch, shot.offset_s
        is_recent = key and abs(time - key.time) < self._refresh_s
        if key and is_recent and _largest_change(sketch, key.sketch) < self._threshold:
            return Part(key.sample, NOVELTY_UNCHANGED, offset_s)
        sample = Sample(shot.frame)
        self._key = _KeyFrame(sample, sketch, time if key else time - self._early_s)
        return Part(sample, offset_s=offset_s)


def _largest_change(now: NDArray[np.uint8], before: NDArray[np.uint8]) -> int:
    """In the mean of any 3 by 3 pixels, as averaging calms a camera's noise."""
    change = np.pad(np.subtract(now, before, dtype=np.int16), ((1, 1), (1, 1), (0, 0)), "edge")
    rows = change[:-2] + change[1:-1] + change[2:]
    patches = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
    return round(int(np.abs(patches).max()) / 9)
