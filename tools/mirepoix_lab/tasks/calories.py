"""The head that estimates a meal's energy, from photos with known calories."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ImageOps
from scipy.cluster.hierarchy import fcluster, linkage

from mirepoix.errors import PreconditionError
from mirepoix.linear_head import fingerprint
from mirepoix.senses.frames import frames
from mirepoix.vectors import Floats, unpack
from mirepoix_classification.calories import NAME, CaloriesCard, food_gate
from mirepoix_lab import perception
from mirepoix_lab.datasets import Example, readable
from mirepoix_lab.fitting import FOLDS
from mirepoix_lab.job import Evaluation, Trained, Training
from mirepoix_lab.progress import note
from mirepoix_lab.scores import Score, Scores, ratio, share
from mirepoix_lab.tasks import pictures
from mirepoix_lab.tasks.calorie_fitting import SPACE, fit
from mirepoix_lab.tasks.meals import read_meals
from mirepoix_lab.tuning.problem import Point, Problem
from mirepoix_vision.service import VisionService

DUPLICATE_DISTANCE = 0.42
"""Of the usual distance between two of the photos. On SigLIP 2 it is about a cosine of 0.95."""
_FRAME_SIDE = VisionService.Settings.model_fields["frame_side"].default


def train(job: Training) -> Trained:
    """Untuned, the scores are nested: each photo is judged by a head that was made without it."""
    meals = read_meals(job.data)
    encoder = job.models.encoder("vision", job.encoder)

    def views_of(data: bytes) -> Floats:
        _, photo = next(frames(data, _FRAME_SIDE, 1))
        return encoder.encode([photo, ImageOps.mirror(photo)])

    looked = list(readable([Example(file, "") for file in meals], views_of, "Looking"))
    views = np.array([each for _, _, each in looked])
    kcal = np.array([meals[example.file] for example, _, _ in looked], np.float32)
    groups = _groups(views[:, 0])
    if len(set(groups)) < FOLDS:
        note("Most of the photos are near-duplicates or too few, so the scores will flatter.")
        groups = np.array([fingerprint(data) for _, data, _ in looked], str)

    def fitness(point: Point) -> float:
        return float(np.abs(fit(views, kcal, groups, job.seed, **point)[1] - kcal).mean())

    point = job.choose(Problem(SPACE, fitness, "MAE", lower_is_better=True))
    estimator, held_out = fit(views, kcal, groups, job.seed, **point)
    model = encoder.model
    if food_gate(job.models.host.weights, model) is None:
        note(f"With {model.name}, only likeness to these photos tells food from other things.")
    scores = {
        "out-of-fold MAE": _mae(held_out - kcal, groups),
        "MAE of guessing the median": _mae(np.median(kcal) - kcal, groups),
    }
    card = CaloriesCard(encoder=model.name, encoder_version=model.version, scores=scores)
    trained_on = np.array(sorted(fingerprint(data) for _, data, _ in looked), np.int64)
    return Trained(NAME, card, vars(estimator) | {"trained_on": trained_on})


def evaluate(job: Evaluation) -> Scores:
    """The error is over the meals that were given a figure."""
    meals = read_meals(job.data)
    encoded = pictures.encode(job.models, [Example(file, "") for file in meals])
    job.warn_of_leaks(NAME, (data for _, data, _ in encoded))
    figures = [perception.see(job.models, encoding).kcal for _, _, encoding in encoded]
    errors = np.array(figures, float) - [meals[example.file] for example, _, _ in encoded]
    given = ~np.isnan(errors)
    if not given.any():
        raise PreconditionError("no photo got a figure: they show no food, or the head is off")
    groups = _groups([unpack(encoding.embeddings[0].vector) for _, _, encoding in encoded])
    return {"MAE": _mae(errors[given], groups[given]), "meals given a figure": share(given, groups)}


def _groups(vectors: Sequence[Floats] | Floats) -> NDArray[np.str_]:
    """Near-duplicates share one. Chains of them do not, as a narrow encoder's would join all."""
    if len(vectors) < 2:
        return np.zeros(len(vectors), str)
    usual_distance = np.sqrt(2 * np.var(vectors, 0).sum())
    groups: NDArray[np.str_] = fcluster(
        linkage(vectors, "average"), DUPLICATE_DISTANCE * usual_distance, "distance"
    ).astype(str)
    return groups


def _mae(errors: ArrayLike, groups: NDArray[np.str_]) -> Score:
    score = ratio(np.abs(errors), np.full(len(groups), 100), groups)  # It gives percent.
    score["unit"] = "kcal"
    return score
