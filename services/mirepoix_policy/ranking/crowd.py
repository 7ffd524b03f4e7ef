"""What households with a like history also liked."""

from collections.abc import Iterable

import numpy as np

from mirepoix.vectors import Floats
from mirepoix_policy.ranking.menu import Menu


class Crowd:
    def __init__(self, menu: Menu, households: Iterable[Iterable[str]]) -> None:
        """`households` gives the ids of the recipes that each one liked."""
        rows = [[menu.row_of[each] for each in liked] for liked in households]
        self._liked = np.zeros((len(rows), len(menu)), np.float32)
        for at, each in enumerate(rows):
            self._liked[at, each] = 1

    def scores(self, menu: Menu, liked: Iterable[str]) -> Floats:
        rows = [menu.row_of[each] for each in liked if each in menu.row_of]
        scores: Floats = np.log1p((0.2 + self._liked[:, rows].sum(1) ** 2) @ self._liked)
        return np.tanh((scores - scores.mean()) / (2 * scores.std() + 1e-6))
