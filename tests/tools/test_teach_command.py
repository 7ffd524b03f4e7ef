import json
import os

import pytest
from PIL import Image
from pillow_heif import register_heif_opener
from typer.testing import CliRunner

from mirepoix.errors import InvalidInputError
from mirepoix_classification.zero_shot import glossary
from mirepoix_cli import common, teach
from mirepoix_cli.dish_links import Links
from mirepoix_cli.main import app
from mirepoix_lab.datasets import class_folders, other_names
from mirepoix_lab.media_files import PICTURES
from mirepoix_lab.perception import Label, Seen


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_messy_folder_is_taught_seen_exported_and_forgotten(data, tmp_path, models, monkeypatch):
    for module in (common, teach):
        monkeypatch.setattr(module, "inference_for", lambda _: models.host.inference)
    monkeypatch.setattr(teach, "PHOTOS_A_CALL", 2)
    *shown, later = sorted(data.glob("dishes-chinese/train/dumplings/*"))[:3]
    (folder := tmp_path / "mine/饺子").mkdir(parents=True)
    (folder / "IMG_1.JPG").symlink_to(shown[0])
    (folder / "IMG_1 copy.jpg").symlink_to(shown[0])
    register_heif_opener()
    Image.open(shown[1]).save(folder / "IMG_2.HEIC", "HEIF", enc_params={"preset": "ultrafast"})
    (folder / "cut.jpg").write_bytes(shown[1].read_bytes()[:900])
    (folder / "Thumbs.db").write_text("stray")
    [taught] = run("teach", "folder", folder.parent, "--json")
    assert (taught["name"], taught["photos"]) == ("饺子", 2)
    [seen] = run("see", later, "--json")
    assert (seen["labels"][0]["name"], len(seen["labels"])) == ("饺子", 5)
    assert seen["recipe"]["name"] == "Pork and Cabbage Dumplings"
    assert "wheat" in seen["likely_allergens"]
    run("teach", "add", "../up", later, "--also", "pizza", "--json")
    run("teach", "export", out := tmp_path / "out")
    assert sorted(each.parent.name for each in out.glob("*/*.jpg")) == ["_up", "饺子", "饺子"]
    assert len(run("teach", "forget", "--all", "--json")) == 2
    assert run("teach", "list", "--json") == []


def linked(name, recognition="recognised", ingredients=(), files=(), lookalikes=()):
    labels = [Label(name, 1, "dish")]
    return Links(files).fields_of(
        Seen(labels, None, None, None, recognition, 1, [], ingredients, lookalikes)
    )


def test_a_photo_never_shows_a_dish_to_be_free_of_allergens(tmp_path):
    assert "peanut" in linked("宫保鸡丁")["likely_allergens"]
    assert "peanut" in linked("Gran’s", lookalikes=["kung pao chicken"])["likely_allergens"]
    assert "peanut" in linked("Gran’s peanut stew", ingredients=["rice"])["likely_allergens"]
    assert linked("risotto")["recipe"]["match"] == "similar"
    for fields in (linked("banana"), linked("Gran's"), linked("宫保鸡丁", "unknown-dish")):
        assert (fields["recipe"], fields["likely_allergens"]) == (None, None)
    assert linked("soup", "unknown-dish", ["peanuts"])["likely_allergens"] == ["peanut"]
    own = {"@type": "Recipe", "name": "Mapo tofu", "recipeIngredient": ["2 eggs"]}
    (file := tmp_path / "own.json").write_text(json.dumps(own))
    fields = linked("mapo-tofu", files=[file])
    assert not fields["recipe"]["starter"]
    assert {"egg", "soy"} <= set(fields["likely_allergens"])


def test_the_glossary_finds_a_dish_however_it_is_written():
    row = glossary().labels.index("mapo tofu")
    for name in ("Mapo_Tofu", "ｍａｐｏ　ｔｏｆｕ", "麻婆豆腐", "麻婆豆腐（Mapo tofu）"):
        assert glossary().row_of(name) == row
    for name in ("mapo tofu pie", "麻婆豆腐 pizza", "-", "()"):
        assert glossary().row_of(name) is None


def test_folders_as_people_have_them(tmp_path):
    for file in ("Train/a/1.JPG", "Train/a/@eaDir/1.jpg", "Train/loose.jpg", "test/b/2.jfif"):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / file).touch()
    for split, labels in (("train", ["a"]), ("val", ["b"])):
        assert [each.label for each in class_folders(tmp_path, PICTURES, split)] == labels
    (tmp_path / "classes.csv").write_text("a;饺子;1\r\n\r\nb;x, y;\r\n", encoding="utf-8-sig")
    assert other_names(tmp_path) == {"a": ["饺子"], "b": ["x, y"]}
    (tmp_path / "Train" / os.fsdecode("饺子".encode("gbk"))).mkdir()
    with pytest.raises(InvalidInputError, match="not UTF-8"):
        class_folders(tmp_path, PICTURES, "train")
