"""Decodes any common sound file to mono at 16 kHz, and cuts it into windows."""

import math
from collections.abc import Iterator

import av
import numpy as np

from mirepoix.errors import InvalidInputError
from mirepoix.media import check_length, open_clip
from mirepoix.vectors import Floats

RATE = 16_000
WINDOW_S = 5
"""The length of the clips that the heads were trained on."""
_MOMENT = RATE // 20


def decode(data: bytes) -> Floats:
    pieces, length = [], 0
    with open_clip(data, "a sound") as container:
        if not container.streams.audio:
            raise InvalidInputError("this is not a sound: the file has no sound track")
        for frame in _resampled(container.decode(audio=0)):
            # Averaged here, as FFmpeg's own downmix of floats is 3 dB louder than its input.
            pieces.append(frame.to_ndarray().reshape(frame.samples, -1).mean(1))
            length += frame.samples
            check_length(length / RATE)
    if not pieces:
        raise InvalidInputError("the clip is empty")
    wave: Floats = np.concatenate(pieces, dtype=np.float32)
    if not np.isfinite(wave).all():
        raise InvalidInputError("the clip holds NaN or infinity")
    return wave.clip(-4, 4)


def _resampled(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    resampler = av.AudioResampler("flt", rate=RATE)
    try:
        for frame in frames:
            yield from resampler.resample(frame)
    except ValueError as error:
        raise InvalidInputError(
            f"the clip is damaged, or changes format midway: {error}"
        ) from error
    yield from resampler.resample(None)


def windows(wave: Floats) -> Iterator[tuple[float, Floats]]:
    """Equal windows of about `WINDOW_S`, each with its offset in seconds."""
    count = max(1, round(len(wave) / RATE / WINDOW_S))
    length = math.ceil(len(wave) / count)
    for index in range(count):
        start = min(index * length, len(wave) - length)
        yield start / RATE, wave[start : start + length]


def moment_powers(wave: Floats) -> Floats:
    """The power of each 50 ms, without any constant offset."""
    whole = max(1, len(wave) // _MOMENT)
    powers: Floats = wave[: whole * _MOMENT].reshape(whole, -1).var(1)
    return powers


def loudness_db(wave: Floats) -> float:
    """The loudest 50 ms, in dB under full scale, so that one short beep counts."""
    return 10 * math.log10(float(moment_powers(wave).max()) + 1e-20)
