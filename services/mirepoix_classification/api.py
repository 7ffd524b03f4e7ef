"""The plugin APIs of heads and of fusion methods that combine heads' decisions."""

from typing import Protocol

from mirepoix.evidence import DECISION_FUSION, DecisionFusion, Masses
from mirepoix.plugins import PluginGroup
from mirepoix.v1.detection_pb2 import Finding
from mirepoix.v1.embedding_pb2 import Embedding, Model

__all__ = ["DECISION_FUSION", "HEADS", "DecisionFusion", "Head", "Masses"]


class Head(Protocol):
    @property
    def encoder(self) -> Model:
        """The encoder and version that it was trained on. It is given no other."""

    @property
    def version(self) -> str: ...

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        """Fill in labels, masses or both. May be called from several threads at once.

        On the bus, its answer stands for up to a minute while the vector is the same.
        """


HEADS = PluginGroup[Head]("mirepoix.heads")
