"""The services' own gRPC methods, called in this process with no server."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.encoding import Encoder
from mirepoix.encoding.batch import checked_rows
from mirepoix.host import Host
from mirepoix.inference import Inference
from mirepoix.runner.call import Call
from mirepoix.settings import SERVICES, Settings
from mirepoix.v1.classification_service_pb2 import ClassifyRequest, FeelRequest
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.v1.emotion_pb2 import Feeling
from mirepoix.v1.encoder_service_pb2 import EncodeRequest, Encoding
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.vectors import Floats

ENCODER_SERVICES = {"picture": "vision", "sound": "audio", "text": "text", "readings": "sensor"}


class Models(Protocol):
    """What `mirepoix.client.Client` and `LocalModels` have in common."""

    def encode(self, observations: Sequence[Observation]) -> list[Encoding]: ...

    def classify(
        self, context: Context, *, labels: Sequence[str] = (), max_labels: int = 5
    ) -> Detection: ...

    def feel(self, request: FeelRequest) -> list[Feeling]: ...


@dataclass(frozen=True)
class NamedEncoder:
    model: Model
    plugin: Encoder[Any]

    def encode(self, inputs: Sequence[Any]) -> Floats:
        return checked_rows(self.model.name, self.plugin, inputs)


class LocalModels:
    """Each service loads when it is first needed."""

    def __init__(
        self, settings: Settings, inference: Inference, storage: Path | None = None
    ) -> None:
        """With a `storage` folder, what kitchens have taught there is used."""
        self.settings = settings
        self.host = Host(
            EmbeddedBus(),
            inference,
            storage,
            weights=settings.weights(),
            database=settings.database,
        )
        self._services: dict[str, Any] = {}
        self._loaded: set[str] = set()

    def encode(self, observations: Sequence[Observation]) -> list[Encoding]:
        service = self.service(ENCODER_SERVICES[observations[0].WhichOneof("content") or ""])
        return list(service.encode(EncodeRequest(observations=observations), Call()).encodings)

    def classify(
        self, context: Context, *, labels: Sequence[str] = (), max_labels: int = 5
    ) -> Detection:
        request = ClassifyRequest(context=context, labels=labels, max_labels=max_labels)
        detection: Detection = self.service("classification").classify(request, Call()).detection
        return detection

    def feel(self, request: FeelRequest) -> list[Feeling]:
        return list(self.service("classification").feel(request, Call()).feelings)

    def encoder(self, modality: str, name: str | None = None) -> NamedEncoder:
        """By default the modality's first. From now on, `encode` gives its vectors too."""
        service = self.unloaded(modality)
        name = name or next(iter(service.encoders))
        plugin = service.loaded(name)
        return NamedEncoder(Model(name=name, version=plugin.version), plugin)

    def service(self, name: str) -> Any:
        if name not in self._loaded:
            self.unloaded(name).load()
            self._loaded.add(name)
        return self._services[name]

    def close(self) -> None:
        for service in self._services.values():
            service.close()

    def unloaded(self, name: str) -> Any:
        """The service, which may not have loaded its networks."""
        if name not in self._services:
            given = self.settings.services.get(name)
            self._services[name] = SERVICES.create(name, given, name, self.host)
        return self._services[name]
