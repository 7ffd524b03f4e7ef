"""The check that tells the faces among the cascade's squares from everything else."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from mirepoix.errors import InvalidInputError
from mirepoix.linear_head import Kernel
from mirepoix.senses import faces
from mirepoix.senses.faces import FINDER
from mirepoix.senses.frames import frames
from mirepoix.vectors import Floats
from mirepoix.weights import About, Weights, read_tensors
from mirepoix_lab.datasets import class_folders, readable, thinned
from mirepoix_lab.fitting import FOLDS
from mirepoix_lab.job import Evaluation, Trained, Training
from mirepoix_lab.media_files import PHOTOS
from mirepoix_lab.progress import track
from mirepoix_lab.scores import Scores, share

FACES = "face"
FEWEST = 20
MOST_FACES, MOST_PHOTOS, SQUARES_A_FACE = 1300, 2000, 3
FALSE_SHARE, MARGIN = 0.003, 0.25
"""The bar is MARGIN over all but this share of the faceless photos."""
GAMMA = 0.35


def train(job: Training) -> Trained:
    """The subfolder `face` holds cropped faces. The others hold photos with no face."""
    pictures, vectors = _squares(job)
    names = np.unique(pictures)
    if min((names < 0).sum(), (names >= 0).sum()) < FOLDS:
        raise InvalidInputError("too few of the faces, or of the other photos, look like a face")
    check, is_face = SVC(C=3, kernel="precomputed"), pictures < 0
    likeness = rbf_kernel(vectors, gamma=GAMMA)
    folds = PredefinedSplit(np.searchsorted(names, pictures) % FOLDS)
    margins = cross_val_predict(check, likeness, is_face, cv=folds, method="decision_function")
    best = np.array([margins[pictures == each].max() for each in names])
    bar = np.quantile(best[names >= 0], 1 - FALSE_SHARE) + MARGIN
    check.fit(likeness, is_face)
    parts = (vectors[check.support_], GAMMA, check.dual_coef_, [np.sum(names < 0)])
    kernel = Kernel(*(np.asarray(each, np.float32) for each in parts))
    passed = share(best[names < 0] > bar, names[names < 0])
    return Trained(
        FINDER,
        About(scores={"cross-validated share of the cascade's faces that pass": passed}),
        {**kernel.tensors(), "bias": (check.intercept_ - bar).astype(np.float32)},
    )


def evaluate(job: Evaluation) -> Scores:
    """Each cropped face is pasted into one of the photos, at a random size and place."""
    check = read_tensors(Weights(job.model).require(FINDER), FINDER)
    crops, photos = _pictures(job.data, "val")
    random, found = np.random.default_rng(0), []
    for crop in crops:
        scene, box = pasted(crop, photos[int(random.integers(len(photos)))], random, 0.25, 0.7)
        found.append(
            any(faces.overlap(box, b) > faces.SAME_FACE for b in faces.checked_boxes(scene, check))
        )
    false = [bool(faces.checked_boxes(photo, check)) for photo in photos]
    return {
        "pasted faces found": share(found, np.arange(len(found))),
        "faceless photos given a face": share(false, np.arange(len(false))),
    }


def pasted(
    crop: Image.Image, photo: Image.Image, random: Generator, least: float, most: float
) -> tuple[Image.Image, faces.Box]:
    side = max(1, round(min(photo.size) * random.uniform(least, most)))
    left, top = (int(random.integers(length - side + 1)) for length in photo.size)
    scene = photo.copy()
    scene.paste(crop.resize((side, side)), (left, top))
    return scene, (left, top, left + side, top + side)


def _squares(job: Training) -> tuple[NDArray[np.int64], Floats]:
    """Each square's picture, numbered below 0 for a face, and its evidence."""
    crops, photos = _pictures(job.data, "train")
    random, rows = np.random.default_rng(job.seed), []
    for at, crop in enumerate(track(thinned(crops, MOST_FACES), "Searching for faces")):
        scene, face = pasted(crop, photos[at % len(photos)].resize((96, 96)), random, 0.45, 1)
        boxes = faces.proposals(scene)
        near = [box for box in boxes if faces.overlap(face, box) > faces.SAME_FACE]
        rows += [(-1 - at, faces.evidence(scene, b, boxes)) for b in thinned(near, SQUARES_A_FACE)]
    for at, photo in enumerate(track(thinned(photos, MOST_PHOTOS), "Searching the other photos")):
        boxes = faces.proposals(photo)
        rows += [(at, faces.evidence(photo, box, boxes)) for box in boxes]
    return np.array([at for at, _ in rows]), np.array([each for _, each in rows])


def _pictures(data: Path, split: str) -> tuple[Sequence[Image.Image], Sequence[Image.Image]]:
    crops: list[Image.Image] = []
    photos: list[Image.Image] = []
    for example, _, picture in readable(class_folders(data, PHOTOS, split), _grey, "Reading"):
        (crops if example.label == FACES else photos).append(picture)
    if min(len(crops), len(photos)) < FEWEST:
        raise InvalidInputError(
            f"{data} needs {FEWEST} cropped faces in a subfolder named '{FACES}', and as many "
            "photos with no face in others"
        )
    return crops, photos


def _grey(data: bytes) -> Image.Image:
    return next(frames(data, faces.FRAME_SIDE, 1))[1].convert("L")
