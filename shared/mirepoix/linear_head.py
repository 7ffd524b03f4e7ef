"""A trained linear classifier on one encoder's vectors, and its files.

A head named `sounds` is `sounds.safetensors` with its card, `sounds.json`.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from mirepoix.errors import PreconditionError
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats


def fingerprint(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:7])


class Card(BaseModel):
    """What a head is, how it was made, and how far to trust it."""

    format: Literal[1] = 1
    encoder: str
    encoder_version: str
    command: str = ""
    data: str = ""
    licence: str = ""
    scores: dict[str, Any] = {}
    limits: str = ""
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
        try:
            card = Card.model_validate_json((folder / f"{name}.json").read_bytes())
            tensors = load((folder / f"{name}.safetensors").read_bytes())
            trained_on = frozenset(tensors["trained_on"].tolist())
            head = cls(name, card, tensors["weight"], tensors["bias"], trained_on)
        except (OSError, ValidationError, SafetensorError, KeyError) as error:
            raise PreconditionError(f"cannot read the {name} head in {folder}: {error}") from error
        if not len(card.labels) == len(card.kinds) == len(head.weight) == len(head.bias):
            raise PreconditionError(f"the {name} head in {folder} does not match its card")
        return head

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        tensors: dict[str, NDArray[Any]] = {
            "weight": np.ascontiguousarray(self.weight),
            "bias": self.bias,
            "trained_on": np.array(sorted(self.trained_on), np.int64),
        }
        (folder / f"{self.name}.safetensors").write_bytes(save(tensors))
        card = self.card.model_dump_json(indent=1)
        (folder / f"{self.name}.json").write_text(card + "\n", encoding="utf-8")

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
