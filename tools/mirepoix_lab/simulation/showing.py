"""Shows a player's kitchen on a page of its own, which can reach no real kitchen or history."""

import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import grpc
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from mirepoix.bus import Bus, Outgoing, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.channels import open_channel
from mirepoix.client import Client
from mirepoix.heartbeat import Heart
from mirepoix.host import Host
from mirepoix.runner.server import Server
from mirepoix.settings import ServerSettings, Settings
from mirepoix.v1.gateway_service_pb2 import WatchKitchenRequest
from mirepoix.v1.gateway_service_pb2_grpc import GatewayServiceStub
from mirepoix_lab.replay.player import START, Player

KITCHEN = "demo"
# No fusion, so what is copied is never judged twice; no guard, connector or notify.
_INTERACTIVE = ("vision", "audio", "classification", "policy", "explain", "replay")
_COPIED = (
    topics.OBSERVATIONS_SENSOR,
    topics.OBSERVATIONS_VISION,
    topics.OBSERVATIONS_AUDIO,
    topics.OBSERVATIONS_TEXT,
    topics.DETECTIONS,
    topics.KITCHEN_STATUS,
    topics.ALERTS,
)
_ANSWERS = (topics.COMMANDS,)


class Showing:
    def __init__(self, player: Player, bus: Bus, url: str, now_offset_s: float) -> None:
        self.url = url
        self._player = player
        self._bus = bus
        self._shift_s = round(time.time() - START - now_offset_s)
        self._played = player.host.bus.tap(_COPIED, KITCHEN)
        self._answers = bus.tap(_ANSWERS, KITCHEN)

    def exchange(self, wait_s: float = 0) -> None:
        """Copy what has been played to the page, and for a while take people's answers back."""
        end = time.monotonic() + wait_s
        while True:
            for record in self._played.drain(0):
                message = record.topic.decode(record.value)
                _shift(message, self._shift_s)
                self._bus.publish([Outgoing(record.topic, KITCHEN, message)])
            if (left_s := end - time.monotonic()) <= 0:
                return
            for record in self._answers.drain(left_s):
                answer = record.topic.decode(record.value)
                _shift(answer, -self._shift_s)
                self._player.send(Outgoing(record.topic, KITCHEN, answer))


@contextmanager
def showing(
    player: Player, settings: Settings, now_offset_s: float, *, port: int, interactive: bool
) -> Iterator[Showing]:
    """The moment `now_offset_s` of the play is shown as the present."""
    sections = {name: settings.services.get(name) or {} for name in _INTERACTIVE}
    # The pictures are drawn, so explanations may keep them.
    explaining = sections["explain"] | {"show_media": True}
    own = Settings(
        server=ServerSettings(port=0, metrics_port=0, http_port=port, stop_grace_s=0),
        models=settings.models,
        services=sections | {"explain": explaining},
    )
    with tempfile.TemporaryDirectory(prefix="mirepoix-demo-") as folder:
        bus = EmbeddedBus()
        host = Host(bus, player.host.inference, Path(folder), weights=player.host.weights)
        names = ["gateway", *(_INTERACTIVE if interactive else ())]
        with (
            closing(bus),
            closing(Heart(bus, time.time, simulated=True)),
            Server(names, own, host=host) as server,
            Client(server.address, token="", ca_file="") as client,
            open_channel(server.address, "", "") as channel,
        ):
            assert server.url
            client.wait_until_ready("gateway")
            _keep_charted(channel)
            yield Showing(player, bus, server.url, now_offset_s)


def _keep_charted(channel: grpc.Channel) -> None:
    """A gateway remembers readings that others took in only while their kitchen is watched."""
    stream = GatewayServiceStub(channel).WatchKitchen(WatchKitchenRequest(kitchen=KITCHEN))
    next(stream)

    def watch() -> None:
        with suppress(grpc.RpcError):
            deque(stream, maxlen=0)

    threading.Thread(target=watch, daemon=True).start()


def _shift(message: Message, by_s: int) -> None:
    if isinstance(message, Timestamp):
        message.seconds += by_s
        return
    for field, value in message.ListFields():
        if field.message_type:
            for each in value if field.is_repeated else [value]:
                _shift(each, by_s)
