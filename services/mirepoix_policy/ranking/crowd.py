"""The taste model of an installation with many households. It is fitted there, not shipped."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from mirepoix.vectors import Floats
from mirepoix_policy.digest import Digest
from mirepoix_policy.ranking.adam import Adam
from mirepoix_policy.ranking.menu import Menu
from mirepoix_policy.ranking.network import softmax
from mirepoix_policy.ranking.signals import COUNT, POPULARITY, Signals
from mirepoix_policy.ranking.terms import Rows, Vectors

LEAST_HOUSEHOLDS, LEAST_LIKES = 5, 3
"""With fewer households it says nothing, as it would be noise, and would tell on a neighbour."""
MOST_HOUSEHOLDS, MOST_RECIPES = 2_000, 10_000
"""Those with the most likes are kept."""
ROUNDS, HELD_OUT, RIVALS = 4, 3, 60
HIDDEN, BATCH, EPOCHS, RATE = 16, 128, 8, 0.02


class Crowd:
    """False when there are too few households to learn from."""

    def __init__(self, households: Iterable[Iterable[Digest]], seed: int = 0) -> None:
        """From the recipes that each household cooked or rated well."""
        likes = [{each.id: each for each in liked} for liked in households]
        likes = sorted((e for e in likes if len(e) >= LEAST_LIKES), key=len)[-MOST_HOUSEHOLDS:]
        digests = {recipe: digest for each in likes for recipe, digest in each.items()}
        counts = Counter(recipe for each in likes for recipe in each)
        self._row_of = {each: row for row, (each, _) in enumerate(counts.most_common(MOST_RECIPES))}
        self._places = WeakKeyDictionary[Menu, Rows]()
        # A household asks more often than its likes change.
        self._scores_for = lru_cache(maxsize=256)(self._scored)
        self._fitted: tuple[Signals, Blend] | None = None
        liked = np.zeros((len(likes), len(self._row_of)), bool)
        for row, each in zip(liked, likes, strict=True):
            row[self._rows(each)] = True
        liked = liked[liked.sum(1) >= LEAST_LIKES]
        if len(liked) >= LEAST_HOUSEHOLDS and not liked.all():
            vectors, rng = (
                Vectors([digests[each] for each in self._row_of]),
                np.random.default_rng(seed),
            )
            contests = np.concatenate([_contests(vectors, liked, rng) for _ in range(ROUNDS)])
            self._fitted = Signals(vectors, liked), Blend(contests, rng)

    def __bool__(self) -> bool:
        return self._fitted is not None

    def scores(self, menu: Menu, liked: Iterable[str]) -> Floats:
        """From -1 to 1 for each recipe on the menu. One that no household has liked gets -0.5."""
        if self._fitted is None:
            return np.zeros(len(menu), np.float32)
        if menu not in self._places:
            self._places[menu] = np.array([self._row_of.get(e.id, -1) for e in menu.digests], int)
        placed: Floats = self._scores_for(frozenset(liked))[self._places[menu]]
        return placed

    def _scored(self, liked: frozenset[str]) -> Floats:
        assert self._fitted
        signals, blend = self._fitted
        scores = blend(signals.of(self._rows(liked)))
        scores = (scores - scores.mean()) / (scores.std() + 1e-6)
        return np.append(scores / np.sqrt(4 + scores**2), np.float32(-0.5))

    def _rows(self, recipes: Iterable[str]) -> Rows:
        return np.array([self._row_of[each] for each in recipes if each in self._row_of], np.intp)


class Blend:
    """Weighs the signals so as to pick out held-back likes. It starts from popularity alone."""

    def __init__(self, contests: Floats, rng: np.random.Generator) -> None:
        """`contests` is (contests, recipes, signals), with the liked recipe first."""
        self._centre = contests.mean((0, 1), dtype=float).astype(np.float32)
        self._scale = (1 / (contests.std((0, 1), dtype=float) + 1e-9)).astype(np.float32)
        self._direct = np.eye(COUNT, dtype=np.float32)[POPULARITY]
        self._inner = rng.normal(0, 0.5 / COUNT**0.5, (COUNT, HIDDEN)).astype(np.float32)
        self._bias = rng.normal(0, 0.5, HIDDEN).astype(np.float32)
        self._outer = np.zeros(HIDDEN, np.float32)
        adam = Adam([self._direct, self._inner, self._bias, self._outer])
        steps = EPOCHS * len(contests) // BATCH
        for step in range(steps):
            batch = contests[rng.integers(len(contests), size=BATCH)]
            adam.ascend(self._gradients(batch), RATE * (1 - step / steps))

    def __call__(self, signals: Floats) -> Floats:
        return self._layers(signals)[2]

    def _layers(self, signals: Floats) -> tuple[Floats, Floats, Floats]:
        inputs = (signals.reshape(-1, COUNT) - self._centre) * self._scale
        hidden = np.tanh(inputs @ self._inner + self._bias)
        return inputs, hidden, inputs @ self._direct + hidden @ self._outer

    def _gradients(self, batch: Floats) -> list[Floats]:
        """Of the log-likelihood of the liked recipes."""
        inputs, hidden, scores = self._layers(batch)
        by_score = -softmax(scores.reshape(len(batch), -1))
        by_score[:, 0] += 1
        by_score = by_score.ravel() / np.float32(len(batch))
        by_sum = by_score[:, None] * self._outer * (1 - hidden**2)
        return [by_score @ inputs, inputs.T @ by_sum, by_sum.sum(0), by_score @ hidden]


def _contests(vectors: Vectors, liked: NDArray[np.bool_], rng: np.random.Generator) -> Floats:
    """Holds back some likes of each household, and sets each among recipes that it did not like."""
    kept, held = liked.copy(), []
    for row in kept:
        own = np.flatnonzero(row)
        held.append(rng.choice(own, min(HELD_OUT, len(own) // LEAST_LIKES), replace=False))
        row[held[-1]] = False
    signals, contests = Signals(vectors, kept), [np.zeros((0, RIVALS + 1, COUNT), np.float32)]
    for whole, row, winners in zip(liked, kept, held, strict=True):
        if len(others := np.flatnonzero(~whole)):
            rivals = rng.choice(others, (len(winners), RIVALS))
            contests.append(signals.of(np.flatnonzero(row))[np.column_stack([winners, rivals])])
    return np.concatenate(contests)
