"""Remembers each frame, sound and sentence that pointed to a hazard, so that it counts once."""

from collections import Counter

from mirepoix.messages import seconds
from mirepoix.v1.detection_pb2 import HAZARD_FIRE, Finding
from mirepoix.v1.embedding_pb2 import MODALITY_TEXT, MODALITY_VISION, Embedding
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import Sighting

FIRE, SMOKE_ALARM = "fire", "smoke-alarm"
AGREE_WITHIN_S = 60
"""Sightings this close in time confirm each other."""
SIGHTINGS_FOR_CRITICAL = {FIRE: 3, SMOKE_ALARM: 2}
MAX_SIGHTINGS = 64
"""Of each sort, so that a flood of one crowds out no other."""
MIN_SUPPORT = 0.2
"""The mass that an input must put on fire alone, to count as a sighting."""

Sightings = tuple[Sighting, ...]


def support(finding: Finding) -> float:
    return sum(each.mass for each in finding.masses if each.hazards == [HAZARD_FIRE])


def part_id(embedding: Embedding) -> str:
    return f"{embedding.observation_id}@{embedding.offset_s}"


def sighting_of(
    kind: str,
    embedding: Embedding,
    now: float,
    late: bool,
    *,
    fused: bool = False,
    counts: bool = True,
    witness: str = "",
) -> Sighting:
    part, time = part_id(embedding), seconds(embedding.event_time)
    words = embedding.modality == MODALITY_TEXT
    seen = embedding.modality == MODALITY_VISION and not fused
    return Sighting(kind, part, time, now, late, words, seen, fused, counts, witness)


def are_repeated(sightings: Sightings, kind: str, time: float) -> bool:
    # Words are too easily misread to confirm each other.
    parts = {
        each.part_id
        for each in sightings
        if each.kind == kind
        and each.counts
        and not each.words
        and abs(each.time - time) <= AGREE_WITHIN_S
    }
    return len(parts) >= SIGHTINGS_FOR_CRITICAL[kind]


def capped(sightings: Sightings) -> Sightings:
    if len(sightings) <= 3 * MAX_SIGHTINGS:  # Most are forgotten before sorting them would pay.
        return sightings
    kept = []
    sorts: Counter[tuple[str, bool, bool]] = Counter()
    for each in reversed(sightings):
        sorts[sort := (each.kind, each.fused, each.counts)] += 1
        if sorts[sort] <= MAX_SIGHTINGS:
            kept.append(each)
    return tuple(reversed(kept))


def forget(sightings: Sightings, now: float, settings: GuardSettings) -> Sightings:
    keep_s = max(settings.clear_after_s, AGREE_WITHIN_S)
    return tuple(each for each in sightings if abs(now - each.handled_time) < keep_s)
