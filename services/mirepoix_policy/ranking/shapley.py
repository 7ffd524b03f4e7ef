"""Exact Shapley values of the groups of features, by scoring every coalition of them."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from mirepoix.shapley import coalitions, shapley_matrix
from mirepoix.vectors import Floats
from mirepoix_policy.ranking.features import FEATURES
from mirepoix_policy.ranking.network import Perceptron

GROUPS = tuple(dict.fromkeys(each.group for each in FEATURES.values() if each.group))
MEMBERS = np.array([[each.group == group for each in FEATURES.values()] for group in GROUPS])


def shapley_values(network: Perceptron, features: Floats, baseline: Floats) -> NDArray[np.float64]:
    """(recipes, groups). A group outside a coalition takes the baseline's features."""
    changes = (features - baseline)[:, None] * MEMBERS
    # A group that is the baseline's in every recipe has no part. Each left out halves the work.
    playing = changes.any((0, 2))
    inside, shares = _game(int(playing.sum()))
    sums = inside @ (changes[:, playing] @ network.inner)
    worths = network.output(sums + (baseline @ network.inner + network.inner_bias))
    values = np.zeros((len(features), len(GROUPS)))
    values[:, playing] = worths @ shares
    values[~changes.any(2)] = 0
    return values


@cache
def _game(players: int) -> tuple[Floats, NDArray[np.float64]]:
    """Who is in each coalition, and what its worth adds to each player's value."""
    return coalitions(players).astype(np.float32), shapley_matrix(players).T
