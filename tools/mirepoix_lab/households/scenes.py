"""What happens on the hob while a household cooks, and what the sensors make of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mirepoix_lab.households.world import SETTINGS
from mirepoix_policy.ranking.advice import APPLIANCE_SETTINGS, SIGNS_OF_TROUBLE

_KITCHEN = SETTINGS["kitchen"]

STATES = ("calm", *(name.partition(":")[2] for name in SIGNS_OF_TROUBLE))
CHANCES = np.array([_KITCHEN["chances"][state] for state in STATES])
BENEFITS = np.array(
    [[_KITCHEN["benefits"][setting][state] for setting in APPLIANCE_SETTINGS] for state in STATES]
)
"""(states, settings)"""


@dataclass(frozen=True)
class Scene:
    state: int
    situation: Mapping[str, float]
    example: int = 0
    """In joint training, which moment of the episodes it is, from 1."""


Scenes = Callable[[np.random.Generator], Scene]


def simulated_scene(rng: np.random.Generator) -> Scene:
    state = int(rng.choice(len(STATES), p=CHANCES))
    clarity = _KITCHEN["clarity"]
    logits = rng.normal(size=len(STATES)) + clarity * (np.arange(len(STATES)) == state)
    situation = dict(zip(SIGNS_OF_TROUBLE, softmax(logits)[1:].tolist(), strict=True))
    # Hazards and activities have a head each, and a pan may well be frying as it smokes.
    situation["activity:frying"] += rng.random() * (
        STATES[state] in ("overheating", "smoke", "fire")
    )
    return Scene(state, situation)
