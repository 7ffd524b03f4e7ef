"""Fits a linear head: ridge regression on class indicators, calibrated on held-out folds.

On a few hundred clips this scores above logistic regression, and has a closed form. Folds keep
each group (a recording, or a set of near-duplicates) on one side.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components
from scipy.special import log_softmax, softmax
from sklearn.model_selection import StratifiedGroupKFold

from mirepoix.errors import InvalidInputError
from mirepoix.vectors import Floats

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)
"""Relative to the vectors' total variance."""
FOLDS = 5
_UNCALIBRATED_SCALE = 10.0

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Table:
    vectors: Floats
    labels: NDArray[np.str_]
    groups: NDArray[np.str_]
    scored: Mask
    """False for a row that only teaches, such as an augmented copy."""

    @classmethod
    def of(cls, vectors: Any, labels: Any, groups: Any, scored: Any = True) -> Self:
        flags = np.broadcast_to(scored, len(labels))
        return cls(
            np.array(vectors, np.float32), np.array(labels, str), np.array(groups, str), flags
        )

    def __getitem__(self, rows: Mask) -> "Table":
        return Table(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other: "Table") -> "Table":
        names = [field.name for field in fields(self)]
        return Table(
            *(np.concatenate([getattr(self, each), getattr(other, each)]) for each in names)
        )


@dataclass(frozen=True)
class Fit:
    classes: list[str]
    weight: Floats
    bias: Floats
    held_out: Floats | None
    """Each row's probabilities from the fold that left it out. The penalty was chosen on these."""

    def probabilities(self, vectors: Floats) -> Floats:
        probabilities: Floats = softmax(vectors @ self.weight.T + self.bias, axis=1)
        return probabilities


def fit(
    table: Table, *, standardise: float, seed: int = 0, penalties: Sequence[float] = PENALTIES
) -> Fit:
    """`standardise` is for columns that differ in scale: each is divided by its spread's power."""
    classes = sorted(set(table.labels.tolist()))
    if len(classes) < 2:
        raise InvalidInputError("training needs at least two classes with readable files")
    targets = table.labels[:, None] == np.array(classes)
    scores = np.zeros((len(penalties), *targets.shape), np.float32)
    tested = np.zeros(len(targets), bool)
    for test in folds(table, seed):
        if targets[~test].any(0).sum() > 1:
            for index, (weight, bias) in enumerate(
                _ridge(table.vectors[~test], targets[~test], penalties, standardise)
            ):
                scores[index, test] = table.vectors[test] @ weight.T + bias
            # A class with no other recording cannot be got right, and would skew the calibration.
            tested |= test & table.scored & targets[:, targets[~test].any(0)].any(1)
    best, scale, held_out = min(1, len(penalties) - 1), _UNCALIBRATED_SCALE, None
    if tested.any():
        calibrations = [calibrate(each[tested], targets[tested]) for each in scores]
        best = int(np.argmin([loss for _, loss in calibrations]))
        scale = calibrations[best][0]
        held_out = softmax(scale * scores[best], axis=1)
    weight, bias = next(_ridge(table.vectors, targets, [penalties[best]], standardise))
    return Fit(classes, np.float32(scale) * weight, np.float32(scale) * bias, held_out)


def folds(table: Table, seed: int, count: int = FOLDS) -> Iterator[Mask]:
    """Each fold's test rows. A group with no scored row always trains."""
    scored = table[table.scored]
    largest_class = np.unique(scored.labels, return_counts=True)[1].max()
    count = min(count, len(set(scored.groups)), largest_class)
    if count < 2:
        return
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # It warns of each class smaller than `count`.
        splits = list(splitter.split(scored.vectors, scored.labels, scored.groups))
    yield from (np.isin(table.groups, scored.groups[test]) for _, test in splits if len(test))


def near_duplicates(vectors: Floats, cosine: float) -> NDArray[np.str_]:
    """A group for each unit vector, shared by all that a chain of close pairs joins."""
    blocks = np.array_split(vectors, 1 + len(vectors) // 1000)
    close = vstack([csr_array(block @ vectors.T >= cosine) for block in blocks])
    groups: NDArray[np.str_] = connected_components(close)[1].astype(str)
    return groups


def directions(vectors: Floats) -> Floats:
    """Unit vectors about the mean. Under some encoders, all inputs point much the same way."""
    centred = vectors - vectors.mean(0)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    # Copies of one input have no direction about their mean, and are all alike.
    alike = np.full_like(centred, centred.shape[1] ** -0.5)
    unit: Floats = np.divide(centred, lengths, out=alike, where=lengths > 0)
    return unit


def _ridge(
    vectors: Floats, targets: Mask, penalties: Sequence[float], standardise: float
) -> Iterator[tuple[Floats, Floats]]:
    # Every class weighs the same, however many rows it has.
    weights = 1 / (targets @ targets.sum(0))
    weights /= weights.mean()
    centre = np.average(vectors, 0, weights)
    spread = (vectors.std(0) + 1e-3 * vectors.std()) ** standardise
    spread = spread * np.sqrt(((vectors - centre) / spread).var(0).sum() + 1e-12)
    prior = np.average(targets, 0, weights)
    root = np.sqrt(weights)[:, None]
    inputs, outputs = root * (vectors - centre) / spread, root * (targets - prior)
    wide = inputs.shape[1] > len(inputs)
    gram = inputs @ inputs.T if wide else inputs.T @ inputs
    for penalty in penalties:
        damped = gram + penalty * np.eye(len(gram))
        if wide:
            solution = inputs.T @ solve(damped, outputs, assume_a="pos")
        else:
            solution = solve(damped, inputs.T @ outputs, assume_a="pos")
        weight = solution.T / spread
        yield weight.astype(np.float32), (prior - weight @ centre).astype(np.float32)


def calibrate(scores: Floats, targets: Mask, least: float = 1) -> tuple[float, float]:
    """The factor that makes scores into the likeliest probabilities, and its loss."""
    result = minimize_scalar(
        lambda scale: -log_softmax(scale * scores, axis=1)[targets].mean(), bounds=(least, 20)
    )
    return float(result.x), float(result.fun)
