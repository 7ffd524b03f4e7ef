"""The files of a trained fusion: the network that makes `z`, and the linear heads that read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from mirepoix.errors import PreconditionError
from mirepoix.v1.embedding_pb2 import Embedding, Model
from mirepoix.vectors import Floats, unpack
from mirepoix.weights import About, read_card, read_tensors, version_of

FUSION, SITUATION = "fusion", "situation"

Sense = Literal["vision", "audio", "text", "sensor"]
SENSES: tuple[Sense, ...] = ("vision", "audio", "text", "sensor")

NO_DISH, OTHER_DISH = "none", "other"
"""Labels of the dish head, for no food at all and for a dish that it has no name for."""


class FusionInput(BaseModel):
    modality: Sense
    encoder: str
    encoder_version: str
    width: int

    def takes(self, embedding: Embedding) -> bool:
        """A vector of zeros holds nothing, as when no sensor is of a kind that was trained on."""
        form = embedding.encoder.name, embedding.encoder.version, len(embedding.vector)
        return form == (self.encoder, self.encoder_version, 4 * self.width) and any(
            embedding.vector
        )


class FusionCard(About):
    method: str
    method_settings: dict[str, Any] = Field(default_factory=dict)
    inputs: list[FusionInput]

    def network_inputs(self, rows: Sequence[Sequence[Embedding]]) -> dict[str, Floats]:
        """The arguments of `networks.fusion.Fusion`. A row has one embedding a modality at most."""
        edges = np.cumsum([0, *(each.width for each in self.inputs)])
        vectors = np.zeros((len(rows), edges[-1]), np.float32)
        present = np.zeros((len(rows), len(self.inputs)), np.float32)
        for row, embeddings in enumerate(rows):
            for at, wanted in enumerate(self.inputs):
                for each in filter(wanted.takes, embeddings):
                    vectors[row, edges[at] : edges[at + 1]] = unpack(each.vector, wanted.width)
                    present[row, at] = 1
        return {"vectors": vectors, "present": present}


class SituationCard(About):
    encoder: str
    """The fusion method whose `z` it reads."""
    encoder_version: str
    labels: dict[str, list[str]]
    """For each head that had labels to learn from: `hazard`, `activity`, `dish`, `ingredients`
    and `kcal`. Their rows of the weights come in this order."""

    def rows(self, head: str) -> slice:
        names = list(self.labels)
        start = sum(len(self.labels[each]) for each in names[: names.index(head)])
        return slice(start, start + len(self.labels[head]))


@dataclass(frozen=True)
class SituationHeads:
    """Calibrated. Ingredients have a sigmoid each, `kcal` is its output, the rest a softmax."""

    card: SituationCard
    weight: Floats
    bias: Floats
    version: str

    @classmethod
    def load(cls, folder: Path) -> "SituationHeads":
        card, tensors = read_card(SituationCard, folder, SITUATION), read_tensors(folder, SITUATION)
        if len(tensors.get("weight", ())) != sum(map(len, card.labels.values())):
            raise PreconditionError(f"the {SITUATION} heads in {folder} do not match their card")
        return cls(card, tensors["weight"], tensors["bias"], version_of(folder, SITUATION))

    @cached_property
    def encoder(self) -> Model:
        return Model(name=self.card.encoder, version=self.card.encoder_version)

    def answers(self, z: Floats) -> dict[str, Floats]:
        """By head, for one `z` or a batch."""
        # Not BLAS: its idle threads spin, on the cores that the encoders need.
        outputs = np.einsum("...w,lw->...l", z, self.weight) + self.bias
        answers = {}
        for head in self.card.labels:
            each = outputs[..., self.card.rows(head)]
            if head == "ingredients":
                each = (1 + np.tanh(each / 2)) / 2
            elif head != "kcal":
                odds = np.exp(each - each.max(-1, keepdims=True))
                each = odds / odds.sum(-1, keepdims=True)
            answers[head] = each
        return answers
