"""Dempster-Shafer over the seven emotions, for many cases at once.

A mass function is a row of eight: one for each emotion, and the last for the whole set, which
means "don't know". The rule keeps that form.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mirepoix_classification.dempster_shafer import intersect
from mirepoix_classification.emotion.classes import EMOTIONS

Rows = NDArray[np.float64]

_SETS = (*(frozenset({each}) for each in EMOTIONS), frozenset(EMOTIONS))


def discounted(probabilities: ArrayLike, trust: ArrayLike) -> Rows:
    """(n, 7) probabilities as masses. What is not trusted goes to the whole set."""
    masses = np.asarray(probabilities, np.float64) * np.asarray(trust, np.float64)[..., None]
    return np.concatenate([masses, np.maximum(0, 1 - masses.sum(-1, keepdims=True))], -1)


def vacuous(count: int) -> Rows:
    """The masses of an absent modality, which change nothing that they are combined with."""
    return discounted(np.zeros((count, len(EMOTIONS))), 0)


def combine(evidence: Sequence[Rows]) -> tuple[Rows, Rows]:
    """Dempster's rule on each modality's (n, 8) masses: the combined masses, and K.

    At K = 1 the rule is undefined, and the answer is "don't know".
    """
    joint = intersect([dict(zip(_SETS, each.T, strict=True)) for each in evidence])
    agreed = np.stack([joint[each] for each in _SETS], -1)
    agreement = agreed.sum(-1, keepdims=True)
    combined = np.divide(agreed, agreement, out=vacuous(len(agreed)), where=agreement > 0)
    return combined, np.minimum(1, joint.get(frozenset(), np.zeros(len(agreed))))


def beliefs(masses: Rows) -> Rows:
    """(n, 7), adding up to 1: "don't know" is shared equally (the pignistic transform)."""
    return masses[..., :-1] + masses[..., -1:] / len(EMOTIONS)
