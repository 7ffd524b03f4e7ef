"""A meal for each of some days, and the shopping for them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta

from mirepoix.v1.household_pb2 import Plan, PlannedMeal, ShoppingItem, Wishes
from mirepoix_policy.choosing import Meal, Scene, missing_from, recommend
from mirepoix_policy.home import Home
from mirepoix_policy.households import find_member
from mirepoix_policy.ranking import Event, Ranker
from mirepoix_policy.shelf import Shelf

KEPT_CHANGES = 50


def only_for(plan: Plan) -> list[str]:
    """A warning for whoever reads a plan that leaves some members out."""
    eaters = ", ".join(plan.wishes.eaters)
    return [f"This plan is for {eaters} only, and may not suit the others."] if eaters else []


class Planner:
    def __init__(
        self, home: Home, shelf: Shelf, ranker: Ranker, history: Sequence[Event], time: datetime
    ) -> None:
        self._home, self._shelf, self._ranker = home, shelf, ranker
        self._history, self._time = history, time

    def make(self, wishes: Wishes, days: int) -> Plan:
        plan = Plan(wishes=wishes)
        for day in range(days):
            planned = plan.meals.add(date=(self._time.date() + timedelta(day)).isoformat())
            self._fill(planned, plan, wishes)
        plan.shopping.extend(self._shopping(plan, wishes))
        return plan

    def rechecked(self, saved: Plan) -> tuple[Plan, list[str]]:
        """Its meals to come, with any that may no longer be offered replaced, and those changes."""
        today, changes = self._time.date().isoformat(), []
        meals = [each for each in saved.meals if each.date >= today]
        if not meals:
            return Plan(), []
        plan = Plan(wishes=saved.wishes, meals=meals)
        wishes = plan.wishes
        if not all(find_member(self._home.household, name) for name in wishes.eaters):
            wishes.ClearField("eaters")  # Someone may have been renamed, so all are counted.
        for planned in plan.meals:
            if not planned.recipe_id:
                self._fill(planned, plan, wishes)
                continue
            reasons: Sequence[str] = ["its recipe was removed"]
            if planned.recipe_id in self._shelf.rows:
                meal, row = self._meal(planned, wishes), self._shelf.rows[planned.recipe_id]
                obstacles = meal.obstacles(can_shop=True)
                reasons = [
                    *meal.checked(planned.recipe_id).withheld_because,
                    *(f"it {name}" for name, ruled_out in obstacles.items() if ruled_out[row]),
                ]
            if reasons:
                was = planned.name
                self._fill(planned, plan, wishes)
                now = f"was replaced by {planned.name}" if planned.name else "was taken out"
                changes.append(f"{planned.date}: {was} {now} ({'; '.join(reasons)}).")
        plan.changes.extend([*saved.changes, *changes][-KEPT_CHANGES:])
        plan.shopping.extend(self._shopping(plan, wishes))
        return plan, changes

    def _when(self, planned: PlannedMeal) -> datetime:
        return datetime.combine(date.fromisoformat(planned.date), self._time.timetz())

    def _meal(self, planned: PlannedMeal, wishes: Wishes) -> Meal:
        return Meal(self._home, self._shelf, wishes, self._when(planned))

    def _fill(self, planned: PlannedMeal, plan: Plan, wishes: Wishes) -> None:
        meal, shelf = self._meal(planned, wishes), self._shelf
        rows = [
            (each, shelf.rows[each.recipe_id])
            for each in plan.meals
            if each.recipe_id in shelf.rows
        ]
        earlier = [
            Event(shelf.digests[row], "cooked", None, self._when(each).timestamp())
            for each, row in rows
            if each.date < planned.date
        ]
        # What an earlier meal uses up is no longer about to expire.
        used = {need for each in earlier for need in each.digest.needs}
        meal.pantry |= dict.fromkeys(used & meal.pantry.keys())
        allowed, obstacle = meal.possible(can_shop=True)
        unplanned = allowed.copy()
        unplanned[[row for _, row in rows]] = False
        occasion = meal.occasion([*self._history, *earlier], Scene())
        occasion = replace(occasion, planned=frozenset(each.digest.id for each in earlier))
        made, _ = recommend(
            meal, unplanned if unplanned.any() else allowed, self._ranker, occasion, top=1
        )
        planned.CopyFrom(PlannedMeal(date=planned.date, why=obstacle))
        for first in made.suggestions:
            planned.recipe_id, planned.name = first.recipe.id, first.recipe.name
            planned.why = first.why

    def _shopping(self, plan: Plan, wishes: Wishes) -> list[ShoppingItem]:
        items: dict[str, ShoppingItem] = {}
        for planned in filter(lambda each: each.recipe_id, plan.meals):
            meal = self._meal(planned, wishes)
            ingredients = self._shelf.recipe(planned.recipe_id).ingredients
            for line, lacking in missing_from(ingredients, meal.pantry, meal.table.taught):
                names = {each.key: line.text[each.start : each.end] for each in line.foods}
                for key in lacking or [line.text]:
                    item = items.setdefault(key, ShoppingItem(name=names.get(key, line.text)))
                    item.lines.append(line.text)
        return sorted(items.values(), key=lambda each: each.name.casefold())
