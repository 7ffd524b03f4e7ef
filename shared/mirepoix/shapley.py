"""Exact Shapley values, from the value of every coalition."""

from itertools import product
from math import comb

import numpy as np
from numpy.typing import NDArray


def coalitions(players: int) -> NDArray[np.bool_]:
    """(2^players, players): who is in each. The first is empty, and the last is everyone."""
    return np.array(list(product((False, True), repeat=players)), bool)


def shapley_matrix(players: int) -> NDArray[np.float64]:
    """Times the values of `coalitions`, it gives each player's Shapley value.

    φ_i = sum over S without i of (v(S + i) - v(S)) / (n · C(n - 1, |S|))
    """
    members = coalitions(players).T
    others = members.sum(0) - members
    weights = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    return np.asarray(np.where(members, 1, -1) * weights[others])
