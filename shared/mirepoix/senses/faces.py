"""Finds faces, and crops them like the training faces. It never tells one person from another.

scikit-image's cascade proposes squares, and a support vector machine, on their gradients and their
number, rejects the many that are food.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageChops, ImageOps, ImageStat

from mirepoix.errors import needs_extra
from mirepoix.linear_head import Kernel
from mirepoix.vectors import Floats
from mirepoix.weights import Tensors, Weights, read_tensors

FINDER = "face-finder"
FRAME_SIDE = 480
FACE_SIDE = 48
KEY_FRAME_DIFFERENCE = 10
SMALLEST_SIDE, SMALLEST_SHARE = 32, 1 / 12
"""Of a face: in pixels, and of the frame's shorter side."""
SAME_FACE = 0.5
"""The least overlap of two squares about one face."""
_LONGEST_SIDE = 4 * FRAME_SIDE
_CLOSE_UP_SIDES = 0.72 * FACE_SIDE, 1.3 * FACE_SIDE
_VOTE_WEIGHT = 0.3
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


def cropped(grey: Image.Image, box: Box) -> Image.Image:
    within = _box(np.clip(box, 0, grey.size * 2))
    return grey.resize((FACE_SIDE, FACE_SIDE), Image.Resampling.BILINEAR, within)


def proposals(grey: Image.Image) -> list[Box]:
    """Every square that the cascade passes. They may reach past the edges, as a close-up does."""
    shrink = max(1, min(grey.size) / FRAME_SIDE, max(grey.size) / _LONGEST_SIDE)
    side = min(grey.size) / shrink
    if side < SMALLEST_SIDE:
        return []
    inside = _windows(grey, shrink, 0, max(SMALLEST_SIDE, side * SMALLEST_SHARE), 0.7 * side)
    close = _windows(grey, min(grey.size) / FACE_SIDE, FACE_SIDE // 4, *_CLOSE_UP_SIDES)
    return inside + close


def evidence(grey: Image.Image, box: Box, boxes: Sequence[Box]) -> Floats:
    """Histograms of oriented gradients, averaged with the mirror image's, and the box's votes."""
    from skimage.feature import hog

    crop = cropped(grey, box)
    views = [hog(np.asarray(each), 9, (8, 8), (2, 2)) for each in (crop, ImageOps.mirror(crop))]
    votes = np.sum(overlap(box, boxes) > SAME_FACE)
    return np.append(np.mean(views, 0), _VOTE_WEIGHT * np.log(votes)).astype(np.float32)


def checked_boxes(grey: Image.Image, check: Tensors) -> list[Box]:
    """One for each face: the mean of the squares about one that passes the check."""
    boxes, found = proposals(grey), list[Box]()
    if not boxes:
        return []
    machine = Kernel(*(check[f"kernel.{each.name}"] for each in fields(Kernel)))
    vectors = np.array([evidence(grey, box, boxes) for box in boxes])
    margins = machine.logits(vectors)[:, 0] + check["bias"]
    passed = [box for margin, box in sorted(zip(margins, boxes, strict=True))[::-1] if margin > 0]
    for box in passed:
        if not found or overlap(box, found).max() < 0.1:
            found.append(_box(np.array(boxes)[overlap(box, boxes) > SAME_FACE].mean(0)))
    return sorted(found, key=lambda box: box[0] - box[2])


def overlap(box: Box, others: ArrayLike) -> Floats:
    """Intersection over union, with one box or with each of several."""
    one, other = np.asarray(box), np.asarray(others)
    sides = np.minimum(one[2:], other[..., 2:]) - np.maximum(one[:2], other[..., :2])
    shared = sides.clip(0).prod(-1)
    both = (one[2:] - one[:2]).prod() + (other[..., 2:] - other[..., :2]).prod(-1)
    shares: Floats = shared / (both - shared)
    return shares


def _windows(grey: Image.Image, shrink: float, border: int, least: float, most: float) -> list[Box]:
    small = grey.resize([max(1, round(each / shrink)) for each in grey.size])
    pixels = np.pad(np.asarray(small), border, "edge")
    sizes = ((round(each),) * 2 for each in (least, max(least, most)))
    # No overlap reaches 2, so the windows are not merged: a false one would drag a true one away.
    windows = _cascade().detect_multi_scale(pixels, _SCALE_STEP, 1, *sizes, 1, 2)
    squares = ((each["c"] - border, each["r"] - border, each["width"]) for each in windows)
    return [_box(shrink * np.array([x, y, x + side, y + side])) for x, y, side in squares]


def _box(corners: Any) -> Box:
    left, top, right, bottom = (round(each) for each in corners)
    return left, top, right, bottom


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
