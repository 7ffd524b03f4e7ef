"""How a small network is trained: its optimiser, its rate, and how its photos are varied."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms import v2

Variation = Callable[[Image.Image], Tensor]
"""Gives bytes, as (RGB, height, width)."""


class Recipe(Protocol):
    @property
    def epochs(self) -> int: ...

    @property
    def side(self) -> int:
        """Of the square at which the trained network sees."""

    @property
    def smoothing(self) -> float: ...

    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer: ...

    def rate(self, epochs_done: float) -> float: ...

    def variation(self, epoch: int) -> Variation: ...

    def rests_early_layers(self, epoch: int) -> bool: ...


@dataclass(frozen=True)
class Published:
    """As in the paper."""

    epochs: int = 100
    side: int = 224
    smoothing: float = 0

    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.SGD(parameters, self.rate(0), 0.9, weight_decay=4e-5, fused=True)

    def rate(self, epochs_done: float) -> float:
        return 0.045 * 0.98 ** int(epochs_done)

    def variation(self, epoch: int) -> Variation:
        return _cropped(self.side, v2.RandAugment())

    def rests_early_layers(self, epoch: int) -> bool:
        return False


@dataclass(frozen=True)
class Tuning:
    """For a network that already sees. Its crops start small, which is quicker, and grow."""

    epochs: int = 32
    side: int = 224
    smoothing: float = 0.1
    peak_rate: float = 8e-4

    def optimiser(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(parameters, self.peak_rate, weight_decay=0.02, fused=True)

    def rate(self, epochs_done: float) -> float:
        done = epochs_done / self.epochs
        return self.peak_rate * min(1, 0.01 + done / 0.05) * (1 + math.cos(math.pi * done)) / 2

    def variation(self, epoch: int) -> Variation:
        # A crop magnifies, so even the last ones are smaller than the whole picture will be.
        sevenths = 4 + 3 * epoch // self.epochs
        # RandAugment would change the colours by which dishes are told apart.
        return _cropped(max(32, self.side * sevenths // 7), v2.ColorJitter(0.25, 0.2, 0.2))

    def rests_early_layers(self, epoch: int) -> bool:
        return epoch >= self.epochs / 4


def _cropped(side: int, change: nn.Module) -> Variation:
    steps: Variation = v2.Compose(
        [
            v2.RandomResizedCrop(side, (0.3, 1)),
            v2.RandomHorizontalFlip(),
            change,
            v2.PILToTensor(),
            v2.RandomErasing(0.25, value=128),
        ]
    )
    return steps
