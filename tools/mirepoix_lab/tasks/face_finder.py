"""The check that tells the faces among the cascade's squares from everything else."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from mirepoix.errors import InvalidInputError
from mirepoix.senses import faces
from mirepoix.senses.faces import FINDER
from mirepoix.senses.frames import frames
from mirepoix.weights import About, Weights, read_tensors
from mirepoix_lab.datasets import class_folders, readable
from mirepoix_lab.job import Evaluation, Trained, Training
from mirepoix_lab.media_files import PHOTOS
from mirepoix_lab.scores import Scores, share

FACES = "face"
FEWEST = 20
MARGIN = 1.0
"""Added to the log-odds of the most face-like square without a face, to set the threshold."""


def train(job: Training) -> Trained:
    """The subfolder `face` holds cropped faces. The others hold photos with no face."""
    crops, photos = _pictures(job.data, "train")
    random = np.random.default_rng(job.seed)
    rows = [(True, at, each) for at, crop in enumerate(crops) for each in _views(crop, random)]
    rows += [
        (False, at, faces.cropped(photo, box))
        for at, photo in enumerate(photos)
        for box in faces.proposals(photo)
    ]
    truth, groups, squares = zip(*rows, strict=True)
    is_face, vectors = np.array(truth), np.array([faces.gradients(each) for each in squares])
    check = LogisticRegression(max_iter=500)
    margins = cross_val_predict(
        check, vectors, is_face, groups=groups, cv=GroupKFold(), method="decision_function"
    )
    threshold = margins[~is_face].max() + MARGIN
    check.fit(vectors, is_face)
    passed = share(margins[is_face] > threshold, np.array(groups)[is_face])
    tensors = {"weight": check.coef_[0], "bias": check.intercept_ - threshold}
    return Trained(
        FINDER,
        About(scores={"cross-validated faces that pass the check": passed}),
        {key: each.astype(np.float32) for key, each in tensors.items()},
    )


def evaluate(job: Evaluation) -> Scores:
    """Each cropped face is pasted into one of the photos, at a random size and place."""
    check = read_tensors(Weights(job.model).require(FINDER), FINDER)
    crops, photos = _pictures(job.data, "val")
    random, found = np.random.default_rng(0), []
    for crop in crops:
        scene, box = pasted(crop, photos[random.integers(len(photos))], random)
        found.append(any(faces.overlap(box, b) > 0.5 for b in faces.checked_boxes(scene, check)))
    false = [bool(faces.checked_boxes(photo, check)) for photo in photos]
    return {
        "pasted faces found": share(found, np.arange(len(found))),
        "faceless photos given a face": share(false, np.arange(len(false))),
    }


def pasted(
    crop: Image.Image, photo: Image.Image, random: Generator
) -> tuple[Image.Image, faces.Box]:
    side = max(1, round(min(photo.size) * random.uniform(0.25, 0.7)))
    left, top = (int(random.integers(length - side + 1)) for length in photo.size)
    scene = photo.copy()
    scene.paste(crop.resize((side, side)), (left, top))
    return scene, (left, top, left + side, top + side)


def _views(crop: Image.Image, random: Generator) -> Iterator[Image.Image]:
    """As it is, and a little off, as the cascade's squares are."""
    yield faces.cropped(crop)
    inward = random.uniform(0, 0.12, 4) * (crop.size * 2) * (1, 1, -1, -1)
    left, top, right, bottom = (round(each) for each in np.add((0, 0, *crop.size), inward))
    yield faces.cropped(crop, (left, top, right, bottom))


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
