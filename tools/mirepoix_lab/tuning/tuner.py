"""The search behind `mirepoix tune`, and its record on the card."""

from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import count
from typing import Any

from mirepoix.weights import CardT
from mirepoix_lab.tuning.problem import Point, Problem
from mirepoix_lab.tuning.search import Trial, best_of, search

RUNS_HIGH = "Its settings were tuned on the data behind these scores, so they flatter it."

Show = Callable[[int, Trial, str, bool], None]
"""Takes a trial's number, the trial, its metric, and whether it is shown again as the best."""


class Tuner:
    def __init__(self, method: str, trials: int, seed: int, show: Show) -> None:
        self.options = {"method": method, "trials": trials}
        self._method, self._trials, self._seed, self._show = method, trials, seed, show
        self._record: dict[str, Any] = {}

    def choose(self, problem: Problem) -> Point:
        """Trial 0 has the usual settings, which stay unless another beats them."""
        numbers = count()

        def fitness(point: Point) -> float:
            trial = Trial(point, round(problem.fitness(point), 3))
            self._show(next(numbers), trial, problem.metric, False)
            return trial.fitness

        history = [Trial({}, fitness({}))]
        history += search(replace(problem, fitness=fitness), self._method, self._trials, self._seed)
        best = best_of(problem, history)
        self._show(history.index(best), best, problem.metric, True)
        trials = [asdict(each) for each in history]
        self._record = {**self.options, "metric": problem.metric, **asdict(best), "history": trials}
        return best.settings

    def recorded(self, card: CardT) -> CardT:
        limits = f"{card.limits} {RUNS_HIGH}".strip()
        return card.model_copy(update={"tuning": self._record, "limits": limits})
