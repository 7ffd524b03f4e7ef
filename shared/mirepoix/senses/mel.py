"""Whisper's log-mel spectrogram: 25 ms frames, every 10 ms."""

from pathlib import Path

import numpy as np

from mirepoix.vectors import Floats

_FRAME, _HOP = 400, 160
_HANN = np.hanning(_FRAME + 1)[:-1].astype(np.float32)
_SHORTEST = 20 * _HOP
_NYQUIST_HZ = 8000
FRAMES_PER_S = 100
RANGE = 2
"""How far a spectrogram's floor lies under its peak: 80 dB."""


class LogMel:
    def __init__(self, assets: Path) -> None:
        filters = np.load(assets / "mel_filters.npy").T
        # Each band covers a few bins. Summing only those is quick, and wakes no BLAS threads.
        bands, self._bins = np.nonzero(filters)
        self._weights = filters[bands, self._bins]
        self._starts = np.searchsorted(bands, np.arange(len(filters)))

    def edges_hz(self, groups: int) -> list[float]:
        """Where equal groups of bands meet, with the lowest and the highest pitch."""
        firsts = np.arange(1, groups) * len(self._starts) // groups
        inner = self._bins[self._starts[firsts]] * 2 * _NYQUIST_HZ / _FRAME
        return [0, *inner.tolist(), _NYQUIST_HZ]

    def __call__(self, wave: Floats) -> Floats:
        """(80, frames)"""
        wave = np.pad(wave, (0, max(0, _SHORTEST - len(wave))))
        padded = np.pad(wave, _FRAME // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(padded, _FRAME)[::_HOP][:-1]
        power = np.abs(np.fft.rfft(frames * _HANN)) ** 2
        mel = np.add.reduceat(power[:, self._bins] * self._weights, self._starts, axis=1)
        logarithm = np.log10(np.maximum(mel, 1e-10)).T
        scaled: Floats = (np.maximum(logarithm, logarithm.max() - 4 * RANGE) + 4) / 4
        return np.ascontiguousarray(scaled, np.float32)
