"""The routes, and what keeps other websites out."""

from functools import cache
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mirepoix.access.tokens import Keyring
from mirepoix.errors import DeniedError
from mirepoix.web import json_form, openapi
from mirepoix.web.calls import JSON, Calls, failure

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; media-src 'self' data: blob:; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Checked at each load, so that an upgrade never mixes old and new modules.
    "Cache-Control": "no-cache",
}


def application(page: Path, calls: Calls, keyring: Keyring) -> ASGIApp:
    @cache
    def document() -> bytes:
        return json_form.line(openapi.document(calls.contracts.values()))

    return Starlette(
        routes=[
            Route("/openapi.json", lambda _: Response(document(), media_type=JSON)),
            Mount("/v1", routes=[Route("/{method:path}", calls.answer, methods=["POST"])]),
            Mount("/", StaticFiles(directory=page, html=True)),
        ],
        middleware=[Middleware(_OwnSiteOnly, keyring)],
        exception_handlers={ClientDisconnect: lambda *_: failure("UNAVAILABLE", "the client left")},
    )


class _OwnSiteOnly:
    def __init__(self, app: ASGIApp, keyring: Keyring) -> None:
        self._app = app
        self._keyring = keyring

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers, app = Headers(scope=scope), self._app
        try:
            self._keyring.check_site(headers.get("host", ""), headers.get("origin", ""))
        except DeniedError as error:
            app = failure(error.code, str(error))
        await app(scope, receive, send_with_headers)
