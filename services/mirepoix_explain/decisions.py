"""One output of a detection, as a game whose players are the modalities behind it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from pathlib import Path

from cachetools import cached

from mirepoix.errors import PreconditionError
from mirepoix.evidence import DECISION_FUSION, DecisionFusion, Masses, belief, masses_of
from mirepoix.fused import FUSION, SITUATION, FusionCard, SituationHeads
from mirepoix.host import Host
from mirepoix.inference import Network, catalogue
from mirepoix.shapley import coalitions
from mirepoix.v1.detection_pb2 import HAZARD_FIRE, Finding
from mirepoix.v1.embedding_pb2 import Embedding, Model
from mirepoix.vectors import unpack
from mirepoix.weights import Weights, read_card


@dataclass(frozen=True)
class Decision(ABC):
    output: str
    model: Model
    inputs: Sequence[Embedding]
    """One for each modality."""
    recorded: float | None
    """The output, if the detection holds it."""

    @abstractmethod
    def values(self, host: Host) -> list[float]:
        """The output for each of `shapley.coalitions`.

        Raises `PreconditionError` if the model that decided is not at hand.
        """


@dataclass(frozen=True)
class LabelDecision(Decision):
    """One head's score for a label, on one input."""

    label: str

    def values(self, host: Host) -> list[float]:
        return [0.0, self.recorded or 0.0]


@dataclass(frozen=True)
class EvidenceDecision(Decision):
    """Belief in a fire. The findings hold all that it needs, so any head will do."""

    findings: Sequence[Finding]

    def values(self, host: Host) -> list[float]:
        return self.values_of(list(map(masses_of, self.findings)), self.method(host))

    def method(self, host: Host) -> DecisionFusion:
        method = _method(self.model.name, host)
        if method.version != self.model.version:
            raise _another_version(self.model.name)
        return method

    @staticmethod
    def values_of(evidence: Sequence[Masses], method: DecisionFusion) -> list[float]:
        """As the guard reads it: the combined belief, or one witness's if that is surer."""
        values = [0.0]
        for members in coalitions(len(evidence))[1:]:
            heard = list(compress(evidence, members))
            combined, _ = method.combine(heard)
            values.append(max(belief(masses, HAZARD_FIRE) for masses in (combined, *heard)))
        return values


@dataclass(frozen=True)
class FusedModel:
    folder: Path
    card: FusionCard
    network: Network
    heads: SituationHeads


@dataclass(frozen=True)
class FusedDecision(Decision):
    """An output of the heads on the fused context."""

    fusion: Model
    head: str
    label: str

    def values(self, host: Host) -> list[float]:
        model = self.at_hand(host.weights)
        rows = [list(compress(self.inputs, each)) for each in coalitions(len(self.inputs))]
        z = host.inference.load(model.network).run(model.card.network_inputs(rows))[0]
        values: list[float] = model.heads.answers(z)[self.head][:, self.column(model)].tolist()
        return values

    def at_hand(self, weights: Weights) -> FusedModel:
        model = _fused_model(weights)
        if (model.network.version, model.heads.version) != (
            self.fusion.version,
            self.model.version,
        ):
            raise _another_version("the fusion")
        widths = {(slot.encoder, slot.encoder_version): slot.width for slot in model.card.inputs}
        for each in self.inputs:
            # A damaged vector is the caller's fault, and no other version.
            unpack(each.vector, widths.get((each.encoder.name, each.encoder.version)))
        if not all(any(slot.takes(each) for slot in model.card.inputs) for each in self.inputs):
            raise _another_version("an encoder")
        return model

    def column(self, model: FusedModel) -> int:
        labels = model.heads.card.labels.get(self.head, [])
        if self.head == "kcal" and labels:
            return 0
        if self.label not in labels:
            raise PreconditionError(f"the {self.head} head knows only: {', '.join(labels)}")
        return labels.index(self.label)


@cached({}, key=lambda name, host: name)
def _method(name: str, host: Host) -> DecisionFusion:
    """Made once, as a look at the entry points takes milliseconds."""
    return DECISION_FUSION.create(name, None, "classification.fusion", host)


@lru_cache(4)
def _fused_model(weights: Weights) -> FusedModel:
    folder = weights.require(FUSION)
    heads = SituationHeads.load(weights.require(SITUATION))
    return FusedModel(
        folder, read_card(FusionCard, folder, FUSION), catalogue.fusion(folder), heads
    )


def _another_version(name: str) -> PreconditionError:
    return PreconditionError(f"the decision was made by another version of {name}")
