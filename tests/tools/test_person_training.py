import csv
from collections import defaultdict

import numpy as np
import pytest

from mirepoix import client
from mirepoix.errors import InvalidInputError
from mirepoix.linear_head import LinearHead
from mirepoix.settings import Settings
from mirepoix_fusion.contexts import context_of
from mirepoix_lab.fitting import Fit, Table, fit
from mirepoix_lab.local import LocalModels
from mirepoix_lab.tasks import presence
from tests.support import ROOT
from tests.support.commands import mirepoix

LABELS = ROOT / "tools/mirepoix_lab/catalogue/person-labels.csv"
ROWS = list(csv.DictReader(LABELS.read_text().splitlines()))


def test_a_head_leans_towards_nobody_until_false_presence_is_rare():
    random = np.random.default_rng(0)
    labels = np.repeat(["nobody", "person/a", "person/b"], [1000, 200, 200])
    vectors = random.normal(size=(1400, 4)) + (labels != "nobody")[:, None]
    table = Table.of(vectors, labels, range(1400))
    plain = fit(table, standardise=False)
    leaning, person = presence.cautious(plain, labels, table.scored)

    def present(fitted):
        return fitted.probabilities(table.vectors)[:, 1:].sum(1) >= presence.PRESENT

    assert (person[:1000] >= presence.PRESENT).sum() <= 2
    assert present(leaning)[:1000].sum() <= 5 < 50 < present(plain)[:1000].sum()
    assert present(leaning)[1000:].any()


def test_a_head_that_could_not_be_cross_validated_is_refused():
    untested = Fit(["nobody", "person"], np.zeros((2, 1)), np.zeros(2), None)
    with pytest.raises(InvalidInputError, match="several different"):
        presence.cautious(untested, ["nobody", "person"], np.ones(2, bool))


def test_no_file_or_film_is_on_both_sides_of_the_shipped_split():
    splits = defaultdict(set)
    for row in ROWS:
        splits[row["source"] or row["file"]].add(row["folder"].partition("/")[0])
    assert {len(each) for each in splits.values()} == {1}


def photos(data, split, label):
    kind = {"person": "hands", "nobody": "food"}[label]
    rows = [row for row in ROWS if row["folder"] == f"{split}/{label}/{kind}"]
    return [data / row["file"] for row in rows[:: 1 + len(rows) // 20]]


def sounds(data, split, label):
    kind = {"person": "cutlery", "nobody": "frying-pan"}[label]
    return sorted(data.glob(f"kitchen-sounds/{split}/{kind}/*"))[::3]


@pytest.mark.parametrize(
    ("task", "head", "files", "observe"),
    [
        ("person", "person-seen", photos, client.picture),
        ("person-sounds", "person-heard", sounds, client.sound),
    ],
)
def test_a_person_head_trained_on_ones_own_folders_is_used(
    data, inference, tmp_path, task, head, files, observe
):
    for split in ("train", "val"):
        for label in ("person", "nobody"):
            folder = tmp_path / "data" / split / label
            folder.mkdir(parents=True)
            for file in files(data, split, label):
                (folder / f"{file.parent.name}-{file.name}").symlink_to(file)
    model = tmp_path / "model"
    mirepoix("train", task, tmp_path / "data", "--out", model)
    result = mirepoix("evaluate", task, tmp_path / "data", "--model", model, "--json")
    scores = {line["metric"]: line["value"] for line in result.lines}
    assert list(scores) == ["recall", "false presence"]
    assert scores["recall"] >= scores["false presence"] + 40
    own = LocalModels(Settings.from_sections({"classification": {"model": model}}), inference)
    context = context_of(own.encode([observe("", file.read_bytes())])[0].embeddings)
    versions = {each.head.name: each.head.version for each in own.classify(context).findings}
    assert versions[head] == LinearHead.load(model, head).version


def test_other_subfolders_are_refused_by_name(tmp_path):
    (tmp_path / "people").mkdir()
    (tmp_path / "people/a.jpg").touch()
    result = mirepoix("train", "person", tmp_path, "--out", tmp_path / "model", expect=1)
    assert "must be person and nobody" in result.err
