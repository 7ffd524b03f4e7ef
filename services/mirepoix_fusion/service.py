"""Fusion, on gRPC and on the bus."""

from collections.abc import Callable, Iterable, Sequence

import structlog
from pydantic import Field

from mirepoix import inventory
from mirepoix.access import READ, SEND, needs
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError, UnavailableError
from mirepoix.fused import FUSION
from mirepoix.host import Host
from mirepoix.options import Options
from mirepoix.runner.call import Call
from mirepoix.runner.service import Handler, Service
from mirepoix.v1 import fusion_service_pb2 as rpc
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix_fusion.contexts import SENSOR_AGE_S, KitchenView, context_of
from mirepoix_fusion.learned import LearnedFusion

log = structlog.get_logger()


class FusionService(Service):
    class Settings(Options):
        interval_s: float = Field(0.5, ge=0, le=10, description="Between a kitchen's contexts.")
        max_age_s: float = Field(20, gt=0, le=50, description="How long an input stays in them.")
        learned: bool = Field(True, description="Whether contexts carry the fused vector.")

    contract = rpc.DESCRIPTOR.services_by_name["FusionService"]

    def __init__(self, settings: Settings, host: Host) -> None:
        self._folder = host.weights.find(FUSION) if settings.learned else None
        self._inference = host.inference
        self._weights = host.weights
        self._left_out = "" if settings.learned else inventory.TURNED_OFF
        self._learned: LearnedFusion | None = None
        self.handlers = {"fusion": _Fusing(settings, host, self._fill)}

    def load(self) -> None:
        if not self._folder:
            return
        # Without contexts, no camera or microphone would raise anything.
        try:
            self._learned = LearnedFusion(self._folder, self._inference)
        except UnavailableError:
            raise  # Triton will come, and the encoders wait for it too.
        except Exception as error:
            self._left_out = str(error)
            log.warning("carrying on without learned fusion", cause=str(error))

    def models(self) -> list[ModelInfo]:
        models = inventory.of_fusion(self._weights)
        for each in models:
            each.left_out = each.left_out or self._left_out
        return models

    @needs(READ)
    def list_fusions(self, request: rpc.ListFusionsRequest, call: Call) -> rpc.ListFusionsResponse:
        return rpc.ListFusionsResponse(models=self.models())

    @needs(SEND)
    def fuse(self, request: rpc.FuseRequest, call: Call) -> rpc.FuseResponse:
        if len({embedding.kitchen for embedding in request.embeddings}) != 1:
            raise InvalidInputError("send at least one embedding, and all of one kitchen")
        call.caller.check_kitchens(request.embeddings[0].kitchen)
        context = context_of(request.embeddings)
        self._fill([context])
        return rpc.FuseResponse(context=context)

    def _fill(self, contexts: Sequence[Context]) -> None:
        if self._learned:
            self._learned.fill(contexts)


class _Fusing(Handler[Embedding]):
    subscription = Subscription((topics.EMBEDDINGS,), sheds=True)

    def __init__(
        self,
        settings: FusionService.Settings,
        host: Host,
        fill: Callable[[Sequence[Context]], None],
    ) -> None:
        self._fill = fill
        self._settings = settings
        self._clock = host.clock
        self._views: dict[str, KitchenView] = {}

    def handle(self, message: Embedding, record: Record) -> Iterable[Outgoing]:
        if message.kitchen not in self._views:
            settings = self._settings
            self._views[message.kitchen] = KitchenView(settings.interval_s, settings.max_age_s)
        return self._outputs(self._views[message.kitchen].add(message, self._clock()))

    def flush(self) -> Iterable[Outgoing]:
        return self.tick(self._clock())

    def tick(self, now: float) -> Iterable[Outgoing]:
        contexts = [context for view in self._views.values() for context in view.due(now)]
        self._views = {
            kitchen: view
            for kitchen, view in self._views.items()
            if now - view.last_arrival <= SENSOR_AGE_S + self._settings.interval_s
        }
        return self._outputs(contexts)

    def _outputs(self, contexts: Sequence[Context]) -> list[Outgoing]:
        try:
            self._fill(contexts)
        except Exception as error:  # Each sense's own head can still read them.
            log.error("sending contexts unfused", cause=str(error))
        return [Outgoing(topics.CONTEXTS, context.kitchen, context) for context in contexts]
