"""Whisper's log-mel spectrogram: 25 ms frames, every 10 ms."""

from pathlib import Path

import numpy as np

from mirepoix.vectors import Floats

_FRAME, _HOP = 400, 160
_HANN = np.hanning(_FRAME + 1)[:-1].astype(np.float32)
_SHORTEST = 20 * _HOP


class LogMel:
    def __init__(self, assets: Path) -> None:
        filters = np.load(assets / "mel_filters.npy").T
        # Each band covers a few bins. Summing only those is quick, and wakes no BLAS threads.
        bands, self._bins = np.nonzero(filters)
        self._weights = filters[bands, self._bins]
        self._starts = np.searchsorted(bands, np.arange(len(filters)))

    def __call__(self, wave: Floats) -> Floats:
        """(80, frames)"""
        wave = np.pad(wave, (0, max(0, _SHORTEST - len(wave))))
        padded = np.pad(wave, _FRAME // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, _FRAME)[::_HOP][:-1]
        power = np.abs(np.fft.rfft(frames * _HANN)) ** 2
        mel = np.add.reduceat(power[:, self._bins] * self._weights, self._starts, axis=1)
        logarithm = np.log10(np.maximum(mel, 1e-10)).T
        scaled: Floats = (np.maximum(logarithm, logarithm.max() - 8) + 4) / 4
        return np.ascontiguousarray(scaled, np.float32)
