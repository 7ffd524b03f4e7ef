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
from onnxscript import ir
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
    program = torch.onnx.export(
        export.module.eval(),
        arguments,
        input_names=list(export.example),
        dynamic_shapes=shapes.dynamic_shapes(export.module, arguments),
        verbose=False,
    )
    assert program
    _store_by_output(program.model.graph)
    program.save(folder / "model.onnx", external_data=True)
    for name, content in export.assets.items():
        (folder / name).write_bytes(content)


def _store_by_output(graph: ir.Graph) -> None:
    """Give each weight a row for each output, or OpenVINO keeps a transposed copy in memory."""
    for product in [each for each in graph if each.op_type == "MatMul"]:
        stored = weight = product.inputs[1]
        assert weight
        if (restoring := weight.producer()) and restoring.op_type == "DequantizeLinear":
            stored = restoring.inputs[0]
        if not (stored and stored.const_value and stored.is_initializer()):
            continue
        if len(stored.const_value.shape) != 2 or len(stored.uses()) > 1 or len(weight.uses()) > 1:
            continue
        turned = stored.const_value.numpy().T.copy()
        stored.const_value = ir.tensor(turned, name=stored.name)
        stored.shape = weight.shape = ir.Shape(turned.shape)
        if restoring:
            restoring.attributes["axis"] = ir.AttrInt64("axis", 0)
        transpose = ir.node("Transpose", [weight], {"perm": [1, 0]})
        graph.insert_before(product, transpose)
        product.replace_input_with(1, transpose.outputs[0])


if __name__ == "__main__":
    definition, backbone, out, *adapters = sys.argv[1:]
    with torch.no_grad():
        write(pkgutil.resolve_name(definition)(*map(Path, [backbone, *adapters])), Path(out))
