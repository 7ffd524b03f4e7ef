"""Static int8 for linear layers, with SmoothQuant (Xiao et al. 2023).

A transformer's activations have a few huge channels, which plain int8 cannot hold. Dividing each
channel by a factor, and multiplying the weights by it, moves that range into the weights.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

SMOOTHING = 0.8
"""The share of each channel's range that moves into the weights."""


class Int8Linear(nn.Module):
    """A linear layer that exports with ONNX's QuantizeLinear and DequantizeLinear."""

    def __init__(self, linear: nn.Linear, ranges: Tensor) -> None:
        """`ranges` holds three rows: each input channel's lowest, highest and mean value."""
        super().__init__()
        low, high, mean = ranges
        centre = (high + low) / 2
        reach = ((high - low) / 2).clamp(min=1e-4)
        weight = linear.weight.detach()
        factor = reach**SMOOTHING / weight.abs().amax(0).clamp(min=1e-4) ** (1 - SMOOTHING)
        smoothed = weight * factor
        self.multiplier = nn.Buffer(1 / factor)
        self.shift = nn.Buffer(-centre / factor)
        self.input_scale = nn.Buffer((reach / factor).max() / 127)
        self.input_zero = nn.Buffer(torch.tensor(128, dtype=torch.uint8))
        self.weight_scale = nn.Buffer(smoothed.abs().amax(1) / 127)
        rounded = (smoothed / self.weight_scale[:, None]).round()
        self.weight = nn.Buffer(rounded.T.contiguous().to(torch.int8))
        restored = rounded * self.weight_scale[:, None] / factor
        # The bias absorbs the centring, and the rounding error that an average input meets.
        self.bias = nn.Buffer(linear.bias.detach() + weight @ mean - restored @ (mean - centre))

    def forward(self, inputs: Tensor) -> Tensor:
        scale = (self.input_scale, self.input_zero)
        levels = _onnx("QuantizeLinear", torch.uint8, inputs * self.multiplier + self.shift, *scale)
        restored = _onnx("DequantizeLinear", torch.float32, levels, *scale)
        weight = _onnx("DequantizeLinear", torch.float32, self.weight, self.weight_scale, axis=1)
        return restored @ weight + self.bias

    def simulate(self, inputs: Tensor) -> Tensor:
        """What the exported layer computes. `forward` can only be exported."""
        levels = ((inputs * self.multiplier + self.shift) / self.input_scale).round()
        restored = levels.clamp(-128, 127) * self.input_scale
        return restored @ (self.weight * self.weight_scale) + self.bias


def _onnx(operator: str, dtype: torch.dtype, *inputs: Tensor, **attributes: Any) -> Tensor:
    return torch.onnx.ops.symbolic(operator, inputs, attributes, dtype=dtype, shape=inputs[0].shape)


def quantise(network: nn.Module, ranges: Mapping[str, Tensor]) -> None:
    """Replace each linear layer that `ranges` names."""
    for name, layer_ranges in ranges.items():
        linear = network.get_submodule(name)
        assert isinstance(linear, nn.Linear)
        network.set_submodule(name, Int8Linear(linear, layer_ranges))
