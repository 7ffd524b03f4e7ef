"""Even-symmetric Gabor filters, which bring out a face's lines in each orientation."""

import functools

import numpy as np
from PIL import Image

from mirepoix.vectors import Floats

SIDE = 250
ORIENTATIONS = 4
PERIOD, ACROSS, ALONG = 24, 10, 12
"""T, su and sv, in pixels. The paper gives none; a period is about the height of an eye."""
REACH = 19
"""From a filter's middle to its edge. With it, the padded side is quick to transform."""


def kernel(orientation: float) -> Floats:
    """`exp(-(u²/su² + v²/sv²)/2)·cos(2πu/T)`, with u and v rotated by `orientation`, in radians."""
    y, x = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1]
    u = x * np.cos(orientation) + y * np.sin(orientation)
    v = y * np.cos(orientation) - x * np.sin(orientation)
    envelope = np.exp(-((u / ACROSS) ** 2 + (v / ALONG) ** 2) / 2)
    values: Floats = (envelope * np.cos(2 * np.pi * u / PERIOD)).astype(np.float32)
    return values


def filtered(picture: Image.Image) -> Floats:
    """(orientations, 250, 250), with a spread of 1 whatever the picture's contrast."""
    grey = picture.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    pixels = np.asarray(grey, np.float32)
    padded = np.pad(pixels - pixels.mean(), REACH, "edge")
    responses = np.fft.irfft2(np.fft.rfft2(padded) * _spectra())[:, 2 * REACH :, 2 * REACH :]
    scaled: Floats = responses / (responses.std() + np.float32(1e-3))
    return scaled


@functools.cache
def _spectra() -> Floats:
    kernels = [kernel(np.pi * each / ORIENTATIONS) for each in range(ORIENTATIONS)]
    spectra: Floats = np.fft.rfft2(kernels, (SIDE + 2 * REACH,) * 2).astype(np.complex64)
    return spectra
