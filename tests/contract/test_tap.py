"""What a tap on either bus promises."""

from contextlib import closing

from kafka import KafkaAdminClient

from mirepoix.bus import Subscription, topics
from mirepoix.bus.embedded import MAX_RECORDS, EmbeddedBus
from tests.support.buses import ids, numbered, take

SENSOR, TEXT = topics.OBSERVATIONS_SENSOR, topics.OBSERVATIONS_TEXT
KEYS = "home", "flat 1", "flat 2", "厨房"


def test_a_tap_gets_only_its_keys_new_messages_and_takes_none_from_a_group(bus):
    with closing(bus.subscribe("group", Subscription((SENSOR,)))) as consumer:
        bus.publish(numbered([0]))
        taps = [bus.tap([SENSOR, TEXT], key) for key in KEYS]
        for key in KEYS:
            bus.publish(numbered([1, 2], key) + numbered([3], key, TEXT))
            bus.publish(numbered([4], key, topics.OBSERVATIONS_VISION))
        for key, tap in zip(KEYS, taps, strict=True):
            with closing(tap):
                records = list(tap.drain(0.05))
                assert {each.key for each in records} == {key}
                assert sorted(ids(records)) == ["1", "2", "3"]
                assert (list(tap.drain(0.05)), tap.missed) == ([], 0)
        assert len(take(consumer, 9)) == 9


def test_an_unread_tap_holds_up_nothing_and_counts_what_it_lost():
    bus = EmbeddedBus(publish_timeout_s=0)
    tap = bus.tap([SENSOR], "home")
    bus.publish(numbered(range(MAX_RECORDS)))
    bus.publish(numbered(range(MAX_RECORDS, MAX_RECORDS + 5)))
    assert ids(tap.drain(0)) == list(map(str, range(5, MAX_RECORDS + 5)))
    assert tap.missed == 5


def test_a_tap_counts_what_kafka_deleted_before_it_was_read(kafka_bus):
    with (
        closing(kafka_bus.tap([SENSOR], "home")) as tap,
        closing(KafkaAdminClient(**kafka_bus.connection())) as admin,
    ):
        kafka_bus.publish(numbered(range(10)))
        admin.delete_records(dict.fromkeys(tap._partitions, 7))
        assert (ids(tap.drain(0.05)), tap.missed) == (["7", "8", "9"], 7)
