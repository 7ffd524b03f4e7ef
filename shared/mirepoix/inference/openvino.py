"""Runs ONNX files on the CPU with OpenVINO."""

import functools
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirepoix.inference import Port

# Importing OpenVINO reports to Intel through this package. Without it, OpenVINO uses a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

_CONFIG = {
    "PERFORMANCE_HINT": "LATENCY",
    # Pinned threads would put every service of a machine on the same cores.
    "ENABLE_CPU_PINNING": False,
    # In 2026.5 these fused kernels give wrong attention once a sequence grows past 15 between
    # calls, which garbles transcripts. They make our networks no faster.
    "SNIPPETS_MODE": "DISABLE",
}


class OpenVinoSession:
    """One call at a time, on every core, in 16-bit floats where the processor has them."""

    def __init__(self, file: Path, full_precision: bool) -> None:
        self.assets = file.parent
        config = _CONFIG | ({"INFERENCE_PRECISION_HINT": "f32"} if full_precision else {})
        compiled = ov.Core().compile_model(file, "CPU", config)
        self.inputs = [_port(each) for each in compiled.inputs]
        self.outputs = [_port(each) for each in compiled.outputs]
        self._request = compiled.create_infer_request()
        self._lock = threading.Lock()

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        with self._lock:
            return list(self._request.infer(dict(inputs), share_inputs=True).to_tuple())


def _port(port: Any) -> Port:
    known, shape = port.get_partial_shape(), None
    if known.rank.is_static:
        shape = tuple(each.get_length() if each.is_static else None for each in known)
    return Port(min(port.get_names(), default=""), shape, port.get_element_type().to_dtype().name)


@functools.cache
def has_exact_int8() -> bool:
    """Try the largest int8 product. Processors without VNNI add pairs in 16 bits, and saturate."""
    width = 64
    inputs = ops.parameter([width, width], np.float32)
    low, high = np.float32(0), np.float32(255)
    levels = ops.fake_quantize(inputs, low, high, low, high, 256)
    weights = ops.convert(ops.constant(np.full((width, width), 127, np.int8)), np.float32)
    product = ops.matmul(levels, ops.multiply(weights, np.float32(0.5)), False, False)
    compiled = ov.Core().compile_model(ov.Model([product], [inputs]), "CPU", _CONFIG)
    result = compiled(np.full((width, width), 255, np.float32))[0]
    return bool(np.allclose(result, width * 255 * 127 / 2, rtol=0.01))
