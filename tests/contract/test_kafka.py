"""What holds on Kafka alone."""

import threading
from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.kafka import KafkaBus
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.runner_pb2 import Checkpoint
from tests.support import eventually
from tests.support.buses import Counting, ids, numbered, take, worker_for

READINGS = Subscription((topics.OBSERVATIONS_SENSOR,))
ALERTS = Subscription((topics.ALERTS,))
MINUTE, DAY = 60_000, 86_400_000


@pytest.fixture
def admin(broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker)) as client:
        yield client


def test_missing_topics_are_created_with_their_retention(kafka_bus, kafka_settings, admin):
    def config(name, key):
        topic = kafka_settings.prefix + name
        return admin.describe_configs([ConfigResource("TOPIC", topic)])["topic"][topic][key][
            "value"
        ]

    brief = ["ingest.media", "embeddings", "contexts"]
    brief += [f"observations.{each}" for each in ("vision", "audio", "text")]
    kept = dict.fromkeys(brief, 10 * MINUTE)
    kept |= dict.fromkeys(["ingest.readings", "observations.sensor", "detections"], DAY)
    kept |= dict.fromkeys(["alerts", "dead-letters"], 7 * DAY)
    for name, retention_ms in kept.items():
        assert int(config(name, "retention.ms")) == retention_ms
        assert int(config(name, "segment.ms")) < retention_ms
    assert config("guard-state", "cleanup.policy") == "compact"


def test_reading_a_table_logs_no_warning(kafka_bus, caplog):
    assert not kafka_bus.table(topics.KITCHENS).rows()
    assert "auto-commit" not in caplog.text


def test_what_was_not_committed_comes_again(kafka_bus):
    kafka_bus.publish(numbered([1, 2]))
    for _ in range(2):
        with closing(kafka_bus.subscribe("group", READINGS)) as consumer:
            assert ids(take(consumer, 2)) == ["1", "2"]


def test_a_consumer_joins_even_if_its_polls_keep_timing_out(kafka_bus):
    kafka_bus.publish(numbered([1]))
    for attempt in range(10):
        with closing(kafka_bus.subscribe(f"group {attempt}", READINGS)) as consumer:
            for _ in range(100):
                consumer.poll(1, 0.002)
            kafka_bus.publish(numbered([2]))
            assert take(consumer, 1)


def test_a_crash_between_checkpoint_and_commit_counts_nothing_twice(kafka_bus):
    with closing(kafka_bus.subscribe("watcher", ALERTS)) as watcher:
        crashing = worker_for(Counting(), kafka_bus)
        crashing.consumer.commit = lambda undone: None
        with closing(crashing.consumer):
            kafka_bus.publish(numbered([1, 2]))
            assert ids(take(watcher, 2, crashing)) == ["1", "2"]
        heir = worker_for(Counting(), kafka_bus)
        with closing(heir.consumer):
            kafka_bus.publish(numbered([3]))
            assert ids(take(watcher, 1, heir)) == ["3"]


def test_a_former_owners_late_checkpoint_is_ignored(kafka_bus):
    for epoch, state in ((2, b"7"), (1, b"3")):
        checkpoint = Checkpoint(epoch=epoch, state=state)
        kafka_bus.publish([Outgoing(topics.GUARD_STATE, "home", checkpoint)])
    worker = worker_for(Counting(), kafka_bus)
    with closing(worker.consumer), closing(kafka_bus.subscribe("watcher", ALERTS)) as watcher:
        kafka_bus.publish(numbered([1]))
        assert ids(take(watcher, 1, worker)) == ["8"]


def test_a_second_replica_takes_over_some_kitchens_with_their_state(kafka_bus):
    kitchens = [f"kitchen {number}" for number in range(8)]
    handlers, stop = [Counting(), Counting()], threading.Event()

    def run(handler):
        worker = worker_for(handler, kafka_bus)
        with closing(worker.consumer):
            while not stop.is_set():
                worker.step()

    threads = [threading.Thread(target=run, args=(handler,)) for handler in handlers]
    with closing(kafka_bus.subscribe("watcher", ALERTS)) as watcher:
        try:
            for count, (thread, handler) in enumerate(zip(threads, handlers, strict=True), 1):
                thread.start()
                eventually(lambda handler=handler: handler.counts is not None)
                kafka_bus.publish([each for key in kitchens for each in numbered([count], key)])
                assert ids(take(watcher, 8)) == [str(count)] * 8
            first, second = (set(handler.counts) for handler in handlers)
        finally:
            stop.set()
            for thread in threads:
                thread.join()
    assert first
    assert second
    assert sorted([*first, *second]) == kitchens


def test_topics_made_by_hand_are_completed_and_checked(kafka_settings, admin):
    name = kafka_settings.prefix + "detections"
    layout = {"num_partitions": 3, "configs": {"max.message.bytes": "1000000"}}
    admin.create_topics({name: layout}, wait_for_metadata=True)
    with closing(KafkaBus(kafka_settings)) as bus:
        resource = ConfigResource("TOPIC", name)
        eventually(lambda: "retention.ms" in admin.describe_configs([resource])["topic"][name])
        with pytest.raises(PreconditionError, match="equal numbers of partitions"):
            bus.subscribe("guard", Subscription((topics.OBSERVATIONS_SENSOR, topics.DETECTIONS)))
        with pytest.raises(InvalidInputError, match=r"max\.message\.bytes"):
            bus.publish([Outgoing(topics.DETECTIONS, "home", Observation(text="x" * 2_000_000))])
