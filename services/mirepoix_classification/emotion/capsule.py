"""A capsule network on the modalities' features and their combined masses (Sabour et al. 2017).

Its arithmetic takes `xp`, which is numpy here and torch in training, so it is written once.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from mirepoix.errors import PreconditionError
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix.weights import About, Tensors, read_card, read_tensors
from mirepoix_classification.emotion.classes import CAPSULE
from mirepoix_classification.emotion.masses import Rows

ROUNDS = 3
MASS_SCALE = 4
"""So that eight masses count for more than one modality's unit vector."""
PARAMETERS = ("primary", "primary_bias", "transforms")


def squash(vectors: Any) -> Any:
    """|s|² / (1 + |s|²) · s / |s|, along the last axis."""
    squared = (vectors**2).sum(-1)[..., None]
    return vectors * (squared + 1e-12) ** 0.5 / (1 + squared)


def lengths(capsules: Any) -> Any:
    return ((capsules**2).sum(-1) + 1e-12) ** 0.5


def route(predictions: Any, xp: ModuleType = np, rounds: int = ROUNDS) -> Any:
    """From u_ij, (n, capsules, classes, width), to v_j, (n, classes, width), by agreement."""
    logits = xp.zeros_like(predictions[..., 0])
    for _ in range(rounds):
        outputs = squash((_softmax(logits, xp)[..., None] * predictions).sum(1))
        logits = logits + (predictions * outputs[:, None]).sum(-1)
    return outputs


def class_capsules(inputs: Any, weights: Mapping[str, Any], xp: ModuleType = np) -> Any:
    primary = squash(xp.einsum("nd,diw->niw", inputs, weights["primary"]) + weights["primary_bias"])
    return route(xp.einsum("niw,ijwv->nijv", primary, weights["transforms"]), xp)


def _softmax(logits: Any, xp: ModuleType = np) -> Any:
    odds = xp.exp(logits - xp.amax(logits, -1)[..., None])
    return odds / odds.sum(-1)[..., None]


@dataclass(frozen=True)
class Reduction:
    """A modality's vectors as short unit vectors, so that a wide encoder drowns no other."""

    centre: Floats
    axes: Floats
    """(width, components)"""

    def __call__(self, vectors: Floats) -> Floats:
        reduced = np.einsum("nw,wc->nc", vectors - self.centre, self.axes)
        unit: Floats = reduced / lengths(reduced)[:, None]
        return unit


def joined(reduced: list[Floats], masses: Rows) -> Floats:
    """What the network reads. An absent modality's reduced vectors are zeros."""
    return np.concatenate([*reduced, MASS_SCALE * masses], 1, dtype=np.float32)


class CapsuleCard(About):
    encoders: dict[str, tuple[str, str]]
    """By modality, in the order of its inputs: the encoder's name and version."""
    settings: dict[str, float]
    sharpness: float
    """Turns the class capsules' lengths into logits."""


@dataclass(frozen=True)
class CapsuleHead:
    card: CapsuleCard
    reductions: Mapping[str, Reduction]
    weights: Tensors

    @classmethod
    def load(cls, folder: Path) -> "CapsuleHead":
        card, tensors = read_card(CapsuleCard, folder, CAPSULE), read_tensors(folder, CAPSULE)
        try:
            reductions = {
                each: Reduction(tensors[f"{each}.centre"], tensors[f"{each}.axes"])
                for each in card.encoders
            }
            return cls(card, reductions, {name: tensors[name] for name in PARAMETERS})
        except KeyError as error:
            raise PreconditionError(f"the {CAPSULE} head in {folder} lacks {error}") from error

    @property
    def encoders(self) -> Mapping[str, Model]:
        return {
            modality: Model(name=name, version=version)
            for modality, (name, version) in self.card.encoders.items()
        }

    def tensors(self) -> Tensors:
        return dict(self.weights) | {
            f"{modality}.{part}": array
            for modality, reduction in self.reductions.items()
            for part, array in vars(reduction).items()
        }

    def probabilities(self, vectors: Mapping[str, Floats], masses: Rows) -> Floats:
        """(n, 7). An absent modality is a missing key."""
        reduced = [
            reduction(vectors[modality])
            if modality in vectors
            else np.zeros((len(masses), reduction.axes.shape[1]), np.float32)
            for modality, reduction in self.reductions.items()
        ]
        capsules = class_capsules(joined(reduced, masses), self.weights)
        probabilities: Floats = _softmax(self.card.sharpness * lengths(capsules))
        return probabilities
