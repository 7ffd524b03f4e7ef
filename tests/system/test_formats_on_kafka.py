"""Topics that others write, on a real broker, read by `mirepoix serve gateway guard`."""

import json
import time
import uuid
from contextlib import closing, contextmanager

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.admin import ConfigResource

from mirepoix import client
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL
from tests.support import eventually
from tests.support.commands import Served
from tests.support.payloads import TIME_ZONE, WRITERS, Sample, Sent

CODECS = ["gzip", "snappy", "lz4", "zstd"]
THEIR_SETTINGS = {"retention.ms": "31536000000"}


class Site:
    """A broker, and the settings of a gateway that reads it."""

    def __init__(self, broker, folder):
        self.broker = broker
        self.prefix = f"t{uuid.uuid4().hex[:8]}-"
        self._folder = folder
        self._topics = []
        self._mappings = []

    def bind(self, topic, format, **binding):
        self._topics.append({"name": self.prefix + topic, "format": format, **binding})

    def map(self, kitchen, mappings):
        self._mappings += [each | {"kitchen": kitchen} for each in mappings]

    @contextmanager
    def served(self):
        env = {
            "MIREPOIX_HOME": str(self._folder),
            "MIREPOIX_KAFKA__SERVERS": self.broker,
            "MIREPOIX_KAFKA__PREFIX": self.prefix,
            "MIREPOIX_KAFKA__PARTITIONS": "2",
        }
        settings = {
            "gateway": {"topics": self._topics},
            "kitchens": {"tasmota": {"time_zone": TIME_ZONE}},
            "mappings": self._mappings,
        }
        (self._folder / "mirepoix.yaml").write_text(json.dumps(settings))
        with (
            Served(self._folder / "log", "gateway", "guard", env=env) as self.server,
            self.server.connect() as self.connection,
        ):
            yield self

    def send(self, topic, messages, **options):
        with closing(KafkaProducer(bootstrap_servers=self.broker, **options)) as producer:
            sends = [
                producer.send(self.prefix + topic, data, key and key.encode())
                for key, data in messages
            ]
            for send in sends:
                send.get(30)

    def critical(self, kitchen):
        alerts = (each.alert for each in self.connection.watch(kitchen, timeout_s=90))
        return next(alert for alert in alerts if alert.severity == SEVERITY_CRITICAL)

    def causes(self, topic):
        letters = self.server.events("dead letter")
        return [each["cause"] for each in letters if each["topic"] == self.prefix + topic]


def overheating(name):
    writer, now = WRITERS[name](), round(time.time())
    samples = [Sample(now - 12 + 3 * step, 330 + step, 25, 0) for step in range(5)]
    return [*writer.announce(), *(sent for each in samples for sent in writer.write(each))]


def smoke(device):
    return Sent(f"zigbee2mqtt/{device}", b'{"smoke":true}')


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    site = Site(broker, tmp_path_factory.mktemp("site"))
    for name, writer in WRITERS.items():
        site.bind(name, name, only_kitchens=[name])
        # Telegraf's two formats name their device alike, and a field is mapped only once.
        site.map(name, writer().mappings() if name != "influx" else [])
    for name in [*CODECS, "faults"]:
        site.bind(name, "senml", kitchen=name)
    site.bind("bound", "protobuf", only_kitchens=["ours", "ours too"])
    site.bind("shared", "zigbee2mqtt", only_kitchens=["upstairs"])
    site.map("downstairs", [{"device": "neighbour"}])
    with site.served():
        yield site


@pytest.mark.parametrize("name", WRITERS)
def test_a_format_on_its_own_topic_raises_a_critical(name, site):
    site.send(name, overheating(name))
    alert = site.critical(name)
    assert (alert.kind, alert.late) == ("pan-overheating", False)
    assert 330 <= alert.reading.value <= 334
    assert site.causes(name) == []


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_batches_are_read(codec, site):
    site.send(codec, overheating("senml"), compression_type=codec, linger_ms=100)
    assert site.critical(codec).kind == "pan-overheating"


def test_bad_records_are_dead_letters_and_those_behind_them_are_read(site):
    keyless = [Sent(None, data) for _, data in overheating("senml")]
    bad = [Sent("a", None), Sent("a", b"\xff\x00"), Sent("a", b"[" * 100_000)]
    site.send("faults", bad + keyless)
    assert site.critical("faults").kind == "pan-overheating"
    eventually(lambda: len(site.causes("faults")) == 2)
    assert "not JSON" in site.causes("faults")[0]
    assert "nested more than 16" in site.causes("faults")[1]


def test_a_bound_topic_cannot_name_another_kitchen(site):
    sent = [client.readings(name, {"smoke alarm": (1, "")}) for name in ("theirs", "ours")]
    site.send("bound", [Sent("one key", each.SerializeToString()) for each in sent])
    assert site.critical("ours").kind == "smoke-alarm"
    assert eventually(lambda: site.causes("bound")) == [
        "its topic is not bound to the kitchen 'theirs'"
    ]
    assert list(site.connection.alerts("theirs")) == []


def test_a_bound_topic_cannot_pose_as_another_kitchens_device(site):
    site.send("shared", [smoke("neighbour")])
    assert site.critical("upstairs").kind == "smoke-alarm"
    assert list(site.connection.alerts("downstairs")) == []


def test_a_topics_history_and_settings_are_left_alone_and_a_restart_misses_nothing(
    broker, tmp_path
):
    site = Site(broker, tmp_path)
    topic = f"{site.prefix}theirs"
    site.bind("theirs", "zigbee2mqtt")
    for kitchen in ("before", "during", "between"):
        site.map(kitchen, [{"device": kitchen}])
    with closing(KafkaAdminClient(bootstrap_servers=broker)) as admin:
        layout = {"num_partitions": 1, "replication_factor": 1, "configs": THEIR_SETTINGS}
        admin.create_topics({topic: layout})
        site.send("theirs", [smoke("before")])
        with site.served():
            site.send("theirs", [smoke("during")])
            assert site.critical("during").kind == "smoke-alarm"
            site.server.stop()
        site.send("theirs", [smoke("between")])
        with site.served():
            assert site.critical("between").kind == "smoke-alarm"
            assert list(site.connection.alerts("before")) == []
        found = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="modified")
    assert {key: each["value"] for key, each in found["topic"][topic].items()} == THEIR_SETTINGS
    reader = KafkaConsumer(topic, bootstrap_servers=broker, auto_offset_reset="earliest")
    with closing(reader):
        assert next(reader).key == b"zigbee2mqtt/before"
