"""An audio encoder from a user's own ONNX file."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from mirepoix.encoding.onnx_file import OnnxFileEncoder, OnnxSettings, mean_over_steps
from mirepoix.host import Host
from mirepoix.inference import Port
from mirepoix.senses.waves import RATE
from mirepoix.vectors import Floats

_SHORTEST = RATE // 2
"""A shorter sound is padded, as it may not fill a network's first window."""
_SHORTEST_FIXED = RATE // 50
"""An input of fewer numbers takes features, not samples."""


class OnnxEncoder(OnnxFileEncoder[Floats]):
    """It is given samples at 16 kHz. For a file of one length, it averages over such pieces."""

    class Settings(OnnxSettings):
        standardise: bool = Field(False, description="To a mean of 0 and a variance of 1.")

    def __init__(self, settings: Settings, host: Host) -> None:
        super().__init__(settings, host)
        self._standardise = settings.standardise

    def prepare(self, inputs: Sequence[Port]) -> None:
        wanted = (
            "an audio encoder takes float samples at 16 kHz, shaped (samples), (batch, samples) "
            "or (batch, 1, samples), and perhaps a mask. Put any spectrogram inside the network"
        )
        self._masks = [each.name for each in inputs if "mask" in each.name.lower()]
        waves = [each for each in inputs if each.name not in self._masks]
        if len(waves) != 1 or not waves[0].dtype.startswith("float"):
            raise self.wrong_inputs(wanted)
        self._name, shape = waves[0].name, waves[0].shape or (None, None)
        self._length, self._channel = shape[-1], shape[1:-1]
        if self._channel not in ((), (1,)) or (self._length or RATE) < _SHORTEST_FIXED:
            raise self.wrong_inputs(wanted)

    def vector(self, given: Floats) -> Floats:
        if self._standardise:
            given = (given - given.mean()) / np.sqrt(given.var() + 1e-7)
        length = self._length or max(len(given), _SHORTEST)
        wave = np.pad(given, (0, max(0, length - len(given))))
        # The last piece overlaps the one before, so that none is padded.
        starts = (min(at, len(wave) - length) for at in range(0, len(wave), length))
        masks = dict.fromkeys(self._masks, np.arange(length) < len(given))
        pieces = (wave[at : at + length].reshape(*(1,) * len(self._channel), -1) for at in starts)
        outputs = [self.run({self._name: each, **masks}) for each in pieces]
        return mean_over_steps(np.stack(outputs))

    def probes(self) -> Sequence[Floats]:
        return [np.sin(np.arange(seconds * RATE), dtype=np.float32) for seconds in (1, 2)]
