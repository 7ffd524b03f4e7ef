"""A small audio encoder that needs no download: convolutions and a bidirectional LSTM."""

from collections.abc import Sequence

import numpy as np

from mirepoix.host import Host
from mirepoix.inference import Network
from mirepoix.options import Options
from mirepoix.senses.mel import LogMel
from mirepoix.vectors import Floats


class CnnBiLstmEncoder:
    Settings = Options

    def __init__(self, settings: Options, host: Host) -> None:
        self._inference = host.inference
        self._network = Network.trained(
            "cnn-bilstm", host.weights.require("cnn-bilstm"), "mirepoix.networks.cnn_bilstm:export"
        )
        self.version = self._network.version

    def load(self) -> None:
        self._session = self._inference.load(self._network)
        self._log_mel = LogMel(self._session.assets)

    def encode(self, inputs: Sequence[Floats]) -> Floats:
        # One at a time: padding would make a vector depend on its neighbours.
        mels = (self._log_mel(wave)[None] for wave in inputs)
        return np.concatenate([self._session.run({"mel": mel})[0] for mel in mels])
