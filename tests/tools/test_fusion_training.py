"""From episodes to a served model and a report, on a few hundred composed episodes."""

import json

import numpy as np
import pytest

from mirepoix import client
from mirepoix.fused import FUSION, SITUATION, FusionCard, SituationCard, SituationHeads
from mirepoix.networks import fusion
from mirepoix.settings import Settings
from mirepoix.weights import read_card, version_of
from mirepoix_lab.episodes.embeddings import Embeddings
from mirepoix_lab.episodes.format import (
    EVENTS,
    Episode,
    Event,
    EventReading,
    FalseAlarm,
    Manifest,
    Span,
    episode_folders,
)
from mirepoix_lab.fusing.examples import Encoding
from mirepoix_lab.fusing.moments import moments_of
from mirepoix_lab.fusing.training import FusedModel
from mirepoix_lab.local import LocalModels
from tests.support.commands import Served, mirepoix


@pytest.fixture(scope="module")
def trained(composed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    for task in ("sensors", "fusion"):
        lines = mirepoix("train", task, composed, "--out", folder, "--json").lines
    return folder, {each["metric"]: each["value"] for each in lines}


def heating(folder, to_c, **manifest):
    episode = Episode(folder, Manifest(**manifest))
    episode.save()
    events = [
        Event(offset_s=at, readings=(EventReading(sensor="pan", value=to_c * at / 300, unit="°C"),))
        for at in range(0, 301, 10)
    ]
    (folder / EVENTS).write_text("".join(each.line() for each in events))
    return episode


def test_training_learns_and_ties_each_part_to_the_one_before(trained):
    folder, scores = trained
    assert scores["safety F1 on composed test episodes"] > 70
    inputs = {each.modality: each for each in read_card(FusionCard, folder, FUSION).inputs}
    assert inputs["sensor"].encoder_version == version_of(folder, "sensor-graph")
    heads = read_card(SituationCard, folder, SITUATION)
    assert heads.encoder_version == version_of(folder, FUSION)
    assert list(heads.labels) == ["hazard", "activity", "dish", "ingredients", "kcal"]
    assert not (folder / ".checkpoints").exists()


def test_a_server_answers_as_the_evaluation_does(trained, composed, inference, tmp_path):
    folder, _ = trained
    episodes = [Episode.at(each) for each in episode_folders(composed / "test")][:12]
    models = LocalModels(Settings.from_sections({"models": {"trained": folder}}), inference)
    moments = [moment for each in episodes for moment in moments_of(each)]
    card = read_card(FusionCard, folder, FUSION)
    model = FusedModel(card, fusion.load(folder), SituationHeads.load(folder))
    expected = model.answers(Encoding(Embeddings(models)).examples(moments, ""))["hazard"]
    services = "vision", "audio", "text", "sensor", "fusion", "classification"
    with Served(tmp_path / "log", *services, "--model", folder) as server, server.connect() as rpc:
        for episode, scores in zip(episodes, expected, strict=True):
            embeddings = []
            for event in episode.events([]):
                observation = episode.observation(event)
                observation.kitchen = episode.folder.name
                observation.source_time.FromSeconds(1_800_000_000 + int(event.offset_s))
                [encoding] = rpc.encode([observation])
                if words := encoding.transcript:
                    time = observation.source_time.seconds
                    said = client.text(observation.kitchen, words, source="mic", time=time)
                    embeddings += rpc.encode([said])[0].embeddings
                embeddings += encoding.embeddings
            served = rpc.classify(rpc.fuse(embeddings)).situations[0].hazards
            ordered = [each.score for each in sorted(served, key=lambda each: each.name)]
            np.testing.assert_allclose(ordered, scores, atol=0.03)


def test_the_report_has_every_table_and_says_that_it_is_composed(trained, composed, tmp_path):
    report = tmp_path / "report.html"
    options = "--model", trained[0], "--out", report, "--seeds", 1, "--json"
    scores = {
        e["metric"]: e["value"] for e in mirepoix("evaluate", "fusion", composed, *options).lines
    }
    in_use = scores["Models (composed) / the model in use / safety F1"]
    assert in_use == trained[1]["safety F1 on composed test episodes"]
    assert in_use > scores["Models (composed) / text alone / safety F1"]
    text = report.read_text()
    for part in ("COMPOSED", "attention less concat", "Wilcoxon", "no modality dropout", "masked"):
        assert part in text
    assert "trained without Chinese dishes" in text
    assert text.count("data:image/png") == 6
    assert [each.name for each in tmp_path.iterdir()] == ["report.html"]


def test_a_span_gives_a_moment_every_ten_seconds_and_a_false_alarm_teaches_none(tmp_path):
    labels = (Span(start_s=275, end_s=300, hazard="overheating"),)
    alarms = FalseAlarm(offset_s=200, kind="fire"), FalseAlarm(offset_s=9, kind="water-leak")
    moments = list(moments_of(heating(tmp_path, 300, labels=labels, false_alarms=alarms)))
    assert [(each.offset_s, each.labels.hazard) for each in moments] == [
        (200.001, "none"),
        *((at, "overheating") for at in (280, 290, 300)),
    ]
    assert moments[0].series[0].values == tuple(range(80, 201, 10))


def test_a_few_episodes_of_one_sensor_are_enough(tmp_path):
    for number, to_c in enumerate((90, 120, 150, 360, 380, 400)):
        span = Span(start_s=270, end_s=300, hazard="overheating" if to_c > 300 else "none")
        heating(tmp_path / "data" / str(number), to_c, labels=(span,))
    options = "--out", tmp_path / "model", "--method", "late", "--json"
    lines = mirepoix("train", "fusion", tmp_path / "data", *options).lines
    assert {each["metric"]: each["value"] for each in lines}["safety F1 on test episodes"] == 100
    assert json.loads((tmp_path / "model/fusion.json").read_text())["method"] == "late"
    (tmp_path / "moved").mkdir()
    (tmp_path / "data").rename(tmp_path / "moved/test")
    options = "--model", tmp_path / "model", "--seeds", 0, "--out", tmp_path / "report.html"
    assert "Leaving out 16 test" in mirepoix("evaluate", "fusion", tmp_path / "moved", *options).err


def test_too_little_or_an_unknown_method_is_refused(tmp_path):
    def refusal(*options):
        return mirepoix(
            "train", "fusion", tmp_path, "--out", tmp_path / "m", *options, expect=1
        ).err

    assert "holds no episode" in refusal()
    heating(tmp_path / "one", 100, labels=(Span(start_s=0, end_s=9, hazard="none"),))
    assert "too few labelled episodes" in refusal()
    assert "Did you mean 'attention'" in refusal("--method", "atention")
