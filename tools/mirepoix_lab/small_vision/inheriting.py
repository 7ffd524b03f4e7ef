"""Starts RGBNet from MobileNetV3-Small's ImageNet weights, as it has none of its own.

Each donor block goes into the primary half of one bottleneck. Depthwise kernels are copied. The
stem and the 1×1 convolutions differ in shape, so they are fitted by least squares, in order, to
give on some photos what the donor's give. That also mends what the layers before them lost.
"""

from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from mirepoix.networks.rgbnet import (
    QUIET,
    Bottleneck,
    Branches,
    Excitation,
    Normed,
    RgbNet,
    standardised,
)
from mirepoix_lab.small_vision.photos import Photos
from mirepoix_lab.small_vision.recipes import Published

HEIRS = (0, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12)
"""The bottleneck that takes each donor block. The others start as little more than shortcuts."""
_PICTURES = 128
_SIDE = 128
_RIDGE = 1e-4
_HARDSWISH_FLOOR = 0.375


def load_donor(folder: Path) -> nn.Module:
    donor: nn.Module = timm.create_model("mobilenetv3_small_100")
    donor.load_state_dict(load_file(folder / "model.safetensors"))
    return donor


def sample_of(photos: Photos) -> Tensor:
    """Enough pictures to fit the widest layer on. Variations make up for too few photos."""
    whole = photos[torch.randperm(len(photos))[:_PICTURES]]
    more = whole[torch.arange(len(whole), _PICTURES) % len(whole)]
    vary = Published(side=_SIDE).variation(0)
    varied = [vary(each).permute(1, 2, 0) for each in more.pictures()]
    return standardised(torch.stack([*whole.squares(_SIDE), *varied]))


@torch.no_grad()
def inherit(network: RgbNet, donor: Any, pictures: Tensor) -> None:
    """`pictures` is one standardised batch, which also sets every normalisation's statistics."""
    norms = [each for each in network.modules() if isinstance(each, nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1
    network.train()
    donor.eval()

    theirs = _before_activation(donor.bn1, donor.conv_stem(pictures))
    _fit(network.stem, pictures, theirs)
    ours, theirs = functional.hardswish(network.stem(pictures)), functional.hardswish(theirs)
    blocks = dict(zip(HEIRS, (each for stage in donor.blocks[:-1] for each in stage), strict=True))
    for index, bottleneck in enumerate(network.bottlenecks):
        assert isinstance(bottleneck, Bottleneck)
        if block := blocks.get(index):
            _inherit_hidden(bottleneck, block, ours, theirs)
            theirs = block(theirs)
            if not block.has_skip:
                axes = _main_axes(theirs, bottleneck.project.primary.conv.out_channels)
                _quieten(bottleneck.shortcut)
            goal = functional.conv2d(theirs, axes)
            goal -= bottleneck.shortcut(ours)[:, : len(axes)]
            _fit(bottleneck.project.primary, bottleneck.hidden(ours), goal)
        ours = bottleneck(ours)

    last = donor.blocks[-1][0]
    _fit(network.widen, ours, _before_activation(last.bn1, last.conv(theirs)))
    network.widen(ours)
    _copy(network.mix, donor.conv_head)
    for norm in norms:
        norm.momentum = 0.1


def _inherit_hidden(bottleneck: Bottleneck, block: Any, ours: Tensor, theirs: Tensor) -> None:
    if hasattr(block, "conv_pwl"):
        expanded = _before_activation(block.bn1, block.conv_pw(theirs))
        _fit(bottleneck.expand.primary, ours, expanded)
        theirs, norm = block.bn1.act(expanded), block.bn2
    else:
        # The first block has no expansion. Ours passes the stem on, lifted clear of its ReLU.
        _fit(bottleneck.expand.primary, ours, theirs + _HARDSWISH_FLOOR)
        norm = block.bn1
    spatial = bottleneck.spatial
    square = spatial.square if isinstance(spatial, Branches) else spatial
    kernels = block.conv_dw.weight * norm.weight.sign().view(-1, 1, 1, 1)
    _assign(square, kernels, _before_activation(norm, block.conv_dw(theirs)))
    if isinstance(bottleneck.excitation, Excitation):
        _copy(bottleneck.excitation.reduce, block.se.conv_reduce)
        _copy(bottleneck.excitation.expand, block.se.conv_expand)


def _fit(layer: Normed, inputs: Tensor, goal: Tensor) -> None:
    """Makes the layer's first channels the closest that they can be to `goal`."""
    conv: Any = layer.conv
    patches = inputs
    if conv.kernel_size != (1, 1):
        patches = functional.unfold(
            inputs, conv.kernel_size, conv.dilation, conv.padding, conv.stride
        )
    given, wanted = _rows(patches), _rows(goal)
    given = given - given.mean(0)
    gram = (given.T @ given).double()
    gram += (_RIDGE * gram.diagonal().mean() + 1e-6) * torch.eye(len(gram))
    weights = torch.linalg.solve(gram, (given.T @ (wanted - wanted.mean(0))).double()).float()
    kernels = weights.T.reshape(-1, *conv.weight.shape[1:])
    _assign(layer, kernels, given @ weights + wanted.mean(0))


def _assign(layer: Normed, kernels: Tensor, outputs: Tensor) -> None:
    """Normalisation drops the kernels' scale, and restores the spread and mean of `outputs`."""
    count = len(kernels)
    layer.conv.weight[:count] = functional.normalize(kernels.flatten(1)).view_as(kernels)
    layer.norm.weight[:count], layer.norm.bias[:count] = torch.std_mean(_rows(outputs), 0)


def _copy(layer: nn.Linear, conv: nn.Conv2d) -> None:
    assert conv.bias is not None
    layer.weight[: conv.out_channels] = 0
    layer.weight[: conv.out_channels, : conv.in_channels] = conv.weight.flatten(1)
    layer.bias[: conv.out_channels] = conv.bias


def _main_axes(features: Tensor, most: int) -> Tensor:
    """1×1 kernels that keep the most variance in `most` channels, at about unit size."""
    variances, axes = torch.linalg.eigh(torch.cov(_rows(features).T))
    kept: Tensor = axes.T[-most:] / variances.mean().sqrt()
    return kept[:, :, None, None]


def _quieten(shortcut: Any) -> None:
    shortcut[-1].norm.weight.fill_(QUIET)


def _before_activation(norm: Any, features: Tensor) -> Tensor:
    """timm's normalisation layers apply their activation too."""
    return functional.batch_norm(
        features, norm.running_mean, norm.running_var, norm.weight, norm.bias, eps=norm.eps
    )


def _rows(features: Tensor) -> Tensor:
    return features.movedim(1, -1).flatten(0, -2)
