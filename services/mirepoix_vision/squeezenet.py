"""Gabor filters and SqueezeNet, as Sanku and Sandhya (2025) read a cropped face."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from mirepoix.host import Host
from mirepoix.inference import Network
from mirepoix.options import Options
from mirepoix.vectors import Floats
from mirepoix_vision import gabor

NAME = "squeezenet"
SIDE = 227
SLACK = gabor.SIDE - SIDE


class SqueezeNetEncoder:
    Settings = Options

    def __init__(self, settings: Options, host: Host) -> None:
        self._inference = host.inference
        self._network = Network.trained(
            NAME, host.weights.require(NAME), "mirepoix.networks.squeezenet:export"
        )
        self.version = self._network.version

    def load(self) -> None:
        self._session = self._inference.load(self._network)

    def encode(self, inputs: Sequence[Image.Image]) -> Floats:
        return self._session.run({"responses": np.stack([responses(each) for each in inputs])})[0]


def responses(face: Image.Image, top: int = SLACK // 2, left: int = SLACK // 2) -> Floats:
    """What the network takes: 227×227 of the filters' 250×250, by default the middle."""
    return gabor.filtered(face)[:, top : top + SIDE, left : left + SIDE]
