"""Which USDA food stands for each food of the lexicon.

foods.csv is our choice: for the lexicon's `keys`, in a `form` or in any other, USDA's `ndb` number,
and usual weights where USDA gives none that fits. usda.csv is from the US Department of
Agriculture's National Nutrient Database for Standard Reference, Release 28 (public domain).
"""

import csv
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mirepoix_policy.recipe import Nutrients

FOODS_FILE = Path(__file__).with_name("foods.csv")
USDA_FILE = Path(__file__).with_name("usda.csv")

FORMS = {
    "dry": r"\b(?:dry|dried|uncooked|powder(?:ed)?|ground)\b|^[^\d(,]{0,2}干",
    "sweetened": r"vanilla|flavou?red|fruit|strawberry",
    "fat-free": r"non[- ]?fat|fat[- ]free|(?<!part[- ])\bskim|脱脂",
    "low-fat": r"low[- ]?fat|reduced[- ](?:fat|calorie)|\blight\b|\blite\b"
    r"|part[- ]skim|\b[12] ?%|低脂",
    "low-sodium": r"(?:low|lower|less|reduced)[- ](?:sodium|salt)"
    r"|no[- ](?:added[- ])?salt|unsalted|sodium[- ]free|无盐|减盐|低盐",
    "canned": r"\b(?:cans?|canned|tins?|tinned)\b(?! (?:also|be|use))|罐",
    "cooked": r"\b(?:(?:pre-?)?cooked(?! according| as)|prepared|leftover"
    r"|day[- ]old|steamed)\b|熟|饭",
    "liquid": r"\d ?(?:[mcd]?l|lit(?:re|er)s?|cups?|pints?|quarts?|毫升)\b",
    "instant": r"\binstant\b",
    "frozen": r"\bfrozen\b",
    "lean": r"\blean\b|瘦",
    "skinless": r"skinless|skin removed|skinned|去皮",
}
"""How a line asks for each form. The first that fits, and that the food has, is taken."""


@dataclass(frozen=True)
class UsdaFood:
    description: str
    per_100_g: Mapping[str, float]
    """Keyed by the fields of `Nutrients`."""
    weights: Mapping[str, float]
    """Grams a unit; and the `edible` and `drained` shares of what is bought."""


def rows_of(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def usda_food(key: str, text: str) -> UsdaFood | None:
    forms = _table().get(key, {})
    asked = (form for form, words in FORMS.items() if form in forms and re.search(words, text))
    return forms.get(next(asked, ""))


@cache
def _table() -> dict[str, dict[str, UsdaFood]]:
    usda = {row["ndb"]: row for row in rows_of(USDA_FILE)}
    table: dict[str, dict[str, UsdaFood]] = defaultdict(dict)
    for row in rows_of(FOODS_FILE):
        figures = usda[row["ndb"]]
        pairs = (each.split("=") for each in f"{figures['grams']} {row['grams']}".split())
        food = UsdaFood(
            figures["description"],
            {field: float(figures[field] or 0) for field in Nutrients.model_fields},
            {unit: float(grams) for unit, grams in pairs},
        )
        for key in row["keys"].split():
            table[key][row["form"]] = food
    return table
