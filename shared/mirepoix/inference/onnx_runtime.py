"""Runs ONNX files on an NVIDIA GPU with ONNX Runtime."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from mirepoix.inference import Port

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime as ort

CUDA = "CUDAExecutionProvider"
_DTYPES = {"float": "float32", "double": "float64"}


class OnnxRuntimeSession:
    """One call at a time, which bounds the GPU's memory."""

    def __init__(self, file: Path, provider: str, options: Mapping[str, str] = {}) -> None:
        self.assets = file.parent
        with _failing():
            self._session = ort.InferenceSession(file, providers=[(provider, dict(options))])
        # It falls back to its own CPU kernels without raising, and OpenVINO's are faster.
        if provider not in self._session.get_providers():
            raise RuntimeError(f"ONNX Runtime could not start its {provider}")
        self.inputs = _ports(self._session.get_inputs())
        self.outputs = _ports(self._session.get_outputs())
        self._lock = threading.Lock()

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        with self._lock, _failing():
            return list(self._session.run(None, dict(inputs)))


def on_gpu(file: Path, full_precision: bool) -> OnnxRuntimeSession:
    # CUDA and cuDNN come with torch, in packages that the system's loader does not search.
    ort.preload_dlls()
    options = {
        "use_tf32": "0" if full_precision else "1",
        # The default times every algorithm again for each new length of sound.
        "cudnn_conv_algo_search": "HEURISTIC",
    }
    return OnnxRuntimeSession(file, CUDA, options)


@contextmanager
def _failing() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Its errors share no narrower base.
        raise RuntimeError(str(error)) from error


def _ports(arguments: Sequence[Any]) -> list[Port]:
    ports = []
    for each in arguments:
        shape = tuple(length if isinstance(length, int) else None for length in each.shape)
        dtype = each.type.removeprefix("tensor(").removesuffix(")")
        ports.append(Port(each.name, shape or None, _DTYPES.get(dtype, dtype)))
    return ports
