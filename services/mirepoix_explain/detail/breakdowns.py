"""Shares one modality's Shapley value among the parts of its input.

What is attributed is that Shapley value as a function of the input. So the parts add up to the
same output as the modalities, and a camera is still explained when the sensors alone are sure.
"""

from collections.abc import Callable, Iterable
from functools import partial

import torch
from PIL import Image
from torch import Tensor

from mirepoix.errors import MirepoixError, PreconditionError
from mirepoix.inference.catalogue import MINILM_ENCODER, SIGLIP_ENCODER, WHISPER_ENCODER
from mirepoix.shapley import shapley_matrix
from mirepoix.v1.embedding_pb2 import MODALITY_SENSOR, Embedding
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import (
    ATTRIBUTION_METHOD_INTEGRATED_GRADIENTS,
    ATTRIBUTION_METHOD_SHAP,
    AttributionMethod,
    Breakdown,
    Explanation,
)
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.vectors import unpack
from mirepoix_explain.decisions import Decision
from mirepoix_explain.detail.games import game_of
from mirepoix_explain.detail.integrated_gradients import integrated_gradients
from mirepoix_explain.detail.moments import Moments
from mirepoix_explain.detail.parts import Parts
from mirepoix_explain.detail.phrases import Phrases
from mirepoix_explain.detail.regions import Regions
from mirepoix_explain.detail.shap import shap
from mirepoix_explain.detail.stretches import Stretches
from mirepoix_explain.means import Means
from mirepoix_explain.media import key_of, key_wanted_by
from mirepoix_explain.outputs import decision_in
from mirepoix_explain.pictures import draw
from mirepoix_explain.sentences import sentence_for
from mirepoix_explain.wording import SENSES

REGIONS_ACROSS = {ATTRIBUTION_METHOD_INTEGRATED_GRADIENTS: 7, ATTRIBUTION_METHOD_SHAP: 4}
"""SHAP pays for each region, and Integrated Gradients does not."""
NEGLIGIBLE = 1e-5
"""An error that is worth no more steps, on a score from 0 to 1."""
WARN_ABOVE = 0.05


def detailed(request: ExplainRequest, summary: Explanation, means: Means) -> Explanation:
    """`summary` with the breakdowns that can be made, and the reason for each that cannot."""
    explanation, decision = Explanation(), decision_in(request)
    explanation.CopyFrom(summary)
    assert decision
    players = {each.modality: at for at, each in enumerate(decision.inputs)}
    backdrops: dict[int, Image.Image] = {}
    for share in explanation.modalities:
        player, sense = players[share.modality], SENSES[share.modality]
        try:
            parts = parts_of(decision.inputs[player], request.observations, request.method, means)
            share.breakdown.CopyFrom(break_down(decision, player, parts, request.method, means))
        except MirepoixError as error:
            explanation.missing.append(f"No breakdown of {sense}: {error}.")
            continue
        if (miss := share.breakdown.completeness_error) > WARN_ABOVE:
            explanation.missing.append(f"The parts of {sense} miss their sum by {miss:.0%}.")
        if request.hide_media:
            for each in share.breakdown.attributions:
                if each.HasField("phrase"):
                    each.phrase.text = ""
        elif parts.backdrop:
            backdrops[share.modality] = parts.backdrop
    explanation.provisional = False
    explanation.sentence = sentence_for(explanation)
    explanation.picture = draw(explanation, backdrops)
    return explanation


def parts_of(
    embedding: Embedding,
    observations: Iterable[Observation],
    method: AttributionMethod.ValueType,
    means: Means,
) -> Parts:
    encoder = embedding.encoder
    if embedding.modality == MODALITY_SENSOR and encoder.name == "graph":
        return Moments(embedding, means)
    is_heard = encoder == WHISPER_ENCODER or encoder.name == "cnn-bilstm"
    if not is_heard and encoder not in (SIGLIP_ENCODER, MINILM_ENCODER):
        raise PreconditionError(
            f"the encoder '{encoder.name}' has no definition in torch that explain can follow"
        )
    wanted = key_wanted_by(embedding)
    observation = next((each for each in observations if key_of(each) == wanted), None)
    if observation is None:
        raise PreconditionError("its observation has expired, or was not sent")
    if encoder == SIGLIP_ENCODER:
        return Regions(observation.picture.data, embedding.offset_s, REGIONS_ACROSS[method], means)
    if is_heard:
        return Stretches(observation.sound.data, embedding, means)
    return Phrases(observation.text, means)


def break_down(
    decision: Decision, player: int, parts: Parts, method: AttributionMethod.ValueType, means: Means
) -> Breakdown:
    by_shap, count = method == ATTRIBUTION_METHOD_SHAP, len(parts.places)
    game = game_of(decision, player, means.host)
    encode = anchored(parts, parts.encode if by_shap else parts.fade, decision.inputs[player])
    weights = torch.tensor(shapley_matrix(len(decision.inputs))[player])

    def shapley_value(vectors: Tensor) -> Tensor:
        return game(vectors).double() @ weights

    def score(gates: Tensor) -> Tensor:
        means.check()
        return shapley_value(encode(gates))

    blank = float(score(torch.zeros(1, count)))
    breakdown = Breakdown(method=method, blank_value=blank, attributions=parts.places)
    if count:
        attribute = (
            partial(shap, max_scores=parts.max_scores, batch=parts.batch)
            if by_shap
            else partial(integrated_gradients, max_steps=parts.max_steps, negligible=NEGLIGIBLE)
        )
        values = attribute(score, count)
        if not values.isfinite().all():
            raise PreconditionError("its gradients are not finite")
        for each, value in zip(breakdown.attributions, values.tolist(), strict=True):
            each.value = value
        due = float(shapley_value(_vector(decision.inputs[player]))) - blank
        breakdown.completeness_error = abs(float(values.sum()) - due) / max(abs(due), NEGLIGIBLE)
    return breakdown


def anchored(
    parts: Parts, encode: Callable[[Tensor], Tensor], embedding: Embedding
) -> Callable[[Tensor], Tensor]:
    """Shifted to give the decision's own vector on the whole input, whatever rounding did to it."""
    given, whole = _vector(embedding), encode(torch.ones(1, len(parts.places)))
    if whole.shape != given.shape or (given - whole).norm() > parts.max_drift * given.norm():
        raise PreconditionError("the observation does not give the vector that was decided on")
    return lambda gates: encode(gates) + (given - whole)


def _vector(embedding: Embedding) -> Tensor:
    return torch.tensor(unpack(embedding.vector))[None]
