"""The head that sees whether someone is there.

Few photos show a pet, a hanging apron or a blind camera, so descriptions and simulated frames of
them train beside the photos. Only SigLIP can read the descriptions.
"""

import tomllib
from importlib.resources import files

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy.sparse.csgraph import connected_components

from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import LinearHead, fingerprint
from mirepoix_classification.person_heads import NOBODY, PERSON, means_person
from mirepoix_classification.zero_shot import ZeroShot
from mirepoix_lab.fitting import Table
from mirepoix_lab.job import Evaluation, Training, head_of
from mirepoix_lab.local import NamedEncoder
from mirepoix_lab.media_files import PICTURES
from mirepoix_lab.progress import track
from mirepoix_lab.scores import Scores
from mirepoix_lab.tasks import pictures, presence
from mirepoix_lab.tuning.ridge import tunable_fit

DUPLICATE_COSINE = 0.97
"""Any lower would join all that one fixed camera sees."""
BLIND_FRAMES = 40


def train(job: Training) -> LinearHead:
    examples = presence.examples(job.data, PICTURES, "train")
    encoder = job.models.encoder("vision", job.encoder)
    encoded = pictures.encode(job.models, examples)
    table = photos = pictures.grouped_table(encoded, _groups(encoded), encoder.model)
    if encoder.model == SIGLIP_ENCODER:
        table += _described(job)
    table += _blind(encoder, job.seed)
    # Two classes cross-validate better here than one for each kind.
    classes = [PERSON if means_person(label) else NOBODY for label in table.labels]
    fitted = tunable_fit(
        job, Table.of(table.vectors, classes, table.groups, table.scored), standardise=False
    )
    fitted, person = presence.cautious(fitted, table.labels, table.scored)
    scores = presence.scores(photos.labels, person[table.scored], photos.groups, "cross-validated ")
    trained_on = (fingerprint(data) for _, data, _ in encoded)
    return head_of("person-seen", PERSON, encoder.model, fitted, scores, trained_on)


def evaluate(job: Evaluation) -> Scores:
    encoded = pictures.encode(job.models, presence.examples(job.data, PICTURES, "val"))
    job.warn_of_leaks("person-seen", (data for _, data, _ in encoded))
    return presence.evaluated(job.models, encoded, _groups(encoded))


def blind_frame(random: Generator) -> Image.Image:
    """What a dark room or a covered, fogged or dazzled lens gives: soft patches, and noise."""
    patches = random.uniform(0, 255, (*random.integers(1, 4, 2), 3)) * random.choice([0.05, 0.3, 1])
    soft = Image.fromarray(patches.astype(np.uint8)).resize((224, 224))
    noise = random.normal(0, random.uniform(0, 12), (224, 224, 1))
    return Image.fromarray((np.asarray(soft) + noise).clip(0, 255).astype(np.uint8))


def _groups(encoded: pictures.Encoded) -> list[str]:
    """Near-duplicates share a group, and so do files that share the name before `__`."""
    alike = np.array(pictures.file_groups(encoded, DUPLICATE_COSINE))
    named = np.array([example.recording for example, _, _ in encoded])
    joined = (alike[:, None] == alike) | (named[:, None] == named)
    return list(connected_components(joined)[1].astype(str))


def _described(job: Training) -> Table:
    words = tomllib.loads(
        (files("mirepoix_lab") / "catalogue/person-scenes.toml").read_text("utf-8")
    )
    subjects = [(label, subject) for label in (PERSON, NOBODY) for subject in words[label]]
    zero_shot = ZeroShot(job.models.host.inference)
    vectors = [
        zero_shot.embed([scene.format(subject) for scene in words["scenes"]])
        for _, subject in track(subjects, "Describing")
    ]
    labels = np.repeat([label for label, _ in subjects], len(words["scenes"]))
    return Table.of(np.concatenate(vectors), labels, ["described"] * len(labels), False)


def _blind(encoder: NamedEncoder, seed: int) -> Table:
    random = np.random.default_rng(seed)
    vectors = [encoder.encode([blind_frame(random)])[0] for _ in range(BLIND_FRAMES)]
    return Table.of(vectors, [NOBODY] * BLIND_FRAMES, ["blind"] * BLIND_FRAMES, False)
