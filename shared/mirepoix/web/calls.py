"""Turns each HTTP call into a gRPC call, so both have the same tokens, limits and errors."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from mirepoix import tracing
from mirepoix.access.tokens import Keyring
from mirepoix.channels import open_channel
from mirepoix.errors import InvalidInputError, MirepoixError, NotFoundError, OverloadedError
from mirepoix.messages import MIB
from mirepoix.settings import ServerSettings
from mirepoix.web import json_form
from mirepoix.web.contracts import built_in_contracts, path_of

HEARTBEAT_S = 5
MAX_CONNECTIONS = 512
MAX_HELD_BYTES = 128 * MIB
"""Of all the large requests in hand, as this process may hold the guard."""
STALL_S = 30
JSON, JSON_LINES = "application/json", "application/x-ndjson"
_SMALL_BYTES = 16 * 1024
"""Converted at once, so that an acknowledgement never queues behind an upload."""
_PASSED_ON = ("authorization", tracing.HEADER)

ResultT = TypeVar("ResultT")


def failure(code: str, message: str) -> Response:
    status = json_form.STATUSES.get(code, HTTPStatus.SERVICE_UNAVAILABLE)
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    return Response(json_form.line({"code": code, "message": message}), status, headers, JSON)


class Calls:
    def __init__(
        self,
        own: Mapping[str, ServiceDescriptor],
        own_address: str,
        settings: ServerSettings,
        keyring: Keyring,
    ) -> None:
        """`own` has this process's contracts, by service. `server.peers` finds the others."""
        self.contracts = built_in_contracts() | dict(own)
        self._methods = {
            path_of(method): (name, method)
            for name, contract in self.contracts.items()
            for method in contract.methods
        }
        self._channels = {name: open_channel(at, "", None) for name, at in settings.peers.items()}
        self._channels |= dict.fromkeys(own, open_channel(own_address, "", ""))
        self._keyring = keyring
        self._deadline_s = settings.deadline_s
        self._converting = ThreadPoolExecutor(2, "json")
        # Each open stream waits in a thread. One without would beat on, and tell of no alert.
        self._reading = ThreadPoolExecutor(MAX_CONNECTIONS, "http")
        self._held_bytes: dict[int, int] = {}

    def close(self) -> None:
        """Ends the calls in hand."""
        for channel in self._channels.values():
            channel.close()

    async def answer(self, request: Request) -> Response:
        try:
            return await self._answer(request)
        finally:
            self._held_bytes.pop(id(request), None)

    async def _answer(self, request: Request) -> Response:
        try:
            # Before the body is read.
            self._keyring.identify(request.headers.get("authorization", ""))
            method, channel = self._route(request.scope["path"])
            body = await self._body(request)
            messages = await self._converted(json_form.requests_in, method, body)
            call = self._start(channel, method, messages, request)
        except MirepoixError as error:
            return failure(error.code, str(error))
        if method.server_streaming:
            return _Stream(call, self._lines(method, call))
        try:
            await _finished(call, request)
            return Response(await self._converted(_whole, method, call.result()), media_type=JSON)
        except grpc.RpcError as error:
            error.__traceback__ = None  # The error is the call, so this cycle would hold the body.
            return failure(**_error(error))
        except grpc.FutureCancelledError:
            return failure("UNAVAILABLE", "the call was cancelled")

    async def _body(self, request: Request) -> bytes:
        # Another site can send a form's types without asking, but not these.
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind not in (JSON, JSON_LINES):
            raise InvalidInputError(f"send the header 'Content-Type: {JSON}'")
        body, stated = bytearray(), int(request.headers.get("content-length", 0))
        try:
            async with asyncio.timeout(STALL_S) as stall:
                async for part in request.stream():
                    body += part
                    self._hold(request, max(stated, len(body)))
                    stall.reschedule(asyncio.get_running_loop().time() + STALL_S)
        except TimeoutError:
            raise InvalidInputError(f"the request stopped part way, for {STALL_S} s") from None
        return bytes(body)

    def _hold(self, request: Request, size_bytes: int) -> None:
        if size_bytes > json_form.MAX_BODY_BYTES:
            raise InvalidInputError(f"the request is over {json_form.MAX_BODY_BYTES // MIB} MiB")
        if size_bytes > _SMALL_BYTES:
            self._held_bytes[id(request)] = size_bytes
            if sum(self._held_bytes.values()) > MAX_HELD_BYTES:
                raise OverloadedError("too many large requests are in hand; try again")

    def _route(self, path: str) -> tuple[MethodDescriptor, grpc.Channel]:
        if path not in self._methods:
            raise NotFoundError("there is no such method; /openapi.json lists them")
        name, method = self._methods[path]
        if name not in self._channels:
            raise _NotServedError(
                f"the {name} service is not in this process, nor in the setting server.peers"
            )
        return method, self._channels[name]

    def _start(
        self, channel: Any, method: MethodDescriptor, messages: list[bytes], request: Request
    ) -> Any:
        metadata = [
            (key, value)
            for key in _PASSED_ON
            if (value := request.headers.get(key, "")) and value.isascii() and value.isprintable()
        ]
        kinds = ("stream" if each else "unary" for each in _streaming(method))
        stub = getattr(channel, "_".join(kinds))(
            f"/{method.containing_service.full_name}/{method.name}"
        )
        sent = iter(messages) if method.client_streaming else messages[0]
        if method.server_streaming:
            return stub(sent, metadata=metadata)
        return stub.future(sent, self._deadline_s, metadata)

    async def _lines(self, method: MethodDescriptor, call: Any) -> AsyncIterator[bytes]:
        def next_line() -> bytes:
            try:
                data = next(call, None)
            except grpc.RpcError as error:
                return json_form.line({"error": _error(error)})
            if data is None:
                return b""
            return json_form.line({"result": json_form.response_in(method, data)})

        while True:
            reading = asyncio.wrap_future(self._reading.submit(next_line))
            while not (await asyncio.wait([reading], timeout=HEARTBEAT_S))[0]:
                yield b"\n"
            yield (text := reading.result())
            if not text.startswith(b'{"result"'):
                return

    async def _converted(
        self,
        convert: Callable[[MethodDescriptor, bytes], ResultT],
        method: MethodDescriptor,
        data: bytes,
    ) -> ResultT:
        if len(data) <= _SMALL_BYTES:
            return convert(method, data)
        return await asyncio.wrap_future(self._converting.submit(convert, method, data))


class _NotServedError(MirepoixError):
    code = "UNIMPLEMENTED"


class _Stream(StreamingResponse):
    """Gives up its gRPC stream as soon as the client leaves."""

    def __init__(self, call: Any, lines: AsyncIterator[bytes]) -> None:
        # Or nginx would hold an alert back until its buffer filled.
        super().__init__(lines, headers={"X-Accel-Buffering": "no"}, media_type=JSON_LINES)
        self._call = call

    async def __call__(self, *arguments: Any) -> None:
        try:
            await super().__call__(*arguments)
        finally:
            self._call.cancel()


async def _finished(call: Any, request: Request) -> None:
    """Wait for a call, and cancel it if the client leaves first."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()
    call.add_done_callback(lambda _: loop.call_soon_threadsafe(done.set))
    leaving = asyncio.ensure_future(request.receive())
    leaving.add_done_callback(lambda _: call.cancel())
    try:
        await done.wait()
    finally:
        leaving.cancel()


def _streaming(method: MethodDescriptor) -> tuple[bool, bool]:
    return method.client_streaming, method.server_streaming


def _whole(method: MethodDescriptor, data: bytes) -> bytes:
    return json_form.line(json_form.response_in(method, data))


def _error(error: Any) -> dict[str, str]:
    return {"code": error.code().name, "message": error.details()}
