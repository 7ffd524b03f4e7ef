"""The head that tells a dangerous fire from a controlled flame and from none.

Photos of kitchen fires, gas hobs and steam are scarce, so descriptions of them train beside the
photos, through SigLIP 2's text tower (cross-modal adaptation, Lin et al. 2023). Any other encoder
learns from the photos alone.
"""

import tomllib
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from mirepoix.errors import InvalidInputError
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.linear_head import LinearHead, fingerprint
from mirepoix.senses.frames import frames
from mirepoix.v1.detection_pb2 import HAZARD_FIRE
from mirepoix_classification.hazard import verdict
from mirepoix_classification.hazard_heads import SEEN, TRUST_SIGHT
from mirepoix_classification.zero_shot import ZeroShot
from mirepoix_lab import perception
from mirepoix_lab.datasets import Example, class_folders, thinned
from mirepoix_lab.fitting import Fit, Table, folds
from mirepoix_lab.job import Evaluation, Training, head_of
from mirepoix_lab.local import NamedEncoder
from mirepoix_lab.media_files import PICTURES, files_under
from mirepoix_lab.progress import track
from mirepoix_lab.scores import Scores, f1, mean, share
from mirepoix_lab.simulation.views import further, nearer
from mirepoix_lab.tasks import pictures
from mirepoix_lab.tuning.problem import Point, Problem, Range, Space
from mirepoix_lab.tuning.ridge import SPACE as RIDGE_SPACE
from mirepoix_lab.tuning.ridge import TOO_FEW, fit_at

DANGEROUS, CONTROLLED, NONE = SEEN
DUPLICATE_COSINE = 0.92
"""Low enough to join the frames of one filmed fire."""
OUTER_FOLDS, REPEATS = 10, 3
MISS_COST = 2
"""A missed fire counts as this many false ones, as one frame alone raises only a warning."""
ORDINARY_PER_FOLDER = 50
"""More would outweigh the rooms without fire, which are the ones that look like fires' rooms."""
STRENGTH, LOGISTIC_SHARE = 10, 0.5
SPACE: Space = {**RIDGE_SPACE, "strength": Range(0.3, 300, log=True), "logistic_share": Range(0, 1)}


def train(job: Training) -> LinearHead:
    """Untuned, the scores are nested: each photo is judged by a head that was made without it."""
    examples = _examples(job, "train")
    if {example.label for example in examples} != set(SEEN):
        raise InvalidInputError(f"{job.data} needs all of the subfolders {', '.join(SEEN)}")
    encoder = job.models.encoder("vision", job.encoder)
    encoded = pictures.encode(job.models, examples)
    table = photos = pictures.table_of(encoded, DUPLICATE_COSINE, encoder.model)
    if encoder.model == SIGLIP_ENCODER:
        table += _described(job)
    table += _varied(encoder, encoded, job.seed)
    for folder in job.ordinary:
        found = files_under(folder, PICTURES)
        if not found:
            raise InvalidInputError(f"{folder} holds no photo or video")
        chosen = thinned(found, ORDINARY_PER_FOLDER)
        more = pictures.encode(job.models, [Example(file, NONE) for file in chosen])
        scenes = pictures.table_of(more, DUPLICATE_COSINE, encoder.model)
        table += Table.of(scenes.vectors, scenes.labels, ["ordinary"] * len(scenes.labels), False)
        encoded += more

    def fitness(point: Point) -> float:
        if next(folds(table, job.seed), None) is None:
            raise InvalidInputError(TOO_FEW)
        alarmed = _out_of_fold(table, job.seed, point)
        return 100 * float(f1_score(photos.labels == DANGEROUS, alarmed))

    point = job.choose(Problem(SPACE, fitness, "F1"))
    fitted = _fit(table, job.seed, point)
    # The mean over several draws of the folds, as one draw moves the result by a photo or two.
    draws = [
        _scores(
            photos.labels,
            _out_of_fold(table, job.seed + draw, point),
            photos.groups,
            "out-of-fold ",
        )
        for draw in range(REPEATS)
    ]
    scores = {name: mean([draw[name] for draw in draws]) for name in draws[0]}
    trained_on = (fingerprint(data) for _, data, _ in encoded)
    return head_of("fire-seen", "hazard", encoder.model, fitted, scores, trained_on)


def evaluate(job: Evaluation) -> Scores:
    encoded = pictures.encode(job.models, _examples(job, "val"))
    job.warn_of_leaks("fire-seen", (data for _, data, _ in encoded))
    alarmed = [perception.see(job.models, each).hazard == "fire" for _, _, each in encoded]
    labels = [example.label for example, _, _ in encoded]
    return _scores(labels, alarmed, pictures.file_groups(encoded, DUPLICATE_COSINE))


def _examples(job: Training | Evaluation, split: str) -> list[Example]:
    examples = class_folders(job.data, PICTURES, split)
    if unknown := {example.label for example in examples} - set(SEEN):
        raise InvalidInputError(f"the subfolders must be {', '.join(SEEN)}; not {sorted(unknown)}")
    return examples


def _described(job: Training) -> Table:
    scenes = tomllib.loads(
        (files("mirepoix_lab") / "catalogue/fire-scenes.toml").read_text("utf-8")
    )
    rows = [(label, text) for label in SEEN for text in scenes[label]]
    vectors = ZeroShot(job.models.host.inference).embed([text for _, text in rows])
    return Table.of(vectors, [label for label, _ in rows], ["described"] * len(rows), False)


def _varied(encoder: NamedEncoder, encoded: pictures.Encoded, seed: int) -> Table:
    """Each photo from nearer, twice, and from further off. A copy stays in its photo's group."""
    random = np.random.default_rng(seed)
    groups = pictures.file_groups(encoded, DUPLICATE_COSINE)
    vectors = []
    for _, data, _ in track(encoded, "Varying"):
        _, photo = next(frames(data, 224, 1))
        views = [nearer(photo, random), nearer(photo, random), further(photo, random)]
        vectors += list(encoder.encode(views))
    labels = [example.label for example, _, _ in encoded]
    return Table.of(vectors, np.repeat(labels, 3), np.repeat(groups, 3), False)


def _fit(table: Table, seed: int, point: Point) -> Fit:
    """The mean of a ridge and a logistic head, which err on different photos."""
    ridge = fit_at(point, table, standardise=False, seed=seed)
    if len(ridge.classes) < len(SEEN):
        raise InvalidInputError("each subfolder needs several different photos")
    strength, part = point.get("strength", STRENGTH), point.get("logistic_share", LOGISTIC_SHARE)
    logistic = LogisticRegression(C=strength, class_weight="balanced", max_iter=300)
    # Its penalty was chosen for unit vectors, which not every encoder gives.
    length = np.linalg.norm(table.vectors, axis=1).mean() or 1
    logistic.fit(table.vectors / length, table.labels)
    lean = np.log(MISS_COST) * (np.array(ridge.classes) == DANGEROUS)
    weight = (1 - part) * ridge.weight + part * logistic.coef_ / length
    bias = (1 - part) * ridge.bias + part * logistic.intercept_ + lean
    return Fit(ridge.classes, weight.astype(np.float32), bias.astype(np.float32), None)


def _out_of_fold(table: Table, seed: int, point: Point) -> ArrayLike:
    alarmed = np.zeros(len(table.labels), bool)
    for test in track(list(folds(table, seed, OUTER_FOLDS)), "Cross-validating"):
        fitted = _fit(table[~test], seed, point)
        beliefs = TRUST_SIGHT * fitted.probabilities(table.vectors[test])
        columns = [fitted.classes.index(label) for label in (DANGEROUS, CONTROLLED)]
        alarmed[test] = [verdict(*each) == HAZARD_FIRE for each in beliefs[:, columns]]
    return alarmed[table.scored]


def _scores(labels: ArrayLike, alarmed: ArrayLike, groups: ArrayLike, prefix: str = "") -> Scores:
    truth, answers, group = np.asarray(labels), np.asarray(alarmed), np.asarray(groups)
    scores = {}
    if (truth == DANGEROUS).any():
        scores[f"{prefix}F1"] = f1(truth == DANGEROUS, answers, group)
    for label, name in (
        (DANGEROUS, "recall"),
        (CONTROLLED, "controlled flames called fire"),
        (NONE, "other scenes called fire"),
    ):
        if (rows := truth == label).any():
            scores[prefix + name] = share(answers[rows], group[rows])
    return scores
