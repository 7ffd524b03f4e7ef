"""The quick explanation: a limit, or the modalities' Shapley values. It needs no torch."""

import numpy as np

from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_explain.checks import check_request
from mirepoix_explain.decisions import Decision
from mirepoix_explain.outputs import decision_in
from mirepoix_explain.sentences import sentence_for
from mirepoix_explain.shapley import shapley_matrix


def summarise(request: ExplainRequest, host: Host) -> Explanation:
    """It has no picture yet."""
    check_request(request)
    alert = request.alert
    explanation = Explanation(
        kitchen=alert.kitchen or request.detection.context.kitchen,
        alert_id=alert.id,
        alert_sequence=alert.sequence,
        create_time=timestamp(host.clock()),
        limit=alert.limit,
    )
    if decision := decision_in(request):
        if request.HasField("unseen_s"):
            explanation.unseen_s = request.unseen_s
        _share_out(decision, host, explanation)
        explanation.sentence = sentence_for(explanation)
    else:
        explanation.sentence = _unattributed(alert)
        if alert.judgement and not alert.limit:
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


def _unattributed(alert: Alert) -> str:
    if alert.limit:
        return f"A fixed limit raised this, and no model: {alert.limit}. {alert.reason}".strip()
    return alert.reason
