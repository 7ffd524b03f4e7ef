"""CPU time of one choice, by the size of the menu. Run: python benchmarks/ranking.py"""

import time
from dataclasses import replace

import numpy as np

from mirepoix.weights import Weights
from mirepoix_policy import catalogue
from mirepoix_policy.digest import digest_of
from mirepoix_policy.formats import read_recipes
from mirepoix_policy.ranking import Event, Menu, Occasion, Ranker, RankingSettings

SIZES, REPEATS = (1000, 10_000, 100_000), 200


def main():
    starter = [digest_of(each) for file in catalogue.FILES for each in read_recipes(file)]
    digests = [replace(starter[at % len(starter)], id=str(at)) for at in range(max(SIZES))]
    menus = {}
    for size in SIZES:
        start = time.process_time()
        menus[size] = Menu(digests[:size])
        print(f"A menu of {size:,}: {time.process_time() - start:.2f} s")
    foods = list(menus[SIZES[0]].needs.numbers)[:30]
    occasions = {
        "Nothing known": Occasion(0),
        "Two foods at hand": Occasion(0, pantry={"chicken": None, "rice": None}),
        "A pantry, a goal and 60 meals": Occasion(
            0,
            goals=frozenset({"low-sodium"}),
            dislikes=frozenset({"onion"}),
            minutes=30,
            pantry={food: at if at < 8 else None for at, food in enumerate(foods)},
            history=[Event(digests[at], "cooked", None, -86_400 * at) for at in range(60)],
        ),
    }
    ranker = Ranker(Weights(), RankingSettings())
    for name, occasion in occasions.items():
        times = {size: [] for size in SIZES}
        # Sizes take turns, so that a busy machine slows them alike.
        for _ in range(REPEATS // 10):
            for size, menu in menus.items():
                for _ in range(10):
                    start = time.process_time()
                    ranker.choose(menu, np.ones(size, bool), occasion, 5, None)
                    times[size].append(time.process_time() - start)
        print(name, *(f"{size:,}: {1000 * np.median(times[size]):.2f} ms" for size in SIZES))


if __name__ == "__main__":
    main()
