"""A food, and everything that it is made of."""

from collections.abc import Iterable

from msgspec import Struct

ALLERGENS = (
    "gluten",
    "wheat",
    "crustacean",
    "egg",
    "fish",
    "peanut",
    "soy",
    "milk",
    "tree-nut",
    "celery",
    "mustard",
    "sesame",
    "sulphite",
    "lupin",
    "mollusc",
)
"""Each is also the key of a food, so an allergen is found as any other part of a food is."""


class Food(Struct, frozen=True, gc=False):
    key: str
    contains: frozenset[str]
    """Its own key, and those of all that it is made of or is a kind of, at any depth."""
    is_dish: bool = False
    """Recipes make it as well as use it, so a recipe's title may just be naming the result."""

    @property
    def allergens(self) -> tuple[str, ...]:
        return allergens_in([self])


def allergens_in(foods: Iterable[Food]) -> tuple[str, ...]:
    keys = frozenset[str]().union(*(food.contains for food in foods))
    return tuple(allergen for allergen in ALLERGENS if allergen in keys)
