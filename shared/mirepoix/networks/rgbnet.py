"""RGBNet (Li, Cai and Huang, 2023): Ghost bottlenecks, asymmetric branches and DFC attention.

The published table fixes each stage's repeats, channels and stride. Inside a bottleneck, widths,
kernels, activations and squeeze-and-excitation follow MobileNetV3-Small, so that its ImageNet
weights can start ours.
"""

import copy
import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mirepoix.networks.export import Export, restored
from mirepoix.rgbnet_card import NAME, Ideas, RgbNetCard
from mirepoix.weights import read_card

WIDTH = 1280
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
QUIET = 0.01
"""The first gain of what joins the trunk, so that a new bottleneck is nearly its shortcut."""


class Shape(NamedTuple):
    hidden: int
    channels: int
    kernel: int = 5
    stride: int = 1
    excite: bool = False


STAGES = (
    (Shape(32, 24, 3, 2, True), Shape(24, 24, 3)),
    (Shape(144, 40, 3, 2), Shape(176, 40, 3)),
    (Shape(192, 80, 5, 2, True), *[Shape(480, 80, excite=True)] * 2, Shape(160, 80)),
    (
        Shape(240, 112, excite=True),
        Shape(288, 112, excite=True),
        Shape(576, 160, 5, 2, True),
        *[Shape(1152, 160, excite=True)] * 2,
        Shape(160, 160),
    ),
    (Shape(160, 160),) * 4,
)


class Normed(nn.Module):
    """A convolution and its batch normalisation."""

    def __init__(
        self,
        inputs: int,
        outputs: int | None = None,
        kernel: tuple[int, int] = (1, 1),
        stride: int = 1,
        dilation: int = 1,
        gain: float = 1,
    ) -> None:
        """With no `outputs` it is depthwise."""
        super().__init__()
        padding = (dilation * (kernel[0] // 2), dilation * (kernel[1] // 2))
        groups, outputs = (1, outputs) if outputs else (inputs, inputs)
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, False)
        self.norm = nn.BatchNorm2d(outputs)
        nn.init.constant_(self.norm.weight, gain)

    def forward(self, features: Tensor) -> Tensor:
        normed: Tensor = self.norm(self.conv(features))
        return normed

    def kernel_and_bias(self) -> tuple[Tensor, Tensor]:
        """Of the one convolution that does the same at inference."""
        norm = self.norm
        assert norm.running_var is not None
        assert norm.running_mean is not None
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.conv.weight * scale.view(-1, 1, 1, 1), norm.bias - norm.running_mean * scale


class Branches(nn.Module):
    """Depthwise n×n, 1×n and n×1 convolutions, each normalised, then summed."""

    def __init__(self, channels: int, side: int, stride: int) -> None:
        super().__init__()
        self.square = Normed(channels, None, (side, side), stride)
        self.row = Normed(channels, None, (1, side), stride, gain=QUIET)
        self.column = Normed(channels, None, (side, 1), stride, gain=QUIET)

    @property
    def conv(self) -> nn.Conv2d:
        return self.square.conv

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = self.square(features) + self.row(features) + self.column(features)
        return summed

    def kernel_and_bias(self) -> tuple[Tensor, Tensor]:
        square, row, column = (
            each.kernel_and_bias() for each in (self.square, self.row, self.column)
        )
        edge = self.conv.kernel_size[0] // 2
        cross = functional.pad(row[0], (0, 0, edge, edge)) + functional.pad(column[0], (edge, edge))
        return square[0] + cross, square[1] + row[1] + column[1]


class Ghost(nn.Module):
    """Half the channels come from a 1×1 convolution, and the rest cheaply from those."""

    def __init__(self, inputs: int, outputs: int, activation: nn.Module, gain: float = 1) -> None:
        super().__init__()
        self.primary = Normed(inputs, outputs // 2, gain=gain)
        self.cheap = Normed(outputs // 2, None, (3, 3), gain=gain)
        self.activation = activation

    def forward(self, features: Tensor) -> Tensor:
        primary = self.activation(self.primary(features))
        return torch.cat([primary, self.activation(self.cheap(primary))], 1)


class Dfc(nn.Module):
    """Decoupled fully connected attention: gathers along rows, then columns, at half the size."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.gather = nn.Sequential(
            nn.AvgPool2d(2, ceil_mode=True),
            Normed(inputs, outputs),
            Normed(outputs, None, (1, 5)),
            Normed(outputs, None, (5, 1), gain=QUIET),
        )

    def forward(self, features: Tensor) -> Tensor:
        return functional.interpolate(self.gather(features).sigmoid(), features.shape[2:])


class Excitation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = 8 * math.ceil(channels / 64)
        self.reduce = nn.Linear(channels, squeezed)
        self.expand = nn.Linear(squeezed, channels)

    def forward(self, features: Tensor) -> Tensor:
        gate = functional.hardsigmoid(self.expand(self.reduce(features.mean((2, 3))).relu()))
        return features * gate[:, :, None, None]


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, shape: Shape, ideas: Ideas) -> None:
        super().__init__()
        hidden, channels, side, stride, excite = shape
        self.activation = nn.ReLU() if channels <= 40 else nn.Hardswish()
        self.expand = Ghost(inputs, hidden, self.activation)
        self.attention = Dfc(inputs, hidden) if ideas.dfc else None
        self.spatial = (
            Branches(hidden, side, stride)
            if ideas.asymmetric
            else Normed(hidden, None, (side, side), stride)
        )
        self.excitation = Excitation(hidden) if excite else nn.Identity()
        self.project = Ghost(hidden, channels, nn.Identity(), QUIET)
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1 or inputs != channels:
            self.shortcut = nn.Sequential(
                Normed(inputs, None, (side, side), stride), Normed(inputs, channels)
            )

    def hidden(self, features: Tensor) -> Tensor:
        expanded = self.expand(features)
        if self.attention:
            expanded = expanded * self.attention(features)
        hidden: Tensor = self.excitation(self.activation(self.spatial(expanded)))
        return hidden

    def forward(self, features: Tensor) -> Tensor:
        summed: Tensor = self.project(self.hidden(features)) + self.shortcut(features)
        return summed


class RgbNet(nn.Module):
    """Up to its classifier, which is a linear head on the `WIDTH` features that it gives."""

    def __init__(self, ideas: Ideas) -> None:
        super().__init__()
        side, dilation = (5, 2) if ideas.dilated_stem else (3, 1)
        self.stem = Normed(3, 16, (side, side), 2, dilation)
        shapes = [shape for stage in STAGES for shape in stage]
        inputs = [16, *(shape.channels for shape in shapes)]
        self.bottlenecks = nn.Sequential(
            *(Bottleneck(*each, ideas) for each in zip(inputs, shapes, strict=False))
        )
        self.widen = Normed(inputs[-1], 960)
        self.mix = nn.Linear(960, WIDTH)

    def early_layers(self) -> nn.Module:
        """The stem and the first two stages, whose large maps cost most to train."""
        return nn.ModuleList([self.stem, self.bottlenecks[: len(STAGES[0]) + len(STAGES[1])]])

    def forward(self, pictures: Tensor) -> Tensor:
        """Takes `standardised` pictures of any size."""
        trunk = self.bottlenecks(functional.hardswish(self.stem(pictures)))
        return functional.hardswish(self.mix(functional.hardswish(self.widen(trunk)).mean((2, 3))))


def standardised(pixels: Tensor) -> Tensor:
    """Bytes, as (batch, height, width, RGB), become floats as (batch, RGB, height, width)."""
    mean, std = (255 * torch.tensor(each) for each in (MEAN, STD))
    return ((pixels.float() - mean) / std).permute(0, 3, 1, 2)


def folded(module: nn.Module) -> nn.Module:
    """A copy for inference, in which each normalisation and set of branches is one convolution."""
    return _fold(copy.deepcopy(module)).eval()


def _fold(module: nn.Module) -> nn.Module:
    if isinstance(module, Normed | Branches):
        conv = module.conv
        conv.weight, conv.bias = (nn.Parameter(each.detach()) for each in module.kernel_and_bias())
        return conv
    for name, child in module.named_children():
        module.add_module(name, _fold(child))
    return module


class _FromPixels(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        features: Tensor = self.network(standardised(pixels))
        return features


def export(folder: Path) -> Export:
    card = read_card(RgbNetCard, folder, NAME)
    network = restored(folded(RgbNet(card.ideas)), folder, NAME)
    pixels = torch.zeros(2, card.side, card.side, 3, dtype=torch.uint8)
    return Export(_FromPixels(network), {"pixels": pixels}, {"pixels": [0]})
