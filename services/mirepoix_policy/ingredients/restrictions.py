"""Allergies, diets and avoided foods, and why they withhold a recipe."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from mirepoix_policy.ingredients.contents import Contents, Finding
from mirepoix_policy.ingredients.foods import ALLERGENS
from mirepoix_policy.ingredients.lexicon import built_in
from mirepoix_policy.ingredients.teaching import Taught, UnknownNameError, keys_named
from mirepoix_policy.ingredients.tokens import tokens_of

_PESCATARIAN = frozenset({"meat", "rennet", "insect"})
_VEGETARIAN = _PESCATARIAN | {"fish", "crustacean", "mollusc"}
DIETS = {
    "vegetarian": _VEGETARIAN,
    "vegan": _VEGETARIAN | {"milk", "egg", "honey", "animal-product"},
    "pescatarian": _PESCATARIAN,
    "no-pork": frozenset({"pork"}),
    "no-alcohol": frozenset({"alcohol"}),
}
"""The keys of the foods that each rules out."""

_DIET_NAMES = {
    tokens_of(name): diet
    for diet, names in {
        "vegetarian": "veggie,lacto-ovo vegetarian,ovo-lacto vegetarian,素食,吃素,蛋奶素",
        "vegan": "plant-based,纯素,全素,纯素食",
        "pescatarian": "pescetarian,鱼素,海鲜素",
        "no-pork": "pork-free,without pork,不吃猪肉,无猪肉",
        "no-alcohol": "alcohol-free,without alcohol,teetotal,不喝酒,无酒精,忌酒",
    }.items()
    for name in [diet, *names.split(",")]
}
_AROUND_AN_ALLERGY = re.compile(
    r"^(?:no[ -]|allergic to |对)|(?:[ -](?:allergy|allergies|intolerance|intolerant|free)"
    r"|过敏|過敏|不耐受|不耐)$"
)


@dataclass(frozen=True)
class Reason:
    kind: Literal["allergy", "diet", "avoided", "unknown"]
    name: str
    """The allergen, the diet, the avoided food, or the phrase that we could not read."""
    finding: Finding | None = None

    def __str__(self) -> str:
        if self.finding is None:
            return f"unknown ingredient: {self.name}"
        food = self.finding.food.key.removeprefix("taught:")
        rule = {"allergy": "contains", "diet": "breaks the diet", "avoided": "contains avoided"}
        return f"{rule[self.kind]} {self.name}: {food}, in the {self.finding.part}"


@dataclass(frozen=True)
class Restrictions:
    """What some people must not be offered. `parse` makes it from their own words."""

    allergies: frozenset[str] = frozenset()
    """Allergen names, or the keys of other foods."""
    diets: frozenset[str] = frozenset()
    avoided: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        for diet in self.diets - DIETS.keys():
            raise _unknown_diet(diet)
        for key in self.allergies | self.avoided:
            if key not in built_in().foods and not key.startswith("taught:"):
                raise _unknown_food("food key", key)

    @classmethod
    def parse(
        cls,
        allergies: Iterable[str] = (),
        diets: Iterable[str] = (),
        avoid: Iterable[str] = (),
        taught: Taught | None = None,
    ) -> Self:
        """Raises UnknownNameError for any name that it could not honour."""
        return cls(
            frozenset(key for name in _each(allergies) for key in _allergy(name, taught)),
            frozenset(map(_diet, _each(diets))),
            frozenset(key for name in _each(avoid) for key in _keys("ingredient", name, taught)),
        )

    def __or__(self, other: Self) -> Self:
        """Those of two people who eat together."""
        return type(self)(
            self.allergies | other.allergies, self.diets | other.diets, self.avoided | other.avoided
        )

    @cached_property
    def forbidden(self) -> frozenset[str]:
        return self.allergies.union(self.avoided, *(DIETS[diet] for diet in self.diets))

    def allows(self, contents: Contents) -> bool:
        """Whether there are no `reasons`, without the work of listing them."""
        if not self.forbidden:
            return True
        return not contents.unknown and self.forbidden.isdisjoint(contents.keys)

    def reasons(self, contents: Contents) -> list[Reason]:
        """Why the recipe is withheld. An unknown ingredient could break any restriction."""
        return [] if self.allows(contents) else list(self._reasons(contents))

    def _reasons(self, contents: Contents) -> Iterator[Reason]:
        for key in sorted(self.allergies):
            yield from (Reason("allergy", key, finding) for finding in contents.why(key))
        for diet in sorted(self.diets):
            for finding in contents.findings:
                if not DIETS[diet].isdisjoint(finding.food.contains):
                    yield Reason("diet", diet, finding)
        for key in sorted(self.avoided):
            yield from (Reason("avoided", key, finding) for finding in contents.why(key))
        yield from (Reason("unknown", phrase) for phrase in contents.unknown)


def _each(names: Iterable[str]) -> Iterator[str]:
    for name in [names] if isinstance(names, str) else names:
        yield from (part.strip() for part in re.split("[,，、;]", name))


def _allergy(name: str, taught: Taught | None) -> set[str]:
    """A food's keys and the allergens that it is a kind of: prawns mean every crustacean."""
    foods = built_in().foods
    keys = set(_keys("allergy", _AROUND_AN_ALLERGY.sub("", name.casefold()), taught))
    for key in keys.intersection(foods).difference(ALLERGENS):
        allergens = set(foods[key].allergens)
        # Wheat implies gluten in a food, but someone allergic to wheat may eat barley.
        keys |= allergens - {"gluten"} if "wheat" in allergens else allergens
    return keys


def _keys(what: str, name: str, taught: Taught | None) -> tuple[str, ...]:
    keys = keys_named(tokens_of(name), taught)
    if not keys:
        raise _unknown_food(what, name)
    return (*keys, *_run_together(name, taught))


def _run_together(name: str, taught: Taught | None) -> Iterator[str]:
    """Both of two names with no comma: "nuts milk" is likelier a list than a drink."""
    tokens = tuple(each for each in tokens_of(name) if each.isalpha())
    is_plural = bool(re.match(r"\W*[a-z]+s\b", name, re.IGNORECASE))
    for cut in range(1, len(tokens)):
        first, second = keys_named(tokens[:cut], taught), keys_named(tokens[cut:], taught)
        if first and second and (is_plural or set(first + second).issubset(ALLERGENS)):
            yield from first + second


def _diet(name: str) -> str:
    diet = _DIET_NAMES.get(tokens_of(name))
    if diet is None:
        raise _unknown_diet(name)
    return diet


def _unknown_food(what: str, name: str) -> UnknownNameError:
    advice = f"Name a food that we know, or an allergen: {', '.join(ALLERGENS)}."
    return UnknownNameError(what, name, [*built_in().foods, "dairy", "coeliac"], advice)


def _unknown_diet(name: str) -> UnknownNameError:
    advice = f"The diets are {', '.join(DIETS)}. Give any other food to leave out as an allergy."
    return UnknownNameError("diet", name, DIETS, advice)
