"""Turns networks, users' files and tokenizers into Triton's models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import EncodeError

from mirepoix.errors import PreconditionError
from mirepoix.inference import Network, served_names
from mirepoix.inference.exports import exported
from mirepoix_lab.triton.configs import Target, file_config, network_config, plain_config

ONNX = "model.onnx"


@dataclass(frozen=True)
class Model:
    config: Any
    """A `ModelConfig`."""
    source: str
    """What it is, for a person."""
    files: Callable[[], Mapping[str, Path | bytes]]
    """`model.onnx` and its weights, by name."""


def models_of(
    needed: Sequence[Network | Path], folders: Mapping[Any, Path], target: Target
) -> list[Model]:
    """A network comes after its assets, so that whoever finds it can fetch them."""
    models: list[Model] = []
    for each in needed:
        if isinstance(each, Network):
            models += _of_network(each, exported(each, folders, lambda _: None), target)
        else:
            models.append(_of_file(each, target))
    return list({each.config.name: each for each in models}.values())


def _of_network(network: Network, folder: Path, target: Target) -> Iterator[Model]:
    graph = onnx.load(folder / ONNX, load_external_data=False).graph
    config = network_config(served_names.network_name(network), graph, network, target)
    weights = set(folder.glob(f"{ONNX}*"))
    if files := sorted(set(folder.iterdir()) - weights):
        assets = _of_assets(files, target)
        config.parameters[served_names.ASSETS].string_value = assets.config.name
        yield assets
    yield Model(config, network.name, lambda: {each.name: each for each in weights})


def _of_file(file: Path, target: Target) -> Model:
    graph = onnx.shape_inference.infer_shapes(onnx.load(file, load_external_data=False)).graph
    try:
        config = file_config(served_names.file_name(file), graph, target)
    except PreconditionError as error:
        raise PreconditionError(f"{file}: {error}") from error

    def files() -> dict[str, bytes]:
        # Its weights may lie in files of any name beside it, so they are gathered into one.
        try:
            return {ONNX: onnx.load(file).SerializeToString()}
        except EncodeError as error:
            raise PreconditionError(f"{file} and its weights are over the limit of 2 GB") from error

    return Model(config, str(file), files)


def _of_assets(files: Sequence[Path], target: Target) -> Model:
    """A graph whose outputs are the files' bytes, which either backend can run."""
    make, byte = onnx.helper, onnx.TensorProto.UINT8
    contents = {each.name: np.fromfile(each, np.uint8) for each in files}
    graph = make.make_graph(
        [make.make_node("Identity", [f"{name}:bytes"], [name]) for name in contents],
        served_names.ASSETS,
        [make.make_tensor_value_info(served_names.ASSETS_INPUT, byte, [1])],
        [make.make_tensor_value_info(name, byte, each.shape) for name, each in contents.items()],
        [onnx.numpy_helper.from_array(each, f"{name}:bytes") for name, each in contents.items()],
    )
    # The versions of torch's exports: the library's own may be newer than Triton's runtime.
    model = make.make_model(graph, ir_version=10, opset_imports=[make.make_opsetid("", 20)])
    config = plain_config(served_names.assets_name(files), graph, replace(target, gpu=False))
    return Model(config, ", ".join(contents), lambda: {ONNX: model.SerializeToString()})
