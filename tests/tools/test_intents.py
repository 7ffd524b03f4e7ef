import gzip
import json

import pytest

from mirepoix.errors import InvalidInputError
from mirepoix_lab.job import Evaluation
from mirepoix_lab.tasks.intents import FILE, evaluate


def values(data):
    return {name: each["value"] for name, each in evaluate(Evaluation(data, None)).items()}


def test_only_held_out_requests_are_scored(tmp_path):
    splits = {
        "train": [["gibberish", "recipe"]],
        "val": [["how do i make pizza", "recipe"], ["hmm", "recipe"], ["i am here", "greeting"]],
        "oos_val": [["who won the match", "oos"]],
    }
    (tmp_path / FILE).write_bytes(gzip.compress(json.dumps(splits).encode()))
    assert values(tmp_path) == {
        "understood": 50,
        "understood, recipe": 50,
        "other intents declined": 0,
        "out of scope declined": 100,
        "taken as a change": 25,
    }


def test_overheard_talk_is_scored(tmp_path):
    (file := tmp_path / "talk.csv").write_text("Utterance\nHello\nWe're out of eggs\n")
    assert values(file) == {"declined": 50, "taken as a change": 50}


def test_other_data_is_refused_by_name(tmp_path):
    with pytest.raises(InvalidInputError, match="must hold CLINC150"):
        values(tmp_path)
