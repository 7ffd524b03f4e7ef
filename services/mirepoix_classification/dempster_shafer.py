"""Dempster's rule of combination.

m(A) = sum over B∩C=A of m1(B)·m2(C) / (1 - K),   K = sum over B∩C=∅ of m1(B)·m2(C)
"""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mirepoix.host import Host
from mirepoix.options import Options

ClassT = TypeVar("ClassT")
MassT = TypeVar("MassT", float, NDArray[np.float64])


def intersect(
    evidence: Sequence[Mapping[frozenset[ClassT], MassT]],
) -> dict[frozenset[ClassT], MassT]:
    """The rule's sums, before dividing. The empty set holds K."""
    joint = dict(evidence[0])
    for masses in evidence[1:]:
        products: dict[frozenset[ClassT], MassT] = {}
        for left, left_mass in joint.items():
            for right, right_mass in masses.items():
                products[left & right] = left_mass * right_mass + products.get(left & right, 0)
        joint = products
    return joint


def combine(
    evidence: Sequence[Mapping[frozenset[ClassT], float]],
) -> tuple[dict[frozenset[ClassT], float], float]:
    """The combined masses, and K over all sources. The order of the sources does not matter.

    At K = 1 the rule is undefined, and the answer is "one of those named, but not which".
    """
    joint = intersect(evidence)
    conflict = joint.pop(frozenset(), 0.0)
    agreement = sum(joint.values())
    if agreement == 0:
        named = frozenset(each for masses in evidence for classes in masses for each in classes)
        return {named: 1.0}, 1.0
    return {classes: mass / agreement for classes, mass in joint.items()}, conflict


class DempsterShafer:
    Settings = Options
    version = "1"
    combine = staticmethod(combine)

    def __init__(self, settings: Options, host: Host) -> None:
        pass
