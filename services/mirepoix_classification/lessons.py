"""Fits a head to a few photos of each thing, together with its names.

The photos give a kernel ridge regression, and the names a linear term. The constants were chosen
by cross-validation, which `python -m benchmarks.dishes --split train` repeats.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import Card, Kernel, LinearHead
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix_classification.zero_shot import DISHES, LOGIT_SCALE, glossary, unit

PENALTY = 0.15
NAME_WEIGHT = 4
"""Of the cosine with a name, beside a regression whose target is 1."""
SHARPNESS = 12
"""Turns their sum into logits."""
NAME_TRUST = 0.03
"""How much better a glossary entry must fit the photos to count as much as their own name."""
COVERED_SHARE = 0.25
"""A glossary entry that lends this much to a label is taken to be the same thing."""
HEAD_START = 0.62
"""For a label with no photo, which the regression would never choose. It shrinks with more."""
SIGLIP_GAMMA = 1.0
RELATIVE_GAMMA = 0.6
"""For another encoder, over the mean squared distance between its vectors."""
MAX_CENTRES = 2000
SECOND_VIEWS = 20
"""A label's first photos are also learnt from `second_view`. Past these it adds nothing."""
_ROWS_AT_ONCE = 2000


@dataclass(frozen=True)
class Lesson:
    names: Sequence[str]
    """The first is the label."""
    kind: str
    name_vector: Floats | None
    """Only SigLIP has them."""
    photos: Sequence[Floats]
    """For each, a row for each view of it."""


def second_view(photo: Image.Image) -> Image.Image:
    """Nearer, and mirrored."""
    across, down = photo.width // 8, photo.height // 8
    return ImageOps.mirror(ImageOps.crop(photo, (across, down, across, down)))


def fit_lessons(
    lessons: Sequence[Lesson],
    encoder: Model,
    *,
    penalty: float = PENALTY,
    narrowness: float = 1,
    name_weight: float = NAME_WEIGHT,
) -> LinearHead:
    """With an encoder other than SigLIP, each lesson needs a photo. `narrowness` scales gamma."""
    shown = {at: np.concatenate(each.photos) for at, each in enumerate(lessons) if len(each.photos)}
    means = {at: rows.mean(0) for at, rows in shown.items()}
    covers: set[int] = set()
    if encoder == SIGLIP_ENCODER:
        meanings = [_meaning(each, means.get(at)) for at, each in enumerate(lessons)]
        names = np.array([vector for vector, _ in meanings], np.float32)
        covers = covers.union(*(rows for _, rows in meanings))
    else:
        names = np.zeros((len(lessons), len(means[0])), np.float32)
    bias = np.zeros(len(lessons), np.float32)
    if means:
        # Some names lie near every photo of a kitchen, and others near none.
        usual = names @ np.mean(list(means.values()), 0)
        bias = (usual.mean() - usual) * (1 - 1 / len(means)) * (len(means) / len(lessons))
    card = Card(
        encoder=encoder.name,
        encoder_version=encoder.version,
        labels=[each.names[0] for each in lessons],
        kinds=[each.kind for each in lessons],
        other_names={each.names[0]: list(each.names[1:]) for each in lessons if each.names[1:]},
        covers=[glossary().labels[row] for row in sorted(covers)],
    )
    photos = np.array([len(each.photos) for each in lessons], np.float32)
    kernel = _regress(shown, photos, names.shape[1], encoder, penalty, narrowness)
    scale = np.float32(SHARPNESS * name_weight)
    bias = scale * bias + np.float32(SHARPNESS * HEAD_START) / np.sqrt(1 + photos)
    return LinearHead(DISHES, card, scale * names, bias.astype(np.float32), kernel=kernel)


def _meaning(lesson: Lesson, mean_photo: Floats | None) -> tuple[Floats, set[int]]:
    """A name such as "Gran's special" says nothing, so it borrows from those that fit its photos.

    Also gives the glossary's rows that stand for the same thing.
    """
    assert lesson.name_vector is not None
    known = glossary()
    same = {row for name in lesson.names if (row := known.row_of(name)) is not None}
    if same or mean_photo is None:
        return lesson.name_vector, same
    theirs = known.cosines(mean_photo)
    fits = np.append(theirs, lesson.name_vector @ mean_photo + NAME_TRUST)
    shares = np.exp(LOGIT_SCALE * (fits - fits.max()))
    shares /= shares.sum()
    vector = unit(shares[:-1] @ known.vectors + shares[-1] * lesson.name_vector)
    return vector, same | set(np.flatnonzero(shares[:-1] > COVERED_SHARE).tolist())


def _regress(
    shown: dict[int, Floats],
    photos: Floats,
    width: int,
    encoder: Model,
    penalty: float,
    narrowness: float,
) -> Kernel:
    """Exact up to `MAX_CENTRES` rows. Past them, the cost grows in step with the rows."""
    gamma = np.array([narrowness * SIGLIP_GAMMA], np.float32)
    if not shown:
        empty = np.zeros((0, width), np.float32)
        return Kernel(empty, gamma, np.zeros((len(photos), 0), np.float32), photos)
    rows = np.concatenate(list(shown.values()), dtype=np.float64)
    labels = np.concatenate([np.full(len(each), at) for at, each in shown.items()])
    if encoder != SIGLIP_ENCODER:
        spread = 2 * rows.var(0).sum() or np.square(rows[0]).sum() or 1
        gamma[0] = narrowness * RELATIVE_GAMMA / spread
    # Each label's first rows come first, so that a rare label keeps its centres.
    turn = np.concatenate([np.arange(len(each)) for each in shown.values()])
    centres = rows[np.argsort(turn, kind="stable")[:MAX_CENTRES]]

    def likeness(part: NDArray[np.float64]) -> NDArray[np.float64]:
        lengths = np.square(part).sum(1)[:, None] + np.square(centres).sum(1)
        alike: NDArray[np.float64] = np.exp(-gamma * (lengths - 2 * part @ centres.T))
        return alike

    # Every label weighs the same, however many photos it has.
    root = np.sqrt(len(rows) / len(shown) / np.bincount(labels)[labels])[:, None]
    normal = penalty * likeness(centres) + 1e-6 * np.eye(len(centres))
    moments = np.zeros((len(centres), len(photos)))
    for part in np.array_split(np.arange(len(rows)), math.ceil(len(rows) / _ROWS_AT_ONCE)):
        features = root[part] * likeness(rows[part])
        normal += features.T @ features
        moments += features.T @ (root[part] * (labels[part, None] == np.arange(len(photos))))
    weight = SHARPNESS * np.linalg.solve(normal, moments).T
    return Kernel(centres.astype(np.float32), gamma, weight.astype(np.float32, order="C"), photos)
