"""One meal's choice: mask, ask the policy, then check what it chose against the recipe itself."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import uuid4

import numpy as np
import structlog

from mirepoix.errors import MirepoixError
from mirepoix.messages import seconds, timestamp
from mirepoix.names import check_name
from mirepoix.v1.household_pb2 import Wishes
from mirepoix.v1.recipe_pb2 import CheckedRecipe
from mirepoix.v1.recommendation_pb2 import (
    ApplianceAdvice,
    Factor,
    Recommendation,
    Suggestion,
    WithheldRecipe,
)
from mirepoix.vectors import Floats
from mirepoix_policy.checking import checked
from mirepoix_policy.digest import needs_of
from mirepoix_policy.home import Home
from mirepoix_policy.households import broken_appliances, check_minutes, table_of
from mirepoix_policy.ingredients import Line, Taught, read_line
from mirepoix_policy.needs import check_names
from mirepoix_policy.pantry import MAX_ITEMS, Larder, keys_of
from mirepoix_policy.ranking import Event, Occasion, Ranker, at_hand
from mirepoix_policy.ranking.terms import Mask
from mirepoix_policy.recipe import Recipe
from mirepoix_policy.shelf import Shelf

log = structlog.get_logger()

HELD_S = 3 * 3600
"""How long a meal is taken to be under way, and how long a sighting withholds it."""
WITHHELD_SHOWN = 3


@dataclass(frozen=True)
class Scene:
    """What the senses make of the kitchen just now."""

    fused: Floats | None = None
    situation: Mapping[str, float] = field(default_factory=dict)


class Meal:
    """What is asked of one meal. Raises for any need that could not be honoured."""

    def __init__(self, home: Home, shelf: Shelf, wishes: Wishes, time: datetime) -> None:
        self.home, self.shelf, self.now = home, shelf, time.timestamp()
        self.table = table_of(home.household, wishes.eaters, wishes.needs)
        self.broken = broken_appliances(home.household)
        self.notes: list[str] = []
        self.minutes = home.household.minutes or None
        if wishes.HasField("minutes"):
            check_minutes(wishes.minutes)
            self.minutes = wishes.minutes
        check_name("cuisine", wishes.cuisine)
        self._cuisine = wishes.cuisine
        self.larder = Larder(home.pantry, self.table.taught, self.now)
        self._have = self._keys_of(wishes.have)
        self.pantry = dict.fromkeys(self._have) | self.larder.on(time.date())
        self.held = {each.recipe_id: each for each in held_at(home, self.now)}

        self.safe = shelf.allowed(self.table.restrictions)
        self.safe[[shelf.rows[each] for each in self.held if each in shelf.rows]] = False

    def checked(self, recipe_id: str) -> CheckedRecipe:
        return self.check(self.shelf.recipe(recipe_id))

    def check(self, written: Recipe) -> CheckedRecipe:
        """From the recipe's own words, and not from its digest."""
        recipe = checked(written, self.table.restrictions, self.table.taught)
        if held := self.held.get(recipe.id):
            recipe.withheld_because.extend(held.reasons)
        recipe.starter = recipe.id in self.shelf.starters
        return recipe

    def possible(self, *, can_shop: bool) -> tuple[Mask, str]:
        """Those that may be offered and can be made, and why there are none if that is so."""
        shelf, allowed = self.shelf, self.safe
        if not allowed.any():
            return allowed, (
                "Every recipe is withheld, for an allergy, a diet or an unknown ingredient."
                if len(allowed)
                else "There are no recipes to choose from."
            )
        obstacles = self.obstacles(can_shop=can_shop)
        met = [name for name, ruled_out in obstacles.items() if (allowed & ruled_out).any()]
        for name in met:
            allowed = allowed & ~obstacles[name]
        if not allowed.any():
            return allowed, f"Every recipe that is allowed {' or '.join(met)}."
        if self._cuisine:
            if (wanted := allowed & shelf.of_cuisine(self._cuisine)).any():
                return wanted, ""
            self.notes.append(f"No recipe that fits is {self._cuisine}.")
        return allowed, ""

    def obstacles(self, *, can_shop: bool) -> dict[str, Mask]:
        """Each thing that can keep a recipe from being made, with the recipes that it does."""
        shelf = self.shelf
        obstacles = {
            f"needs the {name}": shelf.menu.appliances.any_of([name])
            for name in sorted(self.broken)
        }
        if self.minutes:
            obstacles[f"takes over {self.minutes:g} minutes"] = shelf.minutes > self.minutes
        if not can_shop and (out := dict.fromkeys(self.larder.out_of() - self._have)):
            needed = shelf.menu.needs.numbers
            lacking = [key for key in needed if at_hand(key, out) and not at_hand(key, self.pantry)]
            obstacles["needs something that has run out"] = shelf.menu.needs.any_of(lacking)
        return obstacles

    def occasion(self, history: Sequence[Event], scene: Scene) -> Occasion:
        return Occasion(
            now=self.now,
            goals=self.table.goals,
            dislikes=self.table.dislikes,
            minutes=self.minutes,
            pantry=self.pantry,
            history=history,
            choices_made=self.home.choices_made,
            fused=scene.fused,
            situation=scene.situation,
            broken=self.broken,
        )

    def _keys_of(self, names: Sequence[str]) -> set[str]:
        check_names("have", names, MAX_ITEMS)
        keys = {name: keys_of(name, self.table.taught) for name in names}
        self.notes += [f"{name!r} is no food that we know." for name in keys if not keys[name]]
        return {key for found in keys.values() for key in found}


def held_at(home: Home, now: float) -> list[WithheldRecipe]:
    return [each for each in home.held.withheld if now < seconds(each.sighting.event_time) + HELD_S]


def recommend(
    meal: Meal,
    allowed: Mask,
    ranker: Ranker,
    occasion: Occasion,
    top: int,
    rng: np.random.Generator | None = None,
) -> tuple[Recommendation, bytes]:
    """Also gives the policy's log of its choice."""
    shelf = meal.shelf
    while True:
        choice = ranker.choose(shelf.menu, allowed, occasion, top, rng)
        recipes = [meal.checked(shelf.digests[pick.index].id) for pick in choice.picks]
        if not (unsafe := [shelf.rows[each.id] for each in recipes if each.withheld_because]):
            break
        log.error("the mask let a withheld recipe through")
        if not allowed[unsafe].all():
            raise MirepoixError("the policy chose a recipe that was masked")
        allowed = allowed.copy()
        allowed[unsafe] = False

    made = begun(meal.home.kitchen, meal.now)
    made.policy.CopyFrom(ranker.model)
    made.probability, made.explored = choice.probability, choice.explored
    made.eaters.extend(meal.table.eaters)
    made.allergies.extend(sorted(meal.table.restrictions.allergies))
    made.notes.extend(meal.notes)
    made.advice.extend(
        ApplianceAdvice(action=action, why=why, score=score) for action, why, score in choice.advice
    )
    for pick, recipe in zip(choice.picks, recipes, strict=True):
        missing = missing_from(recipe.written.ingredients, meal.pantry, meal.table.taught)
        made.suggestions.append(
            Suggestion(
                recipe=recipe,
                score=pick.score,
                why=pick.why,
                factors=[Factor(name=n, shapley_value=v, fact=fact) for n, v, fact in pick.factors],
                logit=pick.logit,
                baseline_logit=pick.baseline_logit,
                missing=[line.text for line, _ in missing],
            )
        )
    return made, choice.log


def suggest(
    meal: Meal, ranker: Ranker, occasion: Occasion, top: int, rng: np.random.Generator | None
) -> tuple[Recommendation, bytes]:
    """`recommend` for now, with what was withheld."""
    allowed, obstacle = meal.possible(can_shop=False)
    made, logged = recommend(meal, allowed, ranker, occasion, top, rng)
    if not made.suggestions:
        made.no_suggestion = obstacle or "Nothing seems worth suggesting just now."
    rows = np.flatnonzero(~meal.safe)
    made.withheld_count = len(rows)
    made.withheld.extend(meal.held.values())
    for row in rows[:WITHHELD_SHOWN]:
        if (each := meal.checked(meal.shelf.digests[row].id)).id not in meal.held:
            made.withheld.add(recipe_id=each.id, name=each.name, reasons=each.withheld_because)
    return made, logged


def begun(kitchen: str, now: float) -> Recommendation:
    return Recommendation(id=uuid4().hex, kitchen=kitchen, create_time=timestamp(now))


def missing_from(
    ingredients: Iterable[str], pantry: Mapping[str, float | None], taught: Taught | None
) -> Iterator[tuple[Line, list[str]]]:
    """Each line that the pantry does not cover, with the keys that it lacks."""
    for line in (read_line(text, taught) for text in ingredients):
        lacking = [key for key in needs_of(line) if not at_hand(key, pantry)]
        if lacking or line.unknown:
            yield line, lacking
