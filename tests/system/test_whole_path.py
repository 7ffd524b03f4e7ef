"""A real pan fire, with real photos, sounds and text, gives the same alerts every way in."""

import math
import time
from contextlib import ExitStack, closing

import grpc
import numpy as np
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from kafka import KafkaProducer

from mirepoix import client
from mirepoix.bus import Subscription, topics
from mirepoix.bus.kafka import KafkaBus
from mirepoix.messages import MAX_MESSAGE_BYTES, plain_name, seconds, timestamp
from mirepoix.senses.waves import RATE, decode
from mirepoix.settings import SERVICES
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Severity
from mirepoix.v1.embedding_pb2 import (
    MODALITY_AUDIO,
    MODALITY_SENSOR,
    MODALITY_TEXT,
    MODALITY_VISION,
)
from mirepoix_lab.replay.sensor_log import SensorLog
from mirepoix_lab.simulation.sounds import as_wav
from tests.support import eventually
from tests.support.buses import messages, take
from tests.support.commands import Served, mirepoix

FROM_MODELS = [
    ("fire", "warning"),
    ("fire", "critical"),
    ("smoke-alarm", "warning"),
    ("smoke-alarm", "critical"),
]


def play(data, kitchen, send, gateway):
    """Send the story, and return its alerts: those of the models, and those of the readings."""

    def raised(count):
        def enough():
            stored = [
                each for each in gateway.alerts(kitchen) if each.transition != TRANSITION_CLEARED
            ]
            return len(stored) >= count and stored[::-1]

        return eventually(enough, 120)

    def media(make, file):
        return make(kitchen, (data / file).read_bytes(), source=make.__name__)

    for file in ("photos-full-size/05_000392.jpg", "fire/controlled-fire/kitchen-image1425.jpg"):
        send(media(client.picture, file))
    send(media(client.sound, min(data.glob("kitchen-sounds/val/frying-pan/*"))))
    send(media(client.sound, "spoken-orders/40.ogg"))
    send(media(client.picture, min(data.glob("fire/dangerous-fire/kitchen*"))))
    raised(1)
    send(client.text(kitchen, "Help, the oil has gone up in flames!", source="tablet"))
    raised(2)
    alarm = as_wav(decode((data / "other-sounds/smoke-alarm/0.ogg").read_bytes())[: 5 * RATE])
    for count in (3, 4):
        send(client.sound(kitchen, alarm, source="hall"))
        raised(count)

    start = round(time.time())
    for cue in SensorLog((data / "house-fires/SDC12.csv").read_bytes()).cues():
        cue.observation.kitchen = kitchen
        cue.observation.source_time.CopyFrom(timestamp(start + cue.offset_s))
        send(cue.observation)
    alerts = raised(10)
    levels = [(each.kind, plain_name(Severity.Name(each.severity))) for each in alerts]
    assert "the camera sees flames, and someone says" in alerts[1].reason
    return levels[:4], [
        (seconds(alert.event_time) - start, *level, alert.reason)
        for alert, level in zip(alerts[4:], levels[4:], strict=True)
    ]


@pytest.fixture(scope="module")
def expected(data):
    lines = mirepoix("replay", data / "house-fires/SDC12.csv", "--json").lines
    fields = ("offset_s", "kind", "severity", "reason")
    return FROM_MODELS, [tuple(line[field] for field in fields) for line in lines]


def test_embedded(data, expected, tmp_path):
    with Served(tmp_path / "log") as server, server.connect() as connection:
        watch = connection.watch("home", after_cursor=0, timeout_s=300)
        connection.ingest(client.picture("home", b"\xff\xd8\xff cut off"))
        assert play(data, "home", connection.ingest, connection) == expected
        assert next(watch).alert.kind == "fire"
        assert "cut off" in server.events("dead letter")[0]["cause"]

        photo = min(data.glob("fire/dangerous-fire/kitchen*"))
        frames = [client.picture("rpc", photo.read_bytes(), source="camera")] * 2
        first, second = (each.embeddings[0] for each in connection.encode_stream(frames))
        assert (first.novelty, second.novelty) == (1, 2)
        assert connection.classify(connection.fuse([first, second])).hazard.fire_belief > 0.5

        stored = list(connection.alerts())
        for command, file in (
            ("see", photo),
            ("replay", photo),
            ("hear", data / "spoken-orders/40.ogg"),
        ):
            remote = mirepoix(command, file, "--json", "--server", server.listening()["grpc"]).lines
            assert remote
            assert remote == mirepoix(command, file, "--json").lines
        assert len(list(connection.alerts())) - len(stored) <= 2  # Only the two may have cleared.
        assert {alert.kitchen for alert in connection.alerts()} == {"home"}
        server.stop()


def test_each_service_in_its_own_process_on_kafka(data, expected, tmp_path, kafka_settings):
    prefix = kafka_settings.prefix
    env = {"MIREPOIX_KAFKA__SERVERS": kafka_settings.servers, "MIREPOIX_KAFKA__PREFIX": prefix}
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(Served(tmp_path / f"{name}.log", name, env=env))
            for name in SERVICES.names()
        }
        clients = {name: stack.enter_context(each.connect(name)) for name, each in servers.items()}
        gateway = clients["gateway"]
        producer = stack.enter_context(
            closing(
                KafkaProducer(
                    bootstrap_servers=kafka_settings.servers,
                    compression_type="lz4",
                    max_request_size=2 * MAX_MESSAGE_BYTES,
                )
            )
        )

        def produce(observation):
            topic = "ingest.readings" if observation.HasField("readings") else "ingest.media"
            producer.send(prefix + topic, observation.SerializeToString(), b"\xffany key").get()

        bus = stack.enter_context(closing(KafkaBus(kafka_settings)))
        letters, contexts = (
            stack.enter_context(closing(bus.subscribe(topic.name, Subscription((topic,)))))
            for topic in (topics.DEAD_LETTERS, topics.CONTEXTS)
        )
        producer.send(prefix + "ingest.readings", b"\xff no protobuf").get()
        produce(client.readings("kafka", {"pan": (math.nan, "°C")}))
        produce(client.readings("kafka", {"pan": (200, "blorps")}))
        produce(client.picture("kafka", (data / "fire/no-fire/image1.jpg").read_bytes()[:3000]))
        produce(client.picture("kafka", bytes(MAX_MESSAGE_BYTES)))
        produce(client.sound("kafka", as_wav(np.zeros(0))))
        dead = messages(take(letters, 6))
        causes = " ".join(letter.cause for letter in dead)
        for cause in (
            "protobuf",
            "nan",
            "'blorps' is unknown",
            "cut off",
            "16 MiB",
            "clip is empty",
        ):
            assert cause in causes
        assert {letter.code for letter in dead} == {"INVALID_ARGUMENT"}
        assert {letter.topic for letter in dead if letter.payload} == {"ingest.readings"}

        assert play(data, "grpc", gateway.ingest, gateway) == expected
        assert play(data, "kafka", produce, gateway) == expected

        seen = set()

        def every_sense_and_a_transcript():
            for context in messages(contexts.poll(500, 0.1)):
                seen.update(
                    (i.embedding.modality, bool(i.embedding.parent_id)) for i in context.inputs
                )
            senses = (MODALITY_VISION, MODALITY_AUDIO, MODALITY_TEXT, MODALITY_SENSOR)
            return seen == {(each, False) for each in senses} | {(MODALITY_TEXT, True)}

        eventually(every_sense_and_a_transcript)
        for name, server in servers.items():
            with grpc.insecure_channel(server.listening()["grpc"]) as channel:
                listed = ProtoReflectionDescriptorDatabase(channel).get_services()
            assert (f"mirepoix.v1.{name.title()}Service" in listed) == (
                name not in ("guard", "connector", "notify")
            )
            assert f'mirepoix_ready{{service="{name}"}} 1.0' in server.metrics()
            server.stop()
