"""MELD's layout, and training on words."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.errors import InvalidInputError
from mirepoix.inference.catalogue import MINILM
from mirepoix.inference.exports import backbone_folder
from mirepoix.networks.adapters import merge
from mirepoix.networks.tuned_text import MeanOfTokens
from mirepoix.runner.call import Call
from mirepoix_classification.emotion.classes import EMOTIONS, WORDS
from mirepoix_classification.emotion.preset import Preset
from mirepoix_lab.emotion import meld, text_tuning, words
from mirepoix_lab.emotion.meld import Line
from mirepoix_lab.job import Evaluation, Training
from mirepoix_lab.tasks import emotion_words
from mirepoix_text.tuned import Tokens
from mirepoix_text.typography import plain

HEADER = "Sr No.,Utterance,Speaker,Emotion,Sentiment,Dialogue_ID,Utterance_ID\n"
SHEET = HEADER + '1,"Oh, it\x92s you",A,joy,positive,0,1\n2,Hi,B,neutral,neutral,0,0\n'
LINES = [Line("Hi", "neutral", "0", 0), Line("Oh, it's you", "joy", "0", 1)]


def written(file, text=SHEET):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    return file


@pytest.mark.parametrize(
    "text",
    [
        SHEET,
        "\ufeffMy lines\r\n\r\n" + SHEET.replace("\n", "\r\n").replace("joy", " Joy"),
        "emotion;text;dialogue id;utterance id\njoy;Oh, it’s you;0.0;1.0\n;;;\nneutral;Hi;0;0\n",
    ],
)
def test_lines_are_read_in_the_order_spoken_however_they_were_saved(tmp_path, text):
    assert meld.lines(written(tmp_path / "lines.csv", text), "train") == LINES


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]), max_size=40))
def test_any_utterance_survives_a_sheet(tmp_path_factory, text):
    with (file := tmp_path_factory.getbasetemp() / "any.csv").open("w", encoding="utf-8") as out:
        csv.writer(out).writerows([["Emotion", "Utterance"], ["joy", f"a{text}"]])
    assert [line.text for line in meld.lines(file, "train")] == [plain(f"a{text}")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "columns Utterance and Emotion"),
        (HEADER, "no line with both"),
        (SHEET.replace("joy", "glee"), "line 2: 'glee' is not one of"),
        (SHEET.replace("0,1", "0,x"), "line 2: its Utterance_ID"),
    ],
)
def test_a_bad_sheet_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        meld.lines(written(tmp_path / "train.csv", text), "train")


def test_each_split_gets_its_own_clips_though_their_names_repeat(tmp_path):
    folders = {
        "train": "train_splits",
        "dev": "dev_splits_complete",
        "test": "output_repeated_splits_test",
    }
    for split, folder in folders.items():
        written(tmp_path / f"{split}_sent_emo.csv")
        written(tmp_path / folder / "dia0_utt1.mp4")
        written(tmp_path / folder / "._dia0_utt0.mp4")

    def found(data, split):
        return [(each.clip.parent.name, each.label) for each in meld.clips(data, split)]

    assert found(tmp_path, "train") == [(folders["train"], "joy")]
    assert found(tmp_path, "val") == [(folders["dev"], "joy")]
    assert found(tmp_path / "test_sent_emo.csv", "val") == [(folders["test"], "joy")]
    (tmp_path / "train_sent_emo.csv").unlink()
    assert meld.has_clips(tmp_path)


def test_too_little_to_learn_from_is_refused(tmp_path, models):
    with pytest.raises(InvalidInputError, match="several dialogues"):
        words.train(Training(written(tmp_path / "train.csv"), models, encoder="ana"))


def test_context_helps_where_a_line_alone_cannot_tell(tmp_path, models, capsys):
    openings = {"joy": "I love it", "anger": "I hate it"}
    rows = [
        f"0,{text},A,{label},,{dialogue},{turn}\n"
        for dialogue, label in enumerate(["joy", "anger"] * 30)
        for turn, text in enumerate([f"{openings[label]} {dialogue}", "Me too"])
    ]
    sheet = written(tmp_path / "train.csv", HEADER + "".join(rows))
    for each in words.train(Training(sheet, models, encoder="ana")):
        each.save(tmp_path / "model")
    own = type(models)(models.settings, models.host.inference)
    own.host = replace(own.host, weights=replace(own.host.weights, folder=tmp_path / "model"))
    scores = emotion_words.evaluate(Evaluation(sheet, own))
    assert scores["accuracy"]["value"] == 75
    assert scores["with context, accuracy"]["value"] == 100
    assert "too high: the head was trained on 54" in capsys.readouterr().err


def test_tuning_learns_and_resumes_and_its_adapters_merge(tmp_path, capsys):
    backbone = backbone_folder(MINILM, {}, print)
    lines = [Line("the red pan", "anger", ""), Line("the blue pan", "joy", "")] * 16
    texts, labels = [each.text for each in lines[:2]], ["anger", "joy"]
    start = np.zeros((2, 384), np.float32), np.zeros(2, np.float32)
    tuning, again = (text_tuning.Tuning(backbone, 0) for _ in range(2))
    before = tuning.encode(texts)
    weight, bias = tuning.tune(lines, labels, start, 5e-3, 4, tmp_path)
    after = tuning.encode(texts)
    assert (after @ weight.T + bias).argmax(1).tolist() == [0, 1]
    assert np.array_equal(again.tune(lines, labels, start, 5e-3, 4, tmp_path)[0], weight)
    assert "resuming after epoch 4" in capsys.readouterr().err
    merged = MeanOfTokens(backbone).eval()
    merge(merged, again.adapters())
    inputs = {name: torch.from_numpy(each) for name, each in Tokens(backbone)(texts).items()}
    error = np.linalg.norm(merged(**inputs).detach().numpy() - after)
    assert error < 0.1 * np.linalg.norm(after - before)


def test_the_shipped_head_reads_kitchen_sentences_that_it_was_not_taught(models):
    expected = {
        "somebody please help, the oil is burning": "fear",
        "Help me, I've hurt my arm!": "fear",
        "this risotto is absolutely delicious": "joy",
        "That stew was wonderful.": "joy",
        "Ugh, this yoghurt tastes disgusting.": "disgust",
        "can you help me peel the potatoes": "neutral",
        "Preheat the oven to 200 degrees.": "neutral",
    }
    masses = (
        Preset("default", models.host).read(WORDS, [[each] for each in expected], Call()).masses
    )
    assert [EMOTIONS[at] for at in masses[:, :-1].argmax(1)] == list(expected.values())
    assert masses[:, -1].max() < 0.2
