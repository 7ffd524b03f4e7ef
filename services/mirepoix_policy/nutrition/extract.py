"""Writes usda.csv: the figures of USDA Standard Reference 28 for the foods in foods.csv.

python -m mirepoix_policy.nutrition.extract FOLDER

FOLDER holds the reference as foods.csv (ndb, description and nutrients per 100 g) and weights.csv
(ndb, amount, measure, grams).
"""

import csv
import re
import sys
from collections import defaultdict
from pathlib import Path

from mirepoix_policy.nutrition.table import FOODS_FILE, USDA_FILE, rows_of
from mirepoix_policy.recipe import Nutrients

# USDA's measure, our unit, and how many of it make that unit. The first to fit is taken.
_MEASURES = (
    ("cup(?!.*whipped)", "cup", 1),
    ("tbsp|tablespoon", "cup", 16),
    ("tsp|teaspoon", "cup", 48),
    ("fl oz", "cup", 8),
    ("medium|fruit|piece|fillet|link", "each", 1),
    ("small", "small", 1),
    ("large", "large", 1),
    ("slice", "slice", 1),
    ("head", "head", 1),
    ("bunch", "bunch", 1),
    ("leaf", "leaf", 1),
)


def extracted(folder: Path) -> list[dict[str, str]]:
    wanted = {row["ndb"] for row in rows_of(FOODS_FILE)}
    measures = defaultdict(list)
    for row in rows_of(folder / "weights.csv"):
        measures[row["ndb"]].append(row)
    return [
        {field: food[field] for field in ("ndb", "description", *Nutrients.model_fields)}
        | {"grams": _household_weights(measures[food["ndb"]])}
        for food in rows_of(folder / "foods.csv")
        if food["ndb"] in wanted
    ]


def _household_weights(measures: list[dict[str, str]]) -> str:
    grams: dict[str, float] = {}
    for pattern, unit, times in _MEASURES:
        for row in measures:
            if re.match(rf"(?:{pattern})s?\b", row["measure"], re.I) and float(row["amount"]):
                grams.setdefault(unit, times * float(row["grams"]) / float(row["amount"]))
    return " ".join(f"{unit}={round(value, 1):g}" for unit, value in grams.items())


if __name__ == "__main__":
    rows = extracted(Path(sys.argv[1]))
    with USDA_FILE.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
