"""What the policy does for a household, whether it is asked over gRPC, on the bus or in words."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal
from uuid import uuid4
from zoneinfo import ZoneInfo

import numpy as np
from cachetools import TTLCache

from mirepoix.errors import InvalidInputError, PreconditionError, UnavailableError
from mirepoix.host import Host
from mirepoix.names import check_name, folded
from mirepoix.v1.household_pb2 import Household, PantryItem, Plan, Wishes
from mirepoix.v1.recommendation_pb2 import Recommendation
from mirepoix_policy import history
from mirepoix_policy.checking import recipe_of
from mirepoix_policy.choosing import Meal, Scene, suggest
from mirepoix_policy.crowds import Crowds
from mirepoix_policy.digest import Digest, digest_of
from mirepoix_policy.home import Home
from mirepoix_policy.households import (
    check_household,
    eating_now,
    find_member,
    lifted,
    table_of,
    taught_in,
)
from mirepoix_policy.library import Library
from mirepoix_policy.pantry import Larder
from mirepoix_policy.plans import Planner
from mirepoix_policy.ranking import Event, Ranker, RankingSettings, retrain
from mirepoix_policy.recipe import Recipe
from mirepoix_policy.shelf import Shelf, starter_shelf
from mirepoix_policy.store import Store

Kind = Literal["cooked", "skipped", "rated"]

SCENE_S = 60
MAX_SCENES = 20_000
TRIES = 5


class Cook:
    def __init__(self, host: Host, settings: RankingSettings) -> None:
        if host.storage is None:
            raise PreconditionError("the policy needs a home folder")
        self.store = Store(host.storage, host.database)
        self.library = Library(self.store)
        self.crowds = Crowds(self.store)
        self._host, self._settings = host, settings
        self._lock = threading.Lock()
        self._scenes = TTLCache[str, Scene](MAX_SCENES, SCENE_S, host.clock)
        self._ranker, self._retrained_at = Ranker(host.weights, settings), 0.0
        self._first_version = self._ranker.model.version
        self._last_erasure: str | None = None

    def ranker(self) -> Ranker:
        """Another process may have retrained it."""
        newer = history.replacement(self.store, self._first_version, self._retrained_at)
        with self._lock:
            if newer and newer[0] > self._retrained_at:
                self._retrained_at, weights = newer
                self._ranker = Ranker(self._host.weights, self._settings, weights)
            return self._ranker

    def retrain(self) -> tuple[bool, str]:
        result = retrain(self.ranker(), history.logs(self.store))
        if result.replacement:
            history.replace(self.store, self._first_version, result.replacement, self._host.clock())
        return bool(result.replacement), result.summary

    def time(self, kitchen: str) -> datetime:
        zone = self._host.kitchens.get(kitchen).time_zone
        return datetime.fromtimestamp(self._host.clock(), ZoneInfo(zone) if zone else None)

    def home(self, kitchen: str) -> Home:
        return self.store.home(kitchen) if kitchen else Home()

    def shelf(self, home: Home) -> Shelf:
        return self.library.shelf(home) if home.kitchen else starter_shelf()

    def see(self, kitchen: str, scene: Scene) -> None:
        with self._lock:
            self._scenes[kitchen] = scene

    def meal(self, home: Home, wishes: Wishes, shelf: Shelf | None = None) -> Meal:
        """Now, for those at the table."""
        time = self.time(home.kitchen)
        if not wishes.eaters:
            given, wishes = wishes, Wishes(eaters=eating_now(home.household, time.timestamp()))
            wishes.MergeFrom(given)
        return Meal(home, shelf or self.shelf(home), wishes, time)

    def suggest(
        self, kitchen: str, wishes: Wishes, top: int, only_from: Sequence[Recipe] | None = None
    ) -> Recommendation:
        for _ in range(TRIES):
            if made := self._suggest(kitchen, wishes, top, only_from):
                return made
        raise UnavailableError("the household keeps changing")

    def _suggest(
        self, kitchen: str, wishes: Wishes, top: int, only_from: Sequence[Recipe] | None
    ) -> Recommendation | None:
        """None if the household changed meanwhile, as it may have gained an allergy."""
        home = self.home(kitchen)
        shelf = None if only_from is None else Shelf.of(only_from, taught_in(home.household))
        meal = self.meal(home, wishes, shelf)
        with self._lock:
            scene = self._scenes.get(kitchen, Scene())
        occasion = meal.occasion(history.events(self.store, kitchen), scene)
        if kitchen:
            occasion = replace(occasion, crowd=self.crowds.current)
        rng = np.random.default_rng() if kitchen else None
        made, log = suggest(meal, self.ranker(), occasion, top, rng)
        if kitchen:
            with self.store.changing(kitchen) as change:
                if change.home.household != home.household:
                    return None
                history.log_choice(change, made, log)
                if made.suggestions:
                    change.home.last = Recommendation(
                        create_time=made.create_time,
                        suggestions=made.suggestions,
                        allergies=made.allergies,
                    )
        return made

    def recipe(self, home: Home, wanted: str) -> Recipe:
        """By its id or its name, or by default the last that was suggested."""
        check_name("recipe", wanted)
        last, words = [each.recipe for each in home.last.suggestions], folded(wanted).strip()
        if not (words or last):
            raise InvalidInputError("nothing has been suggested yet, so name the recipe")
        shelf = self.shelf(home)
        just = [each for each in last if words in ("", each.id, folded(each.name))][:1]
        if not just and all(folded(each.name) != words for each in shelf.matching(wanted)):
            just = [each for each in last if words in folded(each.name)]
        if len(just) != 1:
            return shelf.recipe(shelf.one(wanted).id)
        # The shelf's copy may have gained a note since.
        return shelf.recipe(just[0].id) if just[0].id in shelf.rows else recipe_of(just[0].written)

    def feedback(
        self, kitchen: str, wanted: str, outcome: Kind, rating: int | None, key: str = ""
    ) -> Digest:
        """A repeat of a `key` changes nothing, and gets the first one's answer."""
        if key and (first := history.noted(self.store, kitchen, key)):
            return first.digest
        home = self.store.home(kitchen)
        digest = digest_of(self.recipe(home, wanted), taught_in(home.household))
        event = Event(digest, outcome, rating, self._host.clock())
        with self.store.changing(kitchen) as change:
            if key and (first := history.noted(self.store, kitchen, key)):  # By another replica.
                return first.digest
            history.note_feedback(change, key or uuid4().hex, event)
        return digest

    def apply(self, household: Household, *, lift: bool = False) -> list[str]:
        """Gives the changes that it made to the plan."""
        check_household(household, self._host.clock())
        with self.store.changing(household.kitchen, create=True) as change:
            home, old = change.home, change.home.household
            if household.version and household.version != old.version:
                raise PreconditionError("the household has changed since it was read; try again")
            if not lift and (lost := list(lifted(old, household))):
                raise PreconditionError(
                    f"this would drop {'; '.join(lost)}. If that is meant, say so with --lift"
                )
            if list(old.lessons) != list(household.lessons) or (
                old.without_starter_recipes != household.without_starter_recipes
            ):
                home.shelf_version = uuid4().hex
            # The saved plan may name a taught food that is being forgotten.
            table_of(household, more=home.plan.wishes.needs)
            if household.eaters and household.eaters == old.eaters:  # Whoever is new is eating.
                names = (each.name for each in household.members)
                household.eaters.extend(name for name in names if not find_member(old, name))
            household.version = old.version + 1
            home.household = household
        return self.plan(household.kitchen)[1]

    def stock(
        self,
        kitchen: str,
        add: Sequence[PantryItem] = (),
        remove: Sequence[str] = (),
        out: Sequence[str] = (),
    ) -> Home:
        with self.store.changing(kitchen) as change:
            larder = self.larder(change.home)
            larder.remove(remove)
            larder.run_out(out)
            larder.add(add)
        return change.home

    def larder(self, home: Home) -> Larder:
        return Larder(home.pantry, taught_in(home.household), self._host.clock())

    def make_plan(self, kitchen: str, wishes: Wishes, days: int) -> Plan:
        home = self.store.home(kitchen)
        plan = self._planner(home).make(wishes, days)
        with self.store.changing(kitchen) as change:
            change.home.plan = plan
        # It may have gained an allergy meanwhile.
        return plan if change.home.household == home.household else self.plan(kitchen)[0]

    def plan(self, kitchen: str) -> tuple[Plan, list[str]]:
        """It is rechecked whenever it is read, so no crash or race can leave it unsafe."""
        home = self.store.home(kitchen)
        if not home.plan.meals:
            return home.plan, []
        plan, changes = self._planner(home).rechecked(home.plan)
        if plan != home.plan:
            with self.store.changing(kitchen) as change:
                if change.home.plan == home.plan:
                    change.home.plan = plan
        return plan, changes

    def erase(self, kitchen: str) -> None:
        self.store.erase(kitchen)
        self.follow_erasures()
        with self._lock:
            self._scenes.pop(kitchen, None)

    def follow_erasures(self) -> None:
        """Drop what this process remembers of households that any replica has erased."""
        if (last := self.store.last_erasure()) != self._last_erasure:
            self.library.forget_all_but(self.store.kitchens())
            self.crowds.forget()
            self._last_erasure = last

    def _planner(self, home: Home) -> Planner:
        events = history.events(self.store, home.kitchen)
        return Planner(home, self.shelf(home), self.ranker(), events, self.time(home.kitchen))
