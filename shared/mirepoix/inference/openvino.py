"""Runs ONNX files on the CPU with OpenVINO."""

import functools
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirepoix.inference import OnCpu, Port
from mirepoix.inference.sharing import Sharing
from mirepoix.priority import with_spare_time

# Importing OpenVINO reports to Intel through this package. Without it, OpenVINO uses a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

_CONFIG: dict[str, Any] = {
    # Pinned threads would put every service of a machine on the same cores.
    "ENABLE_CPU_PINNING": False,
    # In 2026.5 these fused kernels give wrong attention once a sequence grows past 15 between
    # calls, which garbles transcripts. They make our networks no faster.
    "SNIPPETS_MODE": "DISABLE",
}


class OpenVinoSession:
    """On every core, in 16-bit floats where the processor has them."""

    def __init__(self, find: Callable[[], Path], full_precision: bool, on_cpu: OnCpu) -> None:
        """`find` gives the file each time it is compiled, as the cache may have been emptied."""
        self.assets = find().parent
        self._piece_rows = on_cpu.piece_rows
        config = _CONFIG | ({"INFERENCE_PRECISION_HINT": "f32"} if full_precision else {})
        if on_cpu.small:
            config["INFERENCE_NUM_THREADS"] = 1
        self._sharing = Sharing(
            lambda count: _Compiled(find(), config, count), bool(on_cpu.piece_rows), on_cpu.seldom
        )

    @functools.cached_property
    def inputs(self) -> list[Port]:
        with self._sharing.taken() as compiled:
            return [_port(each) for each in compiled.model.inputs]

    @functools.cached_property
    def outputs(self) -> list[Port]:
        with self._sharing.taken() as compiled:
            return [_port(each) for each in compiled.model.outputs]

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        pieces = [dict(inputs)]
        if rows := self._piece_rows:
            pieces = [
                {name: array[start : start + rows] for name, array in inputs.items()}
                for start in range(0, max(map(len, inputs.values())), rows)
            ]
        with self._sharing.taken(len(pieces)) as compiled:
            results = list(compiled.run(pieces))
        return [np.concatenate(each) for each in zip(*results, strict=True)] if rows else results[0]


class _Compiled:
    def __init__(self, file: Path, config: Mapping[str, Any], streams: int) -> None:
        options = {**config, "NUM_STREAMS": streams}
        self.model = with_spare_time(lambda: ov.Core().compile_model(file, "CPU", options))
        self._streams = streams
        self._idle: deque[ov.InferRequest] = deque()

    def run(self, pieces: list[dict[str, NDArray[Any]]]) -> Iterator[list[NDArray[Any]]]:
        running: deque[ov.InferRequest] = deque()
        for piece in pieces:
            # One piece waits for the next free stream. More would hold up other callers.
            if len(running) > self._streams:
                yield self._finish(running.popleft())
            running.append(self._start(piece))
        yield from map(self._finish, running)

    def _start(self, inputs: dict[str, NDArray[Any]]) -> ov.InferRequest:
        try:
            request = self._idle.pop()
        except IndexError:
            request = self.model.create_infer_request()
        request.start_async(inputs, share_inputs=True)
        return request

    def _finish(self, request: ov.InferRequest) -> list[NDArray[Any]]:
        request.wait()
        outputs = [tensor.data.copy() for tensor in request.output_tensors]
        self._idle.append(request)
        return outputs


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
