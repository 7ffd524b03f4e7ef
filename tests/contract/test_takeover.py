"""A crash, a freeze or a retry at the worst moment loses nothing and doubles nothing."""

import itertools
import time
import uuid
from contextlib import ExitStack, closing, suppress

import pytest

from mirepoix import client
from mirepoix.bus import Outgoing, Subscription, kafka, kafka_sender, topics
from mirepoix.bus.kafka import KafkaBus
from mirepoix.errors import UnavailableError
from mirepoix.settings import KafkaSettings
from mirepoix.v1.alert_pb2 import Alert
from tests.support import eventually, freeze
from tests.support.broker import Broker
from tests.support.buses import Counting, ids, numbered, take, worker_for

ALERTS = Subscription((topics.ALERTS,))


class Timed(Counting):
    """Like a timer's incident, its one alert would have another id if it were raised again."""

    def tick(self, now):
        if "timer" not in self.counts:
            self.counts["timer"] = 1
            yield Outgoing(topics.ALERTS, "timer", Alert(id=str(uuid.uuid4())))

    def handle(self, message, record):
        return [Outgoing(topics.ALERTS, record.key, Alert(id="end"))]


class CrashError(BaseException):
    pass


@pytest.mark.parametrize("writes", [1, 2])
def test_a_crash_after_any_write_leaves_a_timers_alert_one_id(open_bus, monkeypatch, writes):
    with open_bus() as bus, closing(bus.subscribe("watcher", ALERTS)):
        publish, count = bus.publish, itertools.count(1)

        def crashing(outputs):
            publish(outputs)
            if next(count) == writes:
                raise CrashError

        monkeypatch.setattr(bus, "publish", crashing)
        worker = worker_for(Timed(), bus)
        with closing(worker.consumer), pytest.raises(CrashError):
            eventually(worker.step)
    with open_bus() as bus, closing(bus.subscribe("watcher", ALERTS)) as watcher:
        heir, seen = worker_for(handler := Timed(), bus), []
        with closing(heir.consumer):
            eventually(lambda: heir.step() or "timer" in (handler.counts or ()))
            bus.publish(numbered([1], "timer"))
            while "end" not in seen:
                seen += ids(take(watcher, 1, heir))
    assert len(set(seen) - {"end"}) == 1


def test_an_observation_sent_again_counts_once_but_a_reused_id_hides_nothing(open_bus):
    def pan(value, at):
        made = client.readings("home", {"pan": (value, "°C")}, time=at)
        made.id = "the same"
        return Outgoing(topics.OBSERVATIONS_SENSOR, "home", made)

    first = [pan(100, 1), pan(200, 1), pan(200, 2)]
    for sent, expected in (first, ["1", "2", "3"]), ([*first, pan(200, 3)], ["4"]):
        with open_bus() as bus, closing(bus.subscribe("watcher", ALERTS)) as watcher:
            worker = worker_for(handler := Counting(), bus)
            with closing(worker.consumer):
                bus.publish(sent)
                assert ids(take(watcher, len(expected), worker)) == expected
                eventually(lambda worker=worker: not worker.step(0.05) and worker.idle)
                assert handler.counts == {"home": int(expected[-1])}
                watcher.commit()


def test_a_replica_that_froze_and_lost_its_kitchens_publishes_nothing(kafka_settings):
    settings = kafka_settings.model_copy(update={"session_timeout_s": 6})

    class Freezing(Counting):
        def handle(self, message, record):
            frozen.consumer._consumer._coordinator._disable_heartbeat()
            heir = worker_for(Counting(), bus)
            with closing(heir.consumer):
                assert ids(take(watcher, 1, heir)) == ["1"]
            yield Outgoing(topics.ALERTS, record.key, Alert(id="from the past"))

    with closing(KafkaBus(settings)) as bus, closing(bus.subscribe("watcher", ALERTS)) as watcher:
        frozen = worker_for(handler := Freezing(), bus)
        with closing(frozen.consumer):
            bus.publish(numbered([1]))
            eventually(frozen.step)
            handler.__class__ = Counting
            bus.publish(numbered([2]))
            assert ids(take(watcher, 1, frozen)) == ["2"]
            # Its other partition is idle. Unless that is known, its timers never run again.
            eventually(lambda: not frozen.step() and frozen.idle, 20)


def test_a_batch_that_a_rebalance_interrupts_is_done_again(kafka_bus):
    class Interrupted(Counting):
        def flush(self):
            self.flush = tuple
            worker.consumer._assignments.rejoin()
            return ()

    worker = worker_for(Interrupted(), kafka_bus)
    with closing(worker.consumer), closing(kafka_bus.subscribe("watcher", ALERTS)) as watcher:
        kafka_bus.publish(numbered([1, 2]))
        assert ids(take(watcher, 2, worker)) == ["1", "2"]


def test_time_does_not_pass_for_a_replica_that_is_out_of_touch(kafka_bus, monkeypatch):
    handler, ticks = Counting(), []
    handler.tick = lambda now: ticks.append(now) or ()
    worker = worker_for(handler, kafka_bus)
    with closing(worker.consumer):
        eventually(lambda: worker.step() or ticks)
        worker.consumer._assignments.rejoin()
        monkeypatch.setattr(worker.consumer, "poll", lambda *_: time.sleep(0.3) or [])
        ticks.clear()
        for _ in range(4):
            worker.step()
    assert not ticks
    assert worker.lag_s() > 1


@pytest.mark.timeout(300)
def test_every_send_fails_in_time_while_the_broker_is_down(tmp_path, monkeypatch):
    def connected():
        with suppress(UnavailableError):
            bus = cleanup.enter_context(closing(KafkaBus(settings)))
            bus.publish(numbered([0]))
            return bus

    for module in (kafka, kafka_sender):
        monkeypatch.setattr(module, "TIMEOUT_MS", 3000)
    monkeypatch.setattr(kafka, "BUILT_IN", [topics.OBSERVATIONS_SENSOR])
    broker = Broker(tmp_path)
    settings = KafkaSettings(servers=broker.address, partitions=1)
    with ExitStack() as cleanup:
        broker.start()
        cleanup.callback(broker.kill)
        bus = eventually(connected, 120)
        # Frozen, so that the first send has left, and is being tried again when it expires.
        freeze(broker.process)
        for number in (1, 2, 3):
            with pytest.raises(UnavailableError, match="Kafka at"):
                bus.publish(numbered([number]))
