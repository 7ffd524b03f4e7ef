"""What both buses promise."""

import time
from contextlib import closing

import pytest

from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.messages import MAX_MESSAGE_BYTES
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Media, Observation
from mirepoix.v1.runner_pb2 import Checkpoint
from tests.support import eventually
from tests.support.buses import ids, messages, numbered, take

READINGS = Subscription((topics.OBSERVATIONS_SENSOR,))


def test_each_key_arrives_whole_and_in_order_with_distinct_positions(bus):
    with closing(bus.subscribe("group", READINGS)) as consumer:
        for number in range(50):
            bus.publish(numbered([number], "a") + numbered([number], "厨房 b"))
        records = take(consumer, 100)
    for key in ("a", "厨房 b"):
        assert ids(each for each in records if each.key == key) == list(map(str, range(50)))
    assert len({record.position for record in records}) == 100
    assert records[0].append_time_ms / 1000 == pytest.approx(time.time(), abs=120)


def test_every_group_gets_its_own_topics_and_no_others(bus):
    both = Subscription((topics.OBSERVATIONS_SENSOR, topics.OBSERVATIONS_TEXT))
    with closing(bus.subscribe("one", READINGS)) as one, closing(bus.subscribe("two", both)) as two:
        bus.publish(numbered([1], topic=topics.OBSERVATIONS_TEXT) + numbered([2]))
        assert sorted(ids(take(two, 2))) == ["1", "2"]
        assert ids(take(one, 1)) == ["2"]
        assert one.poll(10, 0.2) == []


def test_a_poll_keeps_to_its_size_and_a_consumer_knows_when_it_is_behind(bus):
    with closing(bus.subscribe("group", READINGS)) as consumer:
        bus.publish(numbered(range(10)))
        first = eventually(lambda: consumer.poll(3, 0.1))
        assert len(first) <= 3
        assert not consumer.caught_up()
        take(consumer, 10 - len(first))
        eventually(lambda: not consumer.poll(1, 0.05) and consumer.caught_up())


def test_a_message_of_the_greatest_size_passes(bus):
    photo = Observation(picture=Media(data=bytes(MAX_MESSAGE_BYTES)))
    with closing(bus.subscribe("group", Subscription((topics.OBSERVATIONS_VISION,)))) as consumer:
        bus.publish([Outgoing(topics.OBSERVATIONS_VISION, "home", photo)])
        assert messages(take(consumer, 1)) == [photo]


def test_a_restart_keeps_compacted_topics_and_repeats_nothing_committed(open_bus):
    with open_bus() as bus, closing(bus.subscribe("group", READINGS)) as consumer:
        for key, state in (("a", b"old"), ("b", b"only"), ("a", b"new")):
            bus.publish([Outgoing(topics.GUARD_STATE, key, Checkpoint(state=state))])
        bus.publish(numbered([1]))
        take(consumer, 1)
        consumer.commit()
    with open_bus() as bus, closing(bus.subscribe("group", READINGS)) as consumer:
        bus.publish(numbered([2]))
        assert ids(take(consumer, 1)) == ["2"]
        assert consumer.reassigned()
        assert not consumer.reassigned()
        stored = consumer.read_compacted(topics.GUARD_STATE)
        latest = {record.key: Checkpoint.FromString(record.value).state for record in stored}
    assert latest == {"a": b"new", "b": b"only"}


def test_a_table_follows_writes_and_deletions_and_outlives_its_process(open_bus):
    def write(bus, name, zone):
        kitchen = Kitchen(name=name, time_zone=zone) if zone else Kitchen()
        bus.publish([Outgoing(topics.KITCHENS, name, kitchen)])

    with open_bus() as bus:
        write(bus, "early", "UTC")
        table = bus.table(topics.KITCHENS)
        first = table.rows()
        assert table.rows() is first
        write(bus, "early", None)
        write(bus, "late", "UTC")
        write(bus, "late", "Asia/Tokyo")
        table.sync()
        assert (list(first), list(table.rows())) == (["early"], ["late"])
    with open_bus() as bus:
        rows = bus.table(topics.KITCHENS).rows()
        assert rows == {"late": Kitchen(name="late", time_zone="Asia/Tokyo")}


def test_one_keys_latest_can_be_read_and_outlasts_an_erasure(bus):
    rows = [("home", b"old"), ("flat", b"other"), ("home", b"new")]
    bus.publish([Outgoing(topics.GUARD_STATE, key, Checkpoint(state=state)) for key, state in rows])
    bus.erase("home", 2e9)
    assert Checkpoint.FromString(bus.latest(topics.GUARD_STATE, "home")).state == b"new"
    assert bus.latest(topics.GUARD_STATE, "nobody") == b""
