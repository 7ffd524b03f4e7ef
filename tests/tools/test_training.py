import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.weights import SHIPPED
from mirepoix_lab.fitting import Table, fit, folds
from mirepoix_lab.scores import f1, share
from tests.support.commands import mirepoix


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 8), st.booleans()), min_size=1))
def test_no_group_straddles_a_split(rows):
    labels, groups, scored = zip(("a", 0, True), *rows, strict=True)
    table = Table.of(np.zeros((len(labels), 1)), labels, groups, scored)
    for test in folds(table, seed=0):
        assert not set(table.groups[test]) & set(table.groups[~test])


def test_held_out_scores_do_not_reward_memorised_copies():
    random = np.random.default_rng(0)
    vectors, labels = random.normal(size=(60, 200)), random.choice(["a", "b"], 60)
    table = Table.of(np.tile(vectors, (3, 1)), np.tile(labels, 3), np.tile(np.arange(60), 3))
    fitted = fit(table, standardise=True)
    classes = np.array(fitted.classes)
    assert (classes[fitted.probabilities(table.vectors).argmax(1)] == table.labels).mean() > 0.95
    assert (classes[fitted.held_out.argmax(1)] == table.labels).mean() < 0.7


def test_scores_on_cases_worked_by_hand():
    assert f1([1, 1, 0, 0], [1, 0, 1, 0], range(4))["value"] == 50
    assert share([True] * 10, range(10)) == {"value": 100, "low": 72.2, "high": 100, "n": 10}


def test_the_shipped_sounds_head_reaches_its_target_on_unseen_recordings(data):
    result = mirepoix("evaluate", "sounds", data / "kitchen-sounds/val", "--json")
    assert "too high" not in result.err
    assert result.lines[0]["metric"] == "top-1"
    assert result.lines[0]["value"] >= 82


@pytest.mark.parametrize(
    ("task", "source", "classes", "command"),
    [
        ("sounds", "kitchen-sounds", {"blender": "搅拌机", "cutlery": "My Cutlery"}, "hear"),
        ("dishes", "dishes-chinese", {"dumplings": "饺子", "mapo-tofu": "Gran's tofu"}, "see"),
    ],
)
def test_a_head_trained_on_ones_own_folders_is_used(data, tmp_path, task, source, classes, command):
    for split in ("train", "val"):
        for old, new in classes.items():
            folder = tmp_path / "data" / split / new
            folder.mkdir(parents=True)
            for file in sorted((data / source / split / old).iterdir())[:15]:
                (folder / (file.stem + file.suffix.upper())).symlink_to(file)
            (folder / "notes.txt").write_text("stray")
            (folder / f"broken{file.suffix}").write_text("broken")
    model = tmp_path / "model"
    assert "Skipping" in mirepoix("train", task, tmp_path / "data", "--out", model).err
    scores = mirepoix("evaluate", task, tmp_path / "data", "--model", model, "--json")
    assert scores.lines[0]["value"] >= 90
    [line] = mirepoix(command, file, "--model", model, "--json").lines
    assert [label["name"] for label in line["labels"][:2]] == list(classes.values())[::-1]
    assert "too high" in mirepoix("evaluate", task, tmp_path / "data/train", "--model", model).err


def test_mistakes_name_their_cause(tmp_path):
    assert "no task 'soup'" in mirepoix("evaluate", "soup", tmp_path, expect=1).err
    assert "one subfolder" in mirepoix("train", "sounds", tmp_path, "--out", tmp_path, expect=1).err
    (tmp_path / "a.txt").write_text("hello")
    assert "holds no head" in mirepoix("replay", tmp_path, "--model", tmp_path, expect=1).err


def test_every_shipped_weight_file_is_small_and_has_a_card():
    files = list(SHIPPED.glob("*.safetensors"))
    assert SHIPPED / "fire-seen.safetensors" in files
    for file in files:
        card = json.loads(file.with_suffix(".json").read_text(encoding="utf-8"))
        assert file.stat().st_size < 15_000_000
        assert all(card[field] for field in ("command", "data", "licence", "limits")), file
