"""Spares the encoder a scene that has not changed."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from mirepoix.encoding.batch import Part, Sample
from mirepoix.v1.embedding_pb2 import NOVELTY_UNCHANGED

SIDE = 224
"""As fine as the encoder sees."""


@dataclass(frozen=True)
class _KeyFrame:
    sample: Sample[Image.Image]
    sketch: Image.Image
    time: float


class KeyFrames:
    """One camera's gate.

    A frame is compared with the last key frame, not the last frame, so slow change adds up. The
    largest local change decides, not the average, so a small flame counts.
    """

    def __init__(self, threshold: int, refresh_s: float) -> None:
        self._threshold = threshold
        self._refresh_s = refresh_s
        self._key: _KeyFrame | None = None

    def gate(self, frame: Image.Image, time: float, offset_s: float) -> Part[Image.Image]:
        # Averaging 3 by 3 pixels calms a camera's noise.
        sketch = frame.resize((SIDE, SIDE), Image.Resampling.BOX).filter(ImageFilter.BoxBlur(1))
        key = self._key
        if key and abs(time - key.time) < self._refresh_s:
            change = np.asarray(ImageChops.difference(sketch, key.sketch)).max()
            if change < self._threshold:
                return Part(key.sample, NOVELTY_UNCHANGED, offset_s)
        sample = Sample(frame)
        self._key = _KeyFrame(sample, sketch, time)
        return Part(sample, offset_s=offset_s)
