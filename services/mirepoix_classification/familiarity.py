"""How likely it is that a picture shows one of a head's labels at all.

The weights are logistic regressions, fitted on training photos of dishes and of groceries: some
classes were taught, from 0 to 40 photos each, and the rest stood for unknown ones.
"""

import math

import numpy as np

from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import LinearHead
from mirepoix.vectors import Floats
from mirepoix_classification.lessons import SHARPNESS
from mirepoix_classification.zero_shot import glossary, unit


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def familiarity_of(head: LinearHead, vector: Floats, best: int) -> float:
    """Of a head that was taught, or made from given names. `best` is its likeliest label."""
    kernel = head.kernel
    likeness = float(kernel.logits(vector)[best]) / SHARPNESS if kernel else 0
    if head.encoder != SIGLIP_ENCODER:
        # Not calibrated: another encoder has no glossary to be compared with.
        return sigmoid(12 * (likeness - 0.3))
    name = float((unit(head.weight[best]) * vector).sum())
    rival = float(glossary().cosines(vector)[glossary().uncovered(head)].max(initial=0))
    few = 1 / math.sqrt(1 + (kernel.photos[best] if kernel else 0))
    return sigmoid(4 * likeness + 70 * name - 34.6 * rival + 3.5 * few - 7.2)


def of_the_glossary(cosines: Floats) -> float:
    """That its nearest name is the right one."""
    second, first = np.sort(cosines)[-2:].tolist()
    return sigmoid(129 * first - 73 * second - 9.1)
