"""Runs the connector alone, and watches what it puts on the bus."""

import time
from contextlib import closing, contextmanager

from prometheus_client import REGISTRY

from mirepoix.bus import Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import UnavailableError
from mirepoix.host import Host
from mirepoix.settings import SERVICES
from tests.support import eventually


class WatchedBus(EmbeddedBus):
    """While `down` is set, it refuses everything, and counts that in `refusals`."""

    def __init__(self):
        super().__init__()
        self.down = False
        self.refusals = 0
        self.reports, self.media = [], []
        wanted = Subscription((topics.INGEST_DEVICES, topics.INGEST_MEDIA))
        self._consumer = self.subscribe("test", wanted)

    def publish(self, outputs):
        if self.down:
            self.refusals += 1
            raise UnavailableError("the bus is down")
        super().publish(outputs)
        for record in self._consumer.poll(10_000, 0):
            seen = self.reports if record.topic is topics.INGEST_DEVICES else self.media
            seen.append(record.topic.decode(record.value))

    def values(self):
        """Each reading so far, as (device, field, value or state)."""
        return [
            (
                report.observation.source,
                each.sensor,
                each.state if each.HasField("state") else each.value,
            )
            for report in list(self.reports)
            for each in report.observation.readings.readings
        ]

    def wait_for(self, *reading):
        eventually(lambda: reading in self.values())


class Clock:
    def __init__(self, ahead_s=0):
        self.ahead_s = ahead_s

    def __call__(self):
        return time.time() + self.ahead_s


@contextmanager
def connector(section, bus=None, **host):
    """Yields its bus."""
    bus = bus or WatchedBus()
    service = SERVICES.create("connector", section, "connector", Host(bus, None, **host))
    with closing(service):
        service.load()
        yield bus


def connected(kind, source):
    return REGISTRY.get_sample_value(
        "mirepoix_connector_connected", {"kind": kind, "source": source}
    )


def counted(kind, source, outcome):
    labels = {"kind": kind, "source": source, "outcome": outcome}
    return REGISTRY.get_sample_value("mirepoix_connector_messages_total", labels) or 0
