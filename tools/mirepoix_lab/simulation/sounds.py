"""Simulated smoke alarms, and the harmless tones that must not be taken for them."""

import io
import wave as wave_file

import numpy as np
from numpy.random import Generator

from mirepoix.senses.waves import RATE, WINDOW_S
from mirepoix.vectors import Floats

_TIMES = np.arange(WINDOW_S * RATE) / RATE


def smoke_alarm(random: Generator) -> Floats:
    """A piezo horn near 3 kHz: the three pulses of ISO 8201, rapid beeps, or a warble."""
    times = _TIMES + random.uniform(0, 4)
    pitch = np.full(len(times), random.uniform(2300, 4200))
    style = random.integers(4)
    sweeps = style == 3
    if style < 2:
        beat = times / random.uniform(0.9, 1.1)
        sounding = (beat % 1 < random.uniform(0.45, 0.65)) & (beat % 4 < 3)
    else:
        beat = times / random.uniform(0.15, 0.7)
        sounding = beat % 1 < random.uniform(0.5, 1 if sweeps else 0.9)
    if sweeps:
        pitch += random.uniform(-600, 600) * (beat % 1 - 0.5)
    else:
        pitch += random.uniform(0, 60) * np.exp(-8 * (beat % 1))  # A horn settles as it starts.
    return _in_a_room(_tone(pitch, random) * sounding, random)


def harmless_tones(random: Generator) -> Floats:
    """An appliance's low beeps, a few chirps, a timer, a kettle's whistle, or a tune."""
    style = random.integers(5)
    beat = _TIMES / random.uniform(0.2, 1.2)
    if style == 0:
        pitch = np.full(len(beat), random.uniform(700, 2150))
        return _in_a_room(_tone(pitch, random) * (beat % 1 < random.uniform(0.2, 0.6)), random)
    if style == 1:
        pitch = np.full(len(beat), random.uniform(2000, 4500))
        since = _TIMES[:, None] - random.uniform(0, WINDOW_S - 0.2, random.integers(1, 4))
        chirps = ((since > 0) & (since < random.uniform(0.04, 0.15))).any(1)
        return _in_a_room(_tone(pitch, random) * chirps, random)
    if style == 2:
        pitch = np.full(len(beat), random.choice([2048, 2731, 4096]) * random.uniform(0.97, 1.03))
        pip = (_TIMES + random.uniform(0, 1)) / random.uniform(0.11, 0.16)
        pips = (pip % 1 < random.uniform(0.4, 0.6)) & (pip % 8 < random.choice([2, 4]))
        return _in_a_room(_tone(pitch, random) * pips, random)
    if style == 3:
        knots = random.normal(size=(2, random.integers(3, 30)))
        drift, swell = (np.interp(_TIMES, np.linspace(0, WINDOW_S, len(k)), k) for k in knots)
        pitch = random.uniform(1200, 3800) * (1 + random.uniform(0.002, 0.03) * drift)
        breath = random.normal(size=len(beat)) * 10 ** random.uniform(-2.5, -0.7)
        return _in_a_room(_tone(pitch, random) * np.exp(0.2 * swell) + breath, random)
    voices = [220 * 2 ** (random.integers(-12, 25, 30) / 12)[beat.astype(int)] for _ in range(3)]
    chords = sum(_tone(pitch, random) for pitch in voices)
    return _in_a_room(chords * np.exp(-random.uniform(0.5, 5) * (beat % 1)), random)


def mix(sound: Floats, background: Floats, ratio_db: float) -> Floats:
    """`sound` over a background that is `ratio_db` quieter."""
    background = np.resize(background, len(sound))
    gain = sound.std() / (background.std() + 1e-9) / 10 ** (ratio_db / 20)
    mixed: Floats = sound + np.float32(gain) * background
    return mixed / max(1, np.abs(mixed).max())


def as_wav(sound: Floats) -> bytes:
    file = io.BytesIO()
    with wave_file.open(file, "wb") as writer:
        writer.setparams((1, 2, RATE, 0, "NONE", ""))
        writer.writeframes((sound.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return file.getvalue()


def _tone(pitch: np.ndarray, random: Generator) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    tone: np.ndarray = np.sin(phase)
    for harmonic in (2, 3, 4):
        audible = harmonic * pitch < RATE / 2
        tone += 10 ** random.uniform(-2.5, -0.3) * np.sin(harmonic * phase) * audible
    return tone


def _in_a_room(dry: np.ndarray, random: Generator) -> Floats:
    echo = random.normal(size=RATE) * 10 ** (-3 * _TIMES[:RATE] / random.uniform(0.1, 0.9))
    echo[0] += np.linalg.norm(echo) * 10 ** random.uniform(-0.5, 1)
    size = len(dry) + RATE
    wet = np.fft.irfft(np.fft.rfft(dry, size) * np.fft.rfft(echo, size))[: len(dry)]
    hiss = random.normal(size=len(dry)) * 10 ** random.uniform(-4, -2)
    sound: np.ndarray = (wet / np.abs(wet).max() + hiss) * 10 ** random.uniform(-1.8, -0.05)
    return sound.astype(np.float32)
