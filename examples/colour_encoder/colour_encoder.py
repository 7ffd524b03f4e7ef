"""A vision encoder whose vector is the share of a frame's pixels in each cell of the RGB cube."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from pydantic import Field

from mirepoix.host import Host
from mirepoix.options import Options
from mirepoix.vectors import Floats


class ColourEncoder:
    class Settings(Options):
        bins: int = Field(4, ge=2, le=16, description="For each of red, green and blue.")

    def __init__(self, settings: Settings, host: Host) -> None:
        self._bins = settings.bins
        # Vectors with another number of bins are not comparable, so the version says how many.
        self.version = f"1-{settings.bins}-bins"

    def load(self) -> None:
        """An encoder with weights would load them here."""

    def encode(self, inputs: Sequence[Image.Image]) -> Floats:
        return np.array([self._histogram(frame) for frame in inputs], np.float32)

    def _histogram(self, frame: Image.Image) -> Floats:
        pixels = np.asarray(frame).reshape(-1, 3)
        counts, _ = np.histogramdd(pixels, self._bins, range=[(0, 256)] * 3)
        return (counts.ravel() / len(pixels)).astype(np.float32)
