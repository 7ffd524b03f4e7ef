"""Inference in this process. No model library is imported until a network is asked for."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import structlog

from mirepoix.errors import needs_extra
from mirepoix.inference import Network, Session

log = structlog.get_logger()


class LocalInference:
    def __init__(
        self,
        folders: Mapping[Any, Path] | None = None,
        report: Callable[[str], None] = lambda status: log.info(status),
    ) -> None:
        """`folders` holds backbones by name; any other comes from the model hub."""
        self.folders = folders or {}
        self._report = report
        self._sessions: dict[Network, Session] = {}
        self._loading: defaultdict[Network, threading.Lock] = defaultdict(threading.Lock)

    def declare(self, network: Network) -> None:
        pass

    def load(self, network: Network) -> Session:
        with needs_extra("models", network.name), self._loading[network]:
            from mirepoix.inference.exports import exported
            from mirepoix.inference.openvino import OpenVinoSession

            if network not in self._sessions:
                folder = exported(network, self.folders, self._report)
                self._sessions[network] = OpenVinoSession(
                    folder / "model.onnx", network.full_precision
                )
            return self._sessions[network]

    def load_file(self, file: Path) -> Session:
        with needs_extra("models", str(file)):
            from mirepoix.inference.openvino import OpenVinoSession

        return OpenVinoSession(file, full_precision=True)

    def has_loaded(self, network: Network) -> bool:
        return network in self._sessions

    def has_exact_int8(self) -> bool:
        with needs_extra("models", "inference"):
            from mirepoix.inference.openvino import has_exact_int8

        return has_exact_int8()
