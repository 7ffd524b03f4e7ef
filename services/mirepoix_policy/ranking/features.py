"""The state as the policy sees it: a row of features for each recipe on a shortlist."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mirepoix.vectors import Floats
from mirepoix_policy.ranking.goals import aims_of, error_of, mean_meal, nutrients_of
from mirepoix_policy.ranking.menu import Menu
from mirepoix_policy.ranking.occasion import Occasion
from mirepoix_policy.ranking.pantry import covered_by, unexpired
from mirepoix_policy.ranking.taste import SKIPPED_DAYS, TIRED_DAYS, Taste
from mirepoix_policy.ranking.terms import Rows

SHORTLIST = 100
SOON_DAYS, LAST_CHANCE_DAYS = 7, 2


class Feature(NamedTuple):
    group: str
    weight: float
    """Set by hand, to draw up the shortlist. The network must keep its sign."""


FEATURES = {
    "covered": Feature("pantry", 1),
    "uses": Feature("pantry", 2),
    "missing": Feature("pantry", -0.3),
    "expiring": Feature("expiry", 1),
    "last_chance": Feature("expiry", 1),
    "liked": Feature("taste", 2),
    "disliked": Feature("taste", -1.5),
    "crowd": Feature("taste", 0.5),
    "rated_well": Feature("taste", 0.5),
    "rated_badly": Feature("taste", -3),
    "dislikes": Feature("taste", -2),
    "wholesome": Feature("nutrition", 1),
    "goal": Feature("nutrition", 2),
    "balance": Feature("nutrition", 1),
    "overtime": Feature("time", -2),
    "length": Feature("time", -0.3),
    "cooked": Feature("variety", -3),
    "skipped": Feature("variety", -3),
    "sameness": Feature("variety", -0.5),
    "meal": Feature("course", 2),
    "unworkable": Feature("appliances", -4),
    "unvented": Feature("appliances", -0.3),
    # These are of the household, and the same for every recipe.
    "experience": Feature("", 0),
    "stocked": Feature("", 0),
    "has_goals": Feature("", 0),
    "meals_this_week": Feature("", 0),
}
COLUMN = {name: at for at, name in enumerate(FEATURES)}
HAND_WEIGHTS = np.array([each.weight for each in FEATURES.values()], np.float32)
SIGNS = np.sign(HAND_WEIGHTS)


@dataclass(frozen=True)
class Shortlist:
    rows: Rows
    """Of the menu, in its order."""
    features: Floats
    taste: Taste


def shortlist_of(
    menu: Menu, allowed: NDArray[np.bool_], occasion: Occasion, size: int = SHORTLIST
) -> Shortlist:
    taste = Taste(menu, occasion.history, occasion.now)
    columns = _of_pantry(menu, occasion) | _of_wishes(menu, occasion) | _of_history(menu, taste)
    if occasion.crowd:
        columns["crowd"] = occasion.crowd.scores(menu, taste.liked.weights)
    rows = np.flatnonzero(allowed)
    if len(rows) > size:
        leaning = FEATURES["liked"].weight * taste.liked.scale * taste.liked.vector
        rough = menu.vectors.rough_dot(leaning)
        for name, column in columns.items():
            rough += FEATURES[name].weight * column
        rows = np.sort(rows[np.argpartition(-rough[rows], size)[:size]])
    values: dict[str, Floats | float] = {name: each[rows] for name, each in columns.items()}
    values |= {
        "liked": taste.liked.likeness(rows),
        "disliked": taste.disliked.likeness(rows),
        "sameness": taste.lately.likeness(rows),
        "balance": _balance(menu.nutrients[rows], taste, occasion),
        "experience": len(taste.digests) / (len(taste.digests) + 10),
        "stocked": len(occasion.pantry) / (len(occasion.pantry) + 10),
        "has_goals": bool(occasion.goals),
        "meals_this_week": min(len(taste.this_week) / 7, 1),
    }
    features = np.zeros((len(rows), len(FEATURES)), np.float32)
    for name, value in values.items():
        features[:, COLUMN[name]] = value
    return Shortlist(rows, features, taste)


def urgency(days: float | None) -> float:
    return 0 if days is None else min(max(SOON_DAYS - days, 0) / 4, 1)


def _of_pantry(menu: Menu, occasion: Occasion) -> dict[str, Floats]:
    pantry = unexpired(occasion.pantry)
    if not pantry:
        return {"missing": (menu.need_counts / 15).clip(0, 1)}
    covered = frozenset[str]().union(*map(covered_by, pantry))
    at_hand = np.bincount(menu.needs.having(covered), minlength=len(menu)).astype(np.float32)
    expiring, last_chance = np.zeros((2, len(menu)), np.float32)
    for key, days in pantry.items():
        if days is not None and days < SOON_DAYS:
            rows = menu.needs.having(covered_by(key))
            expiring[rows] += urgency(days)
            last_chance[rows] += days < LAST_CHANCE_DAYS
    used = (at_hand / len(pantry)).clip(0, 1)
    return {
        "covered": at_hand / menu.need_counts.clip(1),
        # Whoever names only a few foods wants them used, and one of them is much better than none.
        "uses": np.sqrt(used) * min(1, 4 / len(pantry)),
        "missing": ((menu.need_counts - at_hand) / 15).clip(0, 1),
        "expiring": (expiring / 3).clip(0, 1.5),
        "last_chance": np.sqrt(last_chance).clip(0, 1.5),
    }


def _of_wishes(menu: Menu, occasion: Occasion) -> dict[str, Floats]:
    columns = {"meal": menu.meal, "wholesome": menu.wholesome, "length": menu.length}
    if aims := aims_of(occasion.goals):
        columns["goal"] = sum((menu.goal_fits[each] for each in aims[1:]), menu.goal_fits[aims[0]])
        columns["goal"] = columns["goal"] / len(aims)
    if occasion.minutes is not None:
        over = menu.minutes / np.float32(max(occasion.minutes, 1)) - 1
        columns["overtime"] = np.sqrt(over.clip(0, 4)) / 2
    if occasion.dislikes:
        # A food that it is merely made with, as ketchup is with tomato, matters less.
        columns["dislikes"] = _marked(menu, menu.keys.having(occasion.dislikes)) / 2
        kinds = frozenset[str]().union(*map(covered_by, occasion.dislikes))
        columns["dislikes"][menu.needs.having(kinds)] *= 2
    if occasion.broken:
        columns["unworkable"] = _marked(menu, menu.appliances.having(occasion.broken))
    if "hood" in occasion.broken:
        columns["unvented"] = _marked(menu, menu.appliances.having(["hob"]))
    return columns


def _of_history(menu: Menu, taste: Taste) -> dict[str, Floats]:
    by_recipe: dict[str, Mapping[str, float]] = {
        "rated_well": {r: (stars - 3) / 2 for r, stars in taste.ratings.items() if stars > 3},
        "rated_badly": {r: (4 - stars) / 3 for r, stars in taste.ratings.items() if stars < 3},
        "cooked": {r: 0.5 ** (days / TIRED_DAYS) for r, days in taste.cooked_days.items()},
        "skipped": {r: 0.5 ** (days / SKIPPED_DAYS) for r, days in taste.skipped_days.items()},
    }
    columns = {}
    for name, values in by_recipe.items():
        if known := {menu.row_of[r]: each for r, each in values.items() if r in menu.row_of}:
            columns[name] = np.zeros(len(menu), np.float32)
            columns[name][list(known)] = list(known.values())
    return columns


def _balance(nutrients: Floats, taste: Taste, occasion: Occasion) -> Floats | float:
    """How much nearer to its targets each recipe would bring the week's average meal."""
    if not taste.this_week:
        return 0
    meals, so_far = len(taste.this_week), mean_meal(nutrients_of(taste.this_week))
    after = np.where(np.isnan(nutrients), so_far, (meals * so_far + nutrients) / (meals + 1))
    gain = error_of(so_far, occasion.goals) - error_of(after, occasion.goals)
    balance: Floats = ((meals + 1) * gain).clip(-1, 1)
    return balance


def _marked(menu: Menu, rows: Rows) -> Floats:
    marks = np.zeros(len(menu), np.float32)
    marks[rows] = 1
    return marks
