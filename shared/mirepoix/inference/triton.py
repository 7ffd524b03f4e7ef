"""Inference on Triton. This process holds no weights, and needs no model library."""

import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tritonclient.grpc.model_config_pb2 import DataType
from tritonclient.utils import triton_to_np_dtype

from mirepoix import paths
from mirepoix.errors import PreconditionError
from mirepoix.inference import Network, Port, Session, served_names
from mirepoix.inference.choice import TritonSettings
from mirepoix.inference.triton_client import TritonClient


class TritonInference:
    parallel_runs = 16

    def __init__(self, settings: TritonSettings, folders: Mapping[Any, Path] | None = None) -> None:
        """`folders` is only for explain, which runs backbones itself."""
        self.folders = folders or {}
        self._client = TritonClient(settings)
        self._sessions: dict[Network, Session] = {}
        self._loading: defaultdict[Network, threading.Lock] = defaultdict(threading.Lock)

    def declare(self, later: Network | Callable[[], object]) -> None:
        pass

    def load(self, network: Network) -> Session:
        with self._loading[network]:
            if network not in self._sessions:
                name = served_names.network_name(network)
                self._sessions[network] = TritonSession(self._client, name)
            return self._sessions[network]

    def load_file(self, file: Path) -> Session:
        session = TritonSession(self._client, served_names.file_name(file))
        session.assets = file.parent
        return session

    def has_loaded(self, network: Network) -> bool:
        return network in self._sessions

    def has_exact_int8(self) -> bool:
        """The int8 export is calibrated for OpenVINO's kernels, which Triton does not run."""
        return False


class TritonSession:
    def __init__(self, client: TritonClient, model: str) -> None:
        self._client = client
        self._model = model
        config = client.config(model)
        self._max_batch: int = config.max_batch_size
        self.inputs = [self._port(each) for each in config.input]
        self.outputs = [self._port(each) for each in config.output]
        assets = config.parameters[served_names.ASSETS].string_value
        self.assets = paths.cache() / "assets" / (assets or "none")
        if assets and not self.assets.exists():
            _fetch_assets(client, assets, self.assets)

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> list[NDArray[Any]]:
        # As the in-process runtime does, and Triton does not.
        dtypes = {port.name: port.dtype for port in self.inputs}
        fed = {name: np.asarray(array, dtypes.get(name)) for name, array in inputs.items()}
        parts = [fed]
        if self._max_batch:
            starts = range(0, max(map(len, fed.values())), self._max_batch)
            parts = [
                {name: array[start : start + self._max_batch] for name, array in fed.items()}
                for start in starts
            ]
        results = [self._client.infer(self._model, part) for part in parts]
        # Joining copies, so that callers may write to what they get.
        return [np.concatenate([each[port.name] for each in results]) for port in self.outputs]

    def _port(self, tensor: Any) -> Port:
        lengths = [-1, *tensor.dims] if self._max_batch else tensor.dims
        dtype = triton_to_np_dtype(DataType.Name(tensor.data_type).removeprefix("TYPE_"))
        shape = tuple(None if each < 0 else each for each in lengths)
        return Port(tensor.name, shape, np.dtype(dtype).name)


def _fetch_assets(client: TritonClient, model: str, folder: Path) -> None:
    """Tokenizers and the like are the outputs of a model, so services share no volume."""
    files = client.infer(model, {served_names.ASSETS_INPUT: np.zeros(1, np.uint8)})
    if not all(map(served_names.is_plain, [model, *files])):
        raise PreconditionError(f"Triton's {model} was not written by `mirepoix triton write`")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent, prefix="partial-"))
        try:
            for name, content in files.items():
                (partial / name).write_bytes(content.tobytes())
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        if not folder.exists():  # Or else another service was first.
            raise PreconditionError(
                f"cannot keep a tokenizer in {folder.parent}: {error.strerror}. "
                "Point MIREPOIX_CACHE at a folder that can be written"
            ) from error
