"""The head that reads emotion in a voice."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import librosa
import numpy as np
from numpy.random import Generator
from scipy.signal import fftconvolve, lfilter, resample_poly

from mirepoix.errors import InvalidInputError
from mirepoix.senses.waves import RATE, trimmed
from mirepoix.vectors import Floats
from mirepoix_classification.emotion.classes import VOICE
from mirepoix_classification.emotion.strangeness import Strangeness
from mirepoix_lab.datasets import Example
from mirepoix_lab.emotion import senses
from mirepoix_lab.emotion.recordings import CALM, is_calm
from mirepoix_lab.emotion.samples import Samples, read_samples, vectors_of
from mirepoix_lab.job import Evaluation, Trained, Training
from mirepoix_lab.media_files import SOUNDS, files_under
from mirepoix_lab.progress import track
from mirepoix_lab.scores import Scores
from mirepoix_lab.simulation.sounds import mix
from mirepoix_lab.tasks.clips import read_clips
from mirepoix_lab.tuning.ridge import tunable_fit

DEFAULT_ENCODER, PUBLISHED_ENCODER = "whisper-voice", "mfcc"
COPIES = 2
STRETCH, SEMITONES = (0.7, 1.3), 1
NOISE_UNDER_DB = (3, 30)
LENGTHS_PERCENT = (88, 92, 108, 114)


def train(job: Training) -> Trained:
    if job.epochs or job.method:
        raise InvalidInputError("--epochs or --method does not go with 'emotion-voice'")
    samples = read_samples(VOICE, job.data, "train", job.models.host.weights)
    senses.held_rows(samples.table(np.zeros((len(samples.inputs), 0), np.float32)), job.seed)
    backgrounds = _backgrounds(job.ordinary)
    encoder = job.models.encoder("audio", job.encoder or DEFAULT_ENCODER)
    random = np.random.default_rng(job.seed)
    variations: list[Callable[[Floats], Floats]]
    if encoder.model.name == PUBLISHED_ENCODER:
        taught, variations = samples, [partial(stretched_and_shifted, random=random)] * COPIES
    else:
        taught = _calm_apart(samples)
        variations = [partial(in_a_room, backgrounds=backgrounds, random=random)] * COPIES
        variations.append(partial(in_another_voice, random=random))
    table = taught.table(vectors_of(encoder, samples.inputs))
    for varied in variations:
        copies = [varied(wave) for wave in track(samples.inputs, "Varying")]
        table += taught.table(vectors_of(encoder, copies), scored=False)
    held = senses.held_rows(table, job.seed)
    strangeness = Strangeness.fit(table.vectors[~held], table.vectors[held])
    fitted = tunable_fit(job, table, standardise=True)
    fitted = replace(fitted, classes=["neutral" if c == CALM else c for c in fitted.classes])
    return senses.finished(VOICE, encoder.model, fitted, strangeness, samples)


def evaluate(job: Evaluation) -> Scores:
    return senses.evaluate(VOICE, job)


def stretched_and_shifted(wave: Floats, random: Generator) -> Floats:
    """The published augmentation: a speed of 0.7 to 1.3, and up to a semitone either way."""
    wave = librosa.util.fix_length(wave, size=max(len(wave), RATE // 4))
    stretched = librosa.effects.time_stretch(wave, rate=random.uniform(*STRETCH))
    steps = random.uniform(-SEMITONES, SEMITONES)
    return librosa.effects.pitch_shift(stretched, sr=RATE, n_steps=steps)


def in_a_room(wave: Floats, backgrounds: Sequence[Floats], random: Generator) -> Floats:
    """As a microphone across a room might catch it: louder or quieter, with echo and noise."""
    spoken = np.pad(trimmed(wave), random.integers(RATE // 2, size=2))
    if random.random() < 0.5:
        decay = np.logspace(0, -3, int(RATE * random.uniform(0.15, 0.6)))
        echo = decay * random.standard_normal(len(decay))
        echo *= random.uniform(0.2, 1) / np.linalg.norm(echo)
        spoken = spoken + fftconvolve(spoken, echo)[: len(spoken)]
    if backgrounds and random.random() < 0.8:
        background = backgrounds[int(random.integers(len(backgrounds)))]
        noise = np.roll(background, random.integers(5 * RATE))
    else:  # From a hiss to a hum.
        noise = lfilter([1], [1, -random.uniform(0, 0.99)], random.standard_normal(len(spoken)))
    louder = spoken * 10 ** random.uniform(-0.5, 1)
    return mix(louder, noise, random.uniform(*NOISE_UNDER_DB)).astype(np.float32)


def in_another_voice(wave: Floats, random: Generator) -> Floats:
    """Played faster or slower, which moves its pitch and formants as another throat would."""
    resampled: Floats = resample_poly(trimmed(wave), random.choice(LENGTHS_PERCENT), 100)
    return resampled.astype(np.float32)


def _calm_apart(samples: Samples) -> Samples:
    """Calm counts as neutral but sounds unlike it, so one linear score fits the two badly."""
    calm = np.array([is_calm(Path(each)) for each in samples.files])
    return replace(
        samples, labels=np.where(calm & (samples.labels == "neutral"), CALM, samples.labels)
    )


def _backgrounds(folders: Sequence[Path]) -> list[Floats]:
    examples = [Example(file, "") for folder in folders for file in files_under(folder, SOUNDS)]
    if folders and not examples:
        raise InvalidInputError("--ordinary takes folders of background sounds, and found none")
    return [clip.wave for clip in read_clips(examples)[0]] if examples else []
