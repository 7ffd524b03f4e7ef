"""What choosing among recipes needs of each, so that none is read again."""

import re
from dataclasses import dataclass

from pydantic import TypeAdapter

from mirepoix_policy.formats import identity
from mirepoix_policy.ingredients import Line, Role, Taught, contents_of
from mirepoix_policy.nutrition import nutrition_of
from mirepoix_policy.recipe import Nutrients, Recipe

STAPLES = frozenset({"water", "salt", "black-pepper"})
"""Taken to be in every pantry."""

APPLIANCES = {
    "oven": r"\b(?:(?<!dutch )(?<!microwave )oven|(?<!no-)(?<!no )bake|broil|roast (?:for|until))\b"
    r"|烤箱|烘烤",
    "hob": r"\b(?:hob|stove(?:top)?|boil|simmer|(?<!air )(?<!air-)fry|saut[eé]|sear|steam|poach"
    r"|wok|skillet|saucepan|frying pan|(?:low|medium|high) heat)\b|[炒煎煮炖蒸焯焖]|[大中小]火",
    "microwave": r"\bmicrowave\b|微波",
    "blender": r"\b(?:blender|food processor|blend until)\b|料理机|破壁机|搅拌机",
    "air-fryer": r"\bair[- ]fr(?:y|yer)\b|空气炸锅",
    "slow-cooker": r"\b(?:slow[- ]cooker|crock[- ]?pot)\b",
    "pressure-cooker": r"\b(?:pressure[- ]cook(?:er)?|instant pot)\b|高压锅|压力锅",
    "rice-cooker": r"\brice cooker\b|电饭[锅煲]",
}
"""The words in steps that call for each."""
_APPLIANCE_WORDS = {name: re.compile(words) for name, words in APPLIANCES.items()}


@dataclass(frozen=True, slots=True)
class Digest:
    id: str
    name: str
    cuisine: str
    category: str
    minutes: float | None
    nutrients: Nutrients
    keys: tuple[str, ...]
    """Of every food that it may hold, and of all that those are made of. A set is far bigger."""
    needs: tuple[str, ...]
    """The key of each food that must be at hand to cook it."""
    appliances: frozenset[str]
    fully_known: bool


DIGEST_JSON = TypeAdapter(Digest)


def digest_of(recipe: Recipe, taught: Taught | None = None) -> Digest:
    contents = contents_of(recipe, taught)
    steps = " ".join(recipe.steps).lower()
    return Digest(
        identity(recipe),
        recipe.name,
        recipe.cuisine,
        recipe.category,
        recipe.minutes,
        nutrition_of(recipe, contents.lines).per_serving,
        tuple(sorted(contents.keys)),
        tuple(dict.fromkeys(key for line in contents.lines for key in needs_of(line))),
        frozenset(name for name, words in _APPLIANCE_WORDS.items() if words.search(steps)),
        not contents.unknown,
    )


def needs_of(line: Line) -> list[str]:
    return [each.key for each in line.foods if each.role is Role.MAIN and each.key not in STAPLES]
