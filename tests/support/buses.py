import threading

from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.host import Host
from mirepoix.inference.local import LocalInference
from mirepoix.runner.service import StatefulHandler
from mirepoix.runner.worker import Worker
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.observation_pb2 import Observation
from tests.support import eventually


def numbered(numbers, key="home", topic=topics.OBSERVATIONS_SENSOR):
    return [Outgoing(topic, key, Observation(id=str(number), readings={})) for number in numbers]


def take(consumer, count, worker=None):
    """Poll, and step any worker, until at least `count` records have come."""
    records = []

    def enough():
        if worker:
            worker.step(0.05)
        records.extend(consumer.poll(1000, 0.05))
        return len(records) >= count

    eventually(enough)
    return records


def messages(records):
    return [record.topic.message.FromString(record.value) for record in records]


def ids(records):
    return [message.id for message in messages(records)]


def worker_for(handler, bus, **host):
    return Worker("test", handler, Host(bus, LocalInference(), **host), threading.Event())


class Counting(StatefulHandler):
    """Answers each message with how many its key has had."""

    subscription = Subscription((topics.OBSERVATIONS_SENSOR,))
    state_topic = topics.GUARD_STATE
    counts = None

    def handle(self, message, record):
        self.counts[record.key] = self.counts.get(record.key, 0) + 1
        yield Outgoing(topics.ALERTS, record.key, Alert(id=str(self.counts[record.key])))

    def snapshot(self, key):
        return str(self.counts.get(key, 0)).encode()

    def restore(self, snapshots):
        self.counts = {key: int(count) for key, count in snapshots.items()}
        return ()
