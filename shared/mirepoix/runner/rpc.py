"""Serves services over gRPC, with tokens, health, reflection, deadlines and error codes."""

import math
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import grpc
import structlog
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import Counter, Histogram

from mirepoix import metrics, tracing
from mirepoix.access import Caller
from mirepoix.access.quotas import Quotas
from mirepoix.access.tokens import Keyring
from mirepoix.channels import KEEPALIVE_MS
from mirepoix.errors import MirepoixError, OverloadedError, PreconditionError, UnavailableError
from mirepoix.messages import MAX_MESSAGE_BYTES
from mirepoix.runner.call import Call
from mirepoix.runner.service import Service
from mirepoix.runner.turns import Turns
from mirepoix.settings import ServerSettings
from mirepoix.wire import parse_within_limits

log = structlog.get_logger()

UNARY_THREADS = 32
HEALTH_THREADS = 2
REVOKED_CHECK_S = 1
MAX_AGE_MS = 120_000
_NO_DEADLINE_S = 1e9  # gRPC reports "no deadline" as one far in the future.
_HANDLER_KINDS: dict[tuple[bool, bool], Callable[..., Any]] = {
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, False): grpc.stream_unary_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}


def logic_of(service: Service, rpc_name: str) -> Any:
    return getattr(service, re.sub("(?<=.)(?=[A-Z])", "_", rpc_name).lower())


class RpcServer:
    """Health answers to a service's name, to its contract's full name, and to "" for them all.

    "live" is SERVING from the start, whatever is loading or down.
    """

    def __init__(
        self, services: Mapping[str, Service], settings: ServerSettings, keyring: Keyring
    ) -> None:
        self._keyring = keyring
        self._quotas = Quotas(settings.max_requests_per_s, settings.max_streams_per_token)
        self._open_streams: dict[grpc.ServicerContext, Caller] = {}
        self._services = services
        self._turns = {
            name: Turns(name, service.parallel_calls)
            for name, service in services.items()
            if service.parallel_calls
        }
        self._settings = settings
        self._ready: set[str] = set()
        self._readiness = threading.Lock()
        self._stopping = threading.Event()
        # A client looks for new replicas only when a connection ends. Calls in hand carry on.
        # The gateway's connections stay, as alerts are watched over them.
        ageing = [] if "gateway" in services else [("grpc.max_connection_age_ms", MAX_AGE_MS)]
        # Each stream holds a thread, so streams are capped to leave threads for unary calls.
        self._streams = threading.Semaphore(settings.max_streams)
        self._server = grpc.server(
            ThreadPoolExecutor(UNARY_THREADS + settings.max_streams, "grpc"),
            interceptors=[_Door(keyring, self._quotas)],
            options=[
                # Above our own limit, so that a message a little too big is told why.
                ("grpc.max_receive_message_length", 4 * MAX_MESSAGE_BYTES),
                # By default a second server would quietly share the port, and half the readings.
                ("grpc.so_reuseport", 0),
                # A client that has vanished gives up its stream, and clients may check on us.
                ("grpc.keepalive_time_ms", 3 * KEEPALIVE_MS),
                ("grpc.http2.max_pings_without_data", 0),
                ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 4),
                *ageing,
            ],
        )
        self._health = _Health()
        self._health.set("live", health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        contracts = []
        for name, service in services.items():
            self.set_ready(name, False)
            if contract := service.contract:
                methods = {method.name: self._handler(name, method) for method in contract.methods}
                handler = grpc.method_handlers_generic_handler(contract.full_name, methods)
                self._server.add_generic_rpc_handlers([handler])
                contracts.append(contract.full_name)
        reflection.enable_server_reflection(
            [*contracts, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )

    def start(self) -> str:
        """Listen, and return the address."""
        settings, server = self._settings, self._server
        address = settings.address(settings.port)
        try:
            if certificate := settings.certificate_file:
                pair = (settings.key_file or certificate).read_bytes(), certificate.read_bytes()
                port = server.add_secure_port(address, grpc.ssl_server_credentials([pair]))
            else:
                port = server.add_insecure_port(address)
        except RuntimeError as error:
            raise PreconditionError(
                f"port {settings.port} is in use; choose another with --port"
            ) from error
        server.start()
        threading.Thread(target=self._end_revoked_streams, daemon=True).start()
        return settings.address(port)

    def open_private_port(self) -> str:
        """For this process's HTTP server, which could not trust a certificate for another name.

        Tokens apply there too. Call it before `start`.
        """
        return f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def set_ready(self, name: str, ready: bool) -> None:
        contract = self._services[name].contract
        with self._readiness:
            (self._ready.add if ready else self._ready.discard)(name)
            states = {name: ready, "": len(self._ready) == len(self._services)}
            if contract:
                states[contract.full_name] = ready
            status = health_pb2.HealthCheckResponse
            for key, serving in states.items():
                self._health.set(key, status.SERVING if serving else status.NOT_SERVING)
        metrics.READY.labels(name).set(ready)

    def stop(self) -> None:
        """Refuse new calls, end streams, and let unary calls finish."""
        self._health.enter_graceful_shutdown()
        self._stopping.set()
        self._server.stop(self._settings.stop_grace_s).wait()

    def _end_revoked_streams(self) -> None:
        """For those that lie idle. A busy one ends first, with the reason."""
        revoked: list[grpc.ServicerContext] = []
        while not self._stopping.wait(REVOKED_CHECK_S):
            for context in revoked:
                context.cancel()
            streams = self._open_streams.copy()
            revoked = [context for context, caller in streams.items() if not caller.live()]

    def _handler(self, name: str, method: MethodDescriptor) -> Any:
        logic = logic_of(self._services[name], method.name)
        path = f"{method.containing_service.full_name}/{method.name}"
        request_kind = GetMessageClass(method.input_type)

        # Parsed here, as gRPC would call bytes that are no protobuf an INTERNAL error.
        def parsed(data: bytes) -> Message:
            return parse_within_limits(request_kind, data)

        def requests(raw: Iterable[bytes], caller: Caller) -> Iterator[Message]:
            for index, data in enumerate(raw):
                caller.check_live()
                if index:  # The call itself paid for the first.
                    self._quotas.spend(caller)
                yield parsed(data)

        def invoke(raw: Any, call: Call) -> Any:
            call.caller.check_method(logic)
            return logic(
                requests(raw, call.caller) if method.client_streaming else parsed(raw), call
            )

        def traced(context: grpc.ServicerContext) -> AbstractContextManager[None]:
            return tracing.serving(path, _header(context.invocation_metadata(), tracing.HEADER))

        def respond(raw: Any, context: grpc.ServicerContext) -> bytes:
            turns = self._turns.get(name)
            with (
                self._call(name, method, context) as call,
                traced(context) if tracing.is_on() else nullcontext(),
                turns.taken(call) if turns else nullcontext(),
            ):
                response: Message = invoke(raw, call)
                return response.SerializeToString()

        def stream(raw: Any, context: grpc.ServicerContext) -> Iterator[bytes]:
            with self._call(name, method, context) as call:
                for response in invoke(raw, call):
                    call.caller.check_live()
                    yield response.SerializeToString()

        if threads := self._services[name].own_threads.get(method.name):
            respond.experimental_thread_pool = ThreadPoolExecutor(threads, name)  # type: ignore[attr-defined]
        kind = _HANDLER_KINDS[method.client_streaming, method.server_streaming]
        return kind(stream if method.server_streaming else respond)

    @contextmanager
    def _call(
        self, name: str, method: MethodDescriptor, context: grpc.ServicerContext
    ) -> Iterator[Call]:
        """The one place where errors become gRPC codes."""
        started, code = time.monotonic(), "CANCELLED"
        try:
            if name not in self._ready:
                raise UnavailableError(f"{name} is not ready yet")
            with self._admit(method, context) as call:
                call.check()
                yield call
            code = "OK"
        except MirepoixError as error:
            code = error.code
            context.abort(grpc.StatusCode[code], str(error))
        except Exception:
            if context.is_active():
                code = MirepoixError.code
                log.exception("call failed", method=method.full_name)
            context.abort(grpc.StatusCode[code], "the call failed; the server's log has the cause")
        finally:
            calls, lengths = _metrics_of(method.full_name, code)
            calls.inc()
            lengths.observe(time.monotonic() - started)

    @contextmanager
    def _admit(self, method: MethodDescriptor, context: grpc.ServicerContext) -> Iterator[Call]:
        caller = self._keyring.identify(_header(context.invocation_metadata(), "authorization"))
        if not (method.client_streaming or method.server_streaming):
            remaining_s = context.time_remaining()
            if remaining_s > _NO_DEADLINE_S:
                remaining_s = self._settings.deadline_s
            yield Call(time.monotonic() + remaining_s, context.is_active, caller=caller)
            return
        if not self._streams.acquire(blocking=False):
            raise OverloadedError(f"{self._settings.max_streams} streams are open already")
        try:
            self._open_streams[context] = caller
            with self._quotas.stream(caller):
                yield Call(math.inf, context.is_active, self._stopping, caller)
        finally:
            del self._open_streams[context]
            self._streams.release()


class _Door(grpc.ServerInterceptor):
    """Turns away a call with no token, or over its rate, before its request is read."""

    def __init__(self, keyring: Keyring, quotas: Quotas) -> None:
        self._keyring = keyring
        self._quotas = quotas

    def intercept_service(self, continuation: Callable[..., Any], handler_call_details: Any) -> Any:
        handler, path = continuation(handler_call_details), handler_call_details.method
        if handler is None or path.startswith(f"/{health.SERVICE_NAME}/"):
            return handler
        try:
            metadata = handler_call_details.invocation_metadata
            self._keyring.check_site("", _header(metadata, "origin"))
            self._quotas.spend(self._keyring.identify(_header(metadata, "authorization")))
        except MirepoixError as error:
            code, cause = grpc.StatusCode[error.code], str(error)
            metrics.CALLS.labels(path[1:].replace("/", "."), error.code).inc()
            return grpc.stream_unary_rpc_method_handler(lambda _, call: call.abort(code, cause))
        return handler


class _Health(health.HealthServicer):
    """Anyone may call it, so it has threads of its own: it cannot take those of the alerts."""

    def __init__(self) -> None:
        threads = ThreadPoolExecutor(HEALTH_THREADS, "health")
        super().__init__(experimental_thread_pool=threads)
        self.Check = partial(self.Check)  # type: ignore[method-assign]
        self.Check.experimental_thread_pool = threads  # type: ignore[attr-defined]


@cache
def _metrics_of(method: str, code: str) -> tuple[Counter, Histogram]:
    return metrics.CALLS.labels(method, code), metrics.CALL_SECONDS.labels(method)


def _header(metadata: Iterable[Any], name: str) -> str:
    return next((value for key, value in metadata if key == name), "")
