import sqlite3
from contextlib import closing

import pytest

from mirepoix import metrics
from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.embedded import MAX_RECORDS, EmbeddedBus
from mirepoix.errors import UnavailableError
from mirepoix.v1.kitchen_pb2 import Kitchen
from tests.support.buses import ids, numbered


def test_a_full_queue_that_sheds_drops_and_counts_the_oldest():
    bus = EmbeddedBus()
    consumer = bus.subscribe("shedding", Subscription((topics.OBSERVATIONS_SENSOR,), sheds=True))
    bus.publish(numbered(range(MAX_RECORDS + 5)))
    assert ids(consumer.poll(1, 0)) == ["5"]
    assert metrics.SHED.labels("shedding").collect()[0].samples[0].value == 5


def test_any_other_full_queue_refuses_and_loses_nothing():
    bus = EmbeddedBus(publish_timeout_s=0.01)
    consumer = bus.subscribe("guard", Subscription((topics.OBSERVATIONS_SENSOR,)))
    bus.publish(numbered(range(MAX_RECORDS)))
    with pytest.raises(UnavailableError, match="guard has fallen behind"):
        bus.publish(numbered(["one more"]))
    assert ids(consumer.poll(2 * MAX_RECORDS, 0)) == list(map(str, range(MAX_RECORDS)))


def test_what_a_group_left_undone_comes_back_after_a_crash(tmp_path):
    subscription = Subscription((topics.OBSERVATIONS_SENSOR,))
    bus = EmbeddedBus(tmp_path)
    consumer = bus.subscribe("guard", subscription)
    bus.publish(numbered(range(3)))
    consumer.poll(1, 0)
    consumer.commit()
    [polled] = consumer.poll(1, 0)
    bus = EmbeddedBus(tmp_path)
    consumer = bus.subscribe("guard", subscription)
    bus.publish(numbered([3]))
    records = consumer.poll(10, 0)
    assert ids(records) == ["1", "2", "3"]
    assert records[0] == polled
    assert sorted(records, key=lambda each: each.offset) == records


def test_offsets_rise_across_a_restart_though_the_clock_is_set_back(tmp_path):
    offsets = []
    for now in (2e9, 1e9):
        bus = EmbeddedBus(tmp_path, lambda now=now: now)
        consumer = bus.subscribe("guard", Subscription((topics.OBSERVATIONS_SENSOR,)))
        bus.publish(numbered([1]))
        offsets += [record.offset for record in consumer.poll(1, 0)]
        consumer.commit()
    assert offsets[0] < offsets[1]


def test_media_and_detections_never_reach_the_disk(tmp_path):
    bus = EmbeddedBus(tmp_path)
    bus.subscribe("vision", Subscription((topics.OBSERVATIONS_VISION,), sheds=True))
    bus.subscribe("guard", Subscription((topics.DETECTIONS,)))
    for topic in (topics.OBSERVATIONS_VISION, topics.DETECTIONS):
        bus.publish(numbered(["private"], topic=topic))
    assert not any(b"private" in file.read_bytes() for file in tmp_path.iterdir())


def test_readings_pass_a_broken_disk_but_a_setting_is_refused(tmp_path):
    bus = EmbeddedBus(tmp_path)
    consumer = bus.subscribe("guard", Subscription((topics.OBSERVATIONS_SENSOR,)))
    with closing(sqlite3.connect(tmp_path / "bus.sqlite3")) as locker:
        locker.execute("BEGIN IMMEDIATE")
        bus.publish(numbered(["hot pan"]))
        assert ids(consumer.poll(1, 0)) == ["hot pan"]
        with pytest.raises(UnavailableError, match="locked"):
            bus.publish([Outgoing(topics.KITCHENS, "home", Kitchen(name="home"))])
    assert bus.table(topics.KITCHENS).rows() == {}
