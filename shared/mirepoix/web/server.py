"""Listens for HTTP, in a thread of its own."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import structlog
import uvicorn

from mirepoix.access.tokens import Keyring
from mirepoix.errors import PreconditionError
from mirepoix.settings import ServerSettings
from mirepoix.web.app import application
from mirepoix.web.calls import MAX_CONNECTIONS, Calls

log = structlog.get_logger()


@contextmanager
def serving_http(
    page: Path, calls: Calls, settings: ServerSettings, keyring: Keyring, tls: ssl.SSLContext | None
) -> Iterator[str]:
    """Yields the page's URL, and closes `calls`. Stop gRPC first, as that ends the streams."""
    config = uvicorn.Config(
        application(page, calls, keyring),
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    config.load()
    config.ssl = tls
    server = uvicorn.Server(config)
    with closing(calls), _listening(settings) as listener:
        address = settings.address(listener.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        try:
            yield f"{'https' if tls else 'http'}://{address}"
        finally:
            server.should_exit = True
            thread.join()


def _listening(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

    def on(port: int) -> socket.socket:
        listener = socket.create_server(
            (settings.host, port), family=family, dualstack_ipv6=settings.host == "::"
        )
        # Connections inherit it. Without it, each body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Or a client that vanished before it asked anything would keep its place for ever.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return listener

    try:
        return on(settings.http_port)
    except OSError as error:
        cause = f"{settings.address(settings.http_port)} is in use"
        if "http_port" in settings.model_fields_set:
            raise PreconditionError(f"{cause}; choose another port with --http-port") from error
        # A port that nobody asked for must not keep the guard from starting.
        log.warning(f"{cause}, so the page is on another port")
        return on(0)
