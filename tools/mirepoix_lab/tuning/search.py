"""Runs a search method on a problem, for a number of trials."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mirepoix_lab.tuning.problem import HIGH, LOW, Point, Problem, Range, setting_at
from mirepoix_lab.tuning.scso import Objective, Positions, scso

MOST_IDLE_RUNS = 1000
"""In a row that find no new point. A narrow range holds few, at three figures."""


@dataclass(frozen=True)
class Trial:
    settings: Point
    fitness: float


def random_search(objective: Objective, dimensions: int, trials: int, random: Generator) -> None:
    for position in random.uniform(LOW, HIGH, (trials, dimensions)):
        objective(position)


METHODS = {"scso": scso, "random": random_search}


class _SpentError(Exception):
    pass


def search(problem: Problem, method: str, trials: int, seed: int) -> list[Trial]:
    """A trial is a point that is new. A repeat is looked up, and costs none.

    So a method may end with trials left, and then it starts afresh on those.
    """
    sizes = (math.inf if isinstance(each, Range) else len(each) for each in problem.space.values())
    trials = int(min(trials, math.prod(sizes)))
    tried: dict[tuple[float, ...], Trial] = {}

    def objective(position: Positions) -> float:
        values = tuple(map(setting_at, problem.space.values(), position))
        if values not in tried:
            if len(tried) == trials:
                raise _SpentError
            point = dict(zip(problem.space, values, strict=True))
            tried[values] = Trial(point, problem.fitness(point))
        return _merit(problem, tried[values])

    random, idle = np.random.default_rng(seed), 0
    with suppress(_SpentError):
        while (done := len(tried)) < trials and idle < MOST_IDLE_RUNS:
            METHODS[method](objective, len(problem.space), trials - done, random)
            idle = idle + 1 if len(tried) == done else 0
    return list(tried.values())


def best_of(problem: Problem, trials: Sequence[Trial]) -> Trial:
    """The earliest wins a tie."""
    return max(trials, key=lambda each: _merit(problem, each))


def _merit(problem: Problem, trial: Trial) -> float:
    if math.isnan(trial.fitness):
        return -math.inf
    return -trial.fitness if problem.lower_is_better else trial.fitness
