"""A shelf of recipes as arrays, so that a choice reads no recipe."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mirepoix_policy.digest import Digest
from mirepoix_policy.ranking.courses import meal_share
from mirepoix_policy.ranking.goals import AIMS, error_of, goal_fit, nutrients_of
from mirepoix_policy.ranking.terms import Index, Vectors

USUAL_MINUTES = 40
"""Assumed of a recipe that gives no time."""


class Menu:
    def __init__(self, digests: Sequence[Digest]) -> None:
        self.digests = digests
        self.row_of = {each.id: row for row, each in enumerate(digests)}
        self.needs = Index([each.needs for each in digests])
        self.keys = Index([each.keys for each in digests])
        self.appliances = Index([each.appliances for each in digests])
        self.need_counts = np.array([len(each.needs) for each in digests], np.float32)
        self.minutes = np.array([each.minutes or USUAL_MINUTES for each in digests], np.float32)
        self.length = (np.log1p(self.minutes.clip(0, 600) / USUAL_MINUTES) / 2).astype(np.float32)
        self.meal = np.array([meal_share(each) for each in digests], np.float32)
        self.nutrients = nutrients_of(digests)
        self.wholesome = 1 - error_of(self.nutrients)
        self.goal_fits = {goal: goal_fit(self.nutrients, goal) for goal in AIMS.values()}

    def __len__(self) -> int:
        return len(self.digests)

    @cached_property
    def vectors(self) -> Vectors:
        return Vectors(self.digests)
