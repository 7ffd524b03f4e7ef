"""The heads on the fused context."""

from collections.abc import Mapping, Sequence

import numpy as np

from mirepoix.fused import SITUATION, SituationHeads
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Finding, Label, Situation
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats, unpack
from mirepoix.weights import Weights


class Situations:
    def __init__(self, weights: Weights) -> None:
        folder = weights.find(SITUATION)
        self.heads = SituationHeads.load(folder) if folder else None

    def of(self, context: Context, findings: Sequence[Finding], max_labels: int) -> list[Situation]:
        heads, situations = self.heads, []
        with_food = {each.input_index for each in findings if each.HasField("kcal")}
        for index, fused in enumerate(context.fused):
            if heads is None or fused.method != heads.encoder:
                continue
            answers = heads.answers(unpack(fused.vector, heads.weight.shape[1]))
            names = heads.card.labels
            situation = Situation(
                head=Model(name=SITUATION, version=heads.version),
                fused_index=index,
                hazards=_best("hazard", names, answers, None),
                activities=_best("activity", names, answers, max_labels),
                dishes=_best("dish", names, answers, max_labels),
                ingredients=_best("ingredients", names, answers, max_labels),
            )
            # Words may name a dish that is not in view.
            if "kcal" in answers and not with_food.isdisjoint(fused.input_indexes):
                situation.kcal = max(0.0, float(answers["kcal"][0]))
            situations.append(situation)
        return situations


def _best(
    head: str, names: Mapping[str, list[str]], answers: Mapping[str, Floats], most: int | None
) -> list[Label]:
    if head not in answers:
        return []
    scores, kind = answers[head], head.removesuffix("s")
    return [
        Label(name=names[head][at], score=scores[at], kind=kind)
        for at in np.argsort(-scores, kind="stable")[:most]
    ]
