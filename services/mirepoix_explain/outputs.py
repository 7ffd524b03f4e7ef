"""Finds the decision that a request asks about."""

from collections.abc import Sequence

from mirepoix.errors import InvalidInputError
from mirepoix.evidence import ALARM, belief, masses_of
from mirepoix.options import suggestion
from mirepoix.v1.alert_pb2 import (
    JUDGEMENT_FOOD_SEEN,
    JUDGEMENT_FUSED,
    JUDGEMENT_SENSES,
    JUDGEMENT_SMOKE_ALARM,
    Alert,
)
from mirepoix.v1.detection_pb2 import HAZARD_FIRE, Detection, Finding, Label, Situation
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.recommendation_pb2 import WithheldRecipe
from mirepoix_explain.checks import check_input
from mirepoix_explain.decisions import Decision, EvidenceDecision, FusedDecision, LabelDecision
from mirepoix_explain.recipes import recipe_in

_SITUATION_FIELDS = {
    "hazard": "hazards",
    "activity": "activities",
    "dish": "dishes",
    "ingredient": "ingredients",
}
_UNNAMED = ("kcal", "fire", ALARM)
_KINDS = (*_SITUATION_FIELDS, "label", *_UNNAMED)
_JUDGED = {JUDGEMENT_SENSES: "fire", JUDGEMENT_FUSED: "hazard:fire", JUDGEMENT_SMOKE_ALARM: ALARM}


def decision_in(request: ExplainRequest) -> Decision | None:
    """None for an alert that no model raised, or that carries no detection.

    Of a recommendation, only a recipe withheld for what was seen has a decision.
    """
    detection, output = request.detection, request.output
    if request.HasField("alert"):
        alert = request.alert
        detection, output = alert.detection, output or _judged(alert)
        if alert.limit or not output or not alert.HasField("detection"):
            return None
    elif request.HasField("recommendation"):
        recipe = recipe_in(request.recommendation, request.recipe_id)
        if not isinstance(recipe, WithheldRecipe) or not recipe.sighting.HasField("detection"):
            return None
        detection, output = recipe.sighting.detection, f"label:{recipe.sighting.label}"
    kind, name = split_output(output or ("hazard" if detection.situations else "fire"))
    decision: Decision
    if kind == "fire":
        decision = _evidence(detection)
    elif kind in ("label", ALARM):
        decision = _label(detection, kind, name)
    else:
        decision = _fused(detection, kind, name)
    for each in decision.inputs:
        check_input(each)
    if not 0 < len(decision.inputs) == len({each.modality for each in decision.inputs}):
        raise InvalidInputError("a decision rests on one input of each of its modalities")
    return decision


def split_output(output: str) -> tuple[str, str]:
    """Its kind, and any name."""
    kind, _, name = (each.strip() for each in output.partition(":"))
    if kind not in _KINDS:
        raise InvalidInputError(f"there is no output '{kind}'. {suggestion(kind, _KINDS)}")
    if name and kind in _UNNAMED:
        raise InvalidInputError(f"the output '{kind}' takes no name")
    return kind, name


def _judged(alert: Alert) -> str:
    if alert.judgement != JUDGEMENT_FOOD_SEEN:
        return _JUDGED.get(alert.judgement, "")
    # The allergen's label comes first, though another may score higher.
    labels = (label for finding in alert.detection.findings for label in finding.labels)
    return next((f"label:{each.name}" for each in labels), "")


def _evidence(detection: Detection) -> EvidenceDecision:
    findings = [detection.findings[at] for at in detection.hazard.finding_indexes[:5]]
    if not findings:
        raise InvalidInputError("no picture, sound or text in the detection bears on fire")
    alone = (belief(masses_of(each), HAZARD_FIRE) for each in findings)
    inputs = [_input(detection, each.input_index) for each in findings]
    recorded = max(detection.hazard.fire_belief, *alone)
    return EvidenceDecision("fire", detection.hazard.method, inputs, recorded, findings)


def _label(detection: Detection, kind: str, name: str) -> LabelDecision:
    found = [
        (label, finding)
        for finding in detection.findings
        for label in (_alarm(finding) if kind == ALARM else finding.labels)
        if name in ("", label.name)
    ]
    if not found:
        wanted = "sound" if kind == ALARM else f"label '{name}'" if name else "label"
        raise InvalidInputError(f"the detection has no {wanted}")
    label, finding = max(found, key=lambda each: each[0].score)
    output = ALARM if kind == ALARM else f"label:{label.name}"
    inputs = [_input(detection, finding.input_index)]
    return LabelDecision(output, finding.head, inputs, label.score, label.name)


def _alarm(finding: Finding) -> list[Label]:
    return [Label(name=ALARM, score=finding.smoke_alarm)] * finding.HasField("smoke_alarm")


def _fused(detection: Detection, kind: str, name: str) -> FusedDecision:
    if not detection.situations:
        raise InvalidInputError(
            f"'{kind}' is an output of learned fusion, which did not judge this detection"
        )
    found = [
        (label, situation)
        for situation in detection.situations
        for label in _labels(situation, kind)
        if name in ("", label.name)
    ]
    if found:
        label, situation = max(found, key=lambda each: each[0].score)
        name, recorded = label.name, label.score
    elif name:  # A detection holds only the best few, but the head may know it.
        situation, recorded = detection.situations[0], None
    else:
        cause = ", as no meal is in view" if kind == "kcal" else ""
        raise InvalidInputError(f"the detection has no {kind}{cause}")
    fused = detection.context.fused[situation.fused_index]
    return FusedDecision(
        f"{kind}:{name}" if name else kind,
        situation.head,
        [_input(detection, at) for at in fused.input_indexes[:5]],
        recorded,
        fused.method,
        "ingredients" if kind == "ingredient" else kind,
        name,
    )


def _labels(situation: Situation, kind: str) -> Sequence[Label]:
    if kind == "kcal":
        return [Label(score=situation.kcal)] * situation.HasField("kcal")
    labels: Sequence[Label] = getattr(situation, _SITUATION_FIELDS[kind])
    return labels


def _input(detection: Detection, index: int) -> Embedding:
    return detection.context.inputs[index].embedding
