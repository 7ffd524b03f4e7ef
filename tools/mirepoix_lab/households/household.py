"""One simulated household's week: what it tells a policy, and what it does with a suggestion."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mirepoix_lab.households.world import SETTINGS, Values, World
from mirepoix_policy.ranking import GOALS, Event, Occasion
from mirepoix_policy.ranking.goals import balance_of
from mirepoix_policy.ranking.occasion import DAY_S
from mirepoix_policy.ranking.pantry import covered_by

DAYS = 7
_HAS, _EVENING, _REWARD = SETTINGS["household"], SETTINGS["evening"], SETTINGS["reward"]
_ALLERGIES = ("gluten", "milk", "egg", "peanut", "soy", "fish", "sesame", "pork", "meat")


@dataclass(frozen=True)
class Dinner:
    cooked: bool
    stars: float | None
    rescued: float
    """Satisfaction from food that did not go to waste."""


class Household:
    """Its luck is drawn before any choice, so that two policies meet the very same week."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self.world, self.day = world, 0
        self.meals: list[int] = []
        self._appeal = world.appeal(rng)
        self._draw_circumstances(rng)
        self._draw_pantry(rng)
        self._draw_history(rng)
        self._luck = rng.random((DAYS, 2))
        self._moods = rng.normal(0, _REWARD["stars_noise"], DAYS)
        hurried = rng.random(DAYS) < _HAS["hurried"]
        self._minutes = [float(rng.integers(*_HAS["hurried_minutes"])) * each for each in hurried]
        self._begin_evening()

    def _draw_circumstances(self, rng: np.random.Generator) -> None:
        truth = self.world.truth

        def some(name: str, choices: list[str]) -> frozenset[str]:
            return frozenset({str(rng.choice(choices))} if rng.random() < _HAS[name] else ())

        self.allowed = rng.random(len(truth)) < rng.uniform(*_HAS["shelf"])
        self.allowed[truth.keys.having(some("allergy", list(_ALLERGIES)))] = False
        self.goals = some("goal", list(GOALS))
        self.goals |= some("second_goal", list(GOALS)) if self.goals else frozenset()
        self.broken = some("broken_appliance", ["oven", "blender", "hob"])
        self.broken |= some("broken_hood", ["hood"])
        self._dislikes = frozenset(self._foods(2, rng) if rng.random() < _HAS["dislikes"] else ())
        self._has_crowd = rng.random() < _HAS["crowd"]
        self._appeal[truth.keys.having(self._dislikes)] += _EVENING["disliked"]
        self._usual = _EVENING["base"] + self._appeal + _EVENING["no_meal"] * (1 - truth.meal)
        self._usual[truth.appliances.having(self.broken)] += _EVENING["unworkable"]

    def _draw_pantry(self, rng: np.random.Generator) -> None:
        kind = rng.random()
        self._expiry_days: dict[str, float | None] = {}
        self._named: list[list[str]] = [[]] * DAYS
        if kind < _HAS["pantry"]:
            for food in self._foods(int(rng.integers(*_HAS["pantry_foods"])), rng):
                keeps = float(rng.integers(*_HAS["keeps_days"]))
                self._expiry_days[food] = keeps if rng.random() < _HAS["perishable"] else None
        elif kind < _HAS["pantry"] + _HAS["names_foods"]:
            self._named = [self._foods(int(rng.integers(1, 4)), rng) for _ in range(DAYS)]

    def _draw_history(self, rng: np.random.Generator) -> None:
        count = len(self.world.menu)
        self.history: list[Event] = []
        self._cooked_on, self._skipped_on = np.full(count, -1000.0), np.full(count, -1000.0)
        meals = int(rng.integers(*_HAS["history_meals"])) if rng.random() < _HAS["history"] else 0
        rows = rng.permutation(self.world.favourites(self._appeal, meals, rng)).tolist()
        for day, row in enumerate(rows, -len(rows)):
            if rng.random() < _HAS["history_skips"]:
                # It was offered something at random, and may have been sorry to take it.
                row = int(rng.integers(count))
                if rng.random() > expit(self._usual[row]):
                    self._skip(row, day)
                    continue
            self._cook(row, day, rng.normal(0, _REWARD["stars_noise"]), rng.random())

    def _foods(self, count: int, rng: np.random.Generator) -> list[str]:
        foods = self.world.foods
        if not foods:
            return []
        drawn = rng.choice(len(foods), count, p=self.world.food_shares)
        return list(dict.fromkeys(foods[at] for at in drawn))

    def _begin_evening(self) -> None:
        day = min(self.day, DAYS - 1)
        pantry = {k: None if last is None else last - day for k, last in self._expiry_days.items()}
        self.occasion = Occasion(
            now=day * DAY_S,
            goals=self.goals,
            dislikes=self._dislikes,
            minutes=self._minutes[day] or None,
            pantry=pantry | dict.fromkeys(self._named[day]),
            history=tuple(self.history),
            broken=self.broken,
            crowd=self.world.crowd if self._has_crowd else None,
        )
        self.wishes = self._usual + self._of_pantry(day) + self._of_time() + self._of_variety()
        """How much it wants each recipe this evening."""

    def _of_pantry(self, day: int) -> Values:
        truth = self.world.truth
        at_hand = np.zeros(len(truth))
        self._rescues = np.zeros(len(truth))
        for food, days in self.occasion.pantry.items():
            if days is None or days >= 0:
                rows = truth.needs.having(covered_by(food))
                at_hand[rows] += 1
                if days is not None and days <= _REWARD["rescue_days"]:
                    self._rescues[rows] += _REWARD["rescue"]
        missing = (truth.need_counts - at_hand).clip(0)
        wishes: Values = _EVENING["at_hand"] * (1 - missing / truth.need_counts.clip(1))
        wishes += _EVENING["each_missing"] * missing
        if self._named[day]:
            wishes += _EVENING["named_food"] * (at_hand.clip(0, 1) - 1)
            wishes += _EVENING["further_named_food"] * (at_hand - 1).clip(0)
        return wishes

    def _of_time(self) -> Values:
        over = self.world.truth.minutes.astype(float) / (self.occasion.minutes or np.inf) - 1
        wishes: Values = _EVENING["late"] * (over > 0) + _EVENING["twice_as_late"] * over.clip(0, 2)
        return wishes

    def _of_variety(self) -> Values:
        bases = self.world.bases
        yesterday = bases[self._cooked_on == self.day - 1].max(initial=-1)
        wishes: Values = (
            _EVENING["tired"] * 0.5 ** ((self.day - self._cooked_on) / _EVENING["tired_days"])
            + _EVENING["skipped"]
            * 0.5 ** ((self.day - self._skipped_on) / _EVENING["skipped_days"])
            + _EVENING["same_as_yesterday"] * ((bases == yesterday) & (bases >= 0))
        )
        return wishes

    def outcomes(self, row: int) -> list[tuple[float, Dinner]]:
        """What may come of a suggestion, with the chance of each. Stars are their expectation."""
        chance, rescued = float(expit(self.wishes[row])), float(self._rescues[row])
        return [
            (1 - chance, Dinner(False, None, 0)),
            (chance * (1 - _HAS["rates"]), Dinner(True, None, rescued)),
            (chance * _HAS["rates"], Dinner(True, self._stars(row, 0), rescued)),
        ]

    def dine(self, row: int | None) -> Dinner | None:
        """Answers a suggestion, or the lack of one, and moves on a day."""
        dinner = None
        cooks, rates = self._luck[self.day]
        if row is not None and cooks < expit(self.wishes[row]):
            stars = self._cook(row, self.day, self._moods[self.day], rates)
            dinner = Dinner(True, stars, float(self._rescues[row]))
            self.meals.append(row)
            needs = self.world.truth.digests[row].needs
            self._expiry_days = {
                key: day
                for key, day in self._expiry_days.items()
                if day is None or covered_by(key).isdisjoint(needs)
            }
        elif row is not None:
            self._skip(row, self.day)
            dinner = Dinner(False, None, 0)
        self.day += 1
        self._begin_evening()
        return dinner

    def credit(self, *more: int) -> float:
        """What the week's meals so far, with any more, would earn for their balance."""
        meals = [*self.meals, *more]
        balance = balance_of(self.world.truth.nutrients[meals], self.goals)
        return float(_REWARD["balanced_week"] * balance * len(meals) / DAYS)

    def _stars(self, row: int, mood: float) -> float:
        stars = _REWARD["stars"] + _REWARD["stars_per_appeal"] * self._appeal[row] + mood
        return float(min(max(stars, 1), 5))

    def _cook(self, row: int, day: int, mood: float, rates: float) -> int | None:
        digest = self.world.menu.digests[row]
        self._cooked_on[row] = day
        self.history.append(Event(digest, "cooked", None, day * DAY_S))
        if rates >= _HAS["rates"]:
            return None
        stars = round(self._stars(row, mood))
        self.history.append(Event(digest, "rated", stars, day * DAY_S))
        return stars

    def _skip(self, row: int, day: int) -> None:
        self._skipped_on[row] = day
        self.history.append(Event(self.world.menu.digests[row], "skipped", None, day * DAY_S))
