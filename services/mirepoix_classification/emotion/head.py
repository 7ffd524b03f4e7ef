"""One modality's emotion head: a linear head, and how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from mirepoix.errors import PreconditionError
from mirepoix.linear_head import Card, LinearHead
from mirepoix.vectors import Floats
from mirepoix.weights import read_card, read_tensors, write
from mirepoix_classification.emotion.classes import EMOTIONS
from mirepoix_classification.emotion.masses import Rows, discounted
from mirepoix_classification.emotion.strangeness import Strangeness

CONTEXT_LINES = 4


class EmotionCard(Card):
    reliability: float = Field(gt=0, le=1)
    """The share of its mass that it gives to emotions, on input like its training data."""


@dataclass(frozen=True)
class EmotionHead:
    linear: LinearHead
    """Its labels are some or all of the seven emotions. One that has two forms comes twice."""
    reliability: float
    strangeness: Strangeness

    @classmethod
    def load(cls, folder: Path, name: str) -> "EmotionHead":
        linear, card = LinearHead.load(folder, name), read_card(EmotionCard, folder, name)
        if unknown := sorted(set(card.labels) - set(EMOTIONS)):
            raise PreconditionError(f"the {name} head in {folder} has unknown emotions: {unknown}")
        try:
            return cls(linear, card.reliability, Strangeness.of(read_tensors(folder, name)))
        except KeyError as error:
            raise PreconditionError(f"the {name} head in {folder} lacks {error}") from error

    def save(self, folder: Path) -> None:
        card = EmotionCard(**self.linear.card.model_dump() | {"reliability": self.reliability})
        tensors = {**self.linear.tensors(), **self.strangeness.tensors()}
        write(folder, self.linear.name, card, tensors)

    def probabilities(self, vectors: Floats) -> Floats:
        """(n, 7), in the order of `EMOTIONS`."""
        return by_emotion(self.linear.probabilities(vectors), self.linear.card.labels)

    def masses(self, vectors: Floats) -> Rows:
        trust = self.reliability * self.strangeness.familiarity(vectors)
        return discounted(self.probabilities(vectors), trust)


def by_emotion(probabilities: Floats, labels: Sequence[str]) -> Floats:
    """The sum of each emotion's columns, in the order of `EMOTIONS`."""
    belongs = np.array(labels)[:, None] == np.array(EMOTIONS)
    rows: Floats = np.einsum("nl,le->ne", probabilities, belongs).astype(np.float32)
    return rows


def in_context(lines: Floats) -> Floats:
    """What the dialogue head reads, from the vectors of one dialogue's lines, in order.

    Each row is the line, the one before it, and the mean of up to four before it.
    """
    previous, recent = np.zeros_like(lines), np.zeros_like(lines)
    previous[1:] = lines[:-1]
    for index in range(1, len(lines)):
        recent[index] = lines[max(0, index - CONTEXT_LINES) : index].mean(0)
    return np.concatenate([lines, previous, recent], 1)
