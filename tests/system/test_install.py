"""Mirepoix as installed by a user, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from PIL import Image

from mirepoix import client, paths
from mirepoix.vectors import unpack
from tests.support import ROOT, require
from tests.support.commands import Served, mirepoix
from tests.support.media import encoded

UV = Path(sys.executable).with_name("uv")

# Loaded by every Python process, forks included. It records an attempt, and stops it.
NO_NETWORK = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        with open(os.environ["ATTEMPTS"], "a") as log:
            print(event, arguments, file=log)
        raise OSError("no network")

sys.addaudithook(refuse)
"""


def run(*command, **options):
    subprocess.run(command, check=True, env=os.environ | {"UV_SYSTEM_CERTS": "1"}, **options)


def install(folder, requirement):
    run(UV, "venv", "--quiet", "--python", sys.executable, folder)
    pins = ROOT / "constraints.txt"
    run(UV, "pip", "install", "--quiet", "--python", folder, "--constraint", pins, requirement)
    return folder / "bin/mirepoix"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed to a repository of its own."""
    require(shutil.which("git"), "this needs git")
    copy = tmp_path_factory.mktemp("source") / "mirepoix"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache"))
    git = ["git", "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=Test"]):
        run(*git, *command)
    return copy


@pytest.fixture(scope="module")
def wheel(repository):
    run(UV, "build", "--quiet", "--wheel", repository)
    return next(repository.glob("dist/*.whl"))


@pytest.fixture
def away(tmp_path):
    """A folder with a log and a photo, and how to run there as a new user with no network."""
    (tmp_path / "log.csv").write_text("time (s),pan (°F)\n0,620\n", encoding="utf-8")
    (tmp_path / "black.png").write_bytes(encoded(Image.new("RGB", (64, 64)), "PNG"))
    (tmp_path / "sitecustomize.py").write_text(NO_NETWORK)
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("CI", "HF_"))}
    env = kept | {
        "HOME": str(tmp_path),
        "MIREPOIX_CACHE": str(paths.cache()),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "PYTHONPATH": str(tmp_path),
        "ATTEMPTS": str(tmp_path / "attempts"),
    }
    return {"cwd": tmp_path, "env": env}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_replay_and_see_work_and_touch_no_network(
    origin, wheel, repository, models, away, tmp_path
):
    models.service("vision")  # So that the model is cached.
    url = wheel.as_uri() if origin == "wheel" else f"git+{repository.as_uri()}"
    away["program"] = install(tmp_path / "venv", f"mirepoix[models] @ {url}")
    assert mirepoix("replay", "log.csv", "--json", **away).lines[0]["severity"] == "critical"
    assert mirepoix("see", "black.png", "--json", **away).lines[0]["hazard"] == "none"
    assert not (tmp_path / "attempts").exists()


def test_exporting_a_cached_model_touches_no_network(models, away, tmp_path):
    models.service("text")
    away["env"]["MIREPOIX_CACHE"] = str(tmp_path / "empty")
    (tmp_path / "words").mkdir()
    (tmp_path / "words/1.txt").write_text("The stove is on fire, help!")
    result = mirepoix("replay", "words", "--json", **away)
    assert "preparing minilm" in result.err
    assert result.lines[0]["kind"] == "fire"
    assert not (tmp_path / "attempts").exists()


def test_with_no_model_and_no_network_the_demo_still_guards_and_says_what_is_missing(
    away, tmp_path
):
    away["env"] |= dict.fromkeys(["MIREPOIX_CACHE", "HF_HUB_CACHE"], str(tmp_path / "empty"))
    result = mirepoix("demo", "--speed", "100000", expect=1, **away)
    assert "CRITICAL  pan-overheating" in result.out
    assert "cannot download google/siglip2" in result.err
    assert (tmp_path / "attempts").exists()


def test_the_base_install_has_no_torch_guards_and_names_what_it_lacks(wheel, away, tmp_path):
    away["program"] = install(tmp_path / "venv", wheel)
    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))
    assert mirepoix("replay", "log.csv", "--json", **away).lines[0]["severity"] == "critical"
    for command in (["see", "black.png"], ["hear", "black.png"], ["demo"], ["serve"]):
        assert "the 'models' extra" in mirepoix(*command, expect=1, **away).err
    assert "the 'lab' extra" in mirepoix("evaluate", "sounds", ".", expect=1, **away).err
    mirepoix("household", "member", "Sam", "--allergy", "nuts", **away)
    assert len(mirepoix("suggest", "--json", **away).lines) == 5
    assert "its household" in mirepoix("household", "delete", "--yes", **away).err


def test_the_example_package_adds_an_encoder_beside_ours(tmp_path, home):
    site = tmp_path / "site"
    example = ROOT / "examples/colour_encoder"
    run(
        UV,
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--python",
        sys.executable,
        "--target",
        site,
        example,
    )
    home.mkdir()
    (home / "mirepoix.yaml").write_text("vision:\n  encoders:\n    colours: {bins: 2}\n")
    red = client.picture("", encoded(Image.new("RGB", (64, 64), "red"), "PNG"))
    with Served(tmp_path / "log", "vision", env={"PYTHONPATH": str(site)}) as server:
        ours, theirs = server.connect().encode([red])[0].embeddings
    assert (ours.encoder.name, theirs.encoder.name) == ("siglip2", "colours")
    assert unpack(theirs.vector).tolist() == [0, 0, 0, 0, 1, 0, 0, 0]
    assert "'colours' is not installed" in mirepoix("serve", "vision", expect=1).err
