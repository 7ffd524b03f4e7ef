"""All that a recipe may contain, and where it says so."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Literal

from msgspec import Struct

from mirepoix_policy.ingredients.foods import ALLERGENS, Food
from mirepoix_policy.ingredients.lines import Line, read_line
from mirepoix_policy.ingredients.prose import context_of, read_prose
from mirepoix_policy.ingredients.teaching import Taught
from mirepoix_policy.ingredients.tokens import tokens_of
from mirepoix_policy.recipe import Recipe

Part = Literal["ingredients", "title", "steps", "notes"]

NO_INGREDIENTS = "(no ingredients are listed)"


class Finding(Struct, frozen=True, gc=False):
    food: Food
    part: Part
    text: str
    """The line, step or note that names it."""


@dataclass(frozen=True)
class Contents:
    lines: tuple[Line, ...]
    """One for each of the recipe's ingredient lines."""
    findings: tuple[Finding, ...]
    unknown: tuple[str, ...]
    """Phrases that we could not read. With any, `allergens` may be incomplete."""

    @cached_property
    def keys(self) -> frozenset[str]:
        """Of every food in it, and of all that those are made of."""
        return frozenset[str]().union(*(finding.food.contains for finding in self.findings))

    @property
    def allergens(self) -> tuple[str, ...]:
        return tuple(allergen for allergen in ALLERGENS if allergen in self.keys)

    def why(self, key: str) -> tuple[Finding, ...]:
        """Where an allergen, or any other food, comes from."""
        return tuple(finding for finding in self.findings if key in finding.food.contains)


def contents_of(recipe: Recipe, taught: Taught | None = None) -> Contents:
    lines = tuple(read_line(text, taught) for text in recipe.ingredients)
    findings = [
        Finding(mention.food, "ingredients", line.text) for line in lines for mention in line.foods
    ]
    unknown = [phrase for line in lines for phrase in line.unknown]
    if not findings and not unknown:
        unknown.append(NO_INGREDIENTS)

    context = context_of(recipe.name, lines)
    seen = {finding.food for finding in findings}
    for part, texts in _prose_of(recipe).items():
        for text in texts:
            foods, unread = read_prose(text, context, taught)
            unknown += unread
            for food in foods:
                if food not in seen:
                    seen.add(food)
                    findings.append(Finding(food, part, text))
    return Contents(lines, tuple(findings), tuple(dict.fromkeys(unknown)))


def names_a_lesson(recipe: Recipe, taught: Taught | None) -> bool:
    """If not, its contents are what they would be with nothing taught."""
    texts = chain(recipe.ingredients, *_prose_of(recipe).values())
    return bool(taught and taught.pieces(tokens_of("\n".join(texts))))


def _prose_of(recipe: Recipe) -> dict[Part, tuple[str, ...]]:
    return {"title": (recipe.name,), "steps": recipe.steps, "notes": recipe.notes}
