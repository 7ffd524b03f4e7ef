"""Where a worker ends a large batch early."""

from unittest.mock import Mock

from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.runner.checkpoints import REMEMBERED
from mirepoix.runner.service import BULK, Handler
from mirepoix.v1.alert_pb2 import Alert
from tests.support.buses import Counting, numbered, worker_for


def test_an_alert_does_not_wait_for_the_rest_of_a_backlog():
    bus, published_after = EmbeddedBus(), []
    watcher = bus.subscribe("watcher", Subscription((topics.ALERTS,)))

    class AlertingOnce(Handler):
        subscription = Subscription((topics.OBSERVATIONS_SENSOR,))
        batch_size = BULK

        def handle(self, message, record):
            if watcher.poll(1, 0):
                published_after.append(int(message.id))
            return [Outgoing(topics.ALERTS, record.key, Alert())] if message.id == "0" else []

    worker = worker_for(AlertingOnce(), bus)
    bus.publish(numbered(range(3 * REMEMBERED)))
    worker.step(0)
    assert published_after == [REMEMBERED]


def test_a_replica_that_loses_its_keys_before_their_checkpoint_commits_nothing(monkeypatch):
    bus, handler = EmbeddedBus(), Counting()
    handler.batch_size = BULK
    worker = worker_for(handler, bus)
    watcher = bus.subscribe("watcher", Subscription((topics.ALERTS,)))
    monkeypatch.setattr(worker.consumer, "owns", watcher.caught_up)
    monkeypatch.setattr(worker.consumer, "commit", commit := Mock())
    bus.publish(numbered(range(2 * REMEMBERED)))
    worker.step(0)
    assert not watcher.caught_up()
    commit.assert_not_called()
