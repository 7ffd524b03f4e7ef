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
    "oven": (
        "(?<!dutch )(?<!microwave )oven|(?<!no-)(?<!no )bake|broil|roast (?:for|until)",
        "烤箱|烘烤",
    ),
    "hob": (
        "hob|stove(?:top)?|boil|simmer|(?<!air )(?<!air-)fry|saut[eé]|sear|steam|poach"
        "|wok|skillet|saucepan|frying pan|(?:low|medium|high) heat",
        "炒|煎|煮|炖|蒸|焯|焖|大火|中火|小火",
    ),
    "microwave": ("microwave", "微波"),
    "blender": ("blender|food processor|blend until", "料理机|破壁机|搅拌机"),
    "air-fryer": ("air[- ]fr(?:y|yer)", "空气炸锅"),
    "slow-cooker": ("slow[- ]cooker|crock[- ]?pot", ""),
    "pressure-cooker": ("pressure[- ]cook(?:er)?|instant pot", "高压锅|压力锅"),
    "rice-cooker": ("rice cooker", "电饭[锅煲]"),
}
"""The English and Chinese words in steps that call for each."""
# Apart, and with no \b to start, each is tried only where it could begin.
_APPLIANCE_WORDS = [
    (name, re.compile(words))
    for name, (english, chinese) in APPLIANCES.items()
    for words in filter(None, (rf"\W(?:{english})\b", chinese))
]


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
    steps = " ".join(("", *recipe.steps)).lower()
    return Digest(
        identity(recipe),
        recipe.name,
        recipe.cuisine,
        recipe.category,
        recipe.minutes,
        nutrition_of(recipe, contents.lines).per_serving,
        tuple(sorted(contents.keys)),
        tuple(dict.fromkeys(key for line in contents.lines for key in needs_of(line))),
        frozenset(name for name, words in _APPLIANCE_WORDS if words.search(steps)),
        not contents.unknown,
    )


def needs_of(line: Line) -> list[str]:
    return [each.key for each in line.foods if each.role is Role.MAIN and each.key not in STAPLES]
