"""SHAP values (Lundberg and Lee 2017), as the mean gain of each part over random orders."""

import random
from collections.abc import Callable, Iterator

import torch
from captum.attr import ShapleyValueSampling
from torch import Tensor

MAX_ORDERS = 64


def shap(score: Callable[[Tensor], Tensor], parts: int, max_scores: int, batch: int) -> Tensor:
    """`score` takes gates, (batch, parts), of 1 for a part that is kept and 0 for one removed."""
    sampling = ShapleyValueSampling(score)
    sampling.permutation_generator = _orders
    orders = min(MAX_ORDERS, 2 * max(1, max_scores // parts // 2))
    found: Tensor = sampling.attribute(
        torch.ones(1, parts), n_samples=orders, perturbations_per_eval=batch
    )
    return found.reshape(parts).double()


def _orders(parts: int, count: int) -> Iterator[list[int]]:
    """Seeded, so that it can be repeated. With its reverse, an order is exact for pairs."""
    generator = random.Random(0)
    for _ in range(count // 2):
        order = generator.sample(range(parts), parts)
        yield order
        yield order[::-1]
