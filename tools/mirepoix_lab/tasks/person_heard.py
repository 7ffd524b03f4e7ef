"""The head that hears whether someone is at work.

The guard asks only while the heat is on, so each sound is also trained over an empty kitchen's.
Each kind of sound is a label of its own, which cross-validates far better than two classes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.random import Generator

from mirepoix.linear_head import LinearHead
from mirepoix_classification.person_heads import NOBODY, PERSON, means_person
from mirepoix_lab.fitting import Table, folds
from mirepoix_lab.job import Evaluation, Training, head_of
from mirepoix_lab.media_files import SOUNDS
from mirepoix_lab.scores import Scores
from mirepoix_lab.simulation.sounds import harmless_tones, mix, smoke_alarm
from mirepoix_lab.tasks import presence
from mirepoix_lab.tasks.clips import Clip, encode, encoder_of, read_clips, retuned, table_of, varied
from mirepoix_lab.tuning.ridge import tunable_fit

TONES = 60
"""Of alarms, and as many of beeps and tunes."""


def train(job: Training) -> LinearHead:
    random = np.random.default_rng(job.seed)
    clips, trained_on = read_clips(presence.examples(job.data, SOUNDS, "train"))
    real = table_of(job, clips)
    mixed = list(_mixed(clips, real, job.seed, random))
    extra = [retuned(varied(clip, random), random) for clip in clips] + _tones(random)
    # Without these, a spit of fat in a very short clip passes for a knife.
    extra += [varied(clip, random, 0.03, 0.3) for clip in clips if not means_person(clip.label)]
    table = real + table_of(job, mixed + extra)
    row = np.arange(len(table.labels))
    tested = row < len(clips) + len(mixed)
    fitted, person = presence.cautious(
        tunable_fit(job, table, standardise=True), table.labels, tested
    )
    scores = presence.scores(real.labels, person[table.scored], real.groups, "cross-validated ")
    composed = tested & ~table.scored
    classes = [label.partition("/")[0] for label in table.labels[composed]]
    scores |= presence.scores(
        classes, person[composed], table.groups[composed], "in composed mixtures, cross-validated "
    )
    return head_of("person-heard", PERSON, encoder_of(job).model, fitted, scores, trained_on)


def evaluate(job: Evaluation) -> Scores:
    encoded = encode(job.models, presence.examples(job.data, SOUNDS, "val"))
    job.warn_of_leaks("person-heard", (data for _, data, _ in encoded))
    return presence.evaluated(job.models, encoded, [each.recording for each, _, _ in encoded])


def _mixed(clips: Sequence[Clip], real: Table, seed: int, random: Generator) -> Iterator[Clip]:
    """Each clip over a background from its own fold, so that neither recording crosses a split."""
    for test in folds(real, seed):
        fold = list(compress(clips, test))
        backgrounds = [clip for clip in fold if not means_person(clip.label)]
        for clip in fold if backgrounds else ():
            background = backgrounds[random.integers(len(backgrounds))].wave
            yield replace(clip, wave=mix(clip.wave, background, random.uniform(0, 20)), real=False)


def _tones(random: Generator) -> list[Clip]:
    return [
        varied(Clip(make(random), f"{NOBODY}/simulated-tones", "simulated"), random)
        for make in (smoke_alarm, harmless_tones)
        for _ in range(TONES)
    ]
