"""What reading gives: a whole recipe, or the reason why there is none."""

import hashlib
import unicodedata
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from mirepoix.errors import InvalidInputError
from mirepoix_policy.formats import limits
from mirepoix_policy.recipe import Recipe

NO_INGREDIENTS = "no ingredients were found, so nothing is known of its allergens"


@dataclass(frozen=True)
class Unreadable:
    where: str
    why: str

    def __str__(self) -> str:
        return f"{self.where}: {self.why}"


Outcome = Recipe | Unreadable


def checked_recipe(**fields: Any) -> Recipe:
    try:
        recipe = Recipe(**fields)
        texts = (recipe.name, *recipe.ingredients, *recipe.steps, *recipe.notes)
        "".join((*texts, *recipe.keywords, recipe.cuisine, recipe.category)).encode()
    except (ValidationError, UnicodeError):
        raise InvalidInputError("its text is not valid Unicode") from None
    if not any(letter.isalpha() for line in recipe.ingredients for letter in line):
        raise InvalidInputError(NO_INGREDIENTS)
    longest = max(map(len, recipe.ingredients))
    limits.check_count(len(recipe.ingredients), limits.MAX_INGREDIENTS, "ingredient lines")
    limits.check_count(longest, limits.MAX_INGREDIENT_CHARACTERS, "characters in an ingredient")
    limits.check_count(sum(map(len, texts)), limits.MAX_RECIPE_CHARACTERS, "characters in a recipe")
    return recipe


def identity(recipe: Recipe) -> str:
    """The same for the same name, ingredients and steps, whatever the format, case or spacing."""
    parts = (recipe.name, *sorted(map(_squeezed, recipe.ingredients)), "".join(recipe.steps))
    return hashlib.sha256("\n".join(map(_squeezed, parts)).encode()).hexdigest()[:32]


def _squeezed(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
