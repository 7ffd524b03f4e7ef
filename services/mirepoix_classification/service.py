"""Classification, on gRPC and on the bus."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import structlog
from pydantic import Field

from mirepoix.access import SEND, needs
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.host import Host
from mirepoix.names import check_name
from mirepoix.options import Options
from mirepoix.plugins import Choices
from mirepoix.runner.call import Call
from mirepoix.runner.service import Handler, Service
from mirepoix.v1 import classification_service_pb2 as rpc
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import MODALITY_SENSOR, NOVELTY_QUIET, Model
from mirepoix_classification.api import DECISION_FUSION, HEADS, Head
from mirepoix_classification.hazard import assess
from mirepoix_classification.label_heads import LabelHead
from mirepoix_classification.situations import Situations
from mirepoix_classification.zero_shot import ZeroShot

log = structlog.get_logger()

DEFAULT_HEADS = (
    "dishes",
    "sounds",
    "fire-seen",
    "fire-heard",
    "fire-told",
    "person-seen",
    "person-heard",
)
DEFAULT_MAX_LABELS = 5
MAX_GIVEN_LABELS = 1000


class ClassificationService(Service):
    class Settings(Options):
        heads: Choices = Field({}, description="Plugins to add, set up or turn off.")
        model: Path | None = Field(None, description="A folder of heads from `mirepoix train`.")
        fusion: str = Field("dempster-shafer", description="The plugin that combines evidence.")

    contract = rpc.DESCRIPTOR.services_by_name["ClassificationService"]

    def __init__(self, settings: Settings, host: Host) -> None:
        choices = {**settings.heads, **_heads_in(settings.model)}
        self._heads = HEADS.create_all(DEFAULT_HEADS, choices, "classification.heads", host)
        self._situations = Situations(host.weights)
        self._fusion_name = settings.fusion
        self._fusion = DECISION_FUSION.create(settings.fusion, None, "classification.fusion", host)
        self._zero_shot = ZeroShot(host.inference)
        self.handlers = {
            "classification": Classifying(lambda each: self._detect(each, self._heads))
        }

    @needs(SEND)
    def classify(self, request: rpc.ClassifyRequest, call: Call) -> rpc.ClassifyResponse:
        call.caller.check_kitchens(request.context.kitchen)
        if not request.context.inputs:
            raise InvalidInputError("the context has no inputs")
        heads = self._heads
        if request.labels:
            heads = heads | {"dishes": self._head_for(request.labels, call)}
        detection = self._detect(request.context, heads, request.max_labels or DEFAULT_MAX_LABELS)
        if unread := _unread(detection):
            raise PreconditionError(f"no head was trained on the encoder {', '.join(unread)}")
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
        situations = self._situations.of(context, max_labels)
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


def _heads_in(folder: Path | None) -> Choices:
    if folder is None:
        return {}
    found = [name for name in DEFAULT_HEADS if (folder.expanduser() / f"{name}.json").exists()]
    if not found:
        raise PreconditionError(f"{folder} holds no head; `mirepoix train` writes such folders")
    return {name: {"folder": folder} for name in found}
