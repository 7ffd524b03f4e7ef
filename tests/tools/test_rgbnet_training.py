"""Training RGBNet, comparing it with others, and seeing with the shipped one."""

import dataclasses
import json

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from typer.testing import CliRunner

from mirepoix.errors import InvalidInputError
from mirepoix.inference.catalogue import MOBILENET
from mirepoix.inference.exports import backbone_folder
from mirepoix.linear_head import LinearHead
from mirepoix.networks import rgbnet
from mirepoix.rgbnet_card import Ideas, RgbNetCard
from mirepoix.settings import Settings
from mirepoix.weights import SHIPPED, read_card, version_of
from mirepoix_cli.main import app
from mirepoix_lab.census import Census
from mirepoix_lab.datasets import Example
from mirepoix_lab.small_vision import comparison
from mirepoix_lab.small_vision.inheriting import inherit, load_donor, sample_of
from mirepoix_lab.small_vision.photos import Photos, taught_and_held_out
from mirepoix_lab.small_vision.recipes import Published, Tuning
from mirepoix_lab.small_vision.training import Learner, Run
from tests.support.commands import Result

ALONE = {"vision": {"encoders": {"siglip2": False, "rgbnet": True}}}


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return Result(done.stdout, done.stderr)


@pytest.fixture(autouse=True)
def _logs_stay(monkeypatch):
    monkeypatch.setattr("mirepoix.logs.configure_logging", lambda _: None)


@pytest.fixture
def folder(tmp_path):
    random = np.random.default_rng(0)
    for label, colour in {"番茄": (200, 50, 50), "greens": (50, 200, 50)}.items():
        (tmp_path / "photos" / label).mkdir(parents=True)
        for index in range(6):
            patches = np.clip(colour + random.normal(0, 25, (4, 4, 3)), 0, 255).astype(np.uint8)
            Image.fromarray(patches).resize((60, 48)).save(tmp_path / f"photos/{label}/{index}.png")
    return tmp_path / "photos"


def tiny():
    return nn.Sequential(rgbnet.Normed(3, 8), nn.AdaptiveAvgPool2d(1), nn.Flatten()), 8


def dish_head(sections):
    models = Census.of_settings(Settings.from_sections(sections)).models
    return next(each for each in models if each.name == "dishes")


def test_the_published_recipe_is_the_papers():
    recipe = Published()
    optimiser = recipe.optimiser(nn.Linear(1, 1).parameters())
    settings = [optimiser.defaults[key] for key in ("lr", "momentum", "weight_decay")]
    assert (type(optimiser), settings) == (torch.optim.SGD, [0.045, 0.9, 4e-5])
    assert recipe.rate(2.5) == pytest.approx(0.045 * 0.98**2)
    steps = {type(each).__name__ for each in recipe.variation(0).transforms}
    assert {"RandAugment", "RandomErasing"} <= steps


def test_copies_of_a_photo_never_straddle_the_split(folder):
    for file in list(folder.glob("*/*.png")):
        Image.open(file).save(file.with_suffix(".JPG"), quality=90)
    (folder / "greens/broken.jpg").write_bytes(b"no photo")
    taught, held = taught_and_held_out(folder, 0)
    assert len(taught) + len(held) == 24
    distances = torch.cdist(*(each.squares(8).flatten(1).float() for each in (taught, held)))
    assert distances.min() > 100


def test_a_student_learns_its_teachers_vectors_and_resumes_exactly(folder, tmp_path, monkeypatch):
    photos, _ = taught_and_held_out(folder, 0)
    photos = dataclasses.replace(photos, taught=torch.eye(3)[photos.targets])

    def trained(checkpoints):
        torch.manual_seed(0)
        learner = Learner(*tiny(), 2, 3)
        Run("tiny", Tuning(14, 56, peak_rate=0.1), 0, checkpoints).train(learner, photos)
        return learner

    unbroken = trained(None)
    features = unbroken.body(rgbnet.standardised(photos.squares(56)))
    assert torch.cosine_similarity(unbroken.imitator(features), photos.taught).min() > 0.8
    with monkeypatch.context() as patch:
        vary = Tuning.variation
        patch.setattr(Tuning, "variation", lambda self, at: vary(self, at) if at < 5 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            trained(tmp_path)
    torch.testing.assert_close(
        trained(tmp_path).state_dict(), unbroken.state_dict(), rtol=0, atol=0
    )


@torch.no_grad()
def test_inherited_weights_see_other_photos_as_their_donor_does(data):
    files = sorted(data.glob("dishes-chinese/train/*/*.jpg"))[::50]
    photos = Photos.read([Example(each, each.parent.name) for each in files])
    others = rgbnet.standardised(photos[torch.arange(8)].squares(192))
    torch.manual_seed(0)
    network, donor = rgbnet.RgbNet(Ideas()), load_donor(backbone_folder(MOBILENET, {}, print))
    inherit(network, donor, sample_of(photos[torch.arange(8, len(photos))]))
    theirs = donor.forward_head(donor.forward_features(others), pre_logits=True)
    ours = network.eval()(others)[:, : theirs.shape[1]]
    likeness = torch.cosine_similarity(ours - ours.mean(0), theirs - theirs.mean(0))
    assert likeness.mean() > 0.4  # Unrelated features give 0.


def test_training_writes_an_encoder_with_the_head_that_reads_it(folder, tmp_path):
    out = tmp_path / "mine"
    options = ["--method=published", "--epochs=1", "--side=64", "--without=dfc"]
    run("train", "rgbnet", folder, "--out", out, *options)
    card, head = read_card(RgbNetCard, out, "rgbnet"), LinearHead.load(out, "dishes")
    assert (card.ideas, card.side) == (Ideas(dfc=False), 64)
    assert card.command.endswith(" ".join(options))
    assert head.card.labels == ["greens", "番茄"]
    assert head.encoder.version == version_of(out, "rgbnet")
    export = rgbnet.export(out)
    assert export.module(export.example["pixels"]).shape == (2, head.width)
    assert not dish_head(ALONE | {"models": {"trained": out}}).left_out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rgbnet", "--method=best"], "tune, distil, published"),
        (["rgbnet", "--without=stem"], "dilated-stem, asymmetric, dfc"),
        (["dishes", "--epochs=3"], "does not go with 'dishes'"),
    ],
)
def test_wrong_options_are_refused_with_the_right_ones(folder, tmp_path, arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        run("train", arguments[0], folder, "--out", tmp_path / "out", *arguments[1:])


@pytest.mark.parametrize("name", comparison.RIVALS)
def test_each_rival_gives_features_as_wide_as_it_says(name):
    with torch.device("meta"):
        body, width = comparison.RIVALS[name]()
        assert body.eval()(torch.zeros(1, 3, 64, 64)).shape == (1, width)


def test_the_comparison_gives_all_the_same_start_and_reports_each(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "NETWORKS", dict.fromkeys(comparison.NETWORKS, tiny))
    monkeypatch.setattr(comparison, "photos_a_second", lambda networks, *_: [9] * len(networks))
    out = tmp_path / "report.html"
    lines = run("evaluate", "rgbnet", folder, "--epochs=2", "--out", out, "--json").lines
    assert [each.pop("network") for each in lines] == list(comparison.NETWORKS)
    assert all(each == lines[0] for each in lines)
    assert len(lines[0]["curve"]) == 2
    assert lines[0]["million_multiply_adds"] == round(224 * 224 * 3 * 8 / 1e6)
    page = out.read_text(encoding="utf-8")
    assert (page.count("<img"), page.count("<table>")) == (2, 3)
    assert not list(tmp_path.glob(".*"))


def test_the_shipped_head_stands_in_only_when_siglip_is_off():
    beside = {"vision": {"encoders": {"rgbnet": True}}}
    assert [dish_head(each).reads[0].encoder.name for each in ({}, beside, ALONE)] == [
        "siglip2",
        "siglip2",
        "rgbnet",
    ]
    assert (SHIPPED / "rgbnet/rgbnet.safetensors").stat().st_size < 15_000_000


def test_the_shipped_network_names_dishes_without_siglip_and_says_what_is_lost(
    data, home, inference, monkeypatch
):
    asked, load = [], inference.load
    monkeypatch.setattr(inference, "load", lambda each: asked.append(each.name) or load(each))
    monkeypatch.setattr("mirepoix.inference.local.LocalInference", lambda *_: inference)
    home.mkdir()
    (home / "mirepoix.yaml").write_text(json.dumps(ALONE))
    files = sorted(data.glob("dishes-chinese/val/*/*.jpg"))[::5]
    seen = run("see", *files, "--json")
    pairs = zip(files, seen.lines, strict=True)
    assert np.mean([line["labels"][0]["name"] == file.parent.name for file, line in pairs]) > 0.5
    assert {line["hazard"] for line in seen.lines} == {None}
    assert "Left out, as 'siglip2' is not running: seeing fire" in seen.err
    assert "rgbnet" in asked
    assert not [name for name in asked if name.startswith("siglip")]
