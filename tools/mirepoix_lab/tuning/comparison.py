"""SCSO against random search, at equal trials, over several seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from mirepoix_lab.progress import track
from mirepoix_lab.scores import Score
from mirepoix_lab.tuning.problem import Problem
from mirepoix_lab.tuning.search import METHODS, Trial, best_of, search

SCSO, RANDOM = METHODS
LEAD = f"{SCSO} less {RANDOM}"


@dataclass(frozen=True)
class Comparison:
    leaders: dict[str, list[list[Trial]]]
    """By method, seed and trial: the best so far."""

    @classmethod
    def of(cls, problems: Sequence[Problem], trials: int) -> "Comparison":
        """A problem for each seed."""
        leaders: dict[str, list[list[Trial]]] = {method: [] for method in METHODS}
        for seed, problem in enumerate(track(problems, "Searching, seed by seed")):
            for method, runs in leaders.items():
                tried = search(problem, method, trials, seed)
                runs.append([best_of(problem, tried[: at + 1]) for at in range(len(tried))])
        return cls(leaders)

    def curves(self, method: str) -> NDArray[np.float64]:
        """(seeds, trials)"""
        return np.array([[each.fitness for each in run] for run in self.leaders[method]])

    def scores(self, unit: str = "%") -> dict[str, Score]:
        """Of the best fitness that each found. The difference is paired by seed."""
        found = {method: self.curves(method)[:, -1] for method in METHODS}
        found[LEAD] = found[SCSO] - found[RANDOM]
        return {name: over_seeds(each, unit) for name, each in found.items()}


def over_seeds(values: ArrayLike, unit: str = "%") -> Score:
    """The mean, with Student's 95% interval. One seed gives none."""
    each = np.asarray(values)
    margin = stats.t.ppf(0.975, len(each) - 1) * stats.sem(each) if len(each) > 1 else np.nan
    value, low, high = (round(float(each.mean() + by), 2) for by in (0, -margin, margin))
    return Score(value=value, low=low, high=high, n=len(each), unit=unit)
