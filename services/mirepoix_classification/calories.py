"""The head that estimates the energy of a meal."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.linear_head import LinearHead
from mirepoix.v1.detection_pb2 import Finding
from mirepoix.v1.embedding_pb2 import Embedding, Model
from mirepoix.vectors import Floats, unpack
from mirepoix.weights import About, Weights, read_card, read_tensors, version_of
from mirepoix_classification.trained import TrainedHead

NAME = "calories"
FOOD = "food"
MIN_FOOD_SCORE = 0.4
"""Between the highest score of a photo with no food and the lowest of a meal, on trial photos."""


class CaloriesCard(About):
    encoder: str
    encoder_version: str


@dataclass(frozen=True)
class Estimator:
    """Kernel ridge regression of "is the meal at most this many kcal?", for each of `levels`.

    The answer is the median of that distribution, which has the least absolute error.
    """

    centres: Floats
    """(centres, width)"""
    gamma: Floats
    """Of the kernel, exp(-gamma·distance²)."""
    weight: Floats
    """(levels, centres)"""
    bias: Floats
    levels: Floats
    reach: Floats
    """The squared distance from every centre past which a picture is unlike the meals."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        tensors = read_tensors(folder, NAME)
        if missing := sorted(cls.__dataclass_fields__.keys() - tensors.keys()):
            raise PreconditionError(f"the {NAME} head in {folder} lacks {', '.join(missing)}")
        return cls(**{name: tensors[name] for name in cls.__dataclass_fields__})

    def distances(self, vector: Floats) -> Floats:
        """Squared, to each centre."""
        # Not BLAS: its idle threads spin, on the cores that the encoders need.
        offsets = self.centres - vector
        squared: Floats = np.einsum("cw,cw->c", offsets, offsets)
        return squared

    def kcal(self, vector: Floats) -> float:
        likeness = np.exp(-self.gamma * self.distances(vector))
        return float(median(np.einsum("c,lc->l", likeness, self.weight) + self.bias, self.levels))


def median(at_most: Floats, levels: Floats) -> Floats:
    """The level at which the chances pass a half. Counting sorts any that are out of order."""
    found: Floats = levels[(at_most[..., :-1] < 0.5).sum(-1)]
    return found


def food_gate(weights: Weights, encoder: Model) -> LinearHead | None:
    """The head that knows food from other things by their names, if it reads this encoder."""
    gate = LinearHead.load(weights.require(FOOD), FOOD)
    return gate if gate.encoder == encoder else None


def shows_food(gate: LinearHead, vector: Floats) -> bool:
    is_food = np.array(gate.card.kinds) == FOOD
    return bool(gate.probabilities(vector)[is_food].sum() >= MIN_FOOD_SCORE)


class CaloriesHead:
    Settings = TrainedHead.Settings

    def __init__(self, settings: TrainedHead.Settings, host: Host) -> None:
        self.folder = (settings.folder or host.weights.require(NAME)).expanduser()
        card = read_card(CaloriesCard, self.folder, NAME)
        self.encoder = Model(name=card.encoder, version=card.encoder_version)
        self.version = version_of(self.folder, NAME)
        self._estimator = Estimator.load(self.folder)
        self._gate = food_gate(host.weights, self.encoder)

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        vector = unpack(embedding.vector, self._estimator.centres.shape[1])
        return Finding(kcal=self._estimator.kcal(vector) if self._shows_food(vector) else None)

    def _shows_food(self, vector: Floats) -> bool:
        if self._gate is None:
            return bool(self._estimator.distances(vector).min() <= self._estimator.reach)
        return shows_food(self._gate, vector)
