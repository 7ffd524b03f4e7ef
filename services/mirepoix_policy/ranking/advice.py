"""The appliance settings that the policy may advise. None of them adds heat."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mirepoix.vectors import Floats
from mirepoix_policy.ranking.occasion import Occasion

SIGNS_OF_TROUBLE = {
    "activity:frying": "something is frying",
    "activity:boiling": "something is boiling",
    "hazard:overheating": "a pan seems to be overheating",
    "hazard:smoke": "there seems to be smoke",
    "hazard:fire": "there may be a fire",
}
APPLIANCE_SETTINGS = {
    "hood-on": "Turn the hood on",
    "open-window": "Open a window",
    "heat-down": "Turn the heat down",
    "heat-off": "Turn the heat off",
}
FIRE = list(SIGNS_OF_TROUBLE).index("hazard:fire")
NO_DRAUGHT_FROM = 0.25
"""With this chance of fire, nothing that would fan it is advised."""
LEAST_SIGN = 0.15


class Advice(NamedTuple):
    action: str
    why: str
    score: float
    """The policy's preference for it over advising nothing, from 0.5 to 1."""


def signs_in(situation: Mapping[str, float]) -> Floats:
    signs = np.array([situation.get(name, 0) for name in SIGNS_OF_TROUBLE], np.float32)
    return np.nan_to_num(signs).clip(0, 1)


def kitchen_state(occasion: Occasion) -> Floats:
    return np.append(signs_in(occasion.situation), np.float32("hood" in occasion.broken))


def possible_settings(occasion: Occasion) -> NDArray[np.bool_]:
    signs = signs_in(occasion.situation)
    draught = signs[FIRE] < NO_DRAUGHT_FROM
    hood, hob = ("hood" not in occasion.broken), ("hob" not in occasion.broken)
    possible = np.array([draught and hood, draught, draught and hob, True])
    return possible if signs.max() >= LEAST_SIGN else np.zeros_like(possible)


def advice_of(logits: Floats, occasion: Occasion) -> list[Advice]:
    """Every possible setting that the policy prefers to none, best first."""
    signs = signs_in(occasion.situation)
    gravest = np.flatnonzero(signs >= min(signs.max(), 0.4))[-1]
    if signs[FIRE] >= NO_DRAUGHT_FROM:
        gravest = FIRE
    cause = list(SIGNS_OF_TROUBLE.values())[gravest]
    possible = possible_settings(occasion)
    advice = [
        Advice(action, f"{words}: {cause}.", float(1 / (1 + np.exp(-logits[at]))))
        for at, (action, words) in enumerate(APPLIANCE_SETTINGS.items())
        if possible[at] and logits[at] > 0
    ]
    return sorted(advice, key=lambda each: -each.score)
