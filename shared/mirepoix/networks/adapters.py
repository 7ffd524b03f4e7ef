"""Low-rank adapters (Hu et al. 2021), which tune a backbone with weights small enough to ship."""

import torch
from torch import Tensor, nn

from mirepoix.weights import Tensors


class Adapted(nn.Module):
    """A frozen linear layer, plus `up @ down`, which starts at zero."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Linear(frozen.in_features, rank, bias=False)
        self.up = nn.Linear(rank, frozen.out_features, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.frozen(inputs) + self.up(self.down(inputs))  # type: ignore[no-any-return]


def adapt(module: nn.Module, rank: int) -> None:
    """Freeze it, and give each of its linear layers an adapter."""
    module.requires_grad_(False)
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear):
            module.set_submodule(name, Adapted(layer, rank))


def adapters_of(module: nn.Module) -> Tensors:
    return {
        f"{name}.{part}": getattr(layer, part).weight.detach().half().numpy()
        for name, layer in module.named_modules()
        if isinstance(layer, Adapted)
        for part in ("down", "up")
    }


@torch.no_grad()
def merge(module: nn.Module, adapters: Tensors) -> None:
    """Add them into a plain module's weights, after which they cost nothing to run."""
    for name, layer in module.named_modules():
        if isinstance(layer, nn.Linear) and f"{name}.up" in adapters:
            up, down = (torch.tensor(adapters[f"{name}.{part}"]).float() for part in ("up", "down"))
            layer.weight += up @ down
