"""SqueezeNet 1.1 (Iandola et al. 2016) with bypasses, on a face's Gabor responses.

Batch normalisation is our addition: it starts from random weights, and must bear a rate of 0.04.
"""

from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from mirepoix.networks.export import Export, restored
from mirepoix.weights import About, read_card

NAME = "squeezenet"
CHANNELS, SIDE = 4, 227
WIDTHS = (64, 128, 128, 256, 256, 384, 384, 512, 512)
"""Of the first convolution, and of fire 2 to fire 9."""
POOLED_AFTER = (3, 5)
DROPOUT = 0.5


class SqueezeNetCard(About):
    joins: bool = False
    """Whether 1×1 bypasses join the fire modules whose widths are unequal."""


class Fire(nn.Module):
    """Squeezes by 1×1, then expands by 1×1 and 3×3. Between equal widths, the input is added."""

    def __init__(self, inputs: int, outputs: int, joins: bool) -> None:
        super().__init__()
        squeezed = outputs // 8
        self.squeeze = nn.Sequential(
            nn.Conv2d(inputs, squeezed, 1, bias=False), nn.BatchNorm2d(squeezed), nn.ReLU(True)
        )
        self.narrow = nn.Conv2d(squeezed, outputs // 2, 1)
        self.wide = nn.Conv2d(squeezed, outputs // 2, 3, padding=1)
        self.bypass: nn.Module | None = None
        if inputs == outputs:
            self.bypass = nn.Identity()
        elif joins:
            self.bypass = nn.Conv2d(inputs, outputs, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        squeezed = self.squeeze(inputs)
        expanded = torch.cat([self.narrow(squeezed), self.wide(squeezed)], 1).relu_()
        return expanded if self.bypass is None else expanded + self.bypass(inputs)


class SqueezeNet(nn.Module):
    """The last 1×1 convolution commutes with the average, so it is left to the head."""

    def __init__(self, joins: bool = False) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(CHANNELS, WIDTHS[0], 3, 2), nn.MaxPool2d(3, 2), nn.ReLU(True)
        )
        for number, widths in enumerate(pairwise(WIDTHS), 2):
            self.layers.add_module(f"fire{number}", Fire(*widths, joins))
            if number in POOLED_AFTER:
                self.layers.add_module(f"pool{number}", nn.MaxPool2d(3, 2))
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, responses: Tensor) -> Tensor:
        """(batch, 4, 227, 227) gives (batch, 512)."""
        vectors: Tensor = self.dropout(self.layers(responses)).mean((2, 3))
        return vectors


def export(folder: Path) -> Export:
    network = restored(SqueezeNet(read_card(SqueezeNetCard, folder, NAME).joins), folder, NAME)
    return Export(network, {"responses": torch.zeros(2, CHANNELS, SIDE, SIDE)}, {"responses": [0]})
