"""Puts into words what is so of a recipe, and which of that raised its score."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mirepoix.vectors import Floats
from mirepoix_policy.ranking.courses import LIGHT, MAIN, SIDE
from mirepoix_policy.ranking.features import FEATURES, LAST_CHANCE_DAYS, SIGNS, urgency
from mirepoix_policy.ranking.goals import AIMS, KCAL, PROTEIN, UNITS
from mirepoix_policy.ranking.menu import Menu
from mirepoix_policy.ranking.occasion import Occasion
from mirepoix_policy.ranking.pantry import covered_by, unexpired
from mirepoix_policy.ranking.shapley import GROUPS
from mirepoix_policy.ranking.taste import Taste

MOST_REASONS = 3
LEAST_SHARE = 0.1
"""Of the largest factor, for another to be worth citing."""
NO_REASON = "Nothing sets it above the other recipes that you can eat."


class Factor(NamedTuple):
    name: str
    value: float
    fact: str


class Fact(NamedTuple):
    words: str
    """They follow "It"."""
    feature: str = ""
    """The feature that they speak well of. Without one, they are no reason to cook it."""


class Reasons:
    def __init__(self, menu: Menu, occasion: Occasion, taste: Taste, baseline: Floats) -> None:
        self._menu, self._occasion, self._taste, self._baseline = menu, occasion, taste, baseline
        self._pantry = unexpired(occasion.pantry)
        self._covered = frozenset[str]().union(*map(covered_by, self._pantry))

    def of(self, row: int, features: Floats, values: Iterable[float]) -> tuple[list[Factor], str]:
        """A recipe's factors, largest first, and the sentence that says why."""
        has = dict(zip(FEATURES, features.tolist(), strict=True))
        better = dict(
            zip(FEATURES, ((features - self._baseline) * SIGNS > 0).tolist(), strict=True)
        )
        facts = {
            "pantry": self._pantry_fact(row),
            "expiry": self._expiry_fact(row),
            "taste": self._taste_fact(row, has, better),
            "nutrition": self._nutrition_fact(row, better),
            "time": self._time_fact(row, has, better),
            "variety": self._variety_fact(row, has),
            "course": _course_fact(has["meal"]),
            "appliances": self._appliances_fact(row, has),
        }
        factors = [
            Factor(name, value, facts[name].words)
            for name, value in zip(GROUPS, values, strict=True)
            if value
        ]
        factors.sort(key=lambda each: -abs(each.value))
        good = [each for each in factors if each.value > 0 and better.get(facts[each.name].feature)]
        cited = [each.fact for each in good if each.value >= LEAST_SHARE * good[0].value]
        return factors, f"It {_listed(cited[:MOST_REASONS])}." if cited else NO_REASON

    def _used(self, row: int) -> list[str]:
        needs = self._menu.digests[row].needs
        return [key for key in self._pantry if not covered_by(key).isdisjoint(needs)]

    def _pantry_fact(self, row: int) -> Fact:
        needs = self._menu.digests[row].needs
        if not self._pantry:
            few = "missing" if 0 < len(needs) <= 6 else ""
            count = f"{'only ' * bool(few)}{len(needs)} ingredient{'s' * (len(needs) != 1)}"
            return Fact(f"needs {count} beyond the staples", few)
        if not (used := self._used(row)):
            return Fact("uses nothing from your pantry")
        if len(used) <= 4:
            return Fact(f"uses your {_foods(used)}", "uses")
        found = sum(each in self._covered for each in needs)
        return Fact(f"has {found} of its {len(needs)} ingredients in your pantry", "covered")

    def _expiry_fact(self, row: int) -> Fact:
        soon = [
            (self._pantry[key] or 0, key) for key in self._used(row) if urgency(self._pantry[key])
        ]
        if not soon:
            return Fact("uses nothing that expires soon")
        days, key = min(soon)
        feature = "last_chance" if days < LAST_CHANCE_DAYS else "expiring"
        when = {0: "within a day", 1: "tomorrow"}.get(int(days), f"in {int(days)} days")
        return Fact(f"uses up the {_foods([key])} that expires {when}", feature)

    def _taste_fact(self, row: int, has: dict[str, float], better: dict[str, bool]) -> Fact:
        digest, taste = self._menu.digests[row], self._taste
        if disliked := sorted(self._occasion.dislikes.intersection(digest.keys)):
            return Fact(f"has {_foods(disliked)}, which you dislike")
        if stars := taste.ratings.get(digest.id):
            return Fact(f"got {stars} of 5 from you", "rated_well")
        if has["disliked"] > max(has["liked"], 0.1):
            return Fact("is like recipes that you skipped or rated badly")
        if better["liked"] and has["liked"] > 0.05:
            return Fact(f"is like {self._most_like(row)}", "liked")
        if better["crowd"] and has["crowd"] > 0:
            return Fact("is liked by other households", "crowd")
        if self._occasion.dislikes:
            return Fact("has nothing that you dislike", "dislikes")
        return Fact("is not much like anything that you have had")

    def _most_like(self, row: int) -> str:
        menu, liked = self._menu, self._taste.liked.weights
        rows = [menu.row_of[each] for each in liked if menu.row_of.get(each, row) != row][-50:]
        if rows:
            own = menu.vectors.sum_of(np.array([row]), np.ones(1, np.float32))
            likeness = menu.vectors.dot(np.array(rows), own)
            if likeness.max() > 0.1:
                other = menu.digests[rows[likeness.argmax()]]
                did = "rated well" if other.id in self._taste.ratings else "cooked"
                did = "planned" if other.id in self._occasion.planned else did
                return f"the {other.name} that you {did}"
        return "recipes that you have enjoyed" + " or planned" * bool(self._occasion.planned)

    def _nutrition_fact(self, row: int, better: dict[str, bool]) -> Fact:
        nutrients = self._menu.nutrients[row]
        goals = sorted(self._occasion.goals)
        wanted = [AIMS[each].nutrient for each in goals] or [KCAL, PROTEIN]
        known = [at for at in wanted if not np.isnan(nutrients[at])]
        if not known:
            return Fact("has nutrients that are not known")
        amounts = _listed([f"{nutrients[at]:,.0f} {UNITS[at]}" for at in known])
        if goals:
            return Fact(f"has {amounts} a serving", "goal")
        if better["wholesome"] or not better["balance"]:
            return Fact(f"has {amounts} a serving", "wholesome")
        return Fact("balances this week's meals", "balance")

    def _time_fact(self, row: int, has: dict[str, float], better: dict[str, bool]) -> Fact:
        if not (minutes := self._menu.digests[row].minutes):
            return Fact("gives no cooking time")
        if has["overtime"]:
            return Fact(f"takes {minutes:.0f} minutes, which is longer than you have")
        return Fact(f"takes {minutes:.0f} minutes", "overtime" if better["overtime"] else "length")

    def _variety_fact(self, row: int, has: dict[str, float]) -> Fact:
        recipe, taste = self._menu.digests[row].id, self._taste
        if has["skipped"] > has["cooked"]:
            return Fact(f"was skipped {_ago(taste.skipped_days[recipe])}")
        if has["cooked"]:
            return Fact(f"was cooked {_ago(taste.cooked_days[recipe])}")
        if has["sameness"] > 0.2:
            return Fact("is like what you have just had")
        return Fact("makes a change from recent meals", "cooked")

    def _appliances_fact(self, row: int, has: dict[str, float]) -> Fact:
        if broken := sorted(self._menu.digests[row].appliances & self._occasion.broken):
            return Fact(f"needs the broken {_foods(broken)}")
        if has["unvented"]:
            return Fact("uses the hob while the hood is broken")
        if self._occasion.broken == {"hood"}:
            return Fact("needs no hood", "unvented")
        return Fact("needs no broken appliance", "unworkable")


def _course_fact(meal: float) -> Fact:
    if meal > (MAIN + LIGHT) / 2:
        return Fact("makes a main course", "meal")
    if meal > (LIGHT + SIDE) / 2:
        return Fact("makes a light meal", "meal")
    return Fact("seems to be a side or a breakfast" if meal else "seems not to be a meal in itself")


def _ago(days: float) -> str:
    return {0: "within the last day", 1: "a day ago"}.get(int(days), f"{int(days)} days ago")


def _foods(keys: Sequence[str]) -> str:
    return _listed([key.replace("-", " ") for key in keys])


def _listed(parts: Sequence[str]) -> str:
    if len(parts) < 2:
        return "".join(parts)
    comma = "," * any(" and " in each for each in parts)
    return f"{', '.join(parts[:-1])}{comma} and {parts[-1]}"
