"""What each sense's head says about fire, and the plugins that combine it.

Each scales its probabilities by how far its sense can be trusted; the rest is "don't know". Only
sight can speak against a fire: that nobody mentions one, and no alarm sounds, says nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from mirepoix.plugins import PluginGroup
from mirepoix.v1.detection_pb2 import (
    HAZARD_CONTROLLED_FLAME,
    HAZARD_FIRE,
    HAZARD_NONE,
    Finding,
    Hazard,
)
from mirepoix.v1.embedding_pb2 import Embedding

Masses = Mapping[frozenset[Hazard.ValueType], float]
"""Belief in each set of hazards. It adds up to 1; the whole set holds "don't know"."""

EVERY_HAZARD = frozenset({HAZARD_NONE, HAZARD_CONTROLLED_FLAME, HAZARD_FIRE})
_FIRE, _ANY_FLAME = frozenset({HAZARD_FIRE}), frozenset({HAZARD_FIRE, HAZARD_CONTROLLED_FLAME})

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
ALARM, CRACKLING = "smoke-alarm", "fire-crackling"


class DecisionFusion(Protocol):
    @property
    def version(self) -> str: ...

    def combine(self, evidence: Sequence[Masses]) -> tuple[Masses, float]:
        """Combine one mass function for each modality. Returns it, and their conflict.

        To trace a decision to its inputs, the explain service passes torch scalars as masses.
        """


DECISION_FUSION = PluginGroup[DecisionFusion]("mirepoix.decision_fusion")


class Witness(NamedTuple):
    """A linear head's probabilities as evidence."""

    file: str
    labels: tuple[str, ...]
    masses: Callable[[Mapping[str, float], Embedding], Masses]


def _seen(scores: Mapping[str, float], embedding: Embedding) -> Masses:
    return {frozenset({hazard}): TRUST_SIGHT * scores[label] for label, hazard in SEEN.items()}


def _heard(scores: Mapping[str, float], embedding: Embedding) -> Masses:
    return {_FIRE: TRUST_ALARM * scores[ALARM], _ANY_FLAME: TRUST_CRACKLING * scores[CRACKLING]}


def _told(scores: Mapping[str, float], embedding: Embedding) -> Masses:
    trust = TRUST_HEARD_WORDS if embedding.parent_id else TRUST_TYPED_WORDS
    return {_FIRE: trust * scores["fire"]}


WITNESSES = {
    "fire-seen": Witness("fire-seen", tuple(SEEN), _seen),
    "fire-heard": Witness("sounds", (ALARM, CRACKLING), _heard),
    "fire-told": Witness("fire-told", ("fire",), _told),
}
"""By the name of the head."""


def masses_of(finding: Finding) -> Masses:
    return completed({frozenset(each.hazards): each.mass for each in finding.masses})


def completed(masses: Masses) -> Masses:
    """With what they leave of 1 as "don't know"."""
    unassigned = max(0.0, 1 - sum(masses.values()))
    return {**masses, EVERY_HAZARD: masses.get(EVERY_HAZARD, 0) + unassigned}


def belief(masses: Masses, hazard: Hazard.ValueType) -> float:
    return masses.get(frozenset({hazard}), 0.0)
