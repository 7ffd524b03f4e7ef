"""The connector service."""

import threading
import time
from collections.abc import Iterator

from mirepoix.errors import PreconditionError, needs_extra
from mirepoix.host import Host
from mirepoix.runner.service import Service
from mirepoix_connector.settings import ConnectorSettings, Entities
from mirepoix_connector.source import Source

CLOSE_S = 2


class ConnectorService(Service):
    Settings = ConnectorSettings

    def __init__(self, settings: ConnectorSettings, host: Host) -> None:
        self._stopping = threading.Event()
        # Built here, so that a mistake in the settings stops the server and is seen.
        self._sources = list(_sources(settings, host, self._stopping))

    def load(self) -> None:
        for source in self._sources:
            source.start()

    def close(self) -> None:
        self._stopping.set()
        deadline = time.monotonic() + CLOSE_S
        for source in self._sources:
            source.close(deadline)


def _sources(
    settings: ConnectorSettings, host: Host, stopping: threading.Event
) -> Iterator[Source]:
    """Each kind's libraries are imported only if it is used."""
    if settings.mqtt:
        from mirepoix_connector.mqtt import MqttSource

        if not host.mqtt.address:
            raise PreconditionError("setting mqtt.address: connector.mqtt needs it")
        yield MqttSource(settings, host, stopping)
    if host.home_assistant.address and settings.home_assistant.include:
        from mirepoix_connector.home_assistant import HomeAssistantSource

        yield HomeAssistantSource(settings.home_assistant, host, stopping)
    elif settings.home_assistant.include and settings.home_assistant != Entities():
        raise PreconditionError("setting home_assistant.address: connector.home_assistant needs it")
    if settings.cameras or settings.microphones:
        with needs_extra("models", "a camera or a microphone"):
            from mirepoix_connector.streams import StreamSource

        for name, stream in (*settings.cameras.items(), *settings.microphones.items()):
            yield StreamSource(name, stream, host, stopping)
