"""A typed client for a Mirepoix server.

with Client() as client:
    client.ingest(readings("home", {"pan": (325, "°C")}))
    print(next(client.watch("home")).alert.reason)

Every call has a deadline, apart from streams. Failures are the errors of `mirepoix.errors`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import grpc
from google.protobuf.message import Message
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from mirepoix.errors import InvalidInputError, error_for
from mirepoix.messages import check_size, timestamp
from mirepoix.v1 import encoder_service_pb2_grpc as encoders
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.classification_service_pb2 import ClassifyRequest
from mirepoix.v1.classification_service_pb2_grpc import ClassificationServiceStub
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.encoder_service_pb2 import EncodeRequest, EncodeStreamRequest, Encoding
from mirepoix.v1.fusion_service_pb2 import FuseRequest
from mirepoix.v1.fusion_service_pb2_grpc import FusionServiceStub
from mirepoix.v1.gateway_service_pb2 import (
    IngestRequest,
    ListAlertsRequest,
    WatchRequest,
    WatchResponse,
)
from mirepoix.v1.gateway_service_pb2_grpc import GatewayServiceStub
from mirepoix.v1.observation_pb2 import Media, Observation, Reading, Readings

DEFAULT_ADDRESS = "127.0.0.1:50051"

_RequestT = TypeVar("_RequestT", bound=Message)
_ENCODER_STUBS: dict[str | None, Any] = {
    "picture": encoders.VisionServiceStub,
    "sound": encoders.AudioServiceStub,
    "text": encoders.TextServiceStub,
    "readings": encoders.SensorServiceStub,
}


def readings(
    kitchen: str,
    values: Mapping[str, tuple[float, str] | bool],
    *,
    source: str = "",
    place: str = "",
    time: float | None = None,
) -> Observation:
    """An observation of each named sensor's value and unit, or state. `time` is Unix time."""
    measured = [
        Reading(sensor=sensor, state=given, place=place)
        if isinstance(given, bool)
        else Reading(sensor=sensor, value=given[0], unit=given[1], place=place)
        for sensor, given in values.items()
    ]
    return _observation(kitchen, source, time, readings=Readings(readings=measured))


def picture(
    kitchen: str, data: bytes, *, source: str = "", time: float | None = None
) -> Observation:
    """An observation of a photo or a video, from its file's bytes."""
    return _observation(kitchen, source, time, picture=Media(data=data))


def sound(kitchen: str, data: bytes, *, source: str = "", time: float | None = None) -> Observation:
    """An observation of a sound, from its file's bytes."""
    return _observation(kitchen, source, time, sound=Media(data=data))


def text(kitchen: str, words: str, *, source: str = "", time: float | None = None) -> Observation:
    return _observation(kitchen, source, time, text=words)


def _observation(kitchen: str, source: str, time: float | None, **content: Any) -> Observation:
    source_time = None if time is None else timestamp(time)
    return Observation(kitchen=kitchen, source=source, source_time=source_time, **content)


class Client:
    """Safe to share between threads."""

    def __init__(self, address: str = DEFAULT_ADDRESS, *, timeout_s: float = 60) -> None:
        self._address = address
        self._timeout_s = timeout_s
        self._channel = grpc.insecure_channel(
            address,
            options=[
                # A long video's embeddings pass the default of 4 MiB.
                ("grpc.max_receive_message_length", -1),
                # The default grows to two minutes, long after a restarted server is back.
                ("grpc.max_reconnect_backoff_ms", 2000),
            ],
        )
        self._gateway = GatewayServiceStub(self._channel)
        self._encoders = {content: stub(self._channel) for content, stub in _ENCODER_STUBS.items()}
        self._fusion = FusionServiceStub(self._channel)
        self._classification = ClassificationServiceStub(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def wait_until_ready(self, service: str = "", timeout_s: float | None = None) -> None:
        """Wait for a service such as "vision", or by default for all that the server runs."""
        with self._errors():
            states = HealthStub(self._channel).Watch(  # type: ignore[attr-defined]
                HealthCheckRequest(service=service),
                timeout=timeout_s or self._timeout_s,
                wait_for_ready=True,
            )
            for state in states:
                if state.status == HealthCheckResponse.SERVING:
                    states.cancel()
                    return
                if state.status == HealthCheckResponse.SERVICE_UNKNOWN:
                    states.cancel()
                    raise InvalidInputError(f"{self._address} does not run '{service}'")

    def ingest(self, *observations: Observation) -> list[str]:
        """Send observations, and return their ids."""
        request = _sized(IngestRequest(observations=observations))
        with self._errors():
            return list(self._gateway.Ingest(request, timeout=self._timeout_s).observation_ids)

    def watch(
        self, kitchen: str = "", *, after_cursor: int | None = None, timeout_s: float | None = None
    ) -> Iterator[WatchResponse]:
        """Open alerts, then each new one. Pass the last cursor seen to resume without a gap."""
        request = WatchRequest(kitchen=kitchen, after_cursor=after_cursor)
        return self._stream(self._gateway.Watch(request, timeout=timeout_s))

    def alerts(self, kitchen: str = "") -> Iterator[Alert]:
        """Every stored transition, newest first."""
        request = ListAlertsRequest(kitchen=kitchen)
        while True:
            with self._errors():
                page = self._gateway.ListAlerts(request, timeout=self._timeout_s)
            yield from page.alerts
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def encode(self, observations: Sequence[Observation]) -> list[Encoding]:
        """Encode observations that all have the same kind of content."""
        if not observations:
            return []
        request = _sized(EncodeRequest(observations=observations))
        with self._errors():
            response = self._encoder(observations[0]).Encode(request, timeout=self._timeout_s)
        return list(response.encodings)

    def encode_stream(self, observations: Iterable[Observation]) -> Iterator[Encoding]:
        """As `encode`, one observation at a time, for a camera or a microphone."""
        remaining = iter(observations)
        if (first := next(remaining, None)) is None:
            return
        requests = (
            EncodeStreamRequest(observations=[observation])
            for part in ([first], remaining)
            for observation in part
        )
        for response in self._stream(self._encoder(first).EncodeStream(requests)):
            yield from response.encodings

    def fuse(self, embeddings: Iterable[Embedding]) -> Context:
        request = _sized(FuseRequest(embeddings=embeddings))
        with self._errors():
            return self._fusion.Fuse(request, timeout=self._timeout_s).context

    def classify(
        self, context: Context, *, labels: Sequence[str] = (), max_labels: int = 5
    ) -> Detection:
        request = _sized(ClassifyRequest(context=context, labels=labels, max_labels=max_labels))
        with self._errors():
            return self._classification.Classify(request, timeout=self._timeout_s).detection

    def _encoder(self, observation: Observation) -> Any:
        if (stub := self._encoders.get(observation.WhichOneof("content"))) is None:
            raise InvalidInputError("the observation has no content")
        return stub

    def _stream(self, responses: Any) -> Iterator[Any]:
        try:
            with self._errors():
                yield from responses
        finally:
            responses.cancel()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            code, cause = error.code().name, error.details() or ""
            if code == "UNIMPLEMENTED":
                code, cause = "FAILED_PRECONDITION", f"{self._address} does not run that service"
            elif code == "UNAVAILABLE":
                cause = f"{self._address}: {cause}"
            raise error_for(code, cause) from error


def _sized(request: _RequestT) -> _RequestT:
    check_size(request.ByteSize())
    return request
