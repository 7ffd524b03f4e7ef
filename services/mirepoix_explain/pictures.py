"""Draws an explanation: its sentence, the modalities' shares, and a heat map for each."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from math import isqrt

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from mirepoix.senses.traces import MOMENTS_S, REST_AND_SCALE
from mirepoix.v1.explanation_pb2 import ATTRIBUTION_METHOD_SHAP, Attribution, Explanation
from mirepoix_explain.canvas import (
    FAINT,
    INK,
    INNER,
    LOWERS,
    MARGIN,
    RAISES,
    RULE,
    WIDTH,
    Page,
    font,
    shortened,
    tint,
    washed,
)
from mirepoix_explain.wording import SENSES, change, level, reading, sensor_of

MAX_SENSOR_ROWS = 12
_HIDDEN = "#f0f0f0"

_Parts = Sequence[Attribution]
_Heats = NDArray[np.float32]


def draw(explanation: Explanation, backdrops: Mapping[int, Image.Image] = {}) -> bytes:
    """`backdrops` has, by modality, the frame or spectrogram that may be shown."""
    page, output = Page(), explanation.output
    page.paragraph(explanation.sentence, 19)
    if any(each.HasField("shapley_value") for each in explanation.modalities):
        shares = [(SENSES[each.modality], each.shapley_value) for each in explanation.modalities]
        _shares(page, explanation, "with no input", shares)
    if factors := [(each.name, each.shapley_value) for each in explanation.recipe.factors]:
        _shares(page, explanation, "for a typical candidate", factors)
    every = (each for share in explanation.modalities for each in share.breakdown.attributions)
    # Or a modality that hardly counted would glow as brightly as the one that decided.
    least_scale = max((abs(each.value) for each in every), default=0) / 8 or 1
    for share in explanation.modalities:
        if parts := share.breakdown.attributions:
            source = f" ({share.source})" if share.source else ""
            page.heading(f"{SENSES[share.modality].capitalize()}{source}")
            by_shap = share.breakdown.method == ATTRIBUTION_METHOD_SHAP
            strongest = max((each.value for each in parts), key=abs)
            page.paragraph(
                f"{'SHAP' if by_shap else 'Integrated Gradients'}: "
                f"{change(sum(each.value for each in parts), output)} from these parts, and "
                f"{change(share.breakdown.blank_value, output)} for a blank input. Red raises, "
                f"blue lowers; the strongest is {change(strongest, output)}.",
                12,
                FAINT,
            )
            page.strip(8)
            heats = np.array([each.value for each in parts], np.float32)
            heats /= max(abs(strongest), least_scale)
            panel = _PANELS[parts[0].WhichOneof("part") or ""]
            panel(page, parts, heats, backdrops.get(share.modality))
    for note in explanation.missing:
        page.strip(10)
        page.paragraph(note, 13, FAINT)
    return page.png()


def _shares(
    page: Page, explanation: Explanation, baseline: str, shares: Sequence[tuple[str, float]]
) -> None:
    output = explanation.output
    page.heading(
        f"Shapley values: from {level(explanation.baseline_value, output)} {baseline}, "
        f"to {level(explanation.value, output)}"
    )
    page.strip(6)
    values = [value for _, value in shares]
    low, high = min(0, *values), max(0, *values)
    scale = (INNER - 270) / (high - low or 1)
    zero = MARGIN + 130 - low * scale
    for name, value in shares:
        _, pen = page.strip(28)
        left, right = sorted((zero, zero + value * scale))
        pen.rectangle((left, 4, right, 23), RAISES if value > 0 else LOWERS)
        pen.line((zero, 0, zero, 28), INK)
        pen.text((MARGIN, 14), shortened(name.capitalize(), 14, 130), INK, font(14), "lm")
        pen.text((right + 8, 14), change(value, output), INK, font(14), "lm")


def _regions(page: Page, parts: _Parts, heats: _Heats, frame: Image.Image | None) -> None:
    heat, room = heats.reshape(isqrt(len(parts)), -1), (INNER // 2 - 8, 308)
    if frame is None:
        tiles = [washed(Image.new("RGB", (room[1], room[1]), _HIDDEN), heat)]
    else:
        # Squashed a little if need be, as a sliver would leave no room for the grid.
        shape = round(room[1] * min(2, max(0.5, frame.width / frame.height))), room[1]
        frame = ImageOps.contain(frame.resize(shape), room)
        tiles = [frame, washed(_paled(frame), heat)]
    image, _ = page.strip(tiles[0].height)
    for at, tile in enumerate(tiles):
        image.paste(tile, (MARGIN + at * (tile.width + 16), 0))


def _stretches(page: Page, parts: _Parts, heats: _Heats, spectrogram: Image.Image | None) -> None:
    times = sorted({time for each in parts for time in (each.stretch.start_s, each.stretch.end_s)})
    bands = sorted({(each.stretch.low_hz, each.stretch.high_hz) for each in parts}, reverse=True)
    left, height = MARGIN + 100, 176
    size = WIDTH - MARGIN - left, height
    base = Image.new("RGB", size, _HIDDEN)
    if spectrogram:
        base = _paled(ImageOps.invert(spectrogram).resize(size))
    image, pen = page.strip(height + 22)
    image.paste(washed(base, heats.reshape(-1, len(bands)).T[::-1]), (left, 0))
    pen.rectangle((left, 0, left + size[0], height), outline=RULE)
    for row, (low, high) in enumerate(bands):
        middle = left - 8, (row + 0.5) * height / len(bands)
        pen.text(middle, f"{low / 1000:.1f}–{high / 1000:.1f} kHz", FAINT, font(12), "rm")
    for at, time_s in list(enumerate(times))[::2]:
        x = left + at * size[0] / (len(times) - 1)
        pen.text((x, height + 5), f"{time_s:.1f} s", FAINT, font(12), "mt")


def _phrases(page: Page, parts: _Parts, heats: _Heats, _: Image.Image | None) -> None:
    x, pen = float(MARGIN), page.strip(36)[1]
    for number, (each, heat) in enumerate(zip(parts, heats, strict=True), 1):
        words = shortened(each.phrase.text or str(number), 17, INNER - 12)
        width = font(17).getlength(words) + 12
        if x + width > WIDTH - MARGIN:
            x, pen = MARGIN, page.strip(36)[1]
        pen.rectangle((x, 2, x + width, 32), tint(heat), RULE)
        pen.text((x + 6, 17), words, INK, font(17), "lm")
        x += width + 4


def _moments(page: Page, parts: _Parts, heats: _Heats, _: Image.Image | None) -> None:
    sensors = defaultdict(list)
    for each, heat in zip(parts, heats, strict=True):
        sensors[sensor_of(each.moment)].append((each.moment, heat))
    rows = sorted(sensors.values(), key=lambda row: -sum(abs(heat) for _, heat in row))
    left, cell, height = MARGIN + 200, 36, 34
    right = left + cell * len(MOMENTS_S)
    for row in rows[:MAX_SENSOR_ROWS]:
        _, pen = page.strip(height + 3)
        first = row[0][0]
        values = np.full(len(MOMENTS_S), first.start_value)
        for moment, heat in row:
            at = int(np.searchsorted(MOMENTS_S, moment.end_s))
            values[at:] = moment.end_value
            pen.rectangle((left + at * cell, 0, left + (at + 1) * cell, height), tint(heat))
        pen.rectangle((left, 0, right, height), outline=RULE)
        heights = height / 2 - (height - 10) * _centred(values, first.quantity)
        pen.line([(left + (at + 1) * cell, y) for at, y in enumerate(heights)], INK, 2)
        name = " · ".join(dict.fromkeys(filter(None, (first.sensor, first.place or first.source))))
        start, end = (reading(each, first.quantity) for each in values[[0, -1]])
        span = end if start == end else f"{start.split()[0]} → {end}"
        pen.text((MARGIN, height / 2), shortened(name, 13, 195), INK, font(13), "lm")
        pen.text((right + 8, height / 2), span, INK, font(12), "lm")
    _, pen = page.strip(20)
    pen.text((left, 4), "level", FAINT, font(12), "lt")
    for at in range(3, len(MOMENTS_S), 3):
        when = f"−{-MOMENTS_S[at]} s" if MOMENTS_S[at] else "last reading"
        pen.text((left + (at + 1) * cell, 4), when, FAINT, font(12), "mt")
    if more := len(rows[MAX_SENSOR_ROWS:]):
        page.paragraph(f"Sensors that mattered less: {more}.", 12, FAINT)


def _centred(values: NDArray[np.float64], quantity: int) -> NDArray[np.float64]:
    """Within -0.5 and 0.5. A sensor's mere noise stays flat."""
    span = max(np.ptp(values), REST_AND_SCALE[quantity, 1] / 2)
    return np.asarray((values - (values.max() + values.min()) / 2) / span)


def _paled(image: Image.Image) -> Image.Image:
    """In light greys, so that a flame's own red is not taken for heat."""
    return image.convert("L").point(lambda value: 135 + value * 120 // 255)


_PANELS: dict[str, Callable[[Page, _Parts, _Heats, Image.Image | None], None]] = {
    "region": _regions,
    "stretch": _stretches,
    "phrase": _phrases,
    "moment": _moments,
}
