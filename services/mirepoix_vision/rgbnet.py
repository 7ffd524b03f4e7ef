"""A vision encoder for small devices, which needs no download."""

from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from mirepoix.host import Host
from mirepoix.inference import Network
from mirepoix.options import Options
from mirepoix.rgbnet_card import NAME, RgbNetCard
from mirepoix.senses.frames import pixels
from mirepoix.vectors import Floats
from mirepoix.weights import read_card


class RgbNetEncoder:
    Settings = Options

    def __init__(self, settings: Options, host: Host) -> None:
        folder = host.weights.require(NAME)
        self._inference = host.inference
        network = Network.trained(NAME, folder, "mirepoix.networks.rgbnet:export")
        # 16-bit floats are 1.6 times as fast, and keep a cosine of 0.99.
        self._network = replace(network, full_precision=False)
        self._side = read_card(RgbNetCard, folder, NAME).side
        self.version = self._network.version

    def load(self) -> None:
        self._session = self._inference.load(self._network)

    def encode(self, inputs: Sequence[Image.Image]) -> Floats:
        return self._session.run({"pixels": pixels(inputs, self._side)})[0]
