"""Writes one network as ONNX.

`python -m mirepoix.networks.export DEFINITION BACKBONE OUT [ADAPTERS]`
"""

import pkgutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor, nn

from mirepoix.weights import read_tensors

ModuleT = TypeVar("ModuleT", bound=nn.Module)


@dataclass(frozen=True)
class Export:
    module: nn.Module
    example: Mapping[str, Tensor]
    """Arguments of `forward`, in order. Their names become the inputs' names."""
    dynamic_axes: Mapping[str, Sequence[int]]
    assets: Mapping[str, bytes] = field(default_factory=dict)
    """Files that are needed to run it, by name."""


def restored(module: ModuleT, folder: Path, name: str) -> ModuleT:
    """With the trained weights called `name`, and ready for inference."""
    tensors = read_tensors(folder, name)
    module.load_state_dict({key: torch.tensor(tensors[key]) for key in module.state_dict()})
    return module.eval()


def write(export: Export, folder: Path) -> None:
    arguments = tuple(export.example.values())
    shapes = torch.export.ShapesCollection()
    for name, axes in export.dynamic_axes.items():
        shapes[export.example[name]] = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
    torch.onnx.export(
        export.module.eval(),
        arguments,
        folder / "model.onnx",
        input_names=list(export.example),
        dynamic_shapes=shapes.dynamic_shapes(export.module, arguments),
        verbose=False,
    )
    for name, content in export.assets.items():
        (folder / name).write_bytes(content)


if __name__ == "__main__":
    definition, backbone, out, *adapters = sys.argv[1:]
    with torch.no_grad():
        write(pkgutil.resolve_name(definition)(*map(Path, [backbone, *adapters])), Path(out))
