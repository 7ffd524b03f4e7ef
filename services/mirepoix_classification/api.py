"""The plugin APIs of heads and of fusion methods that combine heads' decisions."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from mirepoix.plugins import PluginGroup
from mirepoix.v1.detection_pb2 import Finding, Hazard
from mirepoix.v1.embedding_pb2 import Embedding, Model

Masses = Mapping[frozenset[Hazard.ValueType], float]
"""Belief in each set of hazards. It adds up to 1; the whole set holds "don't know"."""


class Head(Protocol):
    @property
    def encoder(self) -> Model:
        """The encoder and version that it was trained on. It is given no other."""

    @property
    def version(self) -> str: ...

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        """Fill in labels, masses or both. May be called from several threads at once."""


class DecisionFusion(Protocol):
    @property
    def version(self) -> str: ...

    def combine(self, evidence: Sequence[Masses]) -> tuple[Masses, float]:
        """Combine one mass function for each modality. Returns it, and their conflict."""


HEADS = PluginGroup[Head]("mirepoix.heads")
DECISION_FUSION = PluginGroup[DecisionFusion]("mirepoix.decision_fusion")
