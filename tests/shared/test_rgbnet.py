"""RGBNet against its definition."""

import itertools

import pytest
import torch
from torch import nn

from mirepoix.networks.rgbnet import STAGES, WIDTH, Branches, Dfc, Normed, RgbNet, folded
from mirepoix.rgbnet_card import Ideas


@pytest.fixture(autouse=True)
def _seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def as_if_trained(module, inputs):
    """Every branch matters, and no normalisation is the identity."""
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.weight.uniform_(0.5, 1.5)
            norm.bias.normal_(0, 0.3)
            norm.momentum = 1
    module.train()(inputs)
    return module.eval()


def count(module, kind):
    return sum(isinstance(each, kind) for each in module.modules())


@pytest.mark.parametrize(
    "off", [(), ("dfc",), ("dilated_stem",), ("asymmetric",), tuple(Ideas.model_fields)]
)
def test_each_idea_switches_and_the_folded_network_gives_the_same_outputs(off):
    pictures = torch.randn(6, 3, 70, 45, dtype=torch.float64)
    network = as_if_trained(RgbNet(Ideas(**dict.fromkeys(off, False))).double(), pictures)
    stem = network.stem.conv
    assert (stem.kernel_size[0], stem.dilation[0]) == ((3, 1) if "dilated_stem" in off else (5, 2))
    assert count(network, Dfc) == 18 * ("dfc" not in off)
    assert count(network, Branches) == 18 * ("asymmetric" not in off)
    plain = folded(network)
    assert count(plain, nn.BatchNorm2d | Branches | Normed) == 0
    expected = network(pictures[:2])
    assert (expected[0] - expected[1]).abs().max() > 0.01
    torch.testing.assert_close(plain(pictures[:2]), expected)


@pytest.mark.parametrize(("side", "stride"), list(itertools.product((3, 5), (1, 2))))
def test_three_branches_fold_into_one_kernel(side, stride):
    features = torch.randn(4, 6, 9, 8)
    branches = as_if_trained(Branches(6, side, stride), features)
    kernels = [each.kernel_size for each in branches.modules() if isinstance(each, nn.Conv2d)]
    assert kernels == [(side, side), (1, side), (side, 1)]
    conv = folded(branches)
    assert (type(conv), conv.kernel_size) == (nn.Conv2d, (side, side))
    torch.testing.assert_close(conv(features), branches(features))


def test_the_stages_are_the_published_table_in_under_seven_million_parameters():
    network = RgbNet(Ideas()).eval()
    features = network.stem(torch.zeros(1, 3, 224, 224))
    bottlenecks, rows = iter(network.bottlenecks), [(1, *features.shape[1:3])]
    for stage in STAGES:
        features = nn.Sequential(*itertools.islice(bottlenecks, len(stage)))(features)
        rows.append((len(stage), *features.shape[1:3]))
    assert rows == [(1, 16, 112), (2, 24, 56), (2, 40, 28), (4, 80, 14), (6, 160, 7), (4, 160, 7)]
    assert (network.mix.in_features, network.mix.out_features, WIDTH) == (960, 1280, 1280)
    assert sum(each.numel() for each in network.parameters()) < 7e6


def test_dfc_gates_by_what_lies_along_rows_and_then_columns():
    features = torch.randn(4, 2, 24, 24)
    attention = as_if_trained(Dfc(2, 3), features)
    kernels = [each.kernel_size for each in attention.modules() if isinstance(each, nn.Conv2d)]
    assert kernels == [(1, 1), (1, 5), (5, 1)]
    gate = attention(features)
    assert 0 <= gate.min() < gate.max() <= 1
    features[:, :, 12, 12] += 5
    reached = torch.zeros(24, 24, dtype=torch.bool)
    reached[8:18, 8:18] = True
    assert torch.equal((attention(features) - gate).abs().amax((0, 1)) > 1e-6, reached)
