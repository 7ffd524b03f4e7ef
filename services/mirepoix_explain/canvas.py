"""A page that grows downwards. Pillow draws one in milliseconds, and reads no markup in text."""

import io
from functools import cache
from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

WIDTH, MARGIN = 900, 28
INNER = WIDTH - 2 * MARGIN
INK, FAINT, RULE = "#1c1c1c", "#666666", "#cccccc"
RAISES, LOWERS = (202, 32, 38), (33, 102, 172)
_MAX_LINES = 12


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    # Pillow's own typeface lacks most accents and units. Importing matplotlib would take memory.
    typeface = distribution("matplotlib").locate_file(
        "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"
    )
    return ImageFont.truetype(str(typeface), size, layout_engine=ImageFont.Layout.BASIC)


def tint(heat: float) -> tuple[int, ...]:
    """From -1 to 1. Dark text stays legible on it."""
    strength = 0.75 * abs(heat)
    return tuple(round(255 + strength * (each - 255)) for each in (RAISES if heat > 0 else LOWERS))


def washed(base: Image.Image, heat: NDArray[np.float32]) -> Image.Image:
    """`base` under a grid of heats, each from -1 to 1."""
    colours = np.where(heat[..., None] > 0, RAISES, LOWERS)
    layer = Image.fromarray(np.dstack([colours, 200 * abs(heat)]).astype(np.uint8))
    layer = layer.resize(base.size, Image.Resampling.NEAREST)
    return Image.alpha_composite(base.convert("RGBA"), layer).convert("RGB")


def shortened(text: str, size: int, width: float) -> str:
    text = " ".join(text.split())
    kept = _fitting(text, size, width - size)
    return text if kept == text else f"{kept}…"


class Page:
    def __init__(self) -> None:
        self._strips: list[Image.Image] = []
        self.strip(MARGIN)

    def strip(self, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
        image = Image.new("RGB", (WIDTH, height), "white")
        self._strips.append(image)
        return image, ImageDraw.Draw(image)

    def paragraph(self, text: str, size: int = 15, colour: str = INK) -> None:
        rest, lines = " ".join(text.split()), list[str]()
        while rest and len(lines) < _MAX_LINES - 1:
            line = _fitting(rest, size, INNER)
            if line != rest:
                line = line.rpartition(" ")[0] or line
            lines.append(line)
            rest = rest[len(line) :].lstrip()
        for line in filter(None, [*lines, shortened(rest, size, INNER)]):
            self.strip(round(1.45 * size))[1].text((MARGIN, 0), line, colour, font(size))

    def heading(self, text: str) -> None:
        self.strip(30)[1].line((MARGIN, 18, WIDTH - MARGIN, 18), RULE)
        self.paragraph(text, 16)

    def png(self) -> bytes:
        self.strip(MARGIN)
        page = Image.new("RGB", (WIDTH, sum(each.height for each in self._strips)))
        top = 0
        for each in self._strips:
            page.paste(each, (0, top))
            top += each.height
        file = io.BytesIO()
        page.save(file, "PNG", compress_level=3)
        return file.getvalue()


def _fitting(text: str, size: int, width: float) -> str:
    """As much of its start as fits."""
    text = text[:200]
    while len(text) > 1 and (length := font(size).getlength(text)) > width:
        text = text[: max(1, min(len(text) - 1, int(len(text) * width / length)))]
    return text
