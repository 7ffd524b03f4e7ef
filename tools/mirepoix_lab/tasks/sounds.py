"""Heads on sound: what a sound is, and whether it holds speech."""

from dataclasses import replace

import numpy as np

from mirepoix.errors import InvalidInputError
from mirepoix.linear_head import LinearHead
from mirepoix.senses.transcriber import SPEECH
from mirepoix.senses.waves import RATE, WINDOW_S
from mirepoix_lab import perception
from mirepoix_lab.datasets import class_folders
from mirepoix_lab.job import Evaluation, Training, cross_validated, head_of
from mirepoix_lab.media_files import SOUNDS
from mirepoix_lab.scores import Scores, share, top_k
from mirepoix_lab.simulation.sounds import mix
from mirepoix_lab.tasks.clips import (
    encode,
    encoder_of,
    read_clips,
    retuned,
    simulated,
    table_of,
    varied,
)
from mirepoix_lab.tuning.ridge import tunable_fit


def train(job: Training) -> LinearHead:
    random = np.random.default_rng(job.seed)
    clips, trained_on = read_clips(class_folders(job.data, SOUNDS, "train"))
    extra = [change(clip, random) for clip in clips for change in (varied, retuned)]
    if job.simulate_alarms:
        extra += simulated(clips, random)
    table = table_of(job, clips + extra)
    fitted = tunable_fit(job, table, standardise=True)
    scores = cross_validated(table, fitted, each_class=True)
    return head_of("sounds", "sound", encoder_of(job).model, fitted, scores, trained_on)


def train_speech(job: Training) -> LinearHead:
    """The subfolder `speech` against all the others."""
    random = np.random.default_rng(job.seed)
    found, trained_on = read_clips(class_folders(job.data, SOUNDS, "train"))
    voices = [clip for clip in found if clip.label == SPEECH]
    others = [replace(clip, label="other") for clip in found if clip.label != SPEECH]
    if not voices or not others:
        raise InvalidInputError(f"{job.data} needs a subfolder named '{SPEECH}', and another")
    extra = [change(clip, random) for clip in voices for change in (varied, retuned)]
    # One shouted word must count, and a short clatter must not.
    extra += [varied(clip, random, 0.08, 0.3) for clip in voices * 2 + others[::2]]
    extra += [replace(clip, label="other") for clip in simulated(others, random)[::3]]
    for voice in voices * 4:
        # A few words somewhere in a noisy window. It is filed under the voice's recording.
        words = varied(voice, random, least=0.1).wave[: WINDOW_S * RATE]
        before = int(random.integers(WINDOW_S * RATE - len(words) + 1))
        placed = np.pad(words, (before, WINDOW_S * RATE - len(words) - before))
        noise = others[random.integers(len(others))].wave
        extra.append(replace(voice, wave=mix(placed, noise, random.uniform(-3, 25)), real=False))
    table = table_of(job, voices + others + extra)
    fitted = tunable_fit(job, table, standardise=True)
    scores = cross_validated(table, fitted, each_class=True)
    return head_of(SPEECH, "sound", encoder_of(job).model, fitted, scores, trained_on)


def evaluate(job: Evaluation) -> Scores:
    results = encode(job.models, class_folders(job.data, SOUNDS, "val"))
    job.warn_of_leaks("sounds", (data for _, data, _ in results))
    return top_k(
        [example.label for example, _, _ in results],
        [[label.name for label in perception.hear(job.models, each)] for _, _, each in results],
        [example.recording for example, _, _ in results],
    )


def evaluate_speech(job: Evaluation) -> Scores:
    """How often a transcript is written, for the subfolder `speech` and for the others."""
    results = encode(job.models, class_folders(job.data, SOUNDS, "val"))
    scores = {}
    for name, spoken in (("speech transcribed", True), ("other sounds transcribed", False)):
        if rows := [each for each in results if (each[0].label == SPEECH) == spoken]:
            written = [bool(encoding.transcript) for _, _, encoding in rows]
            scores[name] = share(written, [example.recording for example, _, _ in rows])
    return scores
