"""Computed calories against those that USDA MyPlate Kitchen published.

python -m benchmarks.nutrition [--tuning]

The even-numbered recipes, counting from 0, are for tuning. The odd-numbered ones are for reporting.
"""

import argparse
import csv
import json
import os
from pathlib import Path

import numpy as np

from mirepoix_policy.formats import read_recipes
from mirepoix_policy.nutrition import nutrition_of
from mirepoix_policy.recipe import Nutrients, Recipe

DATA = Path(os.environ.get("MIREPOIX_DATA", Path(__file__).parents[2] / "shared" / "data"))


def measure(data: Path, tuning: bool) -> dict[str, object]:
    with (data / "recipes" / "myplate-kcal.csv").open(encoding="utf-8") as file:
        published = list(csv.DictReader(file))
    pairs = list(zip(read_recipes(data / "recipes" / "myplate.json"), published, strict=True))
    rows = []
    for recipe, row in pairs[0 if tuning else 1 :: 2]:
        assert isinstance(recipe, Recipe), recipe
        assert recipe.name.split() == row["name"].split(), row
        nutrition = nutrition_of(recipe.model_copy(update={"stated": Nutrients()}))
        # A recipe with no figure counts as wholly wrong.
        kcal = nutrition.per_serving.kcal or 0
        rows.append((kcal / float(row["kcal_per_serving"]) - 1, nutrition.matched))
    signed, matched = np.array(rows).T
    errors = abs(signed)
    medians = np.median(np.random.default_rng(0).choice(errors, (10_000, len(errors))), axis=1)
    return {
        "recipes": len(errors),
        "median_error": round(float(np.median(errors)), 3),
        "interval_95": np.quantile(medians, [0.025, 0.975]).round(3).tolist(),
        "median_signed_error": round(float(np.median(signed)), 3),
        "error_at_90th_percentile": round(float(np.quantile(errors, 0.9)), 3),
        "mean_share_matched": round(float(matched.mean()), 3),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="Score the even-numbered recipes.")
    print(json.dumps(measure(DATA, parser.parse_args().tuning)))
