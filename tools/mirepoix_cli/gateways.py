"""Finds the gateway that a command talks to: a named one, this home's, or its stored data."""

import json
import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mirepoix import paths
from mirepoix.client import Client
from mirepoix.errors import UnavailableError
from mirepoix_cli.browser import WILDCARDS
from mirepoix_cli.common import settings_for_command

if TYPE_CHECKING:
    from mirepoix.runner.service import Service
    from mirepoix.settings import ServerSettings


class Stored(Client):
    """Calls a gateway in this process. Whoever can open its files needs no token."""

    def __init__(self, gateway: "Service", on_kafka: bool) -> None:
        self.on_kafka = on_kafka
        self._timeout_s = 0
        self._gateway: Any = Direct(gateway)


class Direct:
    """A service in this process, called as its stub would be."""

    def __init__(self, service: "Service") -> None:
        self._service = service

    def __getattr__(self, name: str) -> Callable[..., Any]:
        from mirepoix.runner.call import Call
        from mirepoix.runner.rpc import logic_of

        return lambda request, timeout=None: logic_of(self._service, name)(request, Call())


@contextmanager
def announced(address: str, settings: "ServerSettings") -> Iterator[None]:
    """While it lasts, commands in this home find the server at `address`."""
    host, _, port = address.rpartition(":")
    found = {"host": WILDCARDS.get(host, host), "port": int(port)}
    if settings.certificate_file:
        found["certificate_file"] = str(settings.certificate_file.resolve())
    partial = _announcement().with_suffix(f".{os.getpid()}")
    partial.write_text(text := json.dumps(found))
    partial.replace(_announcement())
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            if _announcement().read_text() == text:
                _announcement().unlink()


def running_gateway(server: str | None) -> Client:
    if client := running_server(server):
        return client
    raise UnavailableError(
        f"no server is running in {paths.home()}. Start `mirepoix serve`, or name one with --server"
    )


@contextmanager
def any_gateway(server: str | None, settings_file: Path | None) -> Iterator[Client]:
    """With no server running, a `Stored`."""
    if client := running_server(server):
        with client:
            yield client
        return
    from mirepoix.runner.server import open_host
    from mirepoix.settings import SERVICES

    settings, no_retries = settings_for_command(settings_file), threading.Event()
    no_retries.set()
    with open_host(settings, no_retries) as host:
        gateway = SERVICES.create("gateway", settings.services.get("gateway"), "gateway", host)
        with closing(gateway):
            yield Stored(gateway, bool(settings.kafka.servers))


def running_server(server: str | None) -> Client | None:
    if server:
        return Client(server)
    try:
        found = json.loads(_announcement().read_text())
        socket.create_connection((found["host"].strip("[]"), found["port"]), 10).close()
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        return None  # A server that was killed leaves its file behind.
    except (OSError, ValueError) as error:
        raise UnavailableError(f"cannot reach the server in {_announcement()}: {error}") from error
    # The server's own certificate will do as the authority.
    certificate = found.get("certificate_file")
    ca_file = os.environ.get("MIREPOIX_CA_FILE", certificate) if certificate else ""
    return Client(f"{found['host']}:{found['port']}", ca_file=ca_file)


def _announcement() -> Path:
    return paths.home() / "server.json"
