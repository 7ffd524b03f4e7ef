"""Follows Home Assistant's entities over its WebSocket API."""

import itertools
import json
import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from mirepoix.connections import tls_context
from mirepoix.errors import PreconditionError, UnavailableError
from mirepoix.home_assistant import TOKEN_REFUSED
from mirepoix.host import Host
from mirepoix.messages import MIB
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix_connector.entities import EntityStates, Json, areas_of
from mirepoix_connector.outlet import Outlet
from mirepoix_connector.settings import Entities
from mirepoix_connector.source import Puller

MAX_ANSWER_BYTES = 64 * MIB
"""All of a large home's states come in one message."""
PING_S = 2
LOOK_S = 0.1
_REGISTRIES = ("area", "device", "entity")

# Its debug lines quote each message, the token included.
_QUIET = logging.getLogger(f"{__name__}.websockets")
_QUIET.setLevel(logging.WARNING)


class HomeAssistantSource(Puller):
    def __init__(self, settings: Entities, host: Host, stopping: threading.Event) -> None:
        super().__init__("home-assistant", "entities", stopping)
        self._settings, self._server = settings, host.home_assistant
        secure = self._server.address.startswith("https:")
        self._tls = tls_context(self._server.ca_file) if secure else None
        self._outlet = Outlet(host, stopping)

    def start(self) -> None:
        self._outlet.start()
        super().start()

    def close(self, deadline: float) -> None:
        self._outlet.close(deadline)
        super().close(deadline)

    def pull(self) -> None:
        try:
            with connect(
                f"ws{self._server.address.removeprefix('http')}/api/websocket",
                ssl=self._tls,
                proxy=None,  # One meant for the internet must not be handed the token.
                open_timeout=self._settings.timeout_s,
                close_timeout=LOOK_S,
                ping_interval=None,  # Home Assistant's own ping shows that all of it is alive.
                max_size=MAX_ANSWER_BYTES,
                logger=_QUIET,
            ) as socket:
                self._log_in(socket)
                session = _Session(socket, self._settings, self._send)
                while not self.stopping.is_set():
                    session.step()
        except ConnectionClosed as error:
            raise UnavailableError(f"Home Assistant closed the connection: {error}") from error
        except InvalidStatus as error:
            raise UnavailableError(
                f"Home Assistant answered with {error.response.status_code}. "
                "Check home_assistant.address, and that any proxy passes WebSockets"
            ) from error
        except (OSError, WebSocketException) as error:
            raise UnavailableError(f"cannot reach Home Assistant: {error}") from error

    def _log_in(self, socket: ClientConnection) -> None:
        socket.recv(self._settings.timeout_s)  # "auth_required"
        token = self._server.token.get_secret_value()
        socket.send(json.dumps({"type": "auth", "access_token": token}))
        if json.loads(socket.recv(self._settings.timeout_s))["type"] != "auth_ok":
            raise PreconditionError(TOKEN_REFUSED)

    def _send(self, reports: Sequence[DeviceReport]) -> None:
        self.working()
        for report in reports:
            self.count("taken")
            self._outlet.put([report])


class _Session:
    """One connection, once it has logged in. Nothing that it knows outlives it."""

    def __init__(
        self,
        socket: ClientConnection,
        settings: Entities,
        send: Callable[[Sequence[DeviceReport]], None],
    ) -> None:
        self._socket, self._settings, self._send = socket, settings, send
        self._states = EntityStates(settings)
        self._ids = itertools.count(1)
        self._asked: dict[int, str] = {}
        self._registries: dict[str, Any] = dict.fromkeys(_REGISTRIES, ())
        self._changed_registries = set(_REGISTRIES)
        self._pinging, self._ping_time = False, 0.0
        # Before the states are fetched, so that no change falls between the two.
        self._ask("states", "subscribe_events", event_type="state_changed")
        for name in _REGISTRIES:
            self._ask("", "subscribe_events", event_type=f"{name}_registry_updated")
        self._fetch_registries()
        self._ask("states", "get_states")
        self._ping()

    def step(self) -> None:
        now = time.monotonic()
        # Also after a long wait for the bus, as all that is unread would be out of date.
        if now - self._ping_time > self._settings.timeout_s + PING_S * (not self._pinging):
            raise UnavailableError("Home Assistant has stopped answering")
        if not self._pinging and now - self._ping_time >= min(PING_S, self._settings.resend_s):
            self._fetch_registries()
            self._ping()
        try:
            message = json.loads(self._socket.recv(LOOK_S))
        except TimeoutError:
            return
        if message["type"] == "event":
            self._notice(message["event"]["event_type"], message["event"]["data"])
        elif message["type"] == "result":
            self._accept(self._asked.pop(message["id"], ""), message)
        elif message["type"] == "pong":
            self._pinging = False
            # Only now are the states known to be still true.
            self._send(self._states.due(time.monotonic()))

    def _notice(self, kind: str, data: Json) -> None:
        if kind == "state_changed":
            self._send(self._states.update(data["entity_id"], data["new_state"], time.monotonic()))
        else:
            self._changed_registries.add(kind.removesuffix("_registry_updated"))

    def _accept(self, purpose: str, answer: Json) -> None:
        if purpose == "states":
            if not answer["success"]:
                raise PreconditionError(f"Home Assistant refused: {answer['error']['message']}")
            for state in answer["result"] or ():
                self._send(self._states.update(state["entity_id"], state, time.monotonic()))
        # Areas are a help, not a need, and their commands are not in the documented API.
        elif purpose and answer["success"]:
            self._registries[purpose] = answer["result"]
            self._states.areas = areas_of(*self._registries.values())

    def _fetch_registries(self) -> None:
        while self._changed_registries:
            name = self._changed_registries.pop()
            self._ask(name, f"config/{name}_registry/list")

    def _ping(self) -> None:
        self._pinging, self._ping_time = True, time.monotonic()
        self._socket.send(json.dumps({"id": next(self._ids), "type": "ping"}))

    def _ask(self, purpose: str, command: str, **arguments: str) -> None:
        self._asked[number := next(self._ids)] = purpose
        self._socket.send(json.dumps({"id": number, "type": command, **arguments}))
