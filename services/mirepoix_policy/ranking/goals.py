"""What a serving of dinner should hold, and how near a recipe comes."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from mirepoix.errors import InvalidInputError
from mirepoix.options import suggestion
from mirepoix.vectors import Floats
from mirepoix_policy.digest import Digest

KCAL, PROTEIN, FAT, CARBOHYDRATE, SODIUM = range(5)
UNITS = ("kcal", "g of protein", "g of fat", "g of carbohydrate", "mg of sodium")

BANDS = ((450, 750), (20, 60), (10, 28), (40, 100), (0, 700))
"""About a third of an adult's day."""
UNKNOWN_ERROR = 0.4
"""Worse than most recipes, so that knowing nothing of one is no advantage."""
UNKNOWN_GOAL_FIT = 0.25
LEAST_KCAL = 25
"""A serving with less had amounts that could not be read."""


class Goal(NamedTuple):
    nutrient: int
    low: float
    high: float


AIMS = {
    "low-sodium": Goal(SODIUM, 0, 450),
    "low-calorie": Goal(KCAL, 0, 450),
    "high-protein": Goal(PROTEIN, 30, np.inf),
    "low-fat": Goal(FAT, 0, 12),
    "low-carbohydrate": Goal(CARBOHYDRATE, 0, 30),
}
GOALS = tuple(AIMS)


def aims_of(goals: Iterable[str]) -> list[Goal]:
    for name in goals:
        if name not in AIMS:
            raise InvalidInputError(f"there is no goal '{name}'. {suggestion(name, GOALS)}")
    return [AIMS[name] for name in sorted(goals)]


def nutrients_of(digests: Iterable[Digest]) -> Floats:
    """A row each, with NaN for what is not known."""
    given = (each.nutrients for each in digests)
    rows = [(n.kcal, n.protein_g, n.fat_g, n.carbohydrate_g, n.sodium_mg) for n in given]
    nutrients = np.array(rows, float).reshape(-1, len(BANDS))
    nutrients[(nutrients < 0) | (nutrients > 1e6)] = np.nan
    nutrients[nutrients[:, KCAL] < LEAST_KCAL] = np.nan
    return nutrients.astype(np.float32)


def error_of(nutrients: Floats, goals: frozenset[str] = frozenset()) -> Floats:
    """How far outside its band each nutrient lies, relative to the edge, up to 1; averaged."""
    low, high = _bands(goals)
    outside = np.maximum((low - nutrients) / np.maximum(low, 1), nutrients / high - 1).clip(0, 1)
    errors: Floats = np.where(np.isnan(outside), np.float32(UNKNOWN_ERROR), outside).mean(-1)
    return errors


def goal_fit(nutrients: Floats, goal: Goal) -> Floats:
    """From 0 to 1, and a half at the goal's limit."""
    square = (nutrients[:, goal.nutrient] / (goal.low or goal.high)) ** 2
    fit: Floats = (square if goal.low else 1) / (1 + square)
    return np.nan_to_num(fit, nan=UNKNOWN_GOAL_FIT)


def balance_of(meals: Floats, goals: frozenset[str]) -> float:
    """How well some meals make up for one another: from 0, as for none, to 1."""
    return float(1 - error_of(mean_meal(meals), goals)) if len(meals) else 0.0


def mean_meal(meals: Floats) -> Floats:
    known = (~np.isnan(meals)).sum(0)
    mean: Floats = np.nansum(meals, 0) / np.where(known, known, np.nan).astype(np.float32)
    return mean


@cache
def _bands(goals: frozenset[str]) -> Floats:
    bands = np.array(BANDS, np.float32)
    for nutrient, low, high in aims_of(goals):
        bands[nutrient] = low, high
    return bands.T
