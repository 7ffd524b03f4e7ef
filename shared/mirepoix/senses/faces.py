"""Finds faces, and crops them like the training faces. It never tells one person from another.

scikit-image's cascade proposes squares, and a linear check on their gradients rejects the many
that are food.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageOps, ImageStat

from mirepoix.errors import needs_extra
from mirepoix.vectors import Floats
from mirepoix.weights import Tensors, Weights, read_tensors

FINDER = "face-finder"
FRAME_SIDE = 480
FACE_SIDE = 48
KEY_FRAME_DIFFERENCE = 10
SMALLEST_SIDE, SMALLEST_SHARE = 32, 1 / 12
"""Of a face: in pixels, and of the frame's shorter side."""
_LONGEST_SIDE = 4 * FRAME_SIDE
_SCALE_STEP = 1.12
_GREY, _BLANK = 3, 2
"""Of 255: the most mean colour in a grey picture, and the most spread in a blank one."""

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Face:
    box: Box
    """Left, top, right and bottom, in the frame."""
    picture: Image.Image
    """In RGB, but grey and 48×48."""


def find_faces(frame: Image.Image, weights: Weights | None = None) -> list[Face]:
    """Largest first. A small grey square is taken to be a face that is already cropped."""
    grey = frame.convert("L")
    if frame.width <= 2 * FACE_SIDE and _is_grey_square(frame):
        blank = ImageStat.Stat(grey).stddev[0] <= _BLANK
        boxes = [] if blank else [(0, 0, *frame.size)]
    else:
        boxes = checked_boxes(grey, read_tensors((weights or Weights()).require(FINDER), FINDER))
    return [Face(box, cropped(grey, box).convert("RGB")) for box in boxes]


def key_frames(frames: Iterable[tuple[float, Image.Image]]) -> Iterator[tuple[float, Image.Image]]:
    """The first frame, and each whose mean difference from the last key frame passes 10 of 255."""
    key = None
    for offset_s, frame in frames:
        grey = frame.convert("L").resize(key.size if key else frame.size)
        if key is None or _difference(grey, key) > KEY_FRAME_DIFFERENCE:
            key = grey
            yield offset_s, frame


def cropped(picture: Image.Image, box: Box | None = None) -> Image.Image:
    return picture.convert("L").resize((FACE_SIDE, FACE_SIDE), Image.Resampling.BILINEAR, box)


def proposals(grey: Image.Image) -> list[Box]:
    """Every square that the cascade passes, and the middle one, which a close-up fills."""
    shrink = max(1, min(grey.size) / FRAME_SIDE, max(grey.size) / _LONGEST_SIDE)
    small = grey.resize([max(1, int(each / shrink)) for each in grey.size])
    least, most = max(SMALLEST_SIDE, round(min(small.size) * SMALLEST_SHARE)), min(small.size)
    if most < least:
        return []
    # No overlap reaches 2, so the windows are not merged: a false one would drag a true one away.
    windows = _cascade().detect_multi_scale(
        np.asarray(small), _SCALE_STEP, 1, (least, least), (most, most), 1, 2
    )
    squares = [(each["c"], each["r"], each["width"]) for each in windows]
    squares.append(((small.width - most) // 2, (small.height - most) // 2, most))
    corners = np.array([(x, y, x + side, y + side) for x, y, side in squares]) * shrink
    return [_box(each) for each in np.minimum(corners, grey.size * 2)]


def gradients(crop: Image.Image) -> Floats:
    """Histograms of oriented gradients, averaged with those of its mirror image."""
    from skimage.feature import hog

    views = [hog(np.asarray(each), 9, (6, 6), (2, 2)) for each in (crop, ImageOps.mirror(crop))]
    mean: Floats = np.mean(views, 0, np.float32)
    return mean


def checked_boxes(grey: Image.Image, check: Tensors) -> list[Box]:
    """One for each face: the mean of the overlapping squares that pass the check."""
    boxes = proposals(grey)
    margins = np.array([gradients(cropped(grey, box)) @ check["weight"] for box in boxes])
    margins += check["bias"]
    left = [boxes[at] for at in np.argsort(-margins) if margins[at] > 0]
    found = []
    while left:
        found.append(_box(np.mean([box for box in left if overlap(box, left[0]) > 0.5], 0)))
        left = [box for box in left if overlap(box, left[0]) < 0.1]
    return sorted(found, key=_area, reverse=True)


def overlap(one: Box, other: Box) -> float:
    """Intersection over union."""
    shared = _area(_box([*np.maximum(one, other)[:2], *np.minimum(one, other)[2:]]))
    return shared / (_area(one) + _area(other) - shared)


def _box(corners: Any) -> Box:
    left, top, right, bottom = (round(each) for each in corners)
    return left, top, right, bottom


def _area(box: Box) -> int:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def _difference(one: Image.Image, other: Image.Image) -> float:
    return max(ImageStat.Stat(ImageChops.difference(one, other)).mean)


def _is_grey_square(frame: Image.Image) -> bool:
    square = SMALLEST_SIDE <= min(frame.size) >= 0.9 * max(frame.size)
    return square and _difference(frame, frame.convert("L").convert(frame.mode)) <= _GREY


@functools.cache
def _cascade() -> Any:
    with needs_extra("models", "finding faces"):
        from skimage.data import lbp_frontal_face_cascade_filename
        from skimage.feature import Cascade

    return Cascade(lbp_frontal_face_cascade_filename())
