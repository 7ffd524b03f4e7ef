"""Integrated Gradients (Sundararajan et al. 2017), with steps placed where they are needed.

A score climbs in a few sharp steps along the path, which an even grid misses. So Captum integrates
each piece of the path, and the piece that is furthest from its true change is halved.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import torch
from captum.attr import IntegratedGradients
from torch import Tensor

TOLERANCE = 0.02
"""Of the change in output, for the sum of the attributions."""
PIECES_TOLERANCE = 0.2
"""For the pieces' errors whatever their signs, so that large ones cannot cancel by luck."""
_FIRST_CUTS = (0, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
"""Networks that normalise their input change most near the baseline."""


class _Piece(NamedTuple):
    start: float
    end: float
    attributions: Tensor
    error: float


def integrated_gradients(
    score: Callable[[Tensor], Tensor], parts: int, max_steps: int, negligible: float = 0
) -> Tensor:
    """`score` takes gates, (batch, parts), which run from 0 at the baseline to 1 at the input.

    It stops at `max_steps` gradients, or once the error is within tolerance or `negligible`.
    """
    known: dict[float, float] = {}

    def noted(gates: Tensor) -> Tensor:
        scores = score(gates)
        known[float(gates.detach()[0, 0])] = float(scores.detach()[0])
        return scores

    @cache
    def gates_at(position: float) -> Tensor:
        return torch.full((1, parts), float(position))

    def score_at(position: float) -> float:
        if position not in known:  # A piece's middle, where it is cut, is known from its gradient.
            with torch.no_grad():
                noted(gates_at(position))
        return known[position]

    def piece(start: float, end: float) -> _Piece:
        found = IntegratedGradients(noted).attribute(gates_at(end), gates_at(start), n_steps=1)
        found = found[0].detach().double()
        return _Piece(start, end, found, float(found.sum()) - (score_at(end) - score_at(start)))

    pieces = [piece(*ends) for ends in pairwise(_FIRST_CUTS)]
    change = abs(score_at(1) - score_at(0))
    for _ in range((max_steps - len(pieces)) // 2):
        error, errors = sum(each.error for each in pieces), sum(abs(each.error) for each in pieces)
        if errors <= negligible or (
            abs(error) <= TOLERANCE * change and errors <= PIECES_TOLERANCE * change
        ):
            break
        pieces.sort(key=lambda each: abs(each.error))
        worst = pieces.pop()
        middle = float(gates_at((worst.start + worst.end) / 2)[0, 0])
        pieces += [piece(worst.start, middle), piece(middle, worst.end)]
    return torch.stack([each.attributions for each in pieces]).sum(0)
