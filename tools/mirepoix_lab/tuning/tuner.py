"""The search behind `mirepoix tune`, and its record on the card."""

from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import count
from typing import Any

from mirepoix.weights import CardT
from mirepoix_lab.tuning.problem import Point, Problem
from mirepoix_lab.tuning.search import Trial, best_of, search

RUNS_HIGH = "Its settings were tuned on the data behind these scores, so they run high."


class Tuner:
    def __init__(
        self, method: str, trials: int, seed: int, show: Callable[[int, Trial, str], None]
    ) -> None:
        """`show` is given each trial as it ends, with its number and its metric."""
        self._method, self._trials, self._seed, self._show = method, trials, seed, show
        self.options = {"method": method, "trials": trials}
        self.record: dict[str, Any] = {}

    def choose(self, problem: Problem) -> Point:
        """Trial 0 has the usual settings, which stay unless another beats them."""
        numbers = count()

        def fitness(point: Point) -> float:
            trial = Trial(point, problem.fitness(point))
            self._show(next(numbers), trial, problem.metric)
            return trial.fitness

        history = [Trial({}, fitness({}))]
        history += search(replace(problem, fitness=fitness), self._method, self._trials, self._seed)
        best = best_of(problem, history)
        self.record = {
            "method": self._method,
            "metric": problem.metric,
            "best_trial": history.index(best),
            **asdict(best),
            "history": [asdict(each) for each in history],
        }
        return best.settings

    def recorded(self, card: CardT) -> CardT:
        limits = f"{card.limits} {RUNS_HIGH}".strip()
        return card.model_copy(update={"tuning": self.record, "limits": limits})
