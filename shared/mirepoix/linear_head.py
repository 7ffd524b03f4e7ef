"""A trained classifier on one encoder's vectors, and its files: linear, and perhaps a kernel."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import Field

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
    other_names: dict[str, list[str]] = Field(default_factory=dict)
    """By label."""
    covers: list[str] = Field(default_factory=list)
    """The shipped labels that stand for the same things as its own."""


@dataclass(frozen=True)
class Kernel:
    """Adds `weight @ exp(-gamma·distance²)` to the logits, by the distance to each centre."""

    centres: Floats
    """(centres, width)"""
    gamma: Floats
    weight: Floats
    """(labels, centres)"""
    photos: Floats
    """How many each label was taught from."""

    def logits(self, vectors: Floats) -> Floats:
        products = np.einsum("...w,cw->...c", vectors, self.centres)
        squared = np.square(vectors).sum(-1, keepdims=True) + self._lengths - 2 * products
        logits: Floats = np.einsum("...c,lc->...l", np.exp(-self.gamma * squared), self.weight)
        return logits

    def tensors(self) -> Tensors:
        return {f"kernel.{each.name}": getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _lengths(self) -> Floats:
        squared: Floats = np.square(self.centres).sum(1)
        return squared


@dataclass(frozen=True)
class LinearHead:
    name: str
    card: Card
    weight: Floats
    """(labels, width)"""
    bias: Floats
    trained_on: frozenset[int] = frozenset()
    """The `fingerprint` of each training file, so that an evaluation can tell when it leaks."""
    kernel: Kernel | None = None
    """Of a head that was taught from photos."""

    @classmethod
    def load(cls, folder: Path, name: str) -> "LinearHead":
        card, tensors = read_card(Card, folder, name), read_tensors(folder, name)
        weight, bias = tensors.get("weight", ()), tensors.get("bias", ())
        if len(card.labels) == len(card.kinds) == len(weight) == len(bias) > 0:
            with suppress(KeyError):
                return cls.of(name, card, tensors)
        raise PreconditionError(f"the {name} head in {folder} does not match its card")

    @classmethod
    def of(cls, name: str, card: Card, tensors: Tensors) -> "LinearHead":
        trained_on, kernel = frozenset(map(int, tensors.get("trained_on", ()))), None
        if "kernel.weight" in tensors:
            kernel = Kernel(*(tensors[f"kernel.{each.name}"] for each in fields(Kernel)))
        return cls(name, card, tensors["weight"], tensors["bias"], trained_on, kernel)

    def tensors(self) -> Tensors:
        trained_on = np.array(sorted(self.trained_on), np.int64)
        kernel = self.kernel.tensors() if self.kernel else {}
        return {"weight": self.weight, "bias": self.bias, "trained_on": trained_on, **kernel}

    def save(self, folder: Path) -> None:
        write(folder, self.name, self.card, self.tensors())

    @cached_property
    def encoder(self) -> Model:
        return Model(name=self.card.encoder, version=self.card.encoder_version)

    @cached_property
    def version(self) -> str:
        parts = [self.weight, self.bias, *([self.kernel.weight] if self.kernel else [])]
        return hashlib.sha256(b"".join(each.tobytes() for each in parts)).hexdigest()[:12]

    @property
    def width(self) -> int:
        return int(self.weight.shape[1])

    def probabilities(self, vectors: Floats) -> Floats:
        """Each label's probability, for one vector or a batch."""
        # Not BLAS: its idle threads spin, on the cores that the encoders need.
        logits = np.einsum("...w,lw->...l", vectors, self.weight) + self.bias
        if self.kernel:
            logits += self.kernel.logits(vectors)
        odds = np.exp(logits - logits.max(-1, keepdims=True))
        probabilities: Floats = odds / odds.sum(-1, keepdims=True)
        return probabilities

    def by_label(self, vector: Floats) -> dict[str, float]:
        return dict(zip(self.card.labels, self.probabilities(vector).tolist(), strict=True))
