"""The network that makes `z` from one embedding of each modality."""

from pathlib import Path

import torch
from torch import Tensor, nn

from mirepoix.fused import FUSION, FusionCard
from mirepoix.networks.export import Export, restored
from mirepoix.plugins import PluginGroup
from mirepoix.weights import read_card

METHODS = PluginGroup[nn.Module]("mirepoix.fusion")
WIDTH = 256
"""Of each modality's share of `z`."""


class Whitening(nn.Module):
    """A fixed projection onto an encoder's principal components, so any width costs the same."""

    centre: Tensor
    axes: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("axes", torch.zeros(width, WIDTH))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.centre) @ self.axes


class Fusion(nn.Module):
    def __init__(self, card: FusionCard) -> None:
        super().__init__()
        self.widths = [each.width for each in card.inputs]
        self.whitenings = nn.ModuleList(map(Whitening, self.widths))
        self.inlets = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in self.widths)
        settings = METHODS.settings(card.method, card.method_settings, card.method)
        self.method = METHODS.load(card.method)(settings, len(self.widths), WIDTH)

    def forward(self, vectors: Tensor, present: Tensor) -> Tensor:
        """`vectors` holds the embeddings side by side, in the card's order. `present` is 1 or 0."""
        parts = zip(self.whitenings, vectors.split(self.widths, 1), strict=True)
        return self.fuse(torch.stack([whiten(part) for whiten, part in parts], 1), present)

    def fuse(self, whitened: Tensor, present: Tensor) -> Tensor:
        features = torch.stack([inlet(whitened[:, at]) for at, inlet in enumerate(self.inlets)], 1)
        z: Tensor = self.method(nn.functional.gelu(features) * present[..., None], present)
        return z


def load(folder: Path) -> Fusion:
    return restored(Fusion(read_card(FusionCard, folder, FUSION)), folder, FUSION)


def export(folder: Path) -> Export:
    fusion = load(folder)
    example = {
        "vectors": torch.zeros(2, sum(fusion.widths)),
        "present": torch.ones(2, len(fusion.widths)),
    }
    return Export(fusion, example, dict.fromkeys(example, (0,)))
