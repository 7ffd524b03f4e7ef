"""The quick explanation: a limit, or Shapley values of factors or modalities. It needs no torch."""

import numpy as np

from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.shapley import shapley_matrix
from mirepoix.v1.alert_pb2 import JUDGEMENT_DISTRESS
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_explain.checks import check_request
from mirepoix_explain.decisions import Decision
from mirepoix_explain.outputs import decision_in
from mirepoix_explain.recipes import explain_recipe, recipe_in
from mirepoix_explain.sentences import sentence_for


def summarise(request: ExplainRequest, host: Host) -> Explanation:
    """It has no picture yet."""
    check_request(request)
    if request.HasField("recommendation"):
        recipe = recipe_in(request.recommendation, request.recipe_id)
        explanation = explain_recipe(request.recommendation, recipe, host.clock())
    else:
        explanation = _unattributed(request, host.clock())
    if decision := decision_in(request):
        if request.HasField("unseen_s"):
            explanation.unseen_s = request.unseen_s
        _share_out(decision, host, explanation)
        explanation.sentence = sentence_for(explanation)
    elif request.alert.judgement == JUDGEMENT_DISTRESS:
        explanation.missing.append("No attribution: nothing of the words or the voice is kept.")
    elif request.alert.judgement and not request.alert.limit:
        explanation.missing.append("No attribution: this alert carries no detection.")
    return explanation


def can_be_detailed(explanation: Explanation) -> bool:
    return any(each.HasField("shapley_value") for each in explanation.modalities)


def _share_out(decision: Decision, host: Host, explanation: Explanation) -> None:
    explanation.output = decision.output
    explanation.model.CopyFrom(decision.model)
    shares: list[float | None]
    try:
        values = decision.values(host)
    except PreconditionError as error:
        if decision.recorded is None:
            raise
        explanation.value, shares = decision.recorded, [None] * len(decision.inputs)
        explanation.missing.append(f"No Shapley values: {error}.")
    else:
        explanation.baseline_value, explanation.value = values[0], values[-1]
        shares = np.dot(shapley_matrix(len(decision.inputs)), values).tolist()
    pairs = zip(decision.inputs, shares, strict=True)
    for embedding, share in sorted(pairs, key=lambda pair: -(pair[1] or 0)):
        explanation.modalities.add(
            modality=embedding.modality,
            source=embedding.source,
            shapley_value=share,
            observation_id=embedding.observation_id,
            offset_s=embedding.offset_s,
        )


def _unattributed(request: ExplainRequest, now: float) -> Explanation:
    alert = request.alert
    rule = f"A fixed limit raised this, and no model: {alert.limit}. " if alert.limit else ""
    return Explanation(
        kitchen=alert.kitchen or request.detection.context.kitchen,
        alert_id=alert.id,
        alert_sequence=alert.sequence,
        create_time=timestamp(now),
        event_time=alert.event_time if alert.HasField("event_time") else None,
        limit=alert.limit,
        sentence=f"{rule}{alert.reason}".strip(),
    )
