"""Answers to requests in words. They can add a restriction, and can never lift one."""

import re
from collections.abc import Callable, Iterable
from uuid import uuid4

from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError, NotFoundError
from mirepoix.messages import timestamp
from mirepoix.names import folded
from mirepoix.v1.command_pb2 import Command, Presence
from mirepoix.v1.household_pb2 import STOCK_AT_HAND, STOCK_OUT, Needs, PantryItem, Wishes
from mirepoix.v1.recipe_pb2 import CheckedRecipe
from mirepoix.v1.recommendation_pb2 import Recommendation
from mirepoix_policy.checking import NUTRIENT_UNITS, recipe_of, sources_of
from mirepoix_policy.choosing import begun
from mirepoix_policy.cook import Cook
from mirepoix_policy.home import Home
from mirepoix_policy.households import find_member, table_of, taught_in
from mirepoix_policy.ingredients import read_line
from mirepoix_policy.needs import add_needs, restrictions_in
from mirepoix_policy.pantry import keys_of
from mirepoix_policy.plans import only_for
from mirepoix_policy.ranking import at_hand
from mirepoix_policy.words import Intent, understand

DECLINED = "I can only help with what to cook, recipes, allergies and the pantry."
SALT_PER_SODIUM = 2.5
_FOR_SOMEONE = re.compile(
    r"\b(?:for (?!dinner|supper|lunch|breakfast|tonight)|every(?:one|body)|all\b|family)"
    r"|给|大家|全家|所有",
    re.IGNORECASE,
)
_TOP = 3
_WEEK = 7


class Exchange:
    """One request, and its reply."""

    def __init__(self, cook: Cook, home: Home, text: str, *, spoken: bool, key: str = "") -> None:
        self._cook, self._home, self._kitchen = cook, home, home.kitchen
        self._spoken, self._key = spoken, key or uuid4().hex
        self._taught = taught_in(home.household)
        self._now = cook.time(home.kitchen).timestamp()
        names = [each.name for each in home.household.members]
        self.intent = understand(text, self._taught, names)
        # Words can widen the table, and never narrow it. "Can I eat that?" may be anyone's.
        widens = _FOR_SOMEONE.search(text) or any(folded(name) in folded(text) for name in names)
        self._eaters = names if widens or self.intent.name == "allergens" else []
        self._reply = begun(home.kitchen, self._now)

    def commands(self, kitchen: str, actor: str) -> list[Outgoing]:
        """For the guard. A kitchen needs no household for these."""
        if self.intent.name != "presence" or not kitchen:
            return []
        command = Command(
            id=f"presence:{self._key}",
            kitchen=kitchen,
            actor=actor,
            issue_time=timestamp(self._now),
            presence=Presence(spoken=self._spoken),
        )
        return [Outgoing(topics.COMMANDS, kitchen, command)]

    def answer(self) -> Recommendation:
        answering: dict[str, Callable[[Intent], str]] = {
            "suggest": self._suggest,
            "plan": self._plan,
            "shopping-list": self._shopping,
            "pantry-add": self._add,
            "pantry-remove": self._run_out,
            "pantry-query": self._look,
            "nutrition": self._nutrition,
            "allergens": self._allergens,
            "recipe": self._recipe,
            "feedback": self._feedback,
            "restrict": self._restrict,
            "lift": lambda _: "Words cannot lift a restriction. Use `mirepoix household apply`.",
            "silence": lambda _: "Words cannot silence an alert. See to it, then acknowledge it.",
            "presence": lambda _: "Noted. This does not answer a critical alert.",
            "none": lambda _: DECLINED,
        }
        try:
            answer = answering[self.intent.name](self.intent)
        except (InvalidInputError, NotFoundError) as error:
            answer = f"I cannot do that: {error}."
        self._reply.intent, self._reply.answer = self.intent.name, answer
        return self._reply

    def _household(self) -> str:
        if not self._kitchen:
            raise InvalidInputError("there is no household, so nothing can be remembered")
        return self._kitchen

    def _wishes(self, intent: Intent) -> Wishes:
        if intent.unknown:
            raise InvalidInputError(
                f"I could not tell what you meant by {_listed(intent.unknown)}, "
                "so I could not be sure to leave it out"
            )
        return Wishes(
            eaters=self._eaters,
            needs=_needs(intent),
            have=intent.have,
            minutes=intent.minutes,
            cuisine=intent.cuisine,
        )

    def _suggest(self, intent: Intent) -> str:
        made = self._reply = self._cook.suggest(self._kitchen, self._wishes(intent), _TOP)
        if not made.suggestions:
            return made.no_suggestion
        first, *others = made.suggestions
        rest = [f"Or {_listed((each.recipe.name for each in others), 'or')}."] if others else []
        # Said back, so that a restriction which was misheard is noticed.
        asked = [*intent.allergies, *intent.avoid]
        heard = [f"Without {_listed(asked, 'or')}, this time only."] if asked else []
        heard += [f"{diet.capitalize()}." for diet in intent.diets]
        return " ".join([*heard, *made.notes, f"How about {first.recipe.name}?", first.why, *rest])

    def _plan(self, intent: Intent) -> str:
        wishes, (plan, _) = self._wishes(intent), self._cook.plan(self._household())
        if not plan.meals:
            wishes.ClearField("eaters")  # Everyone, whoever joins later.
            plan = self._cook.make_plan(self._kitchen, wishes, _WEEK)
        elif wishes != Wishes(eaters=wishes.eaters, needs=Needs()):
            return "There is a saved plan, which words do not replace. Use `mirepoix plan --new`."
        meals = (f"{each.date}: {each.name or 'nothing fits'}." for each in plan.meals)
        return " ".join([*only_for(plan), *meals])

    def _shopping(self, intent: Intent) -> str:
        plan, _ = self._cook.plan(self._household())
        forbidden = table_of(self._home.household).restrictions.forbidden
        out = [
            item.name
            for item in self._cook.larder(self._home).items(STOCK_OUT)
            if all(
                forbidden.isdisjoint(each.food.contains)
                for each in read_line(item.name, self._taught).foods
            )
        ]
        if names := list(dict.fromkeys([*out, *(each.name for each in plan.shopping)])):
            return " ".join([*only_for(plan), f"Buy {_listed(names)}."])
        return "There is nothing to buy."

    def _add(self, intent: Intent) -> str:
        self._cook.stock(self._household(), add=[PantryItem(name=each) for each in intent.foods])
        return f"The pantry now has {_listed(intent.foods)}."

    def _run_out(self, intent: Intent) -> str:
        self._cook.stock(self._household(), out=intent.foods)
        return f"Noted: no {_listed(intent.foods, 'or')}."

    def _look(self, intent: Intent) -> str:
        larder = self._cook.larder(self._home)
        pantry = larder.on(self._cook.time(self._household()).date())

        def has(name: str) -> bool:
            return any(at_hand(key, pantry) for key in keys_of(name, self._taught))

        if intent.foods:
            said = (f"The pantry has {'' if has(each) else 'no '}{each}." for each in intent.foods)
            return " ".join(said)
        names = [each.name for each in larder.items(STOCK_AT_HAND) if has(each.name)]
        return f"The pantry has {_listed(names) or 'nothing in it'}."

    def _checked(self, intent: Intent) -> CheckedRecipe:
        recipe = self._cook.recipe(self._home, intent.dish)
        meal = self._cook.meal(self._home, Wishes(eaters=self._eaters, needs=_needs(intent)))
        return meal.check(recipe)

    def _nutrition(self, intent: Intent) -> str:
        recipe = self._checked(intent)
        known = {field.name: value for field, value in recipe.nutrients.ListFields()}
        fields = [
            each for each in NUTRIENT_UNITS if each in known and intent.nutrient in ("", each)
        ]
        if not fields:
            return f"I could not work that out for {recipe.name}."
        figures = _listed(f"{known[each]:,.0f} {NUTRIENT_UNITS[each]}" for each in fields)
        if intent.nutrient == "sodium_mg":
            figures += f", which is {known['sodium_mg'] * SALT_PER_SODIUM / 1000:.1f} g of salt"
        lacking = [*recipe.unmatched, *recipe.left_out] if set(fields) - set(recipe.stated) else []
        without = f" That leaves out: {'; '.join(lacking)}." if lacking else ""
        return f"A serving of {recipe.name} has about {figures}.{without}"

    def _allergens(self, intent: Intent) -> str:
        recipe = self._checked(intent)
        said = [f"In {recipe.name} I find {_listed(recipe.allergens) or 'none of the allergens'}."]
        written = recipe_of(recipe.written)
        for food in intent.foods:
            asked = restrictions_in(Needs(allergies=[food]), self._taught)
            sources = sources_of(written, asked, self._taught)
            said.append(
                f"It has {food}: {'; '.join(sources)}." if sources else f"I find no {food}."
            )
        said += [f"It suits the diet {each}." for each in intent.diets if each in recipe.diets]
        if unknown := [*recipe.unknown_ingredients, *intent.unknown]:
            said.append(f"I do not know {_listed(unknown)}, so I cannot be sure.")
        return " ".join([*said, *_withheld(recipe), "Read the labels too."])

    def _recipe(self, intent: Intent) -> str:
        recipe = self._checked(intent)
        needs = f"{recipe.name} needs: {'; '.join(recipe.written.ingredients)}."
        return " ".join(_withheld(recipe) or [needs, *recipe.written.steps])

    def _feedback(self, intent: Intent) -> str:
        outcome = intent.feedback or "cooked"
        digest = self._cook.feedback(
            self._household(), intent.dish, outcome, intent.rating, self._key
        )
        stars = f" {intent.rating} out of 5" if intent.rating else ""
        return f"Noted: {digest.name}, {outcome}{stars}."

    def _restrict(self, intent: Intent) -> str:
        said = []
        if names := [*intent.allergies, *intent.diets, *intent.avoid]:
            with self._cook.store.changing(self._household()) as change:
                household = change.home.household
                member = find_member(household, intent.member)
                add_needs(member.needs if member else household.everyone, _needs(intent))
                table_of(household)
                household.version += 1
            said.append(f"Noted for {member.name if member else 'everyone'}: {_listed(names)}.")
            said += self._cook.plan(self._kitchen)[1]
        if intent.unknown:
            said.append(f"I could not place {_listed(intent.unknown)}, so that is NOT noted.")
        return " ".join(said)


def _needs(intent: Intent) -> Needs:
    return Needs(
        allergies=intent.allergies, diets=intent.diets, avoid=intent.avoid, goals=intent.goals
    )


def _withheld(recipe: CheckedRecipe) -> list[str]:
    reasons = "; ".join(recipe.withheld_because)
    return [f"{recipe.name} is withheld: {reasons}."] if reasons else []


def _listed(names: Iterable[str], joiner: str = "and") -> str:
    *most, last = list(names) or [""]
    return f"{', '.join(most)} {joiner} {last}" if most else last
