"""Made-up recipes, in which most ingredient lines and nearly all steps differ, as real ones do."""

import json
import random
import re
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from mirepoix_policy.catalogue import FILES

IN_A_FILE = 10_000
"""100,000 are over the limit for one file."""
AMOUNTS = ("1", "2", "3", "4", "6", "1/2", "1/4", "3/4", "1 1/2", "2½", "2-3", "12")
UNITS = ("cup", "cups", "tbsp", "tablespoons", "tsp", "teaspoon", "oz", "pounds", "large", "")
MANNERS = ("", "", "", "fresh ", "chopped ", "sliced ", "organic ", "finely diced ", "cold ")
REMARKS = ("", "", "", ", divided", ", to taste", " (optional)", ", or as needed", ", rinsed")
STEPS = (
    "Stir in the {} and the {}, and cook for {} minutes, until it begins to colour.",
    "In a large bowl, toss the {} with the {}. Cover, and leave for {} minutes.",
    "Scatter the {} over the {} and return to the heat for about {} minutes more.",
)


def recipes(seed: int = 0) -> Iterator[dict[str, object]]:
    """Each is a starter recipe with new amounts, two more foods and two more steps."""
    draw = random.Random(seed)
    starters = [each for file in FILES for each in json.loads(file.read_bytes())]

    def food_in(line: str) -> str:
        return re.sub(r"^[\d./]+ (?:g |ml )?", "", line)

    def line_of(food: str) -> str:
        amount = f"{draw.choice(AMOUNTS)} {draw.choice(UNITS)}".strip()
        if draw.random() < 0.3:
            amount = f"{5 * draw.randint(1, 200)} g"
        return f"{amount} {draw.choice(MANNERS)}{food}{draw.choice(REMARKS)}"

    every_food = [food_in(line) for each in starters for line in each["recipeIngredient"]]
    for number in count():
        starter = draw.choice(starters)
        foods = [*map(food_in, starter["recipeIngredient"]), *draw.sample(every_food, 2)]
        names = [each.partition(",")[0] for each in foods]
        steps = [
            f"{step} Check the {draw.choice(names)} after {draw.randint(2, 60)} minutes."
            for step in starter["recipeInstructions"]
        ]
        steps += [
            each.format(*draw.sample(names, 2), draw.randint(2, 60))
            for each in draw.sample(STEPS, 2)
        ]
        yield starter | {
            "name": f"{starter['name']} with {names[-1]} {number}",
            "recipeIngredient": list(map(line_of, foods)),
            "recipeInstructions": steps,
        }


def write(folder: Path, size: int) -> Path:
    folder.mkdir()
    remaining = islice(recipes(), size)
    for number in range(0, size, IN_A_FILE):
        (folder / f"{number:06}.json").write_text(json.dumps(list(islice(remaining, IN_A_FILE))))
    return folder
