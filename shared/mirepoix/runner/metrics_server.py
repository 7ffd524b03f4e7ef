"""Serves Prometheus's metrics over HTTP, with the same tokens and TLS as gRPC."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Any

from prometheus_client import MetricsHandler

from mirepoix.access import READ
from mirepoix.access.tokens import Keyring
from mirepoix.errors import DeniedError, PreconditionError, UnauthenticatedError
from mirepoix.settings import ServerSettings

MAX_CONNECTIONS = 16


@contextmanager
def serving_metrics(
    settings: ServerSettings, keyring: Keyring, tls: ssl.SSLContext | None
) -> Iterator[str]:
    """Yields the address."""
    try:
        server = _Server(settings, keyring, tls)
    except OSError as error:
        raise PreconditionError(
            f"{settings.address(settings.metrics_port)} is in use, or is not this machine's; "
            "choose another port with --metrics-port"
        ) from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield settings.address(server.server_port)
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    def __init__(
        self, settings: ServerSettings, keyring: Keyring, tls: ssl.SSLContext | None
    ) -> None:
        self.keyring = keyring
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        self._places = threading.Semaphore(MAX_CONNECTIONS)
        super().__init__((settings.host, settings.metrics_port), _Handler)
        if tls:
            # Each handshake waits for its own thread, or a silent client would block the rest.
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        except OSError:
            pass  # The client left, or spoke no TLS.
        finally:
            self._places.release()


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:  # noqa: N802
        try:
            keyring, headers = self.server.keyring, self.headers
            keyring.check_site(headers.get("Host", ""), headers.get("Origin", ""))
            caller = keyring.identify(headers.get("Authorization", ""))
            caller.check_rights(READ)
            caller.check_every_kitchen()
        except UnauthenticatedError:
            self.send_response(HTTPStatus.UNAUTHORIZED)
            self.send_header("WWW-Authenticate", "Bearer")
            self.end_headers()
        except DeniedError as error:
            self.send_error(HTTPStatus.FORBIDDEN, explain=str(error))
        else:
            super().do_GET()
