"""A typed client for a Mirepoix server.

with Client() as client:
    client.ingest(readings("home", {"pan": (325, "°C")}))
    print(next(client.watch("home")).alert.reason)

Every call has a deadline, apart from streams. Failures are the errors of `mirepoix.errors`.
"""

import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import grpc
from google.protobuf.message import Message
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from mirepoix.channels import open_channel
from mirepoix.errors import (
    InvalidInputError,
    NotFoundError,
    OverloadedError,
    UnavailableError,
    error_for,
)
from mirepoix.messages import check_size, timestamp
from mirepoix.v1 import classification_service_pb2 as heads
from mirepoix.v1 import encoder_service_pb2_grpc as encoders
from mirepoix.v1 import gateway_service_pb2 as rpc
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.audit_pb2 import AuditEntry, FalseAlarm
from mirepoix.v1.classification_service_pb2_grpc import ClassificationServiceStub
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import Embedding, Modality
from mirepoix.v1.emotion_pb2 import Feeling
from mirepoix.v1.encoder_service_pb2 import EncodeRequest, EncodeStreamRequest, Encoding
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explain_service_pb2_grpc import ExplainServiceStub
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.fusion_service_pb2 import FuseRequest
from mirepoix.v1.fusion_service_pb2_grpc import FusionServiceStub
from mirepoix.v1.gateway_service_pb2_grpc import GatewayServiceStub
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Media, Observation, Reading, Readings
from mirepoix.v1.policy_service_pb2_grpc import PolicyServiceStub
from mirepoix.v1.token_pb2 import Token

DEFAULT_ADDRESS = "127.0.0.1:50051"
PAGE_SIZE = 1000
RECONNECT_PAUSE_S = 1

_ResponseT = TypeVar("_ResponseT", bound=Message)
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
    """Safe to share between threads.

    `token` and `ca_file` default to the variables MIREPOIX_TOKEN and MIREPOIX_CA_FILE. TLS is used
    with a `ca_file`, or with an address like `grpcs://host:port` for a publicly trusted server.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        timeout_s: float = 60,
        token: str | None = None,
        ca_file: Path | str | None = None,
    ) -> None:
        self._address = address
        self._timeout_s = timeout_s
        self._channel = open_channel(address, token, ca_file)
        self._gateway = GatewayServiceStub(self._channel)
        self._encoders = {content: stub(self._channel) for content, stub in _ENCODER_STUBS.items()}
        self._fusion = FusionServiceStub(self._channel)
        self._classification = ClassificationServiceStub(self._channel)
        self._explain = ExplainServiceStub(self._channel)
        self.policy = cast(PolicyServiceStub, _Calls(self, PolicyServiceStub(self._channel)))
        """PolicyService's rpcs as they are, with this client's deadline and errors."""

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

    def runs(self, service: str) -> bool:
        """Whether a service such as "guard" is running, and ready, in the server's process."""
        check = HealthStub(self._channel).Check  # type: ignore[attr-defined]
        try:
            state = self._ask(check, HealthCheckRequest(service=service))
        except NotFoundError:
            return False
        return bool(state.status == HealthCheckResponse.SERVING)

    def ingest(self, *observations: Observation) -> list[str]:
        """Send observations, and return their ids."""
        request = rpc.IngestRequest(observations=observations)
        return list(self._ask(self._gateway.Ingest, request).observation_ids)

    def watch(
        self,
        kitchen: str = "",
        *,
        after_cursor: int | None = None,
        timeout_s: float | None = None,
        reconnect: bool = False,
    ) -> Iterator[rpc.WatchResponse]:
        """Open alerts, then each new one. Pass the last cursor seen to resume without a gap.

        With `reconnect` it does that by itself, outlasting any outage until `timeout_s` is over.
        """
        request = rpc.WatchRequest(kitchen=kitchen, after_cursor=after_cursor, mark_start=reconnect)
        if reconnect:
            return self._watch_on(request, timeout_s)
        return self._stream(self._gateway.Watch(request, timeout=timeout_s))

    def record(
        self, kitchen: str, modalities: Iterable[Modality.ValueType] = (), *, actor: str = ""
    ) -> Generator[rpc.RecordResponse, None, None]:
        """A copy of a kitchen's observations from now on, by default of every modality."""
        request = rpc.RecordRequest(kitchen=kitchen, modalities=modalities, actor=actor)
        yield from self._stream(self._gateway.Record(request))

    def alerts(self, kitchen: str = "") -> Iterator[Alert]:
        """Every stored transition, newest first."""
        for page in self._pages(self._gateway.ListAlerts, rpc.ListAlertsRequest(kitchen=kitchen)):
            yield from page.alerts

    def explanations(self, kitchen: str = "", alert_id: str = "") -> Iterator[Explanation]:
        """The stored ones, newest first: at most one for each transition of an alert."""
        request = rpc.ListExplanationsRequest(kitchen=kitchen, alert_id=alert_id)
        for page in self._pages(self._gateway.ListExplanations, request):
            yield from page.explanations

    def recipe_explanations(self, recommendation_id: str) -> Iterator[Explanation]:
        """The stored ones, of its recipes that were suggested or withheld."""
        request = rpc.ListExplanationsRequest(recommendation_id=recommendation_id)
        for page in self._pages(self._gateway.ListExplanations, request):
            yield from page.explanations

    def export_kitchen(
        self, request: rpc.ExportKitchenRequest
    ) -> Iterator[rpc.ExportKitchenResponse]:
        with self._errors():
            yield from self._gateway.ExportKitchen(request, timeout=None)

    def erase_kitchen(self, request: rpc.EraseKitchenRequest) -> rpc.EraseKitchenResponse:
        return self._ask(self._gateway.EraseKitchen, request)

    def status(self, kitchen: str = "") -> rpc.GetStatusResponse:
        """Each kitchen's protection, the open alerts and the unmapped fields."""
        whole = rpc.GetStatusResponse()
        for page in self._pages(self._gateway.GetStatus, rpc.GetStatusRequest(kitchen=kitchen)):
            whole.MergeFrom(page)
        whole.ClearField("next_page_token")
        return whole

    def acknowledge(
        self,
        alert_id: str = "",
        *,
        kitchen: str = "",
        false_alarm: bool = False,
        sequence: int = 0,
        actor: str = "",
    ) -> list[str]:
        """Acknowledge an incident, or all that are open in `kitchen`. Returns their ids.

        `sequence` is the last transition seen: if it has got worse since, this fails. `actor` is
        the person who asks.
        """
        request = rpc.AcknowledgeRequest(
            alert_id=alert_id,
            kitchen=kitchen,
            false_alarm=false_alarm,
            sequence=sequence,
            actor=actor,
        )
        return list(self._ask(self._gateway.Acknowledge, request).alert_ids)

    def snooze(
        self, alert_id: str, duration_s: float, *, sequence: int = 0, actor: str = ""
    ) -> None:
        """Quiet an incident for a while, unless it gets worse."""
        request = rpc.SnoozeRequest(
            alert_id=alert_id, duration_s=duration_s, sequence=sequence, actor=actor
        )
        self._ask(self._gateway.Snooze, request)

    def drill(self, kitchen: str, *, actor: str = "") -> None:
        """Open a critical alert that operates nothing."""
        self._ask(self._gateway.StartDrill, rpc.StartDrillRequest(kitchen=kitchen, actor=actor))

    def forget(self, kitchen: str, *sensors: str, actor: str = "") -> list[str]:
        """Forget sensors, or whole devices, that were removed. Returns the sensors' names."""
        request = rpc.ForgetSensorsRequest(kitchen=kitchen, sensors=sensors, actor=actor)
        return list(self._ask(self._gateway.ForgetSensors, request).sensors)

    def false_alarms(self, kitchen: str = "") -> Iterator[FalseAlarm]:
        """Newest first."""
        request = rpc.ListFalseAlarmsRequest(kitchen=kitchen)
        for page in self._pages(self._gateway.ListFalseAlarms, request):
            yield from page.false_alarms

    def audit(self, kitchen: str = "") -> Iterator[AuditEntry]:
        """Who did what, newest first."""
        request = rpc.ListAuditEntriesRequest(kitchen=kitchen)
        for page in self._pages(self._gateway.ListAuditEntries, request):
            yield from page.entries

    def kitchens(self, kitchen: str = "") -> Iterator[Kitchen]:
        """Those that are set up, by name."""
        request = rpc.ListKitchensRequest(kitchen=kitchen)
        for page in self._pages(self._gateway.ListKitchens, request):
            yield from page.kitchens

    def apply_kitchens(
        self, kitchens: Iterable[Kitchen], *, validate_only: bool = False, actor: str = ""
    ) -> list[str]:
        """Set up all or none, each in place of any of its name. Returns those that changed."""
        request = rpc.ApplyKitchensRequest(
            kitchens=kitchens, validate_only=validate_only, actor=actor
        )
        return list(self._ask(self._gateway.ApplyKitchens, request).changed)

    def delete_kitchens(self, names: Iterable[str], *, actor: str = "") -> None:
        request = rpc.DeleteKitchensRequest(names=names, actor=actor)
        self._ask(self._gateway.DeleteKitchens, request)

    def create_tokens(self, tokens: Iterable[Token], *, actor: str = "") -> list[str]:
        """Returns their secrets, which are never shown again."""
        request = rpc.CreateTokensRequest(tokens=tokens, actor=actor)
        return list(self._ask(self._gateway.CreateTokens, request).secrets)

    def tokens(self) -> Iterator[Token]:
        for page in self._pages(self._gateway.ListTokens, rpc.ListTokensRequest()):
            yield from page.tokens

    def revoke_tokens(self, names: Iterable[str], *, actor: str = "") -> None:
        self._ask(self._gateway.RevokeTokens, rpc.RevokeTokensRequest(names=names, actor=actor))

    def encode(self, observations: Sequence[Observation]) -> list[Encoding]:
        """Encode observations that all have the same kind of content."""
        if not observations:
            return []
        request = EncodeRequest(observations=observations)
        return list(self._ask(self._encoder(observations[0]).Encode, request).encodings)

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
        return self._ask(self._fusion.Fuse, FuseRequest(embeddings=embeddings)).context

    def classify(
        self, context: Context, *, labels: Sequence[str] = (), max_labels: int = 5
    ) -> Detection:
        request = heads.ClassifyRequest(context=context, labels=labels, max_labels=max_labels)
        return self._ask(self._classification.Classify, request).detection

    def feel(self, request: heads.FeelRequest) -> list[Feeling]:
        """The emotion in each of its utterances. Nothing is stored."""
        return list(self._ask(self._classification.Feel, request).feelings)

    def teach(self, kitchen: str, lessons: Iterable[heads.DishLesson]) -> heads.TeachResponse:
        """Teach a kitchen its own dishes. The server stores a small copy of each photo."""
        request = heads.TeachRequest(kitchen=kitchen, lessons=lessons)
        return self._ask(self._classification.Teach, request)

    def taught(self, kitchen: str) -> list[heads.TaughtLabel]:
        request = heads.ListTaughtRequest(kitchen=kitchen)
        return list(self._ask(self._classification.ListTaught, request).labels)

    def export_taught(self, kitchen: str) -> Iterator[heads.StoredLesson]:
        """Each label, and then each stored photo."""
        request = heads.ExportTaughtRequest(kitchen=kitchen)
        for page in self._pages(self._classification.ExportTaught, request):
            yield from page.lessons

    def forget_taught(self, kitchen: str, names: Iterable[str] = ()) -> list[heads.TaughtLabel]:
        """Erase those labels with their photos or, with no names, all. Returns what was erased."""
        request = heads.ForgetTaughtRequest(kitchen=kitchen, names=names)
        return list(self._ask(self._classification.ForgetTaught, request).forgotten)

    def explain(self, request: ExplainRequest) -> Explanation:
        """Explain one decision. Nothing is stored."""
        return self._ask(self._explain.Explain, request).explanation

    def _ask(self, method: Callable[..., _ResponseT], request: Message) -> _ResponseT:
        check_size(request.ByteSize())
        with self._errors():
            return method(request, timeout=self._timeout_s)

    def _pages(self, method: Callable[..., _ResponseT], request: Any) -> Iterator[_ResponseT]:
        request.page_size = PAGE_SIZE
        while True:
            page: Any = self._ask(method, request)
            yield page
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _watch_on(
        self, request: rpc.WatchRequest, timeout_s: float | None
    ) -> Iterator[rpc.WatchResponse]:
        started = time.monotonic()
        while True:
            left_s = timeout_s and timeout_s - (time.monotonic() - started)
            # The open incidents are held back until there is a cursor from which to resume.
            held = []
            try:
                for response in self._stream(self._gateway.Watch(request, timeout=left_s)):
                    if response.unstored:  # The database is down, so no cursor may come for long.
                        yield response
                        continue
                    if response.HasField("alert"):
                        held.append(response)
                    if request.HasField("after_cursor") or not response.HasField("alert"):
                        request.after_cursor = response.cursor
                        yield from held
                        held.clear()
            except (UnavailableError, OverloadedError) as error:
                logging.getLogger(__name__).warning("watching again: %s", error)
                time.sleep(RECONNECT_PAUSE_S)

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
                in_doubt = "failed to connect" in cause and "refused" not in cause
                hint = " (for TLS, check MIREPOIX_CA_FILE and the host's name)" if in_doubt else ""
                cause = f"{self._address}: {cause}{hint}"
            raise error_for(code, cause) from error


class _Calls:
    def __init__(self, client: Client, stub: object) -> None:
        self._client, self._stub = client, stub

    def __getattr__(self, name: str) -> Callable[[Message], Any]:
        method = getattr(self._stub, name)
        if isinstance(method, grpc.UnaryStreamMultiCallable):
            return lambda request: self._client._stream(method(request))
        return lambda request: self._client._ask(method, request)
