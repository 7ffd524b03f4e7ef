"""A stand-in for Home Assistant that follows its documented REST and WebSocket protocols."""

import json
import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from websockets.frames import Opcode
from websockets.protocol import OPEN
from websockets.server import ServerProtocol
from websockets.utils import accept_key

from mirepoix.connections import HomeAssistantSettings
from tests.support.web import LoopbackServer

VERSION = "2026.11.0"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        home = self.server.owner
        match unquote(urlsplit(self.path).path).split("/")[1:]:
            case ["api", "websocket"]:
                self._upgrade(home)
            case _ if not self._admitted(home):
                pass
            case ["api", "states"]:
                self._json(200, list(home.states.values()))
            case ["api", "states", entity_id] if entity_id in home.states:
                self._json(200, home.states[entity_id])
            case ["api", "camera_proxy", entity_id] if entity_id in home.pictures:
                self._reply(200, "image/jpeg", home.pictures[entity_id])
            case _:
                self._json(404, {"message": "Entity not found."})

    def do_POST(self):
        home = self.server.owner
        data = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
        match self.path.split("/")[1:]:
            case _ if not self._admitted(home):
                pass
            case ["api", "services", domain, "turn_off" | "turn_on" as service]:
                self._json(200, home.call(domain, service, data))
            case _:
                self._reply(400, "text/plain", b"400: Bad Request")

    def _admitted(self, home):
        if home.failing_with:
            self._reply(home.failing_with, "text/plain", b"Server got itself in trouble")
        elif self.headers["Authorization"] != f"Bearer {home.token}":
            home.refusals += 1
            self._reply(401, "text/plain", b"401: Unauthorized")
        else:
            return True
        return False

    def _json(self, status, body):
        self._reply(status, "application/json", json.dumps(body).encode())

    def _reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _upgrade(self, home):
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", accept_key(self.headers["Sec-WebSocket-Key"]))
        self.end_headers()
        self.close_connection = True
        session = _Session(home, self.connection)
        home.sessions.append(session)
        try:
            session.run()
        finally:
            home.sessions.remove(session)


class _Session:
    def __init__(self, home, connection):
        self.subscriptions = {}
        self._home, self._connection = home, connection
        self._protocol = ServerProtocol(state=OPEN)
        self._lock = threading.RLock()

    def run(self):
        self.send(type="auth_required", ha_version=VERSION)
        messages = self._messages()
        if next(messages, None) != {"type": "auth", "access_token": self._home.token}:
            self._home.refusals += 1
            self.send(type="auth_invalid", message="Invalid access token or password")
            return
        self.send(type="auth_ok", ha_version=VERSION)
        last_id = 0
        for message in messages:
            if message["id"] <= last_id:
                self._fail(message, "id_reuse", "Identifier values have to increase.")
            else:
                last_id = message["id"]
                self._answer(message)

    def send(self, **message):
        with self._lock, suppress(OSError):
            if self._protocol.state is OPEN and not self._home.frozen:
                self._protocol.send_text(json.dumps(message).encode())
                self._connection.sendall(b"".join(self._protocol.data_to_send()))

    def _messages(self):
        while self._protocol.state is OPEN and (data := self._connection.recv(65536)):
            with self._lock:
                self._protocol.receive_data(data)
                self._connection.sendall(b"".join(self._protocol.data_to_send()))
                frames = self._protocol.events_received()
            yield from (json.loads(frame.data) for frame in frames if frame.opcode is Opcode.TEXT)

    def _answer(self, message):
        home = self._home
        results = {"get_states": list(home.states.values()), **home.registries}
        if message["type"] == "ping":
            self.send(id=message["id"], type="pong")
        elif message["type"] == "subscribe_events":
            self.subscriptions[message["id"]] = message.get("event_type")
            self.send(id=message["id"], type="result", success=True, result=None)
        elif message["type"] in results:
            self.send(
                id=message["id"], type="result", success=True, result=results[message["type"]]
            )
        else:
            self._fail(message, "unknown_command", "Unknown command.")

    def _fail(self, message, code, text):
        error = {"code": code, "message": text}
        self.send(id=message["id"], type="result", success=False, error=error)


class HomeAssistantStandIn(LoopbackServer):
    """`section` is the settings' `home_assistant` section that reaches it; `settings`, checked."""

    handler = _Handler

    def __init__(self, token="a-long-lived-token", tls_folder=None):
        super().__init__(tls_folder)
        self.token = token
        self.states = {}
        self.pictures = {}
        """By camera entity, the bytes that it shows."""
        self.calls = []
        """Each service call, as (domain, service, data)."""
        self.on_call = lambda domain, service, data: None
        self.stuck = set()
        """Switches that take a call and stay as they are."""
        self.failing_with = None
        """An HTTP status with which to answer every REST request."""
        self.frozen = False
        """While set, WebSockets stay open and say nothing."""
        self.refusals = 0
        self.sessions = []
        self.registries = {
            f"config/{kind}_registry/list": [] for kind in ("area", "device", "entity")
        }

    @property
    def section(self):
        address = f"{'https' if self.ca_file else 'http'}://127.0.0.1:{self.port}"
        trust = {"ca_file": str(self.ca_file)} if self.ca_file else {}
        return {"address": address, "token": self.token, **trust}

    @property
    def settings(self):
        return HomeAssistantSettings(**self.section)

    def set_state(self, entity_id, state, *, changed=None, **attributes):
        """Attributes carry on from the entity's last state. No change fires no event."""
        old = self.states.get(entity_id)
        attributes = {**(old["attributes"] if old else {}), **attributes}
        if old and (old["state"], old["attributes"]) == (str(state), attributes):
            return
        now = (changed or datetime.now(UTC)).isoformat()
        self.states[entity_id] = new = {
            "entity_id": entity_id,
            "state": str(state),
            "attributes": attributes,
            "last_changed": old["last_changed"] if old and old["state"] == str(state) else now,
            "last_reported": now,
            "last_updated": now,
            "context": {"id": "01JGZ0000000000000000000", "parent_id": None, "user_id": None},
        }
        self.fire("state_changed", entity_id=entity_id, old_state=old, new_state=new)

    def remove(self, entity_id):
        old = self.states.pop(entity_id)
        self.fire("state_changed", entity_id=entity_id, old_state=old, new_state=None)

    def put_in_area(self, entity_id, area, *, through_device=False):
        areas, devices, entities = self.registries.values()
        area_id = f"area{len(areas)}"
        areas.append({"area_id": area_id, "name": area})
        self.fire("area_registry_updated", action="create", area_id=area_id)
        entity = {"entity_id": entity_id, "area_id": area_id, "device_id": None}
        if through_device:
            entity |= {"area_id": None, "device_id": f"device{len(devices)}"}
            devices.append({"id": entity["device_id"], "area_id": area_id})
            self.fire("device_registry_updated", action="create", device_id=entity["device_id"])
        entities[:] = [*(each for each in entities if each["entity_id"] != entity_id), entity]
        self.fire("entity_registry_updated", action="update", entity_id=entity_id)

    def fire(self, event_type, **data):
        now = datetime.now(UTC).isoformat()
        event = {"event_type": event_type, "data": data, "origin": "LOCAL", "time_fired": now}
        for session in list(self.sessions):
            for number, wanted in list(session.subscriptions.items()):
                if wanted in (None, event_type):
                    session.send(id=number, type="event", event=event)

    def call(self, domain, service, data):
        """As in Home Assistant, an unknown or unavailable entity is passed over with no error."""
        self.calls.append((domain, service, data))
        named = data.get("entity_id", [])
        changed = []
        for entity_id in [named] if isinstance(named, str) else named:
            works = self.states.get(entity_id, {}).get("state") in ("on", "off")
            if works and entity_id not in self.stuck:
                self.set_state(entity_id, service.removeprefix("turn_"))
                changed.append(self.states[entity_id])
        self.on_call(domain, service, data)
        return changed
