"""Mel-frequency cepstral coefficients, as Sanku and Sandhya (2025) take them. It has no weights."""

from collections.abc import Sequence

import numpy as np

from mirepoix.errors import needs_extra
from mirepoix.host import Host
from mirepoix.options import Options
from mirepoix.senses import waves
from mirepoix.vectors import Floats

with needs_extra("models", "the mfcc encoder"):
    import librosa

RATE = 44_100
LENGTH_S = 3
FRAME, HOP = 2048, 512
BANDS, COEFFICIENTS = 64, 40
NOISE_SHARE = 0.1
"""The quietest frames, which are taken to be noise alone."""
FLOOR = 0.1
"""The least of a bin's magnitude that noise reduction leaves."""


class MfccEncoder:
    """The mean and spread over time of each coefficient, and the spread of its slope."""

    Settings = Options
    version = "1"

    def __init__(self, settings: Options, host: Host) -> None:
        pass

    def load(self) -> None:
        pass

    def encode(self, inputs: Sequence[Floats]) -> Floats:
        rows = [
            np.concatenate([each.mean(1), each.std(1), librosa.feature.delta(each).std(1)])
            for each in map(cepstrum, inputs)
        ]
        return np.array(rows, np.float32)


def cepstrum(wave: Floats) -> Floats:
    """(coefficients, frames), with as many frames for any clip."""
    spoken = waves.trimmed(wave)
    resampled = librosa.resample(spoken, orig_sr=waves.RATE, target_sr=RATE)
    # A short clip is repeated, as padding would count silence as part of the voice.
    magnitudes = spectrogram(np.resize(resampled, LENGTH_S * RATE))
    bands = librosa.feature.melspectrogram(S=denoised(magnitudes) ** 2, sr=RATE, n_mels=BANDS)
    return librosa.feature.mfcc(S=librosa.power_to_db(bands), n_mfcc=COEFFICIENTS)


def spectrogram(samples: Floats) -> Floats:
    magnitudes: Floats = np.abs(
        librosa.stft(samples, n_fft=FRAME, hop_length=HOP, window="hamming")
    )
    return magnitudes


def denoised(magnitudes: Floats) -> Floats:
    """Spectral subtraction (Boll 1979)."""
    loudness = magnitudes.sum(0)
    noise = magnitudes[:, loudness <= np.quantile(loudness, NOISE_SHARE)].mean(1, keepdims=True)
    reduced: Floats = np.maximum(magnitudes - noise, FLOOR * magnitudes)
    return reduced
