"""The plugin API of payload formats: a device's bytes become reports of its fields."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from mirepoix.plugins import PluginGroup
from mirepoix.v1.device_pb2 import DeviceReport


class Payload(NamedTuple):
    data: bytes
    topic: str
    """The MQTT topic. From Kafka, the record's key, which is where bridges put that."""
    time: float
    """When it arrived, for formats whose times are relative."""


class PayloadFormat(Protocol):
    def parse(self, payload: Payload) -> Iterable[DeviceReport]:
        """Yield what is sound, then raise `InvalidInputError` for what is not.

        A message with no readings in it, such as a command, yields nothing. It may remember
        earlier messages, such as discovery. One thread calls it.
        """


PAYLOADS = PluginGroup[PayloadFormat]("mirepoix.payloads")
