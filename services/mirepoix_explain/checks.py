"""What a request must be before any of it is believed."""

import math
from collections.abc import Iterable

from mirepoix.errors import InvalidInputError
from mirepoix.evidence import EVERY_HAZARD
from mirepoix.names import MAX_TEXT, check_name
from mirepoix.readings import MAX_READINGS
from mirepoix.senses.traces import KINDS, MOMENTS_S
from mirepoix.v1.detection_pb2 import Detection, Label
from mirepoix.v1.embedding_pb2 import MODALITY_UNSPECIFIED, Embedding, Modality
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import AttributionMethod
from mirepoix.v1.observation_pb2 import Quantity
from mirepoix.v1.recommendation_pb2 import Suggestion, WithheldRecipe
from mirepoix.vectors import unpack

MAX_INPUTS = 64
"""As many as fusion puts in a context."""
MAX_FINDINGS = 32 * MAX_INPUTS
MAX_FACTORS = 32


def check_request(request: ExplainRequest) -> None:
    _require(request.WhichOneof("decision"), "send an alert or a detection, or a recommendation")
    if request.HasField("recommendation"):
        _require(not request.output, "a recommendation takes a recipe_id, and no output")
    else:
        _require(not request.recipe_id, "a recipe_id needs a recommendation")
    _require(len(request.observations) <= MAX_INPUTS, f"send at most {MAX_INPUTS} observations")
    _require(request.method in AttributionMethod.values(), "there is no such method")
    _require(0 <= request.unseen_s < 1e9, "unseen_s is not a length of time")
    _require(len(request.output) <= 256, "output is longer than 256 characters")
    _require(
        max(len(request.alert.reason), len(request.alert.limit)) <= MAX_TEXT,
        f"the alert's words are longer than {MAX_TEXT:,} characters",
    )
    _check_detection(request.alert.detection if request.HasField("alert") else request.detection)


def check_suggestion(suggestion: Suggestion) -> None:
    factors = suggestion.factors
    _require(len(factors) <= MAX_FACTORS, f"a suggestion may have {MAX_FACTORS} factors at most")
    values = suggestion.logit, suggestion.baseline_logit, *(each.shapley_value for each in factors)
    _require(all(abs(each) < 1e9 for each in values), "a logit or a factor is out of range")


def check_withheld(withheld: WithheldRecipe) -> None:
    if withheld.HasField("sighting"):
        check_name("a sighting's label", withheld.sighting.label, required=True)
        _check_detection(withheld.sighting.detection)


def check_input(embedding: Embedding) -> None:
    known = embedding.modality in Modality.values() and embedding.modality != MODALITY_UNSPECIFIED
    _require(known, "an input has no modality")
    _require(math.isfinite(embedding.offset_s), "an input's offset is not a number")
    _require(len(embedding.traces) <= MAX_READINGS, f"there are over {MAX_READINGS:,} sensors")
    check_name("a source", embedding.source)
    check_name("an encoder's name", embedding.encoder.name)
    for trace in embedding.traces:
        unpack(trace.values, len(MOMENTS_S))
        _require(trace.quantity in Quantity.values()[:KINDS], "a trace has an unknown quantity")
        for name in (trace.source, trace.sensor, trace.place):
            check_name("a trace's name", name)


def _check_detection(detection: Detection) -> None:
    inputs, findings, fused = detection.context.inputs, detection.findings, detection.context.fused
    _require(
        max(len(inputs), len(fused), len(detection.situations)) <= MAX_INPUTS
        and len(findings) <= MAX_FINDINGS,
        f"a detection may have {MAX_INPUTS} inputs and {MAX_FINDINGS:,} findings at most",
    )
    _check_indexes((each.input_index for each in findings), len(inputs))
    _check_indexes((at for each in fused for at in each.input_indexes), len(inputs))
    _check_indexes((each.fused_index for each in detection.situations), len(fused))
    _check_indexes(detection.hazard.finding_indexes, len(findings))
    for finding in findings:
        _check_scores([finding.smoke_alarm, *(each.mass for each in finding.masses)])
        _check_labels(finding.labels)
        hazards = (hazard for each in finding.masses for hazard in each.hazards)
        _require(EVERY_HAZARD.issuperset(hazards), "a mass names an unknown hazard")
    for each in detection.situations:
        _check_labels([*each.hazards, *each.activities, *each.dishes, *each.ingredients])
        _require(0 <= each.kcal < 1e9, "kcal is out of range")


def _check_indexes(indexes: Iterable[int], count: int) -> None:
    _require(all(at < count for at in indexes), "an index in the detection is out of range")


def _check_labels(labels: Iterable[Label]) -> None:
    _check_scores(each.score for each in labels)


def _check_scores(scores: Iterable[float]) -> None:
    _require(all(0 <= each <= 1.001 for each in scores), "a score is not between 0 and 1")


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise InvalidInputError(fault)
