"""The policy's two-layer perceptrons, and their file."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mirepoix.vectors import Floats
from mirepoix.weights import About, Tensors

POLICY = "policy"
LEAK = 0.1


class PolicyCard(About):
    features: list[str]
    signs_of_trouble: list[str]
    method: str = "ppo"
    fusion_version: str = ""
    """That of the fusion whose `z` it reads, if it was trained jointly with one."""


@dataclass(frozen=True)
class Perceptron:
    """Half its hidden units bend up and half down, so that it can take any monotone shape.

    The one that scores recipes is monotone: its outer weights are never negative, and a feature's
    inner weights all have that feature's sign. However it is trained, a skip cannot raise a recipe.
    """

    inner: Floats
    """(inputs, hidden)"""
    inner_bias: Floats
    outer: Floats
    """(hidden,) for one output, or (hidden, outputs)."""
    outer_bias: Floats

    @classmethod
    def named(cls, name: str, tensors: Tensors) -> Self:
        return cls(*(tensors[f"{name}.{part}"] for part in cls.__dataclass_fields__))

    def tensors(self, name: str) -> dict[str, Floats]:
        return {f"{name}.{part}": each for part, each in vars(self).items()}

    def __call__(self, inputs: Floats) -> Floats:
        return self.output(inputs @ self.inner + self.inner_bias)

    def output(self, sums: Floats) -> Floats:
        outputs: Floats = (sums * slopes(sums)) @ self.outer + self.outer_bias
        return outputs


def slopes(sums: Floats) -> Floats:
    """The activation's gradient. The activation is this times its input."""
    steep = (sums > 0) ^ (np.arange(sums.shape[-1]) % 2 == 1)
    gradients: Floats = steep * np.float32(1 - LEAK) + np.float32(LEAK)
    return gradients


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    shares: Floats = odds / odds.sum(-1, keepdims=True)
    return shares
