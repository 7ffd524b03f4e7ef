"""What the likes of many households say of one household and each recipe."""

import numpy as np
from numpy.typing import NDArray

from mirepoix.vectors import Floats
from mirepoix_policy.ranking.terms import Rows, Vectors

BANDS = ((0, 2), (2, 6), (6, 16), (16, 160))
"""Of the directions in which tastes differ, strongest first. Each band is a signal of its own."""
RANK = BANDS[-1][1]
POPULARITY = 0
"""The first signal."""
COUNT = 4 + 2 * len(BANDS)

HOUSEHOLD_PRIOR, RECIPE_PRIOR = 20, 30
"""Likes added to a count, so that a few are not over-read."""


class Signals:
    """Each signal but the first two is of likes beyond what popularity alone would lead to."""

    def __init__(self, vectors: Vectors, liked: NDArray[np.bool_]) -> None:
        """`liked` is (households, recipes)."""
        self._vectors = vectors
        counts = liked.sum(0).astype(np.float32)
        self._popularity = np.log(counts.clip(1))
        self._rates = _rates(liked)
        shares = counts / counts.sum()
        self._term_power = np.bincount(
            vectors.numbers.ravel(), (vectors.values**2 * shares[:, None]).ravel(), vectors.width
        ).astype(np.float32)

        rows = [np.flatnonzero(each) for each in liked]
        sizes = np.sqrt(liked.sum(1, keepdims=True, dtype=np.float32) + HOUSEHOLD_PRIOR)
        surprises = np.stack([self._surprise(each) for each in rows]) / sizes
        terms = np.stack([self._terms(each) for each in surprises])
        # Households are alike by the recipes that they share, or by what their recipes hold.
        self._folds, self._loadings = [], []
        for table, scale in (
            (surprises, (counts + 10) ** -0.25),
            (terms, (self._term_power + 0.002) ** -0.25),
        ):
            axes = _principal_axes(table * scale) * scale[:, None]
            self._folds.append(axes)
            self._loadings.append((table @ axes).T @ surprises / (counts + RECIPE_PRIOR))

    def _surprise(self, liked: Rows) -> Floats:
        odds = self._rates * len(liked)
        expected = odds / (1 + odds)
        surprise: Floats = -expected * (len(liked) / max(float(expected.sum()), 1e-9))
        surprise[liked] += 1
        return surprise

    def _terms(self, surprise: Floats) -> Floats:
        return self._vectors.sum_of(np.arange(len(surprise)), surprise)

    def of(self, liked: Rows) -> Floats:
        """(recipes, signals), for a household that need not be one of those fitted."""
        surprise, size = self._surprise(liked), len(liked) + HOUSEHOLD_PRIOR
        terms = self._terms(surprise)
        leanings = terms / (len(liked) * self._term_power + 1)
        signals = np.empty((COUNT, len(surprise)), np.float32)
        signals[POPULARITY], signals[1] = self._popularity, np.log(size)
        signals[2] = self._popularity * (surprise @ self._popularity) / size
        signals[3] = self._vectors.dot(np.arange(len(surprise)), leanings)
        at = 4
        for own, fold, loadings in zip((surprise, terms), self._folds, self._loadings, strict=True):
            place = own @ fold / size**0.5
            for start, end in BANDS:
                signals[at] = place[start:end] @ loadings[start:end]
                at += 1
        return signals.T


def _rates(liked: NDArray[np.bool_]) -> Floats:
    """Of each recipe: a household with n likes has odds of n times this of liking it."""
    counts, sizes = liked.sum(0), liked.sum(1, keepdims=True, dtype=np.float32)
    rates: Floats = (counts / counts.sum()).astype(np.float32)
    for _ in range(4):
        odds = sizes * rates
        rates *= (counts + 0.01) / ((odds / (1 + odds)).sum(0) + 0.01)
    return rates


def _principal_axes(table: Floats) -> Floats:
    """(columns, up to `RANK`), by way of the households' smaller Gram matrix."""
    powers, vectors = np.linalg.eigh(table @ table.T)
    best = np.flatnonzero(powers > 1e-4 * powers[-1] + 1e-9)[::-1][:RANK]
    axes: Floats = table.T @ (vectors[:, best] / np.sqrt(powers[best]))
    return axes
