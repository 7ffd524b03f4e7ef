"""Weighs the modalities' evidence about fire."""

from collections.abc import Sequence

from mirepoix.evidence import DecisionFusion, belief, masses_of
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import (
    HAZARD_CONTROLLED_FLAME,
    HAZARD_FIRE,
    HAZARD_NONE,
    Finding,
    Hazard,
    HazardAssessment,
)
from mirepoix.v1.embedding_pb2 import Model


def assess(
    context: Context, findings: Sequence[Finding], name: str, method: DecisionFusion
) -> HazardAssessment | None:
    masses = {index: masses_of(each) for index, each in enumerate(findings) if each.masses}
    # One witness for each modality, the most alarmed: a camera that faces away from a fire is
    # no evidence against the one that sees it.
    witnesses = {
        context.inputs[findings[index].input_index].embedding.modality: index
        for index in sorted(masses, key=lambda index: belief(masses[index], HAZARD_FIRE))
    }
    if not witnesses:
        return None
    combined, conflict = method.combine([masses[index] for index in witnesses.values()])
    fire, flame = belief(combined, HAZARD_FIRE), belief(combined, HAZARD_CONTROLLED_FLAME)
    return HazardAssessment(
        method=Model(name=name, version=method.version),
        hazard=verdict(fire, flame),
        fire_belief=fire,
        controlled_flame_belief=flame,
        none_belief=belief(combined, HAZARD_NONE),
        conflict=conflict,
        finding_indexes=sorted(witnesses.values()),
    )


def verdict(fire_belief: float, flame_belief: float) -> Hazard.ValueType:
    if fire_belief >= 0.5:
        return HAZARD_FIRE
    return HAZARD_CONTROLLED_FLAME if flame_belief > 1 - fire_belief - flame_belief else HAZARD_NONE
