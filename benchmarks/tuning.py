"""SCSO against random search at equal trials: on test functions, or on a head's real fitness.

Usage: python benchmarks/tuning.py [TASK DATA] [--trials N] [--seeds N]
"""

import argparse
import pkgutil
from functools import partial
from pathlib import Path

import numpy as np

from mirepoix_cli.common import inference_for, settings_for_command
from mirepoix_cli.lab import TRAINERS
from mirepoix_lab.tuning.comparison import Comparison
from mirepoix_lab.tuning.problem import Problem, Range

FUNCTIONS = {
    "bowl": lambda x: 100 * np.mean(x**2),
    "Rastrigin": lambda x: np.mean((5.12 * x) ** 2 + 10 - 10 * np.cos(2 * np.pi * 5.12 * x)),
}
SPACES = {"2 ranges": [Range(-1, 1)] * 2, "6 ranges": [Range(-1, 1)] * 6}
SPACES["6 choices of 3"] = [(-1, 0, 1)] * 6


def compare(name, problems, trials):
    scores = Comparison.of(problems, trials).scores().values()
    print(f"| {name} |", *("{value} ({low} to {high}) |".format(**each) for each in scores))


def shifted(function, space, optimum):
    def loss(point):
        return float(function(np.array(list(point.values())) - optimum))

    return Problem({str(at): each for at, each in enumerate(space)}, loss, "loss", True)


def on_functions(trials, seeds):
    random = np.random.default_rng(2**20)  # No search has this seed.
    for name, function in FUNCTIONS.items():
        for kind, space in SPACES.items():
            spots = random.uniform(-1, 1, (seeds, len(space)))
            places = {"in the middle": 0 * spots, "anywhere": spots, "in a corner": np.sign(spots)}
            for place, optima in places.items():
                problems = [shifted(function, space, each) for each in optima]
                compare(f"{name}, {kind}, optimum {place}", problems, trials)


def on_a_head(task, data, trials, seeds):
    from mirepoix_lab.job import Training
    from mirepoix_lab.local import LocalModels

    def choose(name, problem):
        name = f"{name}, {problem.metric}; untuned, {problem.fitness({}):.2f}"
        compare(name, [problem] * seeds, trials)
        return {}

    settings = settings_for_command(None)
    job = Training(
        data, LocalModels(settings, inference_for(settings)), choose=partial(choose, task)
    )
    pkgutil.resolve_name(f"mirepoix_lab.tasks.{TRAINERS[task]}")(job)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?")
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=100)
    given = parser.parse_args()
    print("| Problem | SCSO | Random search | SCSO less random |\n| --- | --- | --- | --- |")
    if given.task:
        on_a_head(given.task, given.data, given.trials, given.seeds)
    else:
        on_functions(given.trials, given.seeds)
