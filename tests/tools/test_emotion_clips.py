"""MELD's layout with clips, from training to the report, on assembled videos."""

import json

import pytest
from typer.testing import CliRunner

from mirepoix.errors import InvalidInputError
from mirepoix.senses.waves import decode
from mirepoix_cli.main import app
from tests.support.clips import clip, scene

SAID = {"joy": "I love it", "anger": "I hate it"}


@pytest.fixture
def meld(data, tmp_path):
    """Each dialogue has a line of joy and one of anger. The last has no face."""
    for split, folder, count in (("train", "train", 9), ("dev", "val", 3)):
        rows = ["Utterance,Emotion,Dialogue_ID,Utterance_ID"]
        (clips := tmp_path / "MELD.Raw" / f"{split}_splits").mkdir(parents=True)
        for turn, (label, text) in enumerate(SAID.items()):
            voices, faces = (
                sorted((data / each / folder / label).iterdir()) for each in ("voices", "faces")
            )
            for dialogue in range(count):
                rows.append(f"{text} {split} {dialogue},{label},{dialogue},{turn}")
                frame = scene(faces[dialogue]) if dialogue < count - 1 else scene()
                video = clip([frame.reduce(2)], decode(voices[dialogue].read_bytes()))
                (clips / f"dia{dialogue}_utt{turn}.mp4").write_bytes(video)
        (clips.parent / f"{split}_sent_emo.csv").write_text("\n".join(rows))
    return tmp_path / "MELD.Raw"


def run(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_published_pipeline_trains_on_clips_and_is_served_and_reported(
    meld, tmp_path, monkeypatch
):
    monkeypatch.setattr("mirepoix_lab.emotion.searches.TRIALS", 2)
    model, report = tmp_path / "model", tmp_path / "report.html"
    run("train", "emotion", meld, "--method", "published", "--epochs", 1, "--out", model)
    parts = (
        "ana squeezenet emotion-words emotion-dialogue emotion-voice emotion-face emotion-capsule"
    )
    assert {each.stem for each in model.glob("*.safetensors")} == set(parts.split())
    assert run("feel", "--text", "I hate it", "--model", model)[0]["emotion"] == "anger"

    lines = run("evaluate", "emotion", meld, "--model", model, "--seeds", 1, "--out", report)
    scores = {each["metric"]: each for each in lines}
    accuracy = scores["Pipelines, on clips: the model folder: accuracy"]
    assert (accuracy["n"], accuracy["value"] > 50) == (6, True)
    own = "Each modality, on its own held-out data: the model folder:"
    assert scores[f"{own} voice (mfcc): accuracy"]["n"] == 6
    assert scores[f"{own} face (squeezenet): accuracy"]["n"] == 4
    assert "Classifiers, on clips: the model folder: deep belief network: AUC" in scores
    tuning = "Tuning the capsule head of 'the model folder', on clips:"
    assert scores[f"{tuning} scso less random: held-out accuracy"]["n"] == 6
    page = report.read_text(encoding="utf-8")
    assert "COMPOSED" not in page
    assert "were trained on other data" in page


def test_data_of_another_shape_is_refused_before_any_training(tmp_path):
    (tmp_path / "voices").mkdir()
    with pytest.raises(InvalidInputError, match="no words or faces"):
        run("train", "emotion", tmp_path, "--out", tmp_path / "model")
