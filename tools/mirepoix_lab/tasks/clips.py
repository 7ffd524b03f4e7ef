"""Reads, varies and encodes the clips for the tasks on sound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.signal import resample

from mirepoix import client
from mirepoix.errors import InvalidInputError
from mirepoix.linear_head import fingerprint
from mirepoix.senses.waves import decode, loudness_db, windows
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.vectors import Floats
from mirepoix_lab import perception
from mirepoix_lab.datasets import Example, readable, thinned
from mirepoix_lab.fitting import Table
from mirepoix_lab.job import Training
from mirepoix_lab.local import Models, NamedEncoder
from mirepoix_lab.progress import track
from mirepoix_lab.simulation.sounds import harmless_tones, mix, smoke_alarm

NONE_OF_THESE = "none-of-these"
SIMULATED_ALARMS, SIMULATED_TONES = 300, 300
MAX_WINDOWS = 12
"""From one file, so that a long recording does not drown the others."""
SILENT_DB = -70


@dataclass(frozen=True)
class Clip:
    wave: Floats
    label: str
    recording: str
    real: bool = True


def encode(models: Models, examples: Sequence[Example]) -> list[tuple[Example, bytes, Encoding]]:
    return list(
        readable(examples, lambda data: models.encode([client.sound("", data)])[0], "Listening")
    )


def read_clips(examples: Sequence[Example]) -> tuple[list[Clip], set[int]]:
    """The audible windows of each file, and the files' fingerprints."""
    clips: list[Clip] = []
    recordings: dict[int, str] = {}
    for example, data, wave in readable(examples, decode, "Reading"):
        # A copy of a file, under any name, belongs to the same recording.
        recording = recordings.setdefault(fingerprint(data), example.recording)
        parts = [window for _, window in windows(wave) if loudness_db(window) > SILENT_DB]
        clips += [
            Clip(window.copy(), example.label, recording) for window in thinned(parts, MAX_WINDOWS)
        ]
    if not clips:
        raise InvalidInputError("every sound in the folder is silent")
    return clips, set(recordings)


def varied(clip: Clip, random: Generator, least: float = 0.4, most: float = 1) -> Clip:
    """The clip as another microphone might catch it: shorter, and louder or quieter."""
    length = max(1, round(len(clip.wave) * random.uniform(least, most)))
    loudest = int(np.abs(clip.wave).argmax())
    start = int(np.clip(loudest - random.integers(length + 1), 0, len(clip.wave) - length))
    wave = clip.wave[start : start + length] * np.float32(10 ** random.uniform(-0.9, 0.3))
    return replace(clip, wave=wave.clip(-1, 1), real=False)


def retuned(clip: Clip, random: Generator) -> Clip:
    """The clip as another appliance might make it: up to three semitones higher or lower."""
    length = max(1, round(len(clip.wave) * 2 ** random.uniform(-0.25, 0.25)))
    return replace(clip, wave=resample(clip.wave, length).astype(np.float32), real=False)


def simulated(clips: Sequence[Clip], random: Generator) -> list[Clip]:
    def made(label: str, count: int) -> Iterator[Clip]:
        for index in range(count):
            wave = (
                smoke_alarm(random) if label == perception.SMOKE_ALARM else harmless_tones(random)
            )
            clip = Clip(wave, label, "simulated", real=False)
            if index % 2:
                # Filed under its background's recording, which so stays on one side of a split.
                noise = clips[int(random.integers(len(clips)))]
                mixed = mix(wave, noise.wave, random.uniform(-3, 25))
                clip = replace(clip, wave=mixed, recording=noise.recording)
            yield varied(clip, random) if index % 3 == 0 else clip

    return [*made(perception.SMOKE_ALARM, SIMULATED_ALARMS), *made(NONE_OF_THESE, SIMULATED_TONES)]


def encoder_of(job: Training) -> NamedEncoder:
    return job.models.encoder("audio", job.encoder)


def table_of(job: Training, clips: Sequence[Clip]) -> Table:
    encoder = encoder_of(job)
    return Table.of(
        [encoder.encode([clip.wave])[0] for clip in track(clips, "Encoding")],
        [clip.label for clip in clips],
        [clip.recording for clip in clips],
        [clip.real for clip in clips],
    )
