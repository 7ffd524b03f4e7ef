"""Varies log-mel spectrograms for training. It draws only from torch's generator."""

from collections.abc import Sequence

import torch
from torch import Tensor

LENGTHS = (96, 192, 256, 384)
"""In frames. Few, as torch prepares its convolutions anew for each."""


def varied_batch(mels: Sequence[Tensor], answers: Tensor) -> tuple[Tensor, Tensor]:
    """Each cut to one length, retuned, recoloured, masked, and blended with another (mixup)."""
    frames = LENGTHS[int(torch.randint(len(LENGTHS), ()))]
    batch = torch.stack([_excerpt(mel, frames) for mel in mels])
    count, bands, _ = batch.shape
    # A unit is 40 dB. Gain and tilt stand for other microphones.
    slope = torch.linspace(-1, 1, bands)[:, None]
    batch += _within(0.25, count, 1, 1) + _within(0.15, count, 1, 1) * slope
    hidden = _stretch(count, bands)[:, :, None] | _stretch(count, frames)[:, None]
    batch = torch.where(hidden, batch.mean((1, 2), keepdim=True), batch)
    partner, share = torch.randperm(count), 0.5 * torch.rand(count, 1) ** 3
    return batch.lerp(batch[partner], share[..., None]), answers.lerp(answers[partner], share)


def _excerpt(mel: Tensor, frames: int) -> Tensor:
    """Around a loud moment, faster or slower, and a few bands up or down. A short clip repeats."""
    bands, length = mel.shape
    moment = torch.multinomial((4 * mel.mean(0)).softmax(0), 1)
    steps = (torch.arange(frames) - frames * torch.rand(())) * 2 ** _within(0.3, 1)
    times = (moment + steps.long()) % length
    rows = (torch.arange(bands) + _within(3.5, 1).round().long()).clamp(0, bands - 1)
    return mel.index_select(1, times)[rows]


def _stretch(count: int, length: int) -> Tensor:
    """For each, a run of up to a sixth of `length`."""
    middle, half = length * torch.rand(count, 1), length / 12 * torch.rand(count, 1)
    return (torch.arange(length) - middle).abs() < half


def _within(limit: float, *shape: int) -> Tensor:
    return limit * (2 * torch.rand(shape) - 1)
