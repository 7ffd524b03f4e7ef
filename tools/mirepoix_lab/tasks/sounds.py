"""Heads on sound: what a sound is, and whether it holds speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.signal import resample

from mirepoix import client
from mirepoix.errors import InvalidInputError
from mirepoix.inference.catalogue import WHISPER_ENCODER
from mirepoix.linear_head import LinearHead, fingerprint
from mirepoix.options import Options
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.vectors import Floats
from mirepoix_audio.waves import RATE, WINDOW_S, decode, loudness_db, windows
from mirepoix_audio.whisper import WhisperEncoder
from mirepoix_lab import perception
from mirepoix_lab.datasets import Example, class_folders, readable, thinned
from mirepoix_lab.fitting import Table, fit
from mirepoix_lab.job import Evaluation, Training, cross_validated, head_of
from mirepoix_lab.media_files import SOUNDS
from mirepoix_lab.progress import track
from mirepoix_lab.scores import Scores, share, top_k
from mirepoix_lab.simulation.sounds import harmless_tones, mix, smoke_alarm

NONE_OF_THESE = "none-of-these"
SPEECH = "speech"
SIMULATED_ALARMS, SIMULATED_TONES = 300, 300
MAX_WINDOWS = 12
"""From one file, so that a long recording does not drown the others."""
SILENT_DB = -70


@dataclass(frozen=True)
class _Clip:
    wave: Floats
    label: str
    recording: str
    real: bool = True


def train(job: Training) -> LinearHead:
    random = np.random.default_rng(job.seed)
    clips, trained_on = _clips(job)
    extra = [change(clip, random) for clip in clips for change in (_varied, _retuned)]
    if job.simulate_alarms:
        extra += _simulated(clips, random)
    table = _table(job, clips + extra)
    fitted = fit(table, standardise=True, seed=job.seed)
    scores = cross_validated(table, fitted, each_class=True)
    return head_of("sounds", "sound", WHISPER_ENCODER, fitted, scores, trained_on)


def train_speech(job: Training) -> LinearHead:
    """The subfolder `speech` against all the others."""
    random = np.random.default_rng(job.seed)
    found, trained_on = _clips(job)
    voices = [clip for clip in found if clip.label == SPEECH]
    others = [replace(clip, label="other") for clip in found if clip.label != SPEECH]
    if not voices or not others:
        raise InvalidInputError(f"{job.data} needs a subfolder named '{SPEECH}', and another")
    extra = [change(clip, random) for clip in voices for change in (_varied, _retuned)]
    # One shouted word must count, and a short clatter must not.
    extra += [_varied(clip, random, 0.08, 0.3) for clip in voices * 2 + others[::2]]
    extra += [replace(clip, label="other") for clip in _simulated(others, random)[::3]]
    for voice in voices * 4:
        # A few words somewhere in a noisy window. It is filed under the voice's recording.
        words = _varied(voice, random, least=0.1).wave[: WINDOW_S * RATE]
        before = int(random.integers(WINDOW_S * RATE - len(words) + 1))
        placed = np.pad(words, (before, WINDOW_S * RATE - len(words) - before))
        noise = others[random.integers(len(others))].wave
        extra.append(replace(voice, wave=mix(placed, noise, random.uniform(-3, 25)), real=False))
    table = _table(job, voices + others + extra)
    fitted = fit(table, standardise=True, seed=job.seed)
    scores = cross_validated(table, fitted, each_class=True)
    return head_of(SPEECH, "sound", WHISPER_ENCODER, fitted, scores, trained_on)


def evaluate(job: Evaluation) -> Scores:
    results = _encoded(job)
    job.warn_of_leaks("sounds", (data for _, data, _ in results))
    return top_k(
        [example.label for example, _, _ in results],
        [[label.name for label in perception.hear(job.models, each)] for _, _, each in results],
        [example.recording for example, _, _ in results],
    )


def evaluate_speech(job: Evaluation) -> Scores:
    """How often a transcript is written, for the subfolder `speech` and for the others."""
    results = _encoded(job)
    scores = {}
    for name, spoken in (("speech transcribed", True), ("other sounds transcribed", False)):
        if rows := [each for each in results if (each[0].label == SPEECH) == spoken]:
            written = [bool(encoding.transcript) for _, _, encoding in rows]
            scores[name] = share(written, [example.recording for example, _, _ in rows])
    return scores


def _encoded(job: Evaluation) -> list[tuple[Example, bytes, Encoding]]:
    examples = class_folders(job.data, SOUNDS, "val")
    return list(
        readable(examples, lambda data: job.models.encode([client.sound("", data)])[0], "Listening")
    )


def _clips(job: Training) -> tuple[list[_Clip], set[int]]:
    clips: list[_Clip] = []
    recordings: dict[int, str] = {}
    for example, data, wave in readable(
        class_folders(job.data, SOUNDS, "train"), decode, "Reading"
    ):
        # A copy of a file, under any name, belongs to the same recording.
        recording = recordings.setdefault(fingerprint(data), example.recording)
        parts = [window for _, window in windows(wave) if loudness_db(window) > SILENT_DB]
        clips += [
            _Clip(window.copy(), example.label, recording) for window in thinned(parts, MAX_WINDOWS)
        ]
    if not clips:
        raise InvalidInputError(f"every sound in {job.data} is silent")
    return clips, set(recordings)


def _varied(clip: _Clip, random: Generator, least: float = 0.4, most: float = 1) -> _Clip:
    """The clip as another microphone might catch it: shorter, and louder or quieter."""
    length = max(1, round(len(clip.wave) * random.uniform(least, most)))
    loudest = int(np.abs(clip.wave).argmax())
    start = int(np.clip(loudest - random.integers(length + 1), 0, len(clip.wave) - length))
    wave = clip.wave[start : start + length] * np.float32(10 ** random.uniform(-0.9, 0.3))
    return replace(clip, wave=wave.clip(-1, 1), real=False)


def _retuned(clip: _Clip, random: Generator) -> _Clip:
    """The clip as another appliance might make it: up to three semitones higher or lower."""
    length = max(1, round(len(clip.wave) * 2 ** random.uniform(-0.25, 0.25)))
    return replace(clip, wave=resample(clip.wave, length).astype(np.float32), real=False)


def _simulated(clips: Sequence[_Clip], random: Generator) -> list[_Clip]:
    def made(label: str, count: int) -> Iterator[_Clip]:
        for index in range(count):
            wave = (
                smoke_alarm(random) if label == perception.SMOKE_ALARM else harmless_tones(random)
            )
            clip = _Clip(wave, label, "simulated", real=False)
            if index % 2:
                # Filed under its background's recording, which so stays on one side of a split.
                noise = clips[int(random.integers(len(clips)))]
                mixed = mix(wave, noise.wave, random.uniform(-3, 25))
                clip = replace(clip, wave=mixed, recording=noise.recording)
            yield _varied(clip, random) if index % 3 == 0 else clip

    return [*made(perception.SMOKE_ALARM, SIMULATED_ALARMS), *made(NONE_OF_THESE, SIMULATED_TONES)]


def _table(job: Training, clips: Sequence[_Clip]) -> Table:
    encoder = WhisperEncoder(Options(), job.models.host)
    encoder.load()
    return Table.of(
        [encoder.encode([clip.wave])[0] for clip in track(clips, "Encoding")],
        [clip.label for clip in clips],
        [clip.recording for clip in clips],
        [clip.real for clip in clips],
    )
