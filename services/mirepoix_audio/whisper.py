"""The default audio encoder."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mirepoix.host import Host
from mirepoix.inference.catalogue import WHISPER_ENCODER, WHISPER_FEATURES
from mirepoix.options import Options
from mirepoix.senses.mel import LogMel
from mirepoix.vectors import Floats


class WhisperEncoder:
    Settings = Options
    version = WHISPER_ENCODER.version
    network = WHISPER_FEATURES

    def __init__(self, settings: Options, host: Host) -> None:
        self._inference = host.inference

    def load(self) -> None:
        self._session = self._inference.load(self.network)
        self._log_mel = LogMel(self._session.assets)

    def encode(self, inputs: Sequence[Floats]) -> Floats:
        mels = [self._log_mel(wave) for wave in inputs]
        # Only equal lengths run together: padding would make a vector depend on its neighbours.
        by_length = defaultdict(list)
        for index, mel in enumerate(mels):
            by_length[mel.shape].append(index)
        rows: dict[int, Floats] = {}
        for indexes in by_length.values():
            vectors = self._session.run({"mel": np.stack([mels[index] for index in indexes])})[0]
            rows.update(zip(indexes, vectors, strict=True))
        return np.stack([rows[index] for index in range(len(inputs))])
