"""Heads that name what was seen or heard."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirepoix.linear_head import Card, LinearHead
from mirepoix.v1.detection_pb2 import Finding, Label
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.vectors import unpack
from mirepoix_classification.familiarity import familiarity_of
from mirepoix_classification.trained import TrainedHead
from mirepoix_classification.zero_shot import INGREDIENT, glossary


class LabelHead:
    def __init__(self, linear: LinearHead) -> None:
        self.linear = linear
        self.encoder = linear.encoder
        self.version = linear.version

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        scores = self.linear.probabilities(unpack(embedding.vector, self.linear.width))
        return Finding(labels=best_labels(self.linear.card, scores, max_labels))


class PictureHead(LabelHead):
    """One that was taught shares among its labels only the chance that any of them is shown."""

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        if not self.linear.kernel:
            return super().find(embedding, max_labels)
        vector = unpack(embedding.vector, self.linear.width)
        scores = self.linear.probabilities(vector)
        familiarity = familiarity_of(self.linear, vector, int(scores.argmax()))
        labels = best_labels(self.linear.card, np.float64(familiarity) * scores, max_labels)
        return Finding(labels=labels, familiarity=familiarity)


class DishesHead(TrainedHead, PictureHead):
    """Dishes, ingredients and a few scenes. The shipped one knows them from their names alone."""

    file = "dishes"


class ShippedIngredients(LabelHead):
    """Stays on beside a user's own dishes head, so that a plain allergen is still seen."""

    def __init__(self) -> None:
        super().__init__(glossary().head)

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        scores = self.linear.probabilities(unpack(embedding.vector, self.linear.width))
        wanted = glossary().kinds == INGREDIENT
        return Finding(labels=best_labels(self.linear.card, scores, max_labels, wanted))


class SoundsHead(TrainedHead, LabelHead):
    file = "sounds"


def best_labels(
    card: Card, scores: NDArray[Any], most: int, wanted: NDArray[np.bool_] | None = None
) -> list[Label]:
    order = np.argsort(-scores, kind="stable")
    return [
        Label(name=card.labels[index], score=scores[index], kind=card.kinds[index])
        for index in (order if wanted is None else order[wanted[order]])[:most]
    ]
