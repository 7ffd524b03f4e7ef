"""The real services and networks on a real Triton, in a process with no model library."""

from contextlib import suppress

import numpy as np
import pytest

from mirepoix import client as sending
from mirepoix.errors import UnavailableError
from mirepoix.runner.call import Call
from mirepoix.v1.classification_service_pb2 import FeelRequest
from mirepoix.v1.fusion_service_pb2 import FuseRequest
from mirepoix.vectors import unpack
from mirepoix_lab.census import MODEL_SERVICES
from tests.support import eventually
from tests.support.broker import free_port
from tests.support.commands import Served
from tests.support.triton import running_triton, shared_repository, write_repository

ABSENT = (
    "torch transformers openvino onnx onnxruntime huggingface_hub filelock librosa scipy sklearn"
)
READINGS = {"pan_temperature": (180, "°C"), "hob_power": (1800, "W")}


@pytest.fixture(scope="module")
def slim(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slim")
    (folder / "sitecustomize.py").write_text(
        f"import sys; sys.modules.update(dict.fromkeys({ABSENT.split()}))"
    )
    with running_triton(shared_repository()) as triton:
        env = {
            "PYTHONPATH": str(folder),
            "MIREPOIX_HOME": str(folder / "home"),
            "MIREPOIX_CACHE": str(folder / "cache"),
            "MIREPOIX_TRITON__ADDRESS": triton.address,
            "MIREPOIX_TRITON__DEADLINE_S": "120",
        }
        with Served(folder / "log", *MODEL_SERVICES, env=env) as server:
            with server.connect(timeout_s=300) as client:
                yield client
            assert not list((folder / "cache").rglob("*.onnx*"))


def cosine(*vectors):
    a, b = (each / np.linalg.norm(each) for each in map(unpack, vectors))
    return a @ b


def test_each_sense_and_the_fusion_match_those_in_process(slim, models, data):
    photo = min((data / "photos-full-size").rglob("*.jpg")).read_bytes()
    observations = [
        (sending.picture("k", photo), 0.97),  # In process it may run in int8.
        (sending.sound("k", (data / "spoken-orders/40.ogg").read_bytes()), 0.999),
        (sending.text("k", "the pan is smoking"), 0.999),
        (sending.readings("k", READINGS), 0.99999),
    ]
    embeddings, transcripts = [], []
    for observation, least in observations:
        [there], [here] = (each.encode([observation]) for each in (slim, models))
        assert there.transcript == here.transcript
        for ours, theirs in zip(here.embeddings, there.embeddings, strict=True):
            assert ours.encoder == theirs.encoder
            assert cosine(ours.vector, theirs.vector) > least
        embeddings += there.embeddings
        transcripts.append(there.transcript)
    assert transcripts[1]
    there = slim.fuse(embeddings)
    here = models.service("fusion").fuse(FuseRequest(embeddings=embeddings), Call()).context
    assert cosine(there.fused[0].vector, here.fused[0].vector) > 0.99999


def test_labels_are_read_by_the_text_tower_on_triton(slim, data):
    photo = min((data / "photos-full-size").rglob("*.jpg")).read_bytes()
    [encoding] = slim.encode([sending.picture("k", photo)])
    labels = ["a tractor in a field", "something to eat"]
    findings = slim.classify(slim.fuse(encoding.embeddings), labels=labels).findings
    [named] = (each for each in findings if each.head.name == "dishes")
    assert named.labels[0].name == "something to eat"


def test_emotion_loads_late_from_triton_and_matches(slim, models):
    request = FeelRequest(utterances=[{"text": "Thank you, this soup is wonderful!"}])
    [there] = slim.feel(request)
    [here] = models.service("classification").feel(request, Call()).feelings
    assert there.emotion == here.emotion == "joy"
    assert there.beliefs[0].score == pytest.approx(here.beliefs[0].score, abs=0.02)


def test_a_service_waits_for_triton_and_outlives_it(tmp_path, home):
    repository, port = (
        write_repository(tmp_path / "models", services=["sensor", "fusion"]),
        free_port(),
    )
    env = {"MIREPOIX_TRITON__ADDRESS": f"127.0.0.1:{port}"}
    observation = sending.readings("k", READINGS)
    with (
        Served(tmp_path / "log", "guard", "sensor", "fusion", env=env) as server,
        server.connect("guard") as client,
    ):

        def encoded():
            with suppress(UnavailableError):
                return client.encode([observation])[0].embeddings
            return None

        eventually(
            lambda: any("fusion-" in each["cause"] for each in server.events("trying again"))
        )
        assert not any(map(client.runs, ["", "sensor", "fusion"]))
        with running_triton(repository, port) as triton:
            client.wait_until_ready(timeout_s=120)
            before = encoded()
            triton.kill()
            assert encoded() is None
            with pytest.raises(UnavailableError):
                client.fuse(before)
            triton.start()
            assert eventually(encoded)[0].vector == before[0].vector
            assert client.fuse(before).fused
