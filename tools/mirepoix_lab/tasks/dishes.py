"""The head that names pictures: from example photos with their names, or from names alone."""

import csv
import dataclasses
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np
from PIL import Image

from mirepoix import client
from mirepoix.errors import InvalidInputError
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import LinearHead, fingerprint
from mirepoix.runner.call import Call
from mirepoix.v1.embedding_pb2 import Embedding, Model
from mirepoix.vectors import Floats, unpack
from mirepoix_classification.lessons import SECOND_VIEWS, Lesson, fit_lessons, second_view
from mirepoix_classification.zero_shot import DISHES, ZeroShot, glossary
from mirepoix_lab import perception
from mirepoix_lab.datasets import Example, class_folders, other_names, readable, thinned
from mirepoix_lab.fitting import Mask, Table, directions, folds, near_duplicates
from mirepoix_lab.job import Evaluation, Training
from mirepoix_lab.local import LocalModels, NamedEncoder
from mirepoix_lab.media_files import PICTURES, read
from mirepoix_lab.progress import note
from mirepoix_lab.scores import Scores, share, top_k
from mirepoix_lab.tasks import pictures
from mirepoix_lab.tuning.problem import Point, Problem, Range, Space
from mirepoix_lab.tuning.ridge import TOO_FEW

DUPLICATE_COSINE = 0.97
MAX_FRAMES_READ = 60
"""Of a video, of which a few are kept."""
SPACE: Space = {
    "penalty": Range(0.015, 1.5, log=True),
    "narrowness": Range(0.2, 5, log=True),
    "name_weight": Range(2, 8, log=True),
}


@dataclass(frozen=True)
class Photo:
    label: str
    fingerprint: int
    views: Floats
    """The photo itself comes first."""
    thumbnail: Floats


def train(job: Training) -> LinearHead:
    examples = class_folders(job.data, PICTURES, "train")
    encoder = job.models.encoder("vision", job.encoder)
    photos = encode(job.models, encoder, examples, SECOND_VIEWS)
    zero_shot, more = ZeroShot(job.models.host.inference), other_names(job.data)
    named = {}
    for label in dict.fromkeys(each.label for each in photos):
        names = [label, *more.get(label, ())]
        vector = zero_shot.vector(names) if encoder.model == SIGLIP_ENCODER else None
        named[label] = Lesson(names, glossary().kind_of(*names), vector, [])
    table = table_of(photos, encoder.model)

    def held_out(point: Point) -> tuple[Mask, Mask]:
        return _cross_validated(named, photos, table, encoder.model, job.seed, point)

    def fitness(point: Point) -> float:
        right, tested = held_out(point)
        if not tested.any():
            raise InvalidInputError(TOO_FEW)
        return 100 * float(right[tested].mean())

    point = job.choose(Problem(SPACE, fitness, "top-1"))
    head = fit_photos(named, photos, encoder.model, **point)
    right, tested = held_out(point)
    if tested.any():
        head.card.scores = {"cross-validated top-1": share(right[tested], table.groups[tested])}
    return dataclasses.replace(head, trained_on=frozenset(each.fingerprint for each in photos))


def encode(
    models: LocalModels, encoder: NamedEncoder, examples: Sequence[Example], second_views: int
) -> list[Photo]:
    """A file counts once in its class. Each class's first `second_views` are seen twice."""
    vision = models.unloaded("vision")

    def frames_of(data: bytes) -> Sequence[Image.Image]:
        parts = islice(vision.parts(client.picture("", data), None), MAX_FRAMES_READ)
        return thinned([part.sample.input for part in parts], pictures.FRAMES_PER_VIDEO)

    photos: list[Photo] = []
    counts: Counter[str] = Counter()
    first_seen: dict[int, Example] = {}
    for example, data, frames in readable(examples, frames_of, "Looking"):
        twin = first_seen.setdefault(mark := fingerprint(data), example)
        if twin is not example and twin.label == example.label:
            continue
        if twin is not example:
            note(f"{example.file} is the same file as {twin.file}. Which class is right?")
        counts[example.label] += 1
        nearer = [second_view(frames[0])] if counts[example.label] <= second_views else []
        views = encoder.encode([*frames, *nearer])
        photos.append(Photo(example.label, mark, views, pictures.thumbnail(frames[0])))
    return photos


def fit_photos(
    named: Mapping[str, Lesson], photos: Sequence[Photo], encoder: Model, **settings: float
) -> LinearHead:
    """Gives each of the lessons, which have none yet, its photos."""
    views: dict[str, list[Floats]] = {label: [] for label in named}
    for photo in photos:
        views[photo.label].append(photo.views)
    lessons = [dataclasses.replace(each, photos=views[label]) for label, each in named.items()]
    learnable = [each for each in lessons if each.photos or each.name_vector is not None]
    return fit_lessons(learnable, encoder, **settings)


def table_of(photos: Sequence[Photo], encoder: Model) -> Table:
    """Near-duplicates share a group. Another encoder than SigLIP may see a whole class as one."""
    vectors = np.array([each.views[0] for each in photos])
    is_siglip = encoder == SIGLIP_ENCODER
    looks = vectors if is_siglip else directions(np.array([each.thumbnail for each in photos]))
    groups = near_duplicates(looks, DUPLICATE_COSINE)
    return Table.of(vectors, [each.label for each in photos], groups)


def _cross_validated(
    named: Mapping[str, Lesson],
    photos: Sequence[Photo],
    table: Table,
    encoder: Model,
    seed: int,
    point: Point,
) -> tuple[Mask, Mask]:
    """Which photos were named rightly, and which were tested."""
    right, tested = np.zeros((2, len(photos)), bool)
    for test in folds(table, seed) if len(named) > 1 else ():
        if not test.all():
            head = fit_photos(named, list(compress(photos, ~test)), encoder, **point)
            answers = np.array(head.card.labels)[head.probabilities(table.vectors[test]).argmax(1)]
            right[test], tested[test] = answers == table.labels[test], True
    return right, tested


def train_names(job: Training) -> LinearHead:
    """The data is a CSV file whose rows are: kind, name, and any other names for the same thing."""
    if job.encoder not in (None, SIGLIP_ENCODER.name):
        raise InvalidInputError(
            f"only {SIGLIP_ENCODER.name} learns from names. For '{job.encoder}', train 'dishes' "
            "on photos"
        )
    text = read(job.data).decode("utf-8-sig", "replace")
    rows = [[cell.strip() for cell in row if cell.strip()] for row in csv.reader(io.StringIO(text))]
    rows = [row for row in rows if row]
    if not rows or min(map(len, rows)) < 2 or "\ufffd" in text:
        raise InvalidInputError(
            f"{job.data} must be UTF-8, with rows like: dish,mapo tofu,麻婆豆腐"
        )
    note(f"Encoding {len(rows):,} names")
    zero_shot = ZeroShot(job.models.host.inference)
    return zero_shot.head([row[1:] for row in rows], [row[0] for row in rows], Call())


def evaluate(job: Evaluation) -> Scores:
    """Scores `--model`, or with none, a choice among the subfolders' names."""
    encoded = pictures.encode(job.models, class_folders(job.data, PICTURES, "val"))
    if job.model and (job.model / f"{DISHES}.json").exists():
        encoded = _unseen(encoded, LinearHead.load(job.model, DISHES))
    truth = [example.label for example, _, _ in encoded]
    names = () if job.model else sorted(set(truth))
    seen = [perception.see(job.models, encoding, names) for _, _, encoding in encoded]
    rankings = [[label.name for label in each.labels] for each in seen]
    return top_k(truth, rankings, pictures.file_groups(encoded, DUPLICATE_COSINE))


def _unseen(encoded: pictures.Encoded, head: LinearHead) -> pictures.Encoded:
    """Without copies of the head's training photos, unless there is nothing else."""

    def was_seen(data: bytes, first: Embedding) -> bool:
        if head.kernel and first.encoder == head.encoder == SIGLIP_ENCODER:
            cosines = head.kernel.centres @ unpack(first.vector)
            if cosines.max(initial=0) >= DUPLICATE_COSINE:
                return True
        return fingerprint(data) in head.trained_on

    unseen = [each for each in encoded if not was_seen(each[1], each[2].embeddings[0])]
    if not unseen:
        note(f"These scores are too high: {DISHES} was trained on all of the files, or on copies.")
    elif copies := len(encoded) - len(unseen):
        note(f"Leaving out {copies:,} of the files: {DISHES} was trained on them, or on copies.")
    return unseen or encoded
