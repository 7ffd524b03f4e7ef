"""Classification, on gRPC and on the bus."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import structlog
from pydantic import Field

from mirepoix.access import ADMINISTER, READ, SEND, needs
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError, MirepoixError, PreconditionError, needs_extra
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
from mirepoix_classification.emotion.listening import HearingCalls, HearingFeelings
from mirepoix_classification.emotion.listing import emotion_models
from mirepoix_classification.emotion.settings import EmotionSettings
from mirepoix_classification.hazard import assess
from mirepoix_classification.label_heads import LabelHead, PictureHead, ShippedIngredients
from mirepoix_classification.naming import Namer
from mirepoix_classification.remembering import Heads, LastFindings
from mirepoix_classification.situations import Situations
from mirepoix_classification.zero_shot import DISHES, TAUGHT, ZeroShot, glossary

if TYPE_CHECKING:
    from mirepoix_classification.emotion.feeler import Feeler
    from mirepoix_classification.teaching import Teaching

log = structlog.get_logger()

DEFAULT_MAX_LABELS = 5
MAX_GIVEN_LABELS = 1000


class ClassificationService(Service):
    class Settings(Options):
        heads: Choices = Field({}, description="Plugins to add, set up or turn off.")
        model: Path | None = Field(None, description="Heads that `models.trained` lacks.")
        fusion: str = Field("dempster-shafer", description="The plugin that combines evidence.")
        emotion: EmotionSettings = Field(
            EmotionSettings(), description="It runs only in kitchens that turn it on, and for Feel."
        )

    contract = rpc.DESCRIPTOR.services_by_name["ClassificationService"]

    def __init__(self, settings: Settings, host: Host) -> None:
        choice = HeadChoice(settings.heads, settings.model, host)
        self._heads: list[tuple[str, Head]] = list(choice.heads.items())
        self._dishes = choice.heads.get(DISHES)
        if self._dishes and self._dishes.version != glossary().head.version:
            self._heads.append((DISHES, ShippedIngredients()))
        self._namer = Namer(host.weights)
        self._host = host
        self._teaching: Teaching | None = None
        self._no_teaching = "nothing is stored here, so nothing can be taught"
        fused, self._fusion_network = fused_models(host.weights)
        self._models = [
            *choice.models,
            *fused,
            *emotion_models(settings.emotion.preset, host.weights),
        ]
        self._inference = host.inference
        self._situations = Situations(host.weights)
        self._fusion_name = settings.fusion
        self._fusion = DECISION_FUSION.create(settings.fusion, None, "classification.fusion", host)
        self._zero_shot = ZeroShot(host.inference)
        self._last_findings = LastFindings(self._found)
        self._emotion = settings.emotion
        host.inference.declare(lambda: self._feeler.load())
        self.handlers = {
            "classification": Classifying(self._detect_on_the_bus),
            "classification-calls": HearingCalls(host),
            "classification-emotion": HearingFeelings(lambda: self._feeler, self._emotion, host),
        }

    @cached_property
    def _feeler(self) -> "Feeler":
        with needs_extra("models", "emotion"):
            from mirepoix_classification.emotion.feeler import Feeler

        return Feeler(self._emotion, self._host)

    def load(self) -> None:
        if folder := self._host.storage:
            from mirepoix_classification.teaching import Teaching

            encoder = self._dishes.encoder if self._dishes else None
            try:
                self._teaching = Teaching(folder, encoder, self._zero_shot, self._host)
            except PreconditionError as error:
                # Fires must still be seen.
                self._no_teaching = str(error)
                log.error("what kitchens taught is left out", cause=str(error))

    def close(self) -> None:
        if self._teaching:
            self._teaching.close()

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
        if request.labels:
            _check_zero_shot(request.context)
            others = (each for each in self._heads if each[0] != DISHES)
            heads = [(DISHES, self._head_for(request.labels, call)), *others]
        else:
            heads = [*self._own_head(request.context, call), *self._heads]
        most = request.max_labels or DEFAULT_MAX_LABELS
        detection = self._judged(request.context, self._found(request.context, heads, most), most)
        if unread := _unread(detection):
            raise PreconditionError(
                f"no head that is loaded was trained on the encoder {', '.join(sorted(unread))}. "
                "`mirepoix models` says which are left out, and why"
            )
        return rpc.ClassifyResponse(detection=detection)

    @needs(SEND)
    def feel(self, request: rpc.FeelRequest, call: Call) -> rpc.FeelResponse:
        return self._feeler.feel(request, call)

    @needs(ADMINISTER)
    def teach(self, request: rpc.TeachRequest, call: Call) -> rpc.TeachResponse:
        return self._teaching_of(request.kitchen, call).teach(request, call)

    @needs(READ)
    def list_taught(self, request: rpc.ListTaughtRequest, call: Call) -> rpc.ListTaughtResponse:
        return self._teaching_of(request.kitchen, call).listed(request.kitchen)

    @needs(ADMINISTER)
    def export_taught(
        self, request: rpc.ExportTaughtRequest, call: Call
    ) -> rpc.ExportTaughtResponse:
        return self._teaching_of(request.kitchen, call).export(request)

    @needs(ADMINISTER)
    def forget_taught(
        self, request: rpc.ForgetTaughtRequest, call: Call
    ) -> rpc.ForgetTaughtResponse:
        return self._teaching_of(request.kitchen, call).forget(request)

    def _teaching_of(self, kitchen: str, call: Call) -> "Teaching":
        check_name("kitchen", kitchen, required=True)
        call.caller.check_kitchens(kitchen)
        if not self._teaching:
            raise PreconditionError(self._no_teaching)
        return self._teaching

    def _own_head(self, context: Context, call: Call | None) -> list[tuple[str, Head]]:
        heads = self._teaching.heads if self._teaching else None
        if not (heads and context.kitchen):
            return []
        seen = any(each.embedding.encoder == heads.encoder.model for each in context.inputs)
        own = heads.of(context.kitchen, call) if seen else None
        return [(TAUGHT, PictureHead(own))] if own else []

    def _detect_on_the_bus(self, context: Context) -> Detection:
        try:
            own = self._own_head(context, None)
        except Exception as error:
            # Whatever is wrong with the stored dishes, fires must still be seen.
            bug = not isinstance(error, MirepoixError)
            log.error("cannot read what was taught", cause=str(error), exc_info=bug)
            own = []
        # What was taught may change or be erased at any moment, so it is never remembered.
        find = self._found if own else self._last_findings
        return self._judged(context, find(context, [*own, *self._heads]))

    def _found(
        self, context: Context, heads: Heads, max_labels: int = DEFAULT_MAX_LABELS
    ) -> Detection:
        """What the heads make of each input alone."""
        findings, named = [], []
        for index, each in enumerate(context.inputs):
            for name, head in heads:
                if (
                    each.embedding.encoder == head.encoder
                    and each.embedding.novelty != NOVELTY_QUIET
                ):
                    finding = head.find(each.embedding, max_labels)
                    finding.head.CopyFrom(Model(name=name, version=head.version))
                    finding.input_index = index
                    findings.append(finding)
                    if name in (TAUGHT, DISHES) and isinstance(head, LabelHead):
                        named.append((head, finding))
        return Detection(findings=findings, namings=self._namer.namings(context, named, max_labels))

    def _judged(
        self, context: Context, found: Detection, max_labels: int = DEFAULT_MAX_LABELS
    ) -> Detection:
        return Detection(
            context=context,
            findings=found.findings,
            hazard=assess(context, found.findings, self._fusion_name, self._fusion),
            situations=self._situations.of(context, found.findings, max_labels),
            namings=found.namings,
        )

    def _head_for(self, labels: Sequence[str], call: Call) -> Head:
        if len(labels) > MAX_GIVEN_LABELS:
            raise InvalidInputError(f"give at most {MAX_GIVEN_LABELS:,} labels")
        for label in labels:
            check_name("a label", label, required=True)
        return LabelHead(self._zero_shot.choice(list(dict.fromkeys(labels)), call))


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
