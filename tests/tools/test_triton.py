"""The repository that `mirepoix triton` writes. tests/contract serves it."""

import json
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig, ModelInstanceGroup
from typer.testing import CliRunner

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.inference import catalogue
from mirepoix.inference.exports import exported
from mirepoix.inference.served_names import file_name, network_name
from mirepoix.linear_head import Card, LinearHead
from mirepoix.options import Options
from mirepoix.plugins import PluginGroup
from mirepoix.runner.service import Service
from mirepoix.settings import Settings
from mirepoix.weights import SHIPPED, version_of
from mirepoix_classification.emotion.head import EmotionHead
from mirepoix_classification.emotion.strangeness import Strangeness
from mirepoix_cli.triton import app
from mirepoix_lab.triton.configs import Target
from mirepoix_lab.triton.models import models_of
from mirepoix_lab.triton.needs import needed
from mirepoix_lab.triton.repository import opened
from tests.support.commands import mirepoix
from tests.support.onnx_files import averaging, unchanged
from tests.support.triton import add_to_repository, tiny_network


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("MIREPOIX_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def run(monkeypatch, cache):
    """The command, in a world whose services need only `networks`."""
    monkeypatch.setattr("mirepoix.logs.configure_logging", lambda _: None)

    def run(*arguments, networks=()):
        monkeypatch.setattr("mirepoix_lab.triton.needs.needed", lambda *_: networks)
        done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        lines = map(json.loads, done.stdout.splitlines())
        return {each["model"]: each["change"] for each in lines if "assets" not in each["model"]}

    return run


def config_in(folder):
    return text_format.Parse((folder / "config.pbtxt").read_text(), ModelConfig())


def accelerators(config):
    found = config.optimization.execution_accelerators.gpu_execution_accelerator
    return {each.name: dict(each.parameters) for each in found}


def tensorrt(config):
    return accelerators(config).get("tensorrt")


def warm_ups(config):
    return [
        (each.batch_size, *(list(one.dims) for one in each.inputs.values()))
        for each in config.model_warmup
    ]


def state_of(folder):
    return {each: each.stat().st_ctime_ns for each in [folder, *folder.rglob("*")]}


def test_the_default_networks_have_valid_configs_for_a_gpu():
    networks = needed(Settings(), print)
    configs = {
        each.source: text_format.Parse(text_format.MessageToString(each.config), ModelConfig())
        for each in models_of(networks, {}, Target())
    }
    halved = {"siglip2-image", "siglip2-text", "whisper-features", "whisper-listener", "minilm"}
    assert halved | {"whisper-writer", "sensor-graph", "fusion"} <= configs.keys()
    assert catalogue.SIGLIP_IMAGE_INT8 not in networks
    assert all(tensorrt(configs[name])["precision_mode"] == "FP16" for name in halved)
    for network in networks:
        config = configs[network.name]
        assert (config.name, config.backend) == (network_name(network), "onnxruntime")
        assert config.instance_group[0].kind == ModelInstanceGroup.KIND_GPU
        assert config.model_warmup
        assert config.HasField("dynamic_batching") == bool(config.max_batch_size)
        assert not (network.full_precision and tensorrt(config))
        assert accelerators(config)["cuda"] == {"use_tf32": "0"}
    # TensorRT refuses any other use of bytes.
    file = exported(catalogue.SIGLIP_IMAGE, {}, print) / "model.onnx"
    nodes = onnx.load(file, load_external_data=False).graph.node
    assert {each.op_type for each in nodes if "pixels" in each.input} - {"Shape"} == {"Cast"}
    assert warm_ups(configs["whisper-features"]) == [(1, [80, 1]), (32, [80, 750])]
    assert [configs[name].max_batch_size for name in ("fusion", "whisper-writer")] == [32, 0]


def test_with_no_gpu_only_the_large_networks_take_smaller_batches():
    models = models_of(needed(Settings(), print), {}, Target(gpu=False))
    batches = {each.source: each.config.max_batch_size for each in models}
    assert [batches[name] for name in ("siglip2-image", "fusion")] == [2, 32]


def test_the_settings_choose_the_networks(tmp_path):
    file = averaging(tmp_path / "own.onnx", [1, 3, 8, 8], [2, 3])
    shutil.copytree(SHIPPED / "rgbnet", tmp_path / "trained")
    settings = Settings.from_sections(
        {
            "models": {"trained": tmp_path / "trained"},
            "vision": {"encoders": {"siglip2": False, "onnx": {"file": file}}},
            "audio": {"transcribe": False},
            "fusion": {"learned": False},
        }
    )
    own, rgbnet, whisper = needed(settings, print, ["vision", "audio", "fusion"])
    assert (own, whisper) == (file, catalogue.WHISPER_FEATURES)
    assert (rgbnet.backbone, rgbnet.version) == (
        tmp_path / "trained",
        version_of(tmp_path / "trained", "rgbnet"),
    )


def test_the_network_of_an_emotion_head_is_found_though_it_loads_late(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(200, 512)).astype(np.float32)
    version = version_of(SHIPPED, "cnn-bilstm")
    card = Card(
        encoder="cnn-bilstm", encoder_version=version, labels=["joy", "fear"], kinds=["emotion"] * 2
    )
    linear = LinearHead("emotion-voice", card, vectors[:2], np.zeros(2, np.float32))
    EmotionHead(linear, 0.8, Strangeness.fit(vectors[:100], vectors[100:])).save(tmp_path)
    settings = Settings.from_sections({"models": {"trained": tmp_path}})
    found = needed(settings, print, ["classification"])
    assert f"cnn-bilstm-{version}" in map(network_name, found)


def test_a_plugin_declares_what_it_loads_late(cache, monkeypatch):
    named, loaded, said = tiny_network("1"), tiny_network("2"), []

    def untrained():
        raise PreconditionError("there are no such weights")

    class Theirs(Service):
        Settings = Options

        def __init__(self, settings, host):
            for later in (named, untrained, lambda: host.inference.load(loaded)):
                host.inference.declare(later)

    monkeypatch.setattr(PluginGroup, "load", lambda *_: Theirs)
    assert needed(Settings(), said.append, ["theirs"]) == [named, loaded]
    assert said == ["left out: there are no such weights"]


def test_tensorrt_is_only_for_a_gpu_and_for_known_lengths(run, tmp_path):
    networks = [tiny_network("1", lengths=(2, 9)), tiny_network("2"), tiny_network("3", batch=1)]
    run("write", tmp_path, "--engine-cache", "/engines/", "--max-batch", 4, networks=networks)
    known, unknown, single = (config_in(tmp_path / f"tiny-{each}") for each in "123")
    assert tensorrt(known)["trt_engine_cache_path"] == "/engines/tiny-1"
    assert warm_ups(known) == [(1, [2]), (4, [9])]
    assert (tensorrt(unknown), warm_ups(unknown)) == (None, [(1, [64])])
    assert (single.max_batch_size, list(single.input[0].dims)) == (0, [1, -1])
    assert run("write", tmp_path, "--cpu", networks=networks[:1]) == {"tiny-1": "updated"}
    known = config_in(tmp_path / "tiny-1")
    assert (known.backend, accelerators(known)) == ("onnxruntime", {})
    assert known.instance_group[0].kind == ModelInstanceGroup.KIND_CPU


def test_writing_touches_nothing_that_is_served_and_pruning_keeps_the_latest(run, tmp_path):
    folder, (one, two, three) = tmp_path / "models", map(tiny_network, "123")
    assert run("write", folder, networks=[one]) == {"tiny-1": "added"}
    (folder / "someone-elses").mkdir()
    before = state_of(folder / "tiny-1")
    assert run("write", folder, networks=[two]) == {"tiny-2": "added"}
    assert run("write", folder, networks=[one]) == {"tiny-1": "unchanged"}  # A rollback.
    assert run("write", folder, networks=[three]) == {"tiny-3": "added"}
    assert run("write", folder, networks=[three]) == {"tiny-3": "unchanged"}
    assert run("prune", folder) == {"tiny-2": "removed"}
    assert state_of(folder / "tiny-1") == before
    changes = run("write", folder, "--keep", 1, networks=[three])
    assert changes == {"tiny-3": "unchanged", "tiny-1": "removed"}
    assets = config_in(folder / "tiny-3").parameters["assets"].string_value
    left = {each.name for each in folder.iterdir() if each.is_dir()}
    assert left == {"tiny-3", assets, "someone-elses"}
    with pytest.raises(InvalidInputError, match="has written nothing"):
        run("prune", folder / "someone-elses")


def test_an_interrupted_write_leaves_no_model_and_no_litter(cache, tmp_path):
    folder, network = tmp_path / "models", tiny_network("1")
    model = models_of([network], {}, Target())[-1]
    broken = replace(model, files=lambda: {"model.onnx": b"", "model.onnx.data": tmp_path / "gone"})
    with pytest.raises(PreconditionError, match="cannot write into"), opened(folder) as repository:
        list(repository.write([broken]))
    assert {each.name for each in folder.iterdir()} <= {".mirepoix-lock", ".mirepoix-writes.json"}
    (folder / ".mirepoix-partial/1").mkdir(parents=True)  # As `kill -9` could leave.
    add_to_repository(folder, [network])
    onnx.checker.check_model(folder / "tiny-1/1/model.onnx")
    assert not list(folder.glob("*partial*"))


def test_a_users_file_is_named_by_its_contents_and_never_batched(tmp_path):
    files = [averaging(tmp_path / f"{at}.onnx", ["n", 3], [1], scale=at // 2) for at in range(3)]
    assert file_name(files[0]) == file_name(files[1]) != file_name(files[2])
    [model] = models_of(files[:2], {}, Target())
    assert (model.config.max_batch_size, tensorrt(model.config)) == (0, None)
    with pytest.raises(PreconditionError, match=r"any\.onnx: Triton needs the number of axes"):
        models_of([unchanged(tmp_path / "any.onnx", None)], {}, Target())


def test_a_networks_name_cannot_leave_the_repository():
    with pytest.raises(PreconditionError, match="cannot be served"):
        network_name(replace(catalogue.SIGLIP_IMAGE, version="1/../../x"))


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert "cannot write into" in mirepoix("triton", "write", tmp_path / "file/x", expect=1).err
