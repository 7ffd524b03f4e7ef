"""Classification, on gRPC and on the bus."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import structlog
from pydantic import Field

from mirepoix.access import READ, SEND, needs
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.host import Host
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.names import check_name
from mirepoix.options import Options
from mirepoix.plugins import Choices
from mirepoix.runner.call import Call
from mirepoix.runner.service import Handler, Service
from mirepoix.v1 import classification_service_pb2 as rpc
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import MODALITY_SENSOR, MODALITY_VISION, NOVELTY_QUIET, Model
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix_classification.api import DECISION_FUSION, Head
from mirepoix_classification.choice import HeadChoice, fused_models
from mirepoix_classification.hazard import assess
from mirepoix_classification.label_heads import LabelHead
from mirepoix_classification.situations import Situations
from mirepoix_classification.zero_shot import ZeroShot

log = structlog.get_logger()

DEFAULT_MAX_LABELS = 5
MAX_GIVEN_LABELS = 1000


class ClassificationService(Service):
    class Settings(Options):
        heads: Choices = Field({}, description="Plugins to add, set up or turn off.")
        model: Path | None = Field(None, description="Heads that `models.trained` lacks.")
        fusion: str = Field("dempster-shafer", description="The plugin that combines evidence.")

    contract = rpc.DESCRIPTOR.services_by_name["ClassificationService"]

    def __init__(self, settings: Settings, host: Host) -> None:
        choice = HeadChoice(settings.heads, settings.model, host)
        self._heads = choice.heads
        fused, self._fusion_network = fused_models(host.weights)
        self._models = [*choice.models, *fused]
        self._inference = host.inference
        self._situations = Situations(host.weights)
        self._fusion_name = settings.fusion
        self._fusion = DECISION_FUSION.create(settings.fusion, None, "classification.fusion", host)
        self._zero_shot = ZeroShot(host.inference)
        self.handlers = {
            "classification": Classifying(lambda each: self._detect(each, self._heads))
        }

    def models(self) -> list[ModelInfo]:
        """Its heads, and the fusion that its weights hold, whether or not that runs."""
        return self._models

    @needs(READ)
    def list_heads(self, request: rpc.ListHeadsRequest, call: Call) -> rpc.ListHeadsResponse:
        response, network = rpc.ListHeadsResponse(models=self._models), self._fusion_network
        for each in response.models:
            if each.kind == "fusion" and network and not self._inference.has_loaded(network):
                each.left_out = "this server has not loaded it"
        return response

    @needs(SEND)
    def classify(self, request: rpc.ClassifyRequest, call: Call) -> rpc.ClassifyResponse:
        call.caller.check_kitchens(request.context.kitchen)
        if not request.context.inputs:
            raise InvalidInputError("the context has no inputs")
        heads = self._heads
        if request.labels:
            _check_zero_shot(request.context)
            heads = heads | {"dishes": self._head_for(request.labels, call)}
        detection = self._detect(request.context, heads, request.max_labels or DEFAULT_MAX_LABELS)
        if unread := _unread(detection):
            raise PreconditionError(
                f"no head that is loaded was trained on the encoder {', '.join(sorted(unread))}. "
                "`mirepoix models` says which are left out, and why"
            )
        return rpc.ClassifyResponse(detection=detection)

    def _detect(
        self, context: Context, heads: Mapping[str, Head], max_labels: int = DEFAULT_MAX_LABELS
    ) -> Detection:
        findings = []
        for index, each in enumerate(context.inputs):
            for name, head in heads.items():
                if (
                    each.embedding.encoder == head.encoder
                    and each.embedding.novelty != NOVELTY_QUIET
                ):
                    finding = head.find(each.embedding, max_labels)
                    finding.head.CopyFrom(Model(name=name, version=head.version))
                    finding.input_index = index
                    findings.append(finding)
        hazard = assess(context, findings, self._fusion_name, self._fusion)
        situations = self._situations.of(context, findings, max_labels)
        return Detection(context=context, findings=findings, hazard=hazard, situations=situations)

    def _head_for(self, labels: Sequence[str], call: Call) -> Head:
        if len(labels) > MAX_GIVEN_LABELS:
            raise InvalidInputError(f"give at most {MAX_GIVEN_LABELS:,} labels")
        for label in labels:
            check_name("a label", label, required=True)
        names = [[label] for label in dict.fromkeys(labels)]
        return LabelHead(self._zero_shot.head(names, ["given"] * len(names), call))


class Classifying(Handler[Context]):
    subscription = Subscription((topics.CONTEXTS,), sheds=True)

    def __init__(self, detect: Callable[[Context], Detection]) -> None:
        self._detect = detect
        self._reported: set[str] = set()

    def handle(self, message: Context, record: Record) -> Iterable[Outgoing]:
        detection = self._detect(message)
        for encoder in _unread(detection) - self._reported:
            log.error("no head was trained on this encoder, so it raises nothing", encoder=encoder)
            self._reported.add(encoder)
        # Even with no findings, it shows the guard that a quiet microphone is alive.
        media = any(each.embedding.modality != MODALITY_SENSOR for each in message.inputs)
        if media or detection.findings:
            yield Outgoing(topics.DETECTIONS, message.kitchen, detection)


def _check_zero_shot(context: Context) -> None:
    seen = [each.embedding for each in context.inputs if each.embedding.modality == MODALITY_VISION]
    if seen and all(each.encoder.name != SIGLIP_ENCODER.name for each in seen):
        raise PreconditionError(f"labels need the encoder '{SIGLIP_ENCODER.name}', which is off")


def _unread(detection: Detection) -> set[str]:
    """The encoders of each modality that no head could read. The guard reads sensors itself."""
    embeddings = [each.embedding for each in detection.context.inputs]
    read = {MODALITY_SENSOR} | {
        embeddings[each.input_index].modality for each in detection.findings
    }
    return {
        f"'{each.encoder.name}' version '{each.encoder.version}'"
        for each in embeddings
        if each.modality not in read and each.novelty != NOVELTY_QUIET
    }
