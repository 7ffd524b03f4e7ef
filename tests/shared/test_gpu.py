"""Choosing between a GPU and the CPU. No test here has run on a GPU."""

import pytest
from structlog.testing import capture_logs

from mirepoix.inference import gpu, onnx_runtime
from mirepoix.inference.choice import chosen_inference
from mirepoix.inference.openvino import OpenVinoSession
from mirepoix.settings import Settings
from tests.support.onnx_files import unchanged


@pytest.fixture
def machine(monkeypatch):
    def has(gpus, extra):
        monkeypatch.setattr(gpu, "_gpu_count", lambda: gpus)
        monkeypatch.setattr(gpu, "_has_extra", lambda: extra)

    gpu.has_usable_gpu.cache_clear()
    yield has
    gpu.has_usable_gpu.cache_clear()


def inference_on(device):
    return chosen_inference(Settings.from_sections({"models": {"device": device}}))


@pytest.mark.parametrize(
    ("gpus", "extra", "device", "used", "advised"),
    [
        (1, True, "auto", True, False),
        (1, True, "cpu", False, False),
        (1, False, "auto", False, True),
        (1, False, "cpu", False, False),
        (0, True, "auto", False, False),
    ],
)
def test_a_gpu_is_used_if_there_is_one(
    machine, monkeypatch, tmp_path, gpus, extra, device, used, advised
):
    machine(gpus, extra)
    monkeypatch.setattr(onnx_runtime, "on_gpu", lambda *_: "on the GPU")
    inference = inference_on(device)
    with capture_logs() as logs:
        session = inference.load_file(unchanged(tmp_path / "x.onnx", [1]))
    assert (session == "on the GPU") == used
    assert any(".[gpu]" in each["event"] for each in logs) == advised
    assert not (used and inference.has_exact_int8())


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_the_cpu_takes_over_when_cuda_does_not_start(machine, monkeypatch, tmp_path):
    machine(1, True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with capture_logs() as logs:
        session = inference_on("auto").load_file(unchanged(tmp_path / "x.onnx", [1]))
    assert isinstance(session, OpenVinoSession)
    assert [each["event"] for each in logs] == ["running on the CPU instead"]
