"""Listing models, leaving out non-commercial ones, adding encoders, and refusing wrong folders."""

import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from mirepoix import client
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.inference.catalogue import SIGLIP_IMAGE
from mirepoix.inference.local import LocalInference
from mirepoix.senses.waves import RATE
from mirepoix.settings import Settings
from mirepoix.v1.gateway_service_pb2 import GetStatusResponse
from mirepoix.weights import SHIPPED, version_of
from mirepoix_cli.main import app
from mirepoix_guard.cover import status_of
from mirepoix_lab.census import checked
from mirepoix_lab.local import LocalModels
from mirepoix_lab.simulation.sounds import as_wav
from tests.support import ROOT
from tests.support.broker import free_port
from tests.support.commands import Result, mirepoix
from tests.support.onnx_files import averaging, word_counter
from tests.support.servers import serving

COMMERCIAL = {"models": {"non_commercial": False}}


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return Result(done.stdout, done.stderr)


@pytest.fixture(autouse=True)
def _networks_load_once_and_logs_stay(monkeypatch, inference):
    monkeypatch.setattr("mirepoix.logs.configure_logging", lambda _: None)
    monkeypatch.setattr("mirepoix.inference.local.LocalInference", lambda *_: inference)


@pytest.fixture
def configure(home):
    home.mkdir()
    return lambda sections: (home / "mirepoix.yaml").write_text(json.dumps(sections))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "mine"


def copied(folder, name, **changes):
    folder.mkdir(exist_ok=True)
    shutil.copy(SHIPPED / f"{name}.safetensors", folder)
    card = json.loads((SHIPPED / f"{name}.json").read_bytes()) | changes
    (folder / f"{name}.json").write_text(json.dumps(card))


def listed(*options):
    lines = run("models", "--json", *options).lines
    return {"fusion" if each["kind"] == "fusion" else each["name"]: each for each in lines}


def photos(root, colours):
    random = np.random.default_rng(0)
    for label, colour in colours.items():
        (root / label).mkdir(parents=True)
        for index in range(4):
            patches = np.clip(colour + random.normal(0, 25, (3, 3, 3)), 0, 255).astype(np.uint8)
            Image.fromarray(patches).resize((48, 48)).save(root / label / f"{index}.png")
    return root


def test_every_shipped_weight_is_listed_with_its_licence_and_no_network_loads(
    configure, monkeypatch
):
    monkeypatch.delattr(LocalInference, "load")
    configure(
        {"audio": {"encoders": {"cnn-bilstm": True}}, "sensor": {"encoders": {"graph": True}}}
    )
    models = listed()
    for card in SHIPPED.glob("*.json"):
        line, about = models[card.stem.removeprefix("sensor-")], json.loads(card.read_bytes())
        assert (line["source"], line["loaded"]) == ("shipped", True), line
        assert (line["licence"], line["non_commercial"]) == (
            about["licence"] or None,
            about["non_commercial"],
        )
    assert (models["whisper"]["source"], models["whisper"]["licence"]) == ("hub", "Apache-2.0")
    assert "CONFIRE" in run("models").out


def test_one_setting_leaves_out_all_that_is_non_commercial(configure, monkeypatch):
    sections = COMMERCIAL | {"audio": {"encoders": {"cnn-bilstm": True}}}
    configure(sections)
    models = listed()
    assert not [name for name, each in models.items() if each["non_commercial"] and each["loaded"]]
    assert models["dishes"]["loaded"]
    assert "non_commercial" in models["fire-seen"]["left_out"]
    asked = []
    monkeypatch.setattr(LocalInference, "load", lambda _, network: asked.append(network))
    local = LocalModels(Settings.from_sections(sections), LocalInference())
    for name in ("vision", "fusion", "classification"):
        local.service(name)
    assert asked == [SIGLIP_IMAGE]
    with pytest.raises(PreconditionError, match="'cnn-bilstm' is left out"):
        local.encoder("audio", "cnn-bilstm")


def test_ones_own_heads_replace_lost_ones_and_nothing_is_transcribed_without_the_gate(
    configure, folder, data
):
    speech = data / "spoken-orders/40.ogg"
    configure(COMMERCIAL)
    assert "`mirepoix models` says which are left out" in run("hear", speech).err
    copied(folder, "sounds", non_commercial=False)
    heard = run("hear", speech, "--model", folder, "--json")
    assert (heard.lines[0]["labels"][0]["name"], heard.lines[0]["transcript"]) == ("speech", "")
    assert "writing down speech" in heard.err
    assert listed("--model", folder)["fire-heard"]["source"] == "folder"
    configure({})
    assert listed("--model", folder)["fire-heard"]["source"] == "shipped"


@pytest.mark.parametrize(
    ("sections", "protected", "lost"),
    [
        ({}, ["fire", "smoke"], None),
        (COMMERCIAL, [], "hearing a smoke alarm"),
        ({"classification": {"heads": {"fire-seen": False}}}, ["smoke"], "seeing fire"),
        (
            {"audio": {"encoders": {"whisper": False, "cnn-bilstm": True}}},
            ["fire"],
            "naming sounds",
        ),
    ],
)
def test_status_counts_a_camera_or_microphone_only_where_a_head_reads_it(
    configure, monkeypatch, sections, protected, lost
):
    kitchen = status_of("home", (("cam", "", "camera", ""), ("mic", "", "microphone", "")))
    monkeypatch.setattr(client.Client, "status", lambda *_: GetStatusResponse(kitchens=[kitchen]))
    configure(sections)
    [line], shown = run("status", "--json").lines, run("status").out
    assert line["protected_against"] == protected
    assert ("by cam" in shown, "by mic" in shown) == ("fire" in protected, "smoke" in protected)
    purposes = [each["purpose"] for each in line["lost"]]
    assert (lost in purposes and lost in shown) if lost else not purposes
    with serving("gateway", "guard") as (server, _):
        assert (
            run("status", "--json", "--server", server.address).lines[0]["protected_against"] == []
        )


def test_a_server_lists_its_own_models_whatever_the_settings_here_say():
    sections = COMMERCIAL | {"sensor": {"encoders": {"statistics": True}}}
    with serving("gateway", "sensor", "classification", **sections) as (server, _):
        models = listed("--server", server.address)
        [status] = run("status", "--json", "--server", server.address).lines
    assert "siglip2" not in models
    assert [models[each]["loaded"] for each in ("statistics", "dishes", "fire-seen")] == [
        True,
        True,
        False,
    ]
    assert "fire-seen" in [each["model"] for each in status["lost"]]


def test_in_a_cluster_each_service_speaks_for_its_own_models(configure):
    with (
        serving("classification") as (heads, _),
        serving("fusion", "policy") as (others, _),
        serving("fusion", fusion={"learned": False}) as (unlearned, _),
    ):
        alone = listed("--server", heads.address)
        assert ("fusion" in alone, alone["situation"]["loaded"]) == (False, True)
        configure({"server": {"peers": dict.fromkeys(["fusion", "policy"], others.address)}})
        whole = listed("--server", heads.address)
        assert all(whole[each]["loaded"] for each in ("fusion", "situation", "policy"))
        assert whole["policy"]["version"] == version_of(SHIPPED, "policy")
        configure(
            {
                "server": {
                    "peers": {"fusion": unlearned.address, "text": "127.0.0.1:" + str(free_port())}
                }
            }
        )
        whole = listed("--server", heads.address)
        assert not any(whole[each]["loaded"] for each in ("fusion", "situation", "text"))


def test_networks_are_not_listed_as_loaded_without_a_runtime(configure, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    monkeypatch.delitem(sys.modules, "mirepoix.inference.openvino", raising=False)
    models = listed()
    assert "graph" not in models
    assert all("'models' extra" in models[each]["left_out"] for each in ("sensor", "fusion"))
    configure({"sensor": {"encoders": {"graph": False, "statistics": True}}})
    assert listed()["statistics"]["loaded"]


def test_a_process_is_refused_only_for_its_own_services(tmp_path, folder):
    copied(folder, "fire-seen", encoder_version="0")
    copied(folder, "fire-told")
    theirs = {"encoders": {"onnx": {"file": tmp_path / "only-on-audio-pods.onnx"}}}
    settings = Settings.from_sections({"models": {"trained": folder}, "audio": theirs})
    assert checked(settings, ["text", "fusion"]) == []
    for service, cause in [
        ("vision", "fire-seen"),
        ("classification", "fire-seen"),
        ("audio", "cannot read"),
    ]:
        with pytest.raises(PreconditionError, match=cause):
            checked(settings, [service])


def test_an_added_encoder_travels_with_its_folder_and_the_fire_head_stays_on(tmp_path, folder):
    dishes = photos(tmp_path / "dishes", {"peas": (40, 200, 40), "beets": (160, 20, 90)})
    beside = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    file = averaging(tmp_path / "my net.onnx", ["batch", 3, 16, 16], [2, 3], **beside)
    options = ["--out", folder, "--refit", f"dishes={dishes}", "--licence", "MIT", "--json"]
    lines = run("models", "add", file, *options).lines
    assert [each["width"] for each in lines if "width" in each] == [3]
    heads = {each["head"]: (each["refitted"], each["reads"]) for each in lines if "head" in each}
    assert (heads["dishes"], heads["fire-seen"]) == ((True, "my-net"), (False, "siglip2"))
    file.unlink()
    (tmp_path / "weights").unlink()
    moved = folder.rename(tmp_path / "moved")
    [seen] = run("see", dishes / "peas/0.png", "--model", moved, "--json").lines
    assert (seen["labels"][0]["name"], seen["hazard"]) == ("peas", "none")
    assert listed("--model", moved)["my-net"]["licence"] == "MIT"
    assert "draft" not in (moved / "dishes.json").read_text()


def test_each_head_on_pictures_can_be_refitted_and_a_failure_changes_nothing(
    configure, tmp_path, folder
):
    configure({"vision": {"encoders": {"siglip2": False}}})
    colours = {
        "dangerous-fire": (250, 90, 0),
        "controlled-fire": (0, 60, 250),
        "no-fire": (90,) * 3,
    }
    fire = photos(tmp_path / "fire", colours)
    person = photos(tmp_path / "person", {"person": (220, 160, 130), "nobody": (60, 90, 60)})
    add = [
        "models",
        "add",
        averaging(tmp_path / "rows.onnx", [1, 1, 12, 12], [1, 3]),
        "--out",
        folder,
    ]
    refits = ["--refit", f"fire={fire}", "--refit", f"person={person}"]
    said = run(*add, *refits).out
    assert "dishes: left out" in said
    assert "seeing fire rests on 'rows'" in said
    [seen] = run("see", fire / "no-fire/0.png", "--model", folder, "--json").lines
    assert seen["hazard"] is not None

    def contents():
        return {each: each.is_file() and each.read_bytes() for each in folder.rglob("*")}

    before = contents()
    with pytest.raises(PreconditionError, match=r"seeing fire would stop.*--refit fire=DATA"):
        run(*add, "--mean", "0.5", *refits[2:])
    with pytest.raises(InvalidInputError, match="subfolders must be"):
        run(*add, "--mean", "0.5", *refits[:2], "--refit", f"person={fire}")
    with pytest.raises(PreconditionError, match="labels need the encoder 'siglip2'"):
        run("see", fire / "no-fire/0.png", "--model", folder, "--labels", "soup,tea")
    assert contents() == before


def test_a_plugin_is_added_with_its_settings_and_refused_under_others(
    configure, tmp_path, folder, monkeypatch
):
    package = tmp_path / "site/colours-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: colours\nVersion: 1\nLicense-Expression: MIT\n")
    entry = "[mirepoix.encoders.vision]\ncolours = colour_encoder:ColourEncoder\n"
    (package / "entry_points.txt").write_text(entry)
    for path in (package.parent, ROOT / "examples/colour_encoder"):
        monkeypatch.syspath_prepend(path)
    dishes = photos(tmp_path / "dishes", {"peas": (40, 200, 40), "beets": (160, 20, 90)})
    configure({"vision": {"encoders": {"siglip2": False}}})
    run("models", "add", "colours", "--set", "bins=3", "--out", folder, f"--refit=dishes={dishes}")
    [seen] = run("see", dishes / "beets/0.png", "--model", folder, "--json").lines
    assert (seen["labels"][0]["name"], seen["hazard"]) == ("beets", None)
    line = listed("--model", folder)["colours"]
    assert (line["source"], line["licence"], line["version"]) == ("plugin", "MIT", "1-3-bins")
    configure({"vision": {"encoders": {"colours": {"bins": 2}}}})
    with pytest.raises(PreconditionError, match=r"'1-3-bins', but .* '1-2-bins'"):
        run("see", dishes / "beets/0.png", "--model", folder)


def test_an_added_text_encoder_raises_an_alert_in_a_replay(tmp_path, folder):
    file, tokenizer = word_counter(tmp_path)
    fillers = ["", " pan", " pan pan", " tea"]
    lists = {"fire": ["fire", "flames", "fire flames"], "other": ["soup", "tea", "soup tea"]}
    (tmp_path / "words.toml").write_text(
        "\n".join(
            f"{name} = {[a + b for a in each for b in fillers]}" for name, each in lists.items()
        )
    )
    refit = f"fire-words={tmp_path / 'words.toml'}"
    run("models", "add", file, "--tokenizer", tokenizer, "--out", folder, "--refit", refit)
    assert listed("--model", folder)["fire-told"]["reads"][0]["encoder"] == "words"
    (tmp_path / "said").mkdir()
    (tmp_path / "said/1.txt").write_text("fire flames")
    assert run("replay", tmp_path / "said", "--model", folder, "--json").lines[0]["kind"] == "fire"


def test_sounds_train_on_an_encoder_that_the_settings_do_not_name(configure, tmp_path, folder):
    configure({"audio": {"transcribe": False}})
    for label, hertz in {"hum": 120, "whistle": 3000}.items():
        (tmp_path / "sounds" / label).mkdir(parents=True)
        for index in range(3):
            wave = np.sin(np.arange(RATE) * 2 * np.pi * (hertz + 9 * index) / RATE) / 5
            (tmp_path / f"sounds/{label}/{index}.wav").write_bytes(as_wav(wave))
    run("train", "sounds", tmp_path / "sounds", "--encoder", "cnn-bilstm", "--out", folder)
    [heard] = run("hear", tmp_path / "sounds/hum/0.wav", "--model", folder, "--json").lines
    assert [each["name"] for each in heard["labels"]] == ["hum", "whistle"]
    models = listed("--model", folder)
    reads = [models[each]["reads"][0]["encoder"] for each in ("sounds", "fire-heard")]
    assert reads == ["cnn-bilstm", "whisper"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cnn-bilstn"], "Did you mean 'cnn-bilstm'"),
        (["siglip2"], "is the default"),
        (["FILE"], "needs --modality"),
        (["FILE", "--modality", "vision"], "cannot read .* as ONNX"),
        (["FILE", "--modality", "text"], "needs --tokenizer"),
        (["FILE", "--modality", "vision", "--name", "../up"], "--name takes"),
        (["FILE", "--modality", "vision", "--name", "whisper"], "a plugin's name"),
        (["cnn-bilstm", "--refit", "dishes=."], "encodes audio, and not vision"),
        (["cnn-bilstm", "--refit", "soup=."], "no task 'soup'"),
        (["cnn-bilstm", "--refit", "sounds=nowhere"], "there is no nowhere"),
        (["cnn-bilstm", "--refit", "sounds"], "NAME=VALUE"),
    ],
)
def test_a_mistake_in_adding_is_named_and_leaves_no_folder(tmp_path, folder, arguments, cause):
    (tmp_path / "a.onnx").write_text("soup")
    given = [tmp_path / "a.onnx" if each == "FILE" else each for each in arguments]
    with pytest.raises(InvalidInputError, match=cause):
        run("models", "add", *given, "--out", folder)
    assert not folder.exists()


def test_serve_refuses_a_head_from_another_version_of_its_encoder(folder):
    copied(folder, "fire-seen", encoder_version="0")
    cause = mirepoix("serve", "--port", 0, "--metrics-port", 0, "--model", folder, expect=1).err
    assert "fire-seen weights in 'mine' were trained on the encoder 'siglip2' version '0'" in cause
    assert "the settings run 'siglip2' version '1'" in cause
    with pytest.raises(PreconditionError, match="version '0'"):
        run("see", "any.jpg", "--model", folder)
    assert "would refuse" in run("models", "--model", folder).err


def check(folder, **sections):
    return checked(Settings.from_sections({"models": {"trained": folder}, **sections}))


def test_a_fusion_must_fit_its_encoders_and_its_heads(tmp_path):
    inputs = json.loads((SHIPPED / "fusion.json").read_bytes())["inputs"]
    copied(tmp_path / "whole", "fusion")
    copied(tmp_path / "whole", "situation")
    assert check(tmp_path / "whole") == []
    copied(tmp_path / "a", "fusion", inputs=[each | {"encoder_version": "0"} for each in inputs])
    with pytest.raises(PreconditionError, match=r"fusion weights in 'a'.*'minilm' version '0'"):
        check(tmp_path / "a")
    assert check(tmp_path / "a", fusion={"learned": False}) == []
    copied(tmp_path / "b", "situation", encoder_version="0")
    with pytest.raises(PreconditionError, match=r"situation weights in 'b'.*the fusion '\w+' ver"):
        check(tmp_path / "b")


def test_ones_own_sensor_graph_needs_a_new_fusion_but_training_goes_on(tmp_path, folder):
    copied(folder, "sensor-graph")
    weights = bytearray((folder / "sensor-graph.safetensors").read_bytes())
    weights[-4] ^= 1
    (folder / "sensor-graph.safetensors").write_bytes(weights)
    with pytest.raises(PreconditionError, match=r"shipped fusion.*Run `mirepoix train fusion`"):
        check(folder)
    (tmp_path / "words.toml").write_text('fire = ["Fire!"]\nother = ["Tea?"]')
    run("train", "fire-words", tmp_path / "words.toml", "--out", folder)
    assert (folder / "fire-told.json").exists()


def test_shipped_heads_whose_encoder_is_off_are_lost_but_ones_own_are_refused(tmp_path, folder):
    file = averaging(tmp_path / "a.onnx", [1, 3, 8, 8], [2, 3])
    vision = {"encoders": {"siglip2": False, "onnx": {"file": file}}}
    copied(folder, "fire-told")
    lost = [each.name for each in check(folder, vision=vision)]
    assert lost == ["dishes", "fire-seen", "person-seen", "calories"]
    copied(folder, "dishes")
    with pytest.raises(PreconditionError, match=r"dishes weights.*turned off in the settings"):
        check(folder, vision=vision)


def test_the_heads_setting_names_a_folder_too_and_the_option_replaces_it(configure, tmp_path):
    copied(tmp_path / "old", "dishes")
    copied(tmp_path / "new", "sounds")
    configure({"classification": {"model": str(tmp_path / "old")}})
    assert listed()["dishes"]["origin"] == "old"
    models = listed("--model", tmp_path / "new")
    assert (models["dishes"]["source"], models["sounds"]["origin"]) == ("shipped", "new")
