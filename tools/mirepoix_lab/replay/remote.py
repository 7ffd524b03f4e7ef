"""Stand-ins for the services with models, which ask a server's stateless gRPC methods instead."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.bus.topics import Topic
from mirepoix.client import Client
from mirepoix.encoding.service import bus_outputs
from mirepoix.errors import OverloadedError
from mirepoix.runner.service import Handler, Service
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_lab.progress import note
from mirepoix_lab.replay.player import Player

MEDIA = topics.OBSERVATIONS_VISION, topics.OBSERVATIONS_AUDIO, topics.OBSERVATIONS_TEXT
PAUSES_S = (0.1, 0.3, 1, 3, 10)

ResultT = TypeVar("ResultT")


def remote_services(client: Client, player: Player, has_readings: bool) -> list[Service]:
    fuses = client.runs("fusion")
    senses = has_readings and client.runs("sensor")
    if not fuses:
        note("The server runs no fusion, so each sense is judged by itself.")
    elif has_readings and not senses:
        note("Only the guard's limits see the readings, as the server runs no sensor encoder.")
    return [
        RemoteEncoders(client, (*MEDIA, topics.OBSERVATIONS_SENSOR) if senses else MEDIA),
        # The server's heads read only the server's own fused vectors.
        player.load("fusion", learned=False),
        RemoteClassification(client, fuses),
    ]


class RemoteEncoders(Service, Handler[Observation]):
    def __init__(self, client: Client, encoded: Sequence[Topic] = MEDIA) -> None:
        self._client = client
        self.subscription = Subscription(tuple(encoded))
        self.handlers = {"remote.encoders": self}

    def handle(self, message: Observation, record: Record) -> Iterable[Outgoing]:
        message.source_time.CopyFrom(message.event_time)
        if message.HasField("readings"):
            # A server keeps a window of readings only for a source with a name.
            message.source = message.source or "log"
        return bus_outputs(message, _patiently(lambda: self._client.encode([message]))[0])


class RemoteClassification(Service, Handler[Context]):
    subscription = Subscription((topics.CONTEXTS,))

    def __init__(self, client: Client, fuses: bool = False) -> None:
        self._client = client
        self._fuses = fuses
        self.handlers = {"remote.classification": self}

    def handle(self, message: Context, record: Record) -> Iterable[Outgoing]:
        context, embeddings = message, [each.embedding for each in message.inputs]
        if self._fuses:
            context = _patiently(lambda: self._client.fuse(embeddings))
        detection = _patiently(lambda: self._client.classify(context))
        return [Outgoing(topics.DETECTIONS, message.kitchen, detection)]


def _patiently(call: Callable[[], ResultT]) -> ResultT:
    """A replay asks faster than life, and may reach its token's rate."""
    for pause_s in PAUSES_S:
        try:
            return call()
        except OverloadedError:
            time.sleep(pause_s)
    return call()
