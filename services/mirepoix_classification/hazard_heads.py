"""Heads that give evidence about fire. `mirepoix.evidence` says how far each is trusted."""

from dataclasses import replace
from typing import ClassVar

from mirepoix.evidence import ALARM, SEEN, TRUST_SIGHT, WITNESSES, Witness
from mirepoix.host import Host
from mirepoix.v1.detection_pb2 import Finding, Mass
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix_classification.trained import TrainedHead

__all__ = ["SEEN", "TRUST_SIGHT", "FireHeardHead", "FireSeenHead", "FireToldHead"]


class _FireHead(TrainedHead):
    witness: ClassVar[Witness]

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        scores = self.scores(embedding)
        masses = self.witness.masses(scores, embedding)
        return Finding(
            masses=[Mass(hazards=hazards, mass=mass) for hazards, mass in masses.items()],
            smoke_alarm=scores[ALARM] if ALARM in self.required_labels else None,
        )


class FireSeenHead(_FireHead):
    witness = WITNESSES["fire-seen"]
    file, required_labels = witness.file, witness.labels


class FireHeardHead(_FireHead):
    """Has its own copy of the sounds head, so a user's own sounds never replace the alarm."""

    witness = WITNESSES["fire-heard"]
    file, required_labels = witness.file, witness.labels

    def __init__(self, settings: TrainedHead.Settings, host: Host) -> None:
        super().__init__(settings, replace(host, weights=replace(host.weights, folder=None)))


class FireToldHead(_FireHead):
    witness = WITNESSES["fire-told"]
    file, required_labels = witness.file, witness.labels
