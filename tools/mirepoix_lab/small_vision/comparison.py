"""Trains RGBNet, its ablations and four other small networks alike, and measures each."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import nn
from torch.utils.flop_counter import FlopCounterMode
from torchvision.models import shufflenet_v2_x1_0

from mirepoix.inference import Inference
from mirepoix.networks.export import Export, write
from mirepoix.networks.rgbnet import WIDTH, RgbNet, folded
from mirepoix.rgbnet_card import Ideas
from mirepoix_lab.small_vision.photos import Photos
from mirepoix_lab.small_vision.recipes import Published
from mirepoix_lab.small_vision.training import Epoch, Learner, Run

Body = tuple[nn.Module, int]
"""A network without its classifier, and the width of its features."""


def _rgbnet(**off: bool) -> Body:
    return RgbNet(Ideas(**off)), WIDTH


def _from_timm(name: str) -> Body:
    body: Any = timm.create_model(name, num_classes=0)
    return body, body.head_hidden_size


def _shufflenet() -> Body:
    body = shufflenet_v2_x1_0()
    width, body.fc = body.fc.in_features, nn.Identity()
    return body, width


ABLATION: dict[str, Callable[[], Body]] = {
    "RGBNet": _rgbnet,
    "RGBNet without DFC": partial(_rgbnet, dfc=False),
    "RGBNet without DFC or dilation": partial(_rgbnet, dfc=False, dilated_stem=False),
    "RGBNet without all three": partial(_rgbnet, dfc=False, dilated_stem=False, asymmetric=False),
}
RIVALS: dict[str, Callable[[], Body]] = {
    "MobileNetV2": partial(_from_timm, "mobilenetv2_100"),
    "ShuffleNetV2": _shufflenet,
    "EfficientNet-B0": partial(_from_timm, "efficientnet_b0"),
    "FasterNet-T0": partial(_from_timm, "fasternet_t0"),
}
NETWORKS = ABLATION | RIVALS


@dataclass(frozen=True)
class Outcome:
    name: str
    network: nn.Module
    """Ready for inference."""
    curve: list[Epoch]
    answers: NDArray[np.int64]
    """For each photo that it was checked on, after the last epoch."""


def outcomes(
    photos: Photos, checked: Photos, recipe: Published, seed: int, checkpoints: Path
) -> Iterator[Outcome]:
    """Each starts from random weights, and sees the same variations of the same photos."""
    for name, build in NETWORKS.items():
        torch.manual_seed(seed)
        learner = Learner(*build(), len(photos.labels))
        curve = Run(name, recipe, seed, checkpoints).train(learner, photos, checked)
        answers = learner.logits(checked, recipe.side).argmax(1).numpy()
        yield Outcome(name, folded(learner), curve, answers)


def parameters(network: nn.Module) -> int:
    return sum(each.numel() for each in network.parameters())


def multiply_adds(network: nn.Module, side: int) -> int:
    """For one photo, in convolutions and dense layers."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.zeros(1, 3, side, side))
    return int(counter.get_total_flops()) // 2


def photos_a_second(
    networks: list[nn.Module], side: int, inference: Inference, scratch: Path, rounds: int = 30
) -> list[float]:
    """Exported and run as a service would, a photo at a time.

    They take turns and each keeps its best round, so that other work on the machine counts least.
    """
    picture, sessions = torch.zeros(1, 3, side, side), []
    for network in networks:
        with torch.no_grad():
            write(Export(network, {"picture": picture}, {}), scratch)
        sessions.append(inference.load_file(scratch / "model.onnx"))
    seconds = np.empty((rounds, len(sessions)))
    for turn in np.ndindex(seconds.shape):
        start = time.perf_counter()
        sessions[turn[1]].run({"picture": picture.numpy()})
        seconds[turn] = time.perf_counter() - start
    return list(1 / seconds.min(0))
