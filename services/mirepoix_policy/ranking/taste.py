"""What a household's own history says of each recipe, including those that it has never seen."""

from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np

from mirepoix.vectors import Floats
from mirepoix_policy.digest import Digest
from mirepoix_policy.ranking.menu import Menu
from mirepoix_policy.ranking.occasion import DAY_S, Event
from mirepoix_policy.ranking.terms import Rows

COOKED, SKIPPED = 0.5, -0.25
"""Opinions, on the scale on which five stars is 1 and one star -1."""
TIRED_DAYS, SKIPPED_DAYS, SAME_DAYS = 7, 3, 1
"""Half-lives: of having cooked a recipe, of having skipped it, and of having had its like."""
MOST_STRANGERS = 30
"""Recipes in the history but not on the menu are read anew, so only the latest count."""


class Profile:
    """A weighted sum of recipes' vectors."""

    def __init__(self, menu: Menu, weights: Mapping[str, float], digests: Mapping[str, Digest]):
        self._menu, self.weights = menu, weights
        known = [each for each in weights if each in menu.row_of]
        rows = np.array([menu.row_of[each] for each in known], np.intp)
        self._own = np.zeros(len(menu), np.float32)
        self._own[rows] = [weights[each] for each in known]
        self.vector = menu.vectors.sum_of(rows, self._own[rows])
        for each in [each for each in weights if each not in menu.row_of][-MOST_STRANGERS:]:
            numbers, values = menu.vectors.of_stranger(digests[each])
            self.vector[numbers] += weights[each] * values
        # The 1 keeps a short history from seeming as sure as a long one.
        self.scale = 1 / np.sqrt(1 + np.square(self.vector).sum())

    def likeness(self, rows: Rows) -> Floats:
        """To the other recipes in it, from 0 to 1. So cooking a recipe never raises that one."""
        if not self.weights:
            return np.zeros(len(rows), np.float32)
        products = self._menu.vectors.dot(rows, self.vector) - self._own[rows]
        likeness: Floats = (products * self.scale).clip(0, 1)
        return likeness


class Taste:
    def __init__(self, menu: Menu, history: Sequence[Event], now: float) -> None:
        self.digests: dict[str, Digest] = {}
        self.ratings: dict[str, int] = {}
        self.cooked_days: dict[str, float] = {}
        self.skipped_days: dict[str, float] = {}
        self.this_week: list[Digest] = []
        opinions: dict[str, float] = {}
        for event in sorted(history, key=attrgetter("time")):
            recipe, days = event.digest.id, max(now - event.time, 0) / DAY_S
            self.digests[recipe] = event.digest
            if event.kind == "cooked":
                opinions[recipe], self.cooked_days[recipe] = COOKED, days
                if days < 6.5:
                    self.this_week.append(event.digest)
            elif event.kind == "skipped":
                self.skipped_days[recipe] = days
                opinions.setdefault(recipe, SKIPPED)
            if event.rating is not None:
                self.ratings[recipe] = event.rating
        opinions |= {recipe: (stars - 3) / 2 for recipe, stars in self.ratings.items()}
        liked = {recipe: each for recipe, each in opinions.items() if each > 0}
        disliked = {recipe: -each for recipe, each in opinions.items() if each < 0}
        lately = {r: 0.5 ** (days / SAME_DAYS) for r, days in self.cooked_days.items() if days < 4}
        self.liked, self.disliked, self.lately = (
            Profile(menu, each, self.digests) for each in (liked, disliked, lately)
        )
