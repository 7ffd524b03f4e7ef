"""A photo as a camera somewhere else might have framed it."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps


def nearer(photo: Image.Image, random: Generator) -> Image.Image:
    share = random.uniform(0.8, 1)
    left, top = random.uniform(0, 1 - share, 2) * photo.size
    cropped = photo.crop((left, top, left + share * photo.width, top + share * photo.height))
    return ImageOps.mirror(cropped) if random.random() < 0.5 else cropped


def further(photo: Image.Image, random: Generator) -> Image.Image:
    """Down to half its size, fading into a plain surround."""
    margins = random.uniform(0.5, 1) * np.array([photo.height, photo.width])
    before = (random.uniform(size=2) * margins).astype(int)
    padding = [*zip(before, margins.astype(int) - before, strict=True), (0, 0)]
    pixels = np.asarray(photo)
    return Image.fromarray(np.pad(pixels, padding, "linear_ramp", end_values=int(pixels.mean())))
