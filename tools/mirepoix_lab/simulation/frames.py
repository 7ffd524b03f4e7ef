"""A drawn hob with a pan on it, so that the demo needs no photos."""

import io

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter

SIZE = 448


def hob(random: Generator, flames: bool) -> bytes:
    """A JPEG."""
    image = Image.new("RGB", (SIZE, SIZE), (205, 200, 190))
    draw = ImageDraw.Draw(image)
    for at in range(0, SIZE, 32):
        draw.line([(at, 0), (at, 320)], (180, 175, 168))
        draw.line([(0, at), (SIZE, at)], (180, 175, 168))
    for left in (-20, 340):
        draw.rectangle([left, 0, left + 128, 130], (140, 98, 60), (90, 60, 35), 3)
    draw.polygon([(170, 0), (278, 0), (330, 70), (118, 70)], (150, 152, 156))
    draw.rectangle([0, 320, SIZE, SIZE], (120, 85, 55))
    draw.polygon([(100, 322), (348, 322), (380, 385), (68, 385)], (28, 28, 32))
    draw.rectangle([68, 385, 380, SIZE], (190, 192, 196))
    for left in range(105, 340, 70):
        draw.ellipse([left, 400, left + 26, 426], (35, 35, 38))
    draw.rounded_rectangle([155, 318, 293, 362], 16, (62, 62, 66))
    draw.line([(288, 326), (372, 306)], (20, 20, 20), 11)
    draw.ellipse([152, 304, 296, 336], (120, 95, 35), (95, 95, 100), 4)
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(0.8)), float)
    if flames:
        pixels = _burning(pixels, random)
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=90)
    return file.getvalue()


def _burning(pixels: np.ndarray, random: Generator) -> np.ndarray:
    rows, columns = np.mgrid[:SIZE, :SIZE]
    height = (322 - rows) / 290
    across = (columns - 224) / 85 + _turbulence(random) * height * 0.9
    heat = (1.25 - across**2 - height + 0.75 * _turbulence(random)) * np.clip(height * 30, 0, 1)
    heat = heat.clip(0, 1)[..., None]
    smoke = (np.exp(-((across / 2.2) ** 2)) * height * (1 + _turbulence(random))).clip(0, 0.9)
    glow = np.exp(-((columns - 224) ** 2 + (rows - 240) ** 2) / 190**2)[..., None]
    room = pixels * (0.3 + glow * [0.7, 0.35, 0.05]) * (1 - smoke[..., None])
    flame = np.clip(heat * [4, 1.25, 1.8] - [0, 0.08, 1.1], 0, 1) * 255
    opacity = (heat * 4).clip(0, 1)
    burning: np.ndarray = room * (1 - opacity) + flame * opacity
    return burning


def _turbulence(random: Generator) -> np.ndarray:
    """Noise at several scales, stretched upwards."""
    layers = []
    for cells in (10, 20, 40, 80):
        coarse = Image.fromarray(random.normal(size=(cells // 2, cells)).astype(np.float32))
        layers.append(
            np.asarray(coarse.resize((SIZE, SIZE), Image.Resampling.BICUBIC)) / cells**0.8
        )
    noise: np.ndarray = 1.8 * np.sum(layers, 0)
    return noise
