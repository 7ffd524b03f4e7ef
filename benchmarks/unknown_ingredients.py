"""The share of USDA MyPlate Kitchen's recipes in which every ingredient is known.

python -m benchmarks.unknown_ingredients [--tuning]

The even-numbered recipes, counting from 0, are for tuning. The odd-numbered ones are for reporting.
"""

import argparse
import json
import time

from scipy.stats import binomtest

from benchmarks.nutrition import DATA
from mirepoix_policy.formats import read_recipes
from mirepoix_policy.ingredients import built_in, contents_of
from mirepoix_policy.recipe import Recipe


def measure(tuning: bool) -> dict[str, object]:
    half = list(read_recipes(DATA / "recipes" / "myplate.json"))[0 if tuning else 1 :: 2]
    recipes = [recipe for recipe in half if isinstance(recipe, Recipe)]
    built_in()
    start = time.process_time()
    unknown = [contents_of(recipe).unknown for recipe in recipes]
    seconds = time.process_time() - start
    known = unknown.count(())
    interval = binomtest(known, len(half)).proportion_ci(method="wilson")
    return {
        "recipes": len(half),
        "all_known": known,
        "share": round(known / len(half), 3),
        "interval_95": [round(float(end), 3) for end in interval],
        "cpu_ms_a_recipe": round(1000 * seconds / len(recipes), 2),
        "unknown": sorted({phrase for phrases in unknown for phrase in phrases}),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="Score the even-numbered recipes.")
    print(json.dumps(measure(parser.parse_args().tuning), ensure_ascii=False))
