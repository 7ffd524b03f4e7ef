"""Sand cat swarm optimisation (Seyyedabbasi and Kiani), from a random swarm and its opposites."""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mirepoix_lab.tuning.problem import HIGH, LOW

Positions = NDArray[np.float64]
Objective = Callable[[Positions], float]
"""Of one position. Higher is better."""

DEGREES = 360


def scso(objective: Objective, dimensions: int, trials: int, random: Generator) -> None:
    """Asks about at least `trials` positions. The swarm is about as large as its steps are many."""
    size = max(2, math.isqrt(trials))
    steps = math.ceil(trials / size) - 2
    swarm = random.uniform(LOW, HIGH, (size, dimensions))
    swarm, fitness = _ranked(np.concatenate([swarm, LOW + HIGH - swarm]), objective)
    swarm, best, record = swarm[:size], swarm[0], fitness[0]
    for step in range(steps):
        swarm, fitness = _ranked(moved(swarm, best, step / steps, random), objective)
        if fitness[0] > record:
            best, record = swarm[0], fitness[0]


def moved(swarm: Positions, best: Positions, progress: float, random: Generator) -> Positions:
    """One step of a swarm that is sorted best first. `progress` is t/T.

    A cat has one R and one r. Each of its coordinates has its own angle and its own `rand`.
    """
    size = len(swarm)
    g = 2 * (1 - progress)
    attacks = np.abs(2 * g * random.random((size, 1)) - g) <= 1
    r = g * random.random((size, 1))
    rand = random.random(swarm.shape)
    angle = np.radians(random.integers(DEGREES, size=swarm.shape))  # A wheel of equal slices.
    candidates = swarm[random.integers(math.ceil(size / 2), size=size)]
    attacking = best - r * np.abs(rand * best - swarm) * np.cos(angle)
    searching = r * (candidates - rand * swarm)
    return np.where(attacks, attacking, searching).clip(LOW, HIGH)


def _ranked(swarm: Positions, objective: Objective) -> tuple[Positions, Positions]:
    fitness = np.array([objective(each) for each in swarm])
    order = np.argsort(-fitness, kind="stable")
    return swarm[order], fitness[order]
