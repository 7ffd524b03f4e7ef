"""Heads that name what was seen or heard."""

import numpy as np

from mirepoix.linear_head import LinearHead
from mirepoix.v1.detection_pb2 import Finding, Label
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.vectors import unpack
from mirepoix_classification.trained import TrainedHead


class LabelHead:
    def __init__(self, linear: LinearHead) -> None:
        self.linear = linear
        self.encoder = linear.encoder
        self.version = linear.version

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        card = self.linear.card
        scores = self.linear.probabilities(unpack(embedding.vector, self.linear.width))
        return Finding(
            labels=[
                Label(name=card.labels[index], score=scores[index], kind=card.kinds[index])
                for index in np.argsort(-scores, kind="stable")[:max_labels]
            ]
        )


class DishesHead(TrainedHead, LabelHead):
    """Dishes, ingredients and a few scenes. The shipped one knows them from their names alone."""

    file = "dishes"


class SoundsHead(TrainedHead, LabelHead):
    file = "sounds"
