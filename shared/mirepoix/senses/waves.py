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
MIN_RATE, MAX_RATE = 4_000, 768_000
"""Outside these, resampling a small file can take gigabytes."""
MAX_CHANNELS = 64
MAX_FRAME_S = 30
"""A frame is resampled whole. A usual one is a small part of a second."""
_MOMENT = RATE // 20
_JOINED_SAMPLES = 12_000


def decode(data: bytes) -> Floats:
    samples = bytearray()  # It grows in place, where joining pieces would hold an hour twice.
    with open_clip(data, "a sound") as container:
        if not container.streams.audio:
            raise InvalidInputError("this is not a sound: the file has no sound track")
        _check_form(container.streams.audio[0].codec_context)
        for frame in _resampled(container.decode(audio=0)):
            # Averaged here, as FFmpeg's own downmix of floats is 3 dB louder than its input.
            piece = frame.to_ndarray().reshape(frame.samples, -1).mean(1)
            if not np.isfinite(piece).all():
                raise InvalidInputError("the clip holds NaN or infinity")
            samples += piece.clip(-4, 4).tobytes()
            check_length(len(samples) / piece.itemsize / RATE)
    if not samples:
        raise InvalidInputError("the clip is empty")
    return np.frombuffer(samples, np.float32)


def _check_form(sound: av.AudioCodecContext | av.AudioFrame | None) -> None:
    if sound is None:
        raise InvalidInputError("the sound is in a codec that cannot be read")
    # Some headers leave the rate at 0, for the first frame to give.
    if sound.sample_rate and not MIN_RATE <= sound.sample_rate <= MAX_RATE:
        raise InvalidInputError(
            f"the sample rate of {sound.sample_rate:,} Hz is outside the limits of "
            f"{MIN_RATE:,} to {MAX_RATE:,}"
        )
    if sound.layout.nb_channels > MAX_CHANNELS:
        raise InvalidInputError(f"the sound is over the limit of {MAX_CHANNELS} channels")


def _resampled(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    resampler = av.AudioResampler("flt", rate=RATE, threads=1)
    try:
        for frame in _joined(frames):
            yield from resampler.resample(frame)
    except ValueError as error:
        raise InvalidInputError(
            f"the clip is damaged, or changes format midway: {error}"
        ) from error
    yield from resampler.resample(None)


def _joined(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """A codec's frames are so short that handing each one on costs more than decoding it."""
    queue = av.AudioFifo()
    for frame in frames:
        if not queue.samples:  # The queue refuses any frame that is unlike its first.
            _check_form(frame)
        if frame.samples > MAX_FRAME_S * frame.sample_rate:
            raise InvalidInputError(f"a frame of sound is over the limit of {MAX_FRAME_S} s")
        frame.pts = None  # It would also refuse a gap.
        queue.write(frame)
        if queue.samples >= min(_JOINED_SAMPLES, frame.sample_rate // 2) and (
            joined := queue.read()
        ):
            yield joined
    if rest := queue.read():
        yield rest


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


def trimmed(wave: Floats) -> Floats:
    """Without the ends that are 30 dB under the loudest moment, but for 150 ms of each."""
    powers = moment_powers(wave)
    loud = np.flatnonzero(powers >= powers.max() / 1000)
    return wave[max(0, loud[0] - 3) * _MOMENT : (loud[-1] + 4) * _MOMENT]


def loudness_db(wave: Floats) -> float:
    """The loudest 50 ms, in dB under full scale, so that one short beep counts."""
    return 10 * math.log10(float(moment_powers(wave).max()) + 1e-20)
