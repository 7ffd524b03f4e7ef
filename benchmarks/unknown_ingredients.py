"""The share of real recipes in which every ingredient is known.

python -m benchmarks.unknown_ingredients

It prints totals only. The two Allrecipes sets are for evaluation: no word of theirs is looked at or
added to the lexicon, so they estimate the share on new recipes. They have no steps. MyPlate's
recipes and the Markdown ones have been learned from.
"""

import csv
import gzip
import json
import re
from collections.abc import Iterator

from scipy.stats import binomtest

from benchmarks.nutrition import DATA
from mirepoix_policy.formats import Outcome, read_recipes
from mirepoix_policy.ingredients import contents_of
from mirepoix_policy.recipe import Recipe

# The set joins a recipe's lines with commas, which also part a line from its remarks.
_BEFORE_AN_AMOUNT = re.compile(r", (?=[\d¼-¾⅐-⅞])")


def cuisines() -> Iterator[Recipe]:
    with gzip.open(DATA / "recipes" / "cuisines.csv.gz", "rt", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            lines = _BEFORE_AN_AMOUNT.split(row["ingredients"])
            yield Recipe(name=row["name"], ingredients=tuple(lines))


def ratings() -> Iterator[Recipe]:
    with gzip.open(DATA / "ratings" / "recipes.jsonl.gz", "rt", encoding="utf-8") as file:
        for row in map(json.loads, file):
            if row["ingredients"]:
                yield Recipe(name=row["title"] or "", ingredients=row["ingredients"])


def measure(outcomes: Iterator[Outcome]) -> dict[str, object]:
    known = [isinstance(each, Recipe) and not contents_of(each).unknown for each in outcomes]
    interval = binomtest(sum(known), len(known)).proportion_ci(method="wilson")
    return {
        "recipes": len(known),
        "all_known": sum(known),
        "share": round(sum(known) / len(known), 3),
        "interval_95": [round(float(end), 3) for end in interval],
    }


if __name__ == "__main__":
    sets: dict[str, Iterator[Outcome]] = {"cuisines": cuisines(), "ratings": ratings()}
    for name in ("myplate.json", "markdown-english", "markdown-chinese"):
        sets[name] = read_recipes(DATA / "recipes" / name)
    for name, outcomes in sets.items():
        print(json.dumps({"set": name} | measure(outcomes)))
