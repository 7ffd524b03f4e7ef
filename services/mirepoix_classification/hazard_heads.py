"""Heads that give evidence about fire.

Each scales its probabilities by how far its sense can be trusted; the rest is "don't know". Only
sight can speak against a fire: that nobody mentions one, and no alarm sounds, says nothing.
"""

from dataclasses import replace

from mirepoix.host import Host
from mirepoix.v1.detection_pb2 import (
    HAZARD_CONTROLLED_FLAME,
    HAZARD_FIRE,
    HAZARD_NONE,
    Finding,
    Mass,
)
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix_classification.trained import TrainedHead

# Judgements, not measurements. A sense under 0.5 cannot raise a fire alert alone.
TRUST_SIGHT = 0.95
TRUST_TYPED_WORDS = 0.6
TRUST_HEARD_WORDS = 0.4  # They may come from a television.
TRUST_ALARM = 0.4  # It may be toast.
TRUST_CRACKLING = 0.3  # It is much like frying.

SEEN = {
    "dangerous-fire": HAZARD_FIRE,
    "controlled-fire": HAZARD_CONTROLLED_FLAME,
    "no-fire": HAZARD_NONE,
}


class FireSeenHead(TrainedHead):
    file = "fire-seen"
    required_labels = tuple(SEEN)

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        scores = self.scores(embedding)
        return Finding(
            masses=[
                Mass(hazards=[hazard], mass=TRUST_SIGHT * scores[label])
                for label, hazard in SEEN.items()
            ]
        )


class FireHeardHead(TrainedHead):
    """Has its own copy of the sounds head, so a user's own sounds never replace the alarm."""

    file = "sounds"
    required_labels = ("smoke-alarm", "fire-crackling")

    def __init__(self, settings: TrainedHead.Settings, host: Host) -> None:
        super().__init__(settings, replace(host, weights=replace(host.weights, folder=None)))

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        scores = self.scores(embedding)
        flame = [HAZARD_FIRE, HAZARD_CONTROLLED_FLAME]
        return Finding(
            smoke_alarm=scores["smoke-alarm"],
            masses=[
                Mass(hazards=[HAZARD_FIRE], mass=TRUST_ALARM * scores["smoke-alarm"]),
                Mass(hazards=flame, mass=TRUST_CRACKLING * scores["fire-crackling"]),
            ],
        )


class FireToldHead(TrainedHead):
    file = "fire-told"
    required_labels = ("fire",)

    def find(self, embedding: Embedding, max_labels: int) -> Finding:
        trust = TRUST_HEARD_WORDS if embedding.parent_id else TRUST_TYPED_WORDS
        mass = trust * self.scores(embedding)["fire"]
        return Finding(masses=[Mass(hazards=[HAZARD_FIRE], mass=mass)])
