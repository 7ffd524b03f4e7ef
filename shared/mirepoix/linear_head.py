"""A trained linear classifier on one encoder's vectors, and its files."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mirepoix.errors import PreconditionError
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix.weights import About, Tensors, read_card, read_tensors, write


def fingerprint(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:7])


class Card(About):
    encoder: str
    encoder_version: str
    labels: list[str]
    kinds: list[str]
    """Each label's kind, such as "dish"."""


@dataclass(frozen=True)
class LinearHead:
    name: str
    card: Card
    weight: Floats
    """(labels, width)"""
    bias: Floats
    trained_on: frozenset[int] = frozenset()
    """The `fingerprint` of each training file, so that an evaluation can tell when it leaks."""

    @classmethod
    def load(cls, folder: Path, name: str) -> "LinearHead":
        card, tensors = read_card(Card, folder, name), read_tensors(folder, name)
        weight, bias = tensors.get("weight", ()), tensors.get("bias", ())
        if not len(card.labels) == len(card.kinds) == len(weight) == len(bias) > 0:
            raise PreconditionError(f"the {name} head in {folder} does not match its card")
        trained_on = frozenset(map(int, tensors.get("trained_on", ())))
        return cls(name, card, tensors["weight"], tensors["bias"], trained_on)

    def save(self, folder: Path) -> None:
        trained_on = np.array(sorted(self.trained_on), np.int64)
        tensors: Tensors = {"weight": self.weight, "bias": self.bias, "trained_on": trained_on}
        write(folder, self.name, self.card, tensors)

    @cached_property
    def encoder(self) -> Model:
        return Model(name=self.card.encoder, version=self.card.encoder_version)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.weight.tobytes() + self.bias.tobytes()).hexdigest()[:12]

    @property
    def width(self) -> int:
        return int(self.weight.shape[1])

    def probabilities(self, vectors: Floats) -> Floats:
        """Each label's probability, for one vector or a batch."""
        # Not BLAS: its idle threads spin, on the cores that the encoders need.
        logits = np.einsum("...w,lw->...l", vectors, self.weight) + self.bias
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        probabilities: Floats = odds / odds.sum(-1, keepdims=True)
        return probabilities

    def by_label(self, vector: Floats) -> dict[str, float]:
        return dict(zip(self.card.labels, self.probabilities(vector).tolist(), strict=True))
