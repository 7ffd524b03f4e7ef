"""A serving's nutrients, from the ingredient lines unless the recipe states them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from mirepoix_policy.ingredients import Line, Role, read_line
from mirepoix_policy.nutrition.amounts import weight_of
from mirepoix_policy.nutrition.table import UsdaFood, usda_food
from mirepoix_policy.quantities import UNCOUNTED, with_digits
from mirepoix_policy.recipe import Nutrients, Recipe

ASSUMED_SERVING_G = 250
MOST_ASSUMED_SERVINGS = 4
_DEEP_FRYING_G = 150
_ABSORBED_OIL = 0.15
_MEAT_ON_BONES = 0.15

_OPTIONAL = re.compile(r"\boptional\b|if desired|可选")
_BY_TASTE = re.compile(
    r"to taste|as needed|garnish|for (?:serving|greasing)|to serve|spray|适量|少[许量]"
)
_NEW_PHRASE = re.compile(r"[^a-z -]|\b(?:and|or|with|in|of|for|from|to|like|as|on)\b")
_FRYING = re.compile(r"deep[- ]f|for frying|to fry|炸")
_BONELESS = re.compile(r"boneless|fillet|shelled|meat|cooked|[去无]骨|肉")
# Without an amount, these add next to nothing.
_SLIGHT = re.compile(r"Spices|Beverages, water|Vinegar|Garlic|Ginger|.*, fresh$|Coriander|.*spring")


class Weighed(NamedTuple):
    line: str
    food: UsdaFood
    grams: float


@dataclass(frozen=True)
class Nutrition:
    per_serving: Nutrients
    stated: tuple[str, ...]
    """The fields of `per_serving` that the recipe gave. The others are computed."""
    servings: float
    servings_stated: bool
    weighed: tuple[Weighed, ...]
    unmatched: tuple[str, ...]
    """Lines with no known food or no amount. The computed figures lack them."""
    left_out: tuple[str, ...]
    """Optional lines, and seasonings with no amount."""

    @property
    def matched(self) -> float:
        """The share of the lines that should count that did."""
        return len(self.weighed) / (len(self.weighed) + len(self.unmatched) or 1)


def nutrition_of(recipe: Recipe, lines: Sequence[Line] | None = None) -> Nutrition:
    """`lines` saves reading the ingredients again, if `contents_of` has done so."""
    weighed, unweighed, left_out = [], [], []
    weighed_keys: set[str] = set()
    fried = bool(_FRYING.search(" ".join((*recipe.ingredients, *recipe.steps)).lower()))
    for line in lines or map(read_line, recipe.ingredients):
        if line.text.startswith(UNCOUNTED) or not (line.foods or line.unknown):
            continue
        text = with_digits(line.text)
        if _OPTIONAL.search(text):
            left_out.append(line.text)
        elif parts := _weighed(line, fried):
            weighed += parts
            weighed_keys.update(each.key for each in line.foods)
        else:
            unweighed.append((line, text))

    unmatched: list[str] = []
    for line, text in unweighed:
        keys = {each.key for each in line.foods if each.role is Role.MAIN}
        if keys and keys <= weighed_keys and not re.search(r"\d", text):
            continue  # Named in a list of what to buy, and measured further on.
        foods = [usda_food(key, text) for key in keys]
        slight = foods and all(each and _SLIGHT.match(each.description) for each in foods)
        (left_out if slight or _BY_TASTE.search(text) else unmatched).append(line.text)

    by_weight = round(sum(each.grams for each in weighed) / ASSUMED_SERVING_G)
    servings = recipe.servings or min(max(by_weight, 1), MOST_ASSUMED_SERVINGS)
    stated = recipe.stated.model_dump(exclude_none=True)
    computed = {
        field: sum(each.grams * each.food.per_100_g[field] for each in weighed) / 100 / servings
        for field in Nutrients.model_fields
        if weighed
    }
    return Nutrition(
        Nutrients(**{field: round(value, 1) for field, value in (computed | stated).items()}),
        tuple(stated),
        servings,
        bool(recipe.servings),
        tuple(weighed),
        tuple(unmatched),
        tuple(left_out),
    )


def _weighed(line: Line, fried: bool) -> list[Weighed]:
    """Of the line's first food; or of each, in a line such as "盐 3g，糖 5g"."""
    clauses = re.split(r"[，、；;](?![^()（）]*[)）])", line.text)
    if len(clauses) > 1:
        parts = [part for each in clauses if (part := _first_food(read_line(each), fried))]
        if len(parts) > 1:
            return parts
    return [whole] if (whole := _first_food(line, fried)) else []


@lru_cache(maxsize=1 << 12)
def _first_food(line: Line, fried: bool) -> Weighed | None:
    if not line.foods:
        return None
    text = with_digits(line.text)
    mentions = [each for each in line.foods if each.role is Role.MAIN] or line.foods
    # In "chicken herb sausages", the last name of the phrase is the thing itself.
    named = mentions[0]
    for mention in mentions[1:]:
        text_between = line.text[named.end : mention.start].lower()
        if mention.start > named.start and not _NEW_PHRASE.search(text_between):
            named = mention
    # What follows "or" is another choice, whose form is not this food's.
    described = re.sub(r"\bor\b[^,()]*", "", text)
    food = usda_food(named.key, described)
    if not food or not (weight := weight_of(text, food.weights)):
        return None
    grams = weight.grams
    if weight.as_bought and re.search(r"\b(?:cans?|canned|tins?)\b", described):
        grams *= food.weights.get("drained", 1)
    elif re.search(r"\w bones\b", described.split(",")[0]):
        grams *= _MEAT_ON_BONES
    elif weight.as_bought and not _BONELESS.search(described):
        grams *= food.weights.get("edible", 1)
    if fried and grams >= _DEEP_FRYING_G and food.description.startswith("Oil"):
        grams *= _ABSORBED_OIL
    return Weighed(line.text, food, grams)
