"""Services on a database, called directly."""

from contextlib import closing, contextmanager

from mirepoix.bus import Record, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.settings import SERVICES
from mirepoix.v1.alert_pb2 import TRANSITION_OPENED, Alert

NOW = 1_800_000_000


@contextmanager
def replica(name, folder, database):
    """It has a bus of its own, so it hears nothing of other replicas but through the database."""
    host = Host(EmbeddedBus(), None, folder, lambda: NOW, database=database)
    with closing(SERVICES.create(name, None, name, host)) as service:
        service.load()
        yield service


def alert(name, sequence=1, kitchen="home", **fields):
    fields = {"transition": TRANSITION_OPENED, "open_time": timestamp(NOW - 100), **fields}
    return Alert(id=name, sequence=sequence, kitchen=kitchen, **fields)


def take(gateway, *messages):
    """Alerts and explanations, as if from the bus."""
    for message in messages:
        topic = topics.ALERTS if isinstance(message, Alert) else topics.EXPLANATIONS
        record = Record(topic, message.kitchen, b"", NOW * 1000)
        gateway.handlers[f"gateway.{topic.name}"].handle(message, record)
