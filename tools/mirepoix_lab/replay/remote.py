"""Stand-ins for the services with models, which ask a server's stateless gRPC methods instead."""

from collections.abc import Iterable

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.client import Client
from mirepoix.encoding.service import bus_outputs
from mirepoix.runner.service import Handler, Service
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.observation_pb2 import Observation


class RemoteEncoders(Service, Handler[Observation]):
    subscription = Subscription(
        (topics.OBSERVATIONS_VISION, topics.OBSERVATIONS_AUDIO, topics.OBSERVATIONS_TEXT)
    )

    def __init__(self, client: Client) -> None:
        self._client = client
        self.handlers = {"remote.encoders": self}

    def handle(self, message: Observation, record: Record) -> Iterable[Outgoing]:
        message.source_time.CopyFrom(message.event_time)
        return bus_outputs(message, self._client.encode([message])[0])


class RemoteClassification(Service, Handler[Context]):
    subscription = Subscription((topics.CONTEXTS,))

    def __init__(self, client: Client) -> None:
        self._client = client
        self.handlers = {"remote.classification": self}

    def handle(self, message: Context, record: Record) -> Iterable[Outgoing]:
        return [Outgoing(topics.DETECTIONS, message.kitchen, self._client.classify(message))]
