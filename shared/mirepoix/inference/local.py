"""Inference in this process. No model library is imported until a network is asked for."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import structlog

from mirepoix.errors import needs_extra
from mirepoix.inference import Network, OnCpu, Session, streams
from mirepoix.inference.gpu import has_usable_gpu

log = structlog.get_logger()


class LocalInference:
    def __init__(
        self,
        folders: Mapping[Any, Path] | None = None,
        report: Callable[[str], None] = lambda status: log.info(status),
        device: Literal["auto", "cpu"] = "auto",
    ) -> None:
        """`folders` holds backbones by name; any other comes from the model hub."""
        self.folders = folders or {}
        self.parallel_runs = streams()
        self._report = report
        self._device = device
        self._sessions: dict[Network, Session] = {}
        self._loading: defaultdict[Network, threading.Lock] = defaultdict(threading.Lock)

    def declare(self, later: Network | Callable[[], object]) -> None:
        pass

    def load(self, network: Network) -> Session:
        with needs_extra("models", network.name), self._loading[network]:
            from mirepoix.inference.exports import exported

            if network not in self._sessions:
                self._sessions[network] = self._open(
                    lambda: exported(network, self.folders, self._report) / "model.onnx",
                    network.full_precision,
                    network.on_cpu,
                )
            return self._sessions[network]

    def load_file(self, file: Path) -> Session:
        with needs_extra("models", str(file)):
            return self._open(lambda: file, full_precision=True, on_cpu=OnCpu())

    def has_loaded(self, network: Network) -> bool:
        return network in self._sessions

    def has_exact_int8(self) -> bool:
        if self._wants_gpu():
            return False  # The int8 export is calibrated for OpenVINO's kernels.
        with needs_extra("models", "inference"):
            from mirepoix.inference.openvino import has_exact_int8

        return has_exact_int8()

    def _wants_gpu(self) -> bool:
        return self._device == "auto" and has_usable_gpu()

    def _open(self, find: Callable[[], Path], full_precision: bool, on_cpu: OnCpu) -> Session:
        if self._wants_gpu():
            from mirepoix.inference.onnx_runtime import on_gpu

            file = find()
            try:
                return on_gpu(file, full_precision)
            except RuntimeError as error:
                # A GPU that is full, or whose driver is too old, must not blind a kitchen.
                log.warning("running on the CPU instead", file=str(file), cause=str(error))
        from mirepoix.inference.openvino import OpenVinoSession

        return OpenVinoSession(find, full_precision, on_cpu)
