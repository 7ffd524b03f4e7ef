"""One answer for each picture, from the kitchen's head, the model folder's and the shipped one."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import LinearHead
from mirepoix.names import name_key
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import (
    RECOGNITION_NOT_FOOD,
    RECOGNITION_RECOGNISED,
    RECOGNITION_UNKNOWN_DISH,
    Finding,
    Label,
    Naming,
)
from mirepoix.vectors import Floats, unpack
from mirepoix.weights import Weights
from mirepoix_classification import familiarity
from mirepoix_classification.calories import food_gate, shows_food
from mirepoix_classification.label_heads import LabelHead, ShippedIngredients, best_labels
from mirepoix_classification.zero_shot import DISH, GIVEN, SCENE, glossary

SURE = 0.5
MIN_RIVAL_SCORE = 0.2
"""Under this, a shipped label only fills the list after a model folder's own."""
NEAR_COSINE = 0.75
"""With a training photo. Nine in ten photos of the same kind reach it, and few others."""
BENEFIT_OF_THE_DOUBT = 200
"""The odds for a familiar taught label over the next head's, as a kitchen cooks its own dishes."""

Named = tuple[LabelHead, Finding]


class Namer:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights

    def namings(self, context: Context, named: Sequence[Named], most: int) -> list[Naming]:
        """Of the heads that read one input, the kitchen's comes first, and the shipped one last."""
        pictures: defaultdict[tuple[str, str, float], list[Named]] = defaultdict(list)
        for head, finding in named:
            seen = context.inputs[finding.input_index].embedding
            pictures[seen.source, seen.observation_id, seen.offset_s].append((head, finding))
        return [self._naming(context, each, most) for each in pictures.values()]

    def _naming(self, context: Context, named: Sequence[Named], most: int) -> Naming:
        own = [each for each in named if each[0].version != glossary().head.version]
        vector = next(
            (
                unpack(context.inputs[finding.input_index].embedding.vector)
                for head, finding in named
                if head.encoder == SIGLIP_ENCODER
            ),
            None,
        )
        labels: dict[str, Label] = {}
        believed: set[str] = set()
        familiar: list[float] = []
        left = 1.0
        for head, finding in own:
            familiar.append(_familiarity(head.linear, finding, vector))
            _merge(labels, finding.labels, left, believed if familiar[-1] >= SURE else set())
            taught = finding.familiarity if finding.HasField("familiarity") else 1
            # One taught dish must not claim every photo. Twenty are most of what is cooked.
            doubtful = np.clip(len(head.linear.card.labels) ** 2 / 2, 1, BENEFIT_OF_THE_DOUBT)
            odds = BENEFIT_OF_THE_DOUBT if taught >= SURE else float(doubtful)
            left *= (1 - taught) / (1 - taught + odds * taught)
        if vector is not None and len(own) < len(named):
            cosines = glossary().cosines(vector)
            sure = familiarity.of_the_glossary(cosines)
            shipped = _shipped(vector, named, own, most)
            # The likeliest name may be one that is left out.
            is_sure = sure >= SURE and shipped[0].name == glossary().labels[cosines.argmax()]
            _merge(labels, shipped, left, believed if is_sure else set())
            familiar = familiar or [sure]
        best = sorted(labels.values(), key=lambda label: -label.score)[:most]
        is_own = any(label.name == best[0].name for _, each in own for label in each.labels)
        is_believed = best[0].name in believed
        naming = Naming(
            input_index=named[0][1].input_index,
            labels=best,
            recognition=RECOGNITION_RECOGNISED if is_believed else RECOGNITION_UNKNOWN_DISH,
            familiarity=max(familiar),
            other_names=_other_names(best[0].name, own),
        )
        taught_food = is_own and is_believed and best[0].kind != GIVEN
        if best[0].kind == SCENE or not (taught_food or self._may_be_food(vector)):
            naming.recognition = RECOGNITION_NOT_FOOD
        return naming

    def _may_be_food(self, vector: Floats | None) -> bool:
        return vector is None or self._gate is None or shows_food(self._gate, vector)

    @cached_property
    def _gate(self) -> LinearHead | None:
        return food_gate(self._weights, SIGLIP_ENCODER)


def _familiarity(head: LinearHead, finding: Finding, vector: Floats | None) -> float:
    if finding.HasField("familiarity"):
        return finding.familiarity
    first = finding.labels[0]
    if first.kind == GIVEN and vector is not None:
        return familiarity.familiarity_of(head, vector, head.card.labels.index(first.name))
    return first.score


def _merge(labels: dict[str, Label], more: Sequence[Label], share: float, sure: set[str]) -> None:
    """A name that an earlier head has keeps its spelling. The first goes into `sure`."""
    spellings = {name_key(name): name for name in labels}
    for rank, label in enumerate(more):
        name = spellings.get(name_key(label.name), label.name)
        merged = labels.setdefault(name, Label(name=name, kind=label.kind))
        merged.score = max(merged.score, share * label.score)
        if not rank:
            sure.add(name)


def _shipped(
    vector: Floats, named: Sequence[Named], own: Sequence[Named], most: int
) -> list[Label]:
    """Without the dishes that were taught under any name. A model folder's replace them all."""
    known = glossary()
    replaced = any(isinstance(head, ShippedIngredients) for head, _ in named)
    wanted = np.full(len(known.labels), not replaced)
    for head, _ in own:
        wanted &= known.uncovered(head.linear)
    wanted |= known.kinds != DISH
    labels = best_labels(known.head.card, known.head.probabilities(vector), most, wanted)
    if replaced:
        # A folder of "diced" and "sliced" wants to hear that, and not "carrots".
        is_near = any(_is_near(vector, head.linear) for head, _ in own)
        for label in labels:
            if is_near or label.kind != SCENE or label.score < MIN_RIVAL_SCORE:
                label.score = 0
    return labels


def _is_near(vector: Floats, head: LinearHead) -> bool:
    if not head.kernel or head.encoder != SIGLIP_ENCODER:
        return False
    return bool(np.einsum("cw,w->c", head.kernel.centres, vector).max(initial=0) >= NEAR_COSINE)


def _other_names(name: str, own: Sequence[Named]) -> list[str]:
    known = glossary()
    names = [other for head, _ in own for other in head.linear.card.other_names.get(name, ())]
    if (row := known.row_of(name, *names)) is not None:
        names += [known.labels[row], *known.head.card.other_names.get(known.labels[row], ())]
    return [each for each in dict.fromkeys(names) if each != name]
