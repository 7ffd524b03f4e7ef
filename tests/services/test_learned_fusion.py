"""The shipped fusion, through the services."""

import numpy as np
import pytest

from mirepoix import client
from mirepoix.fused import SENSES
from mirepoix.inference.local import LocalInference
from mirepoix.runner.call import Call
from mirepoix.settings import Settings
from mirepoix.v1.detection_pb2 import HAZARD_FIRE, HAZARD_NONE
from mirepoix.v1.fusion_service_pb2 import FuseRequest
from mirepoix.vectors import pack, unpack
from mirepoix_classification.late import Late
from mirepoix_lab.local import LocalModels

NOW = 1_800_000_000


def fused(models, *observations):
    embeddings = [each for one in observations for each in models.encode([one])[0].embeddings]
    return models.service("fusion").fuse(FuseRequest(embeddings=embeddings), Call()).context


def photo(data, name, source="camera", time=NOW):
    file = min((data / name).glob("*.jpg"))
    return client.picture("k", file.read_bytes(), source=source, time=time)


def pan(from_c, to_c):
    return [
        client.readings(
            "k",
            {"pan": (from_c + (to_c - from_c) * at / 12, "°C")},
            source="hob",
            time=NOW - 120 + 10 * at,
        )
        for at in range(13)
    ]


def test_a_dish_on_an_overheating_pan_is_named_and_dangerous(models, data):
    dish = photo(data, "dishes-chinese/val/dumplings")
    calm, hot = (
        models.classify(fused(models, *readings, dish)).situations[0]
        for readings in (pan(150, 170), pan(290, 350))
    )
    assert (calm.hazards[0].name, hot.hazards[0].name) == ("none", "overheating")
    assert calm.dishes[0].name == hot.dishes[0].name == "dumplings"
    assert calm.activities[0].name == "frying"
    assert sum(each.score for each in hot.hazards) == pytest.approx(1, abs=1e-5)
    assert calm.kcal > 0


def test_each_camera_is_fused_with_the_other_senses(models, data):
    fire = photo(data, "fire/dangerous-fire", "hob", NOW - 1)
    room = photo(data, "fire/no-fire", "door")
    context = fused(models, fire, room, client.text("k", "hello", time=NOW))
    sources = [
        [context.inputs[at].embedding.source for at in each.input_indexes] for each in context.fused
    ]
    assert sources == [["door", ""], ["hob", ""]]
    assert {len(unpack(each.vector)) for each in context.fused} == {256 * len(SENSES)}
    situations = models.classify(context).situations
    assert [each.hazards[0].name for each in situations] == ["none", "fire"]
    assert not any(each.HasField("kcal") for each in situations)


def test_another_version_of_an_encoder_or_of_the_fusion_is_never_read(models):
    context = fused(models, client.text("k", "hello"))
    context.fused[0].method.version = "other"
    assert not models.classify(context).situations
    words = context.inputs[0].embedding
    words.encoder.version = "other"
    assert not models.service("fusion").fuse(FuseRequest(embeddings=[words]), Call()).context.fused


def test_words_about_a_dish_give_an_empty_room_no_calories(models, data):
    words = client.text("k", "I'm making dumplings tonight", time=NOW)
    [situation] = models.classify(fused(models, photo(data, "fire/no-fire"), words)).situations
    assert not situation.HasField("kcal")


def test_sensors_of_no_known_kind_are_absent(models):
    assert not fused(models, client.readings("", {"carbon monoxide": (3, "ppm")})).fused


@pytest.mark.parametrize("vector", [b"four", pack(np.full(384, np.nan))])
def test_a_bad_vector_on_the_bus_still_gives_its_context(models, vector):
    [embedding] = models.encode([client.text(f"bad {len(vector)}", "hello")])[0].embeddings
    embedding.vector = vector
    handler = models.service("fusion").handlers["fusion"]
    [sent] = [*handler.handle(embedding, None), *handler.flush()]
    assert sent.message.inputs
    assert not sent.message.fused


def test_a_fusion_that_cannot_load_leaves_contexts_flowing(models, tmp_path, monkeypatch):
    embeddings = models.encode([client.text("k", "hello")])[0].embeddings
    (tmp_path / "cache").touch()
    monkeypatch.setenv("MIREPOIX_CACHE", str(tmp_path / "cache"))
    service = LocalModels(Settings(), LocalInference()).service("fusion")
    assert service.fuse(FuseRequest(embeddings=embeddings), Call()).context.inputs


def test_it_can_be_turned_off(inference):
    models = LocalModels(Settings.from_sections({"fusion": {"learned": False}}), inference)
    context = fused(models, client.text("k", "hello"))
    assert context.inputs
    assert not context.fused


def test_late_fusion_of_decisions_is_their_mean():
    fire, none = frozenset({HAZARD_FIRE}), frozenset({HAZARD_NONE})
    masses, conflict = Late(None, None).combine([{fire: 1.0}, {fire: 0.2, none: 0.8}])
    assert masses == pytest.approx({fire: 0.6, none: 0.4})
    assert conflict == pytest.approx(0.8)
