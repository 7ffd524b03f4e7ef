"""The encoders' networks in torch, each loaded when it is first needed."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from torch import nn

from mirepoix.errors import PreconditionError
from mirepoix.inference import Backbone
from mirepoix.inference.exports import backbone_folder
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.weights import version_of
from mirepoix_explain.means import Means

ModuleT = TypeVar("ModuleT", bound=nn.Module)


def trained(name: str, encoder: Model, means: Means) -> Path:
    """The folder of the weights that made an encoder's vectors."""
    folder = means.host.weights.require(name)
    if version_of(folder, name) != encoder.version:
        raise PreconditionError(f"another version of the {name} weights encoded it")
    return folder


def frozen(kind: Callable[[Path], ModuleT], backbone: Backbone, means: Means) -> ModuleT:
    return cast(ModuleT, _frozen(kind, backbone, means.folders.get(backbone.name)))


@cache
def _frozen(
    kind: Callable[[Path], nn.Module], backbone: Backbone, folder: Path | None
) -> nn.Module:
    import transformers

    # It would list each weight of the tower that is not wanted.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folders = {backbone.name: folder} if folder else {}
    return kind(backbone_folder(backbone, folders, lambda _: None)).eval().requires_grad_(False)
