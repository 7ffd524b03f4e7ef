"""What the notify service's tests share: a webhook receiver, a smart plug, and a rig."""

import json
import threading
import time
import uuid
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler

from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix.inference.local import LocalInference
from mirepoix.kitchens import Kitchens
from mirepoix.messages import timestamp
from mirepoix.runner.worker import TICK_S, Worker
from mirepoix.settings import SERVICES
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix_notify.state import STATE_JSON
from tests.support import eventually
from tests.support.buses import messages
from tests.support.web import LoopbackServer

HANG = "hang"


@dataclass
class Request:
    path: str
    headers: Message
    body: bytes
    answer: object
    arrival_time: float = field(default_factory=time.time)

    @property
    def data(self):
        return json.loads(self.body)["data"]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        receiver = self.server.owner
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = receiver.answers.popleft() if receiver.answers else receiver.usual_answer
        receiver.requests.append(Request(self.path, self.headers, body, answer))
        if answer == HANG:
            receiver.stopped.wait()
            return
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.send_response(status)
        for name, value in {"Content-Length": "0", **headers}.items():
            self.send_header(name, value)
        self.end_headers()


class Receiver(LoopbackServer):
    """Gives `answers`, then `usual_answer`: a status, a status with headers, or HANG."""

    handler = _Handler

    def __init__(self, *answers, usual_answer=200, tls_folder=None):
        super().__init__(tls_folder)
        self.answers = deque(answers)
        self.usual_answer = usual_answer
        self.requests = []

    def start(self):
        super().start()
        self._server.socket.listen(128)  # The default of 5 would drop a burst's connections.

    def url(self, path="hook"):
        return f"{'https' if self.ca_file else 'http'}://127.0.0.1:{self.port}/{path}"

    def contacts(self, *names, **settings):
        return {name: {"webhook": {"url": self.url(name), **settings}} for name in names}

    def accepted(self, name):
        return [
            each.data for each in self.requests if (each.path, each.answer) == (f"/{name}", 200)
        ]

    def heard(self, name):
        return [data["transition"] for data in self.accepted(name)]


class Story:
    """One incident's transitions, as the guard would number them."""

    def __init__(self, rig, kind, severity, **fields):
        self._rig = rig
        self.alert = Alert(
            id=str(uuid.uuid4()),
            kind=kind,
            severity=f"SEVERITY_{severity.upper()}",
            reason="The pan is at 330 °C.",
            open_time=timestamp(rig.now()),
            **{"kitchen": "home", **fields},
        )

    def then(self, transition, severity=None, age_s=0, **fields):
        self.alert = Alert.FromString(self.alert.SerializeToString())
        self.alert.MergeFrom(
            Alert(
                sequence=self.alert.sequence + 1,
                transition=f"TRANSITION_{transition.upper()}",
                severity=severity and f"SEVERITY_{severity.upper()}",
                **fields,
            )
        )
        self.alert.event_time.CopyFrom(timestamp(self._rig.now() - age_s))
        self.alert.acknowledged = transition == "acknowledged"
        self._rig.publish(self.alert)
        return self


class Rig:
    """The real service under the real runner, stepped by the test, on a clock that it can wind."""

    def __init__(self, folder, section, groups=(), bus=None, **connections):
        self._section, self._connections, self._folder = section, connections, folder
        self._kitchens = [Kitchen(name=name, groups=each) for name, each in dict(groups).items()]
        self._given_bus = bus
        self._ahead_s = 0
        self.commands = []

    def __enter__(self):
        self._cleanup = ExitStack()
        self.bus = self._given_bus or self._cleanup.enter_context(
            closing(EmbeddedBus(self._folder, self.now))
        )
        kitchens = Kitchens(self._kitchens, self.bus.table(topics.KITCHENS))
        host = Host(
            self.bus, LocalInference(), clock=self.now, kitchens=kitchens, **self._connections
        )
        service = SERVICES.create("notify", self._section, "notify", host)
        self._cleanup.callback(service.close)
        self._worker = Worker("notify", service.handlers["notify"], host, threading.Event())
        self._cleanup.callback(self._worker.consumer.close)
        self._commands = self.bus.subscribe("test", Subscription((topics.COMMANDS,), sheds=True))
        self._cleanup.callback(self._commands.close)
        service.load()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def restart(self, section=None):
        self.__exit__()
        self._section = section or self._section
        self.__enter__()

    def now(self):
        return time.time() + self._ahead_s

    def publish(self, alert):
        self.bus.publish([Outgoing(topics.ALERTS, alert.kitchen, alert)])

    def open(self, kind="pan-overheating", severity="critical", age_s=0, **fields):
        return Story(self, kind, severity, **fields).then("opened", age_s=age_s)

    def state(self, kitchen="home"):
        checkpoint = self.bus.table(topics.NOTIFY_STATE).rows().get(kitchen)
        return STATE_JSON.validate_json(checkpoint.state if checkpoint else "{}")

    def wind(self, seconds):
        self._ahead_s += seconds

    def step(self, seconds=TICK_S):
        self.wind(seconds)
        while self._worker.step(0.1 if self._given_bus else 0):
            pass
        self.commands += messages(self._commands.poll(1000, 0))

    def until(self, probe, step_s=0):
        return eventually(lambda: self.step(step_s) or probe())

    def settle(self, after_s=TICK_S, kitchen="home"):
        """Wind the clock, then work until nothing is unsent."""
        self.step(after_s)
        self.until(lambda: not (self.state(kitchen).unsent or self.state(kitchen).cuts))


class TasmotaPlug:
    """A simulated plug on a hob. As the real one does between periods, it reports only if asked."""

    def __init__(self, peer, *, obeys):
        """`peer` has subscribed to cmnd/hob/#."""
        self.watts = 2000
        self.commands = []
        self._client, self._obeys = peer.connection.client, obeys
        self._client.on_message = self._received

    def report(self):
        self._client.publish("tele/hob/SENSOR", json.dumps({"ENERGY": {"Power": self.watts}}), 1)

    def _received(self, _client, _data, message):
        if message.topic == "cmnd/hob/POWER":
            self.commands.append(message.payload)
            if self._obeys and message.payload == b"OFF":
                self.watts = 0
        elif (message.topic, message.payload) == ("cmnd/hob/TelePeriod", b""):
            self.report()
