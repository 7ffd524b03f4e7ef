"""What the runner promises a handler, on both buses."""

import time
from contextlib import closing

import pytest

from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.errors import InvalidInputError, UnavailableError
from mirepoix.runner.checkpoints import REMEMBERED
from mirepoix.runner.service import BULK, Handler
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.observation_pb2 import Media, Observation
from tests.support import eventually
from tests.support.buses import Counting, ids, messages, numbered, take, worker_for

ALERTS = Subscription((topics.ALERTS,))


class Echo(Handler):
    subscription = Subscription((topics.OBSERVATIONS_SENSOR,))

    def __init__(self):
        self.outages = 2
        self.handled = 0
        self.handled_at_ticks = []

    def handle(self, message, record):
        self.handled += 1
        if message.id == "bug":
            raise KeyError("private words")
        if message.id == "outage" and self.outages:
            self.outages -= 1
            raise UnavailableError("down")
        yield Outgoing(topics.ALERTS, record.key, Alert(id=message.id))
        if message.id == "half":
            raise InvalidInputError("half of it is wrong")

    def tick(self, now):
        self.handled_at_ticks.append(self.handled)
        return ()


def test_failures_become_dead_letters_an_outage_is_outlasted_and_the_rest_go_on(bus):
    worker = worker_for(Echo(), bus)
    photo = Observation(id="bug", picture=Media(data=b"a face"))
    watched = Subscription((topics.ALERTS, topics.DEAD_LETTERS))
    with closing(worker.consumer), closing(bus.subscribe("watcher", watched)) as watcher:
        bus.publish(numbered(["half", "bug"]))
        bus.publish([Outgoing(topics.OBSERVATIONS_SENSOR, "home", photo)])
        bus.publish(numbered(["outage", "good"]))
        records = take(watcher, 6, worker)
    assert ids(each for each in records if each.topic == topics.ALERTS) == [
        "half",
        "outage",
        "good",
    ]
    half, bug, media = messages(each for each in records if each.topic == topics.DEAD_LETTERS)
    assert (half.code, half.cause) == ("INVALID_ARGUMENT", "half of it is wrong")
    assert Observation.FromString(half.payload).id == "half"
    assert bug.code == "INTERNAL"
    assert "private" not in bug.cause
    assert media.payload == b""


def test_ticks_pause_while_a_backlog_is_worked_off(bus):
    handler = Echo()
    handler.batch_size = 1
    seconds = iter(range(10**6))
    worker = worker_for(handler, bus, clock=lambda: time.time() + next(seconds))
    with closing(worker.consumer):
        bus.publish(numbered(range(20)))
        eventually(lambda: worker.step(0.05) is not None and 20 in handler.handled_at_ticks)
    assert set(handler.handled_at_ticks) <= {0, 20}


def test_only_a_handler_that_sheds_skips_stale_messages(bus):
    for sheds in (True, False):
        handler = Echo()
        topic = topics.OBSERVATIONS_VISION if sheds else topics.OBSERVATIONS_SENSOR
        handler.subscription = Subscription((topic,), sheds)
        worker = worker_for(handler, bus, clock=lambda: time.time() + 3600)
        with closing(worker.consumer):
            bus.publish(numbered([1], topic=topic))
            eventually(worker.step)
        assert handler.handled == (0 if sheds else 1)


def test_state_carries_on_after_a_restart(open_bus):
    for sent, expected in (([1, 2], "2"), ([3], "3")):
        with open_bus() as bus, closing(bus.subscribe("watcher", ALERTS)) as watcher:
            worker = worker_for(Counting(), bus)
            with closing(worker.consumer):
                bus.publish(numbered(sent))
                assert ids(take(watcher, len(sent), worker))[-1] == expected
                watcher.commit()


def test_a_crash_in_a_large_batch_repeats_no_more_than_the_guard_remembers(open_bus):
    class Crashing(Echo):
        batch_size = BULK

        def handle(self, message, record):
            if message.id == "700":
                raise SystemExit
            return super().handle(message, record)

    with open_bus() as bus:
        worker = worker_for(Crashing(), bus)
        bus.publish(numbered(range(800)))
        with closing(worker.consumer), pytest.raises(SystemExit):
            eventually(lambda: worker.step(0.05) is None)
    with open_bus() as bus, closing(bus.subscribe(worker.group, Echo.subscription)) as heir:
        first = int(ids(take(heir, 1))[0])
    assert 700 - REMEMBERED <= first <= 700
