"""The voice's and the face's heads: making them from a fit, reading with them, and scoring them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mirepoix.errors import InvalidInputError
from mirepoix.linear_head import Kernel
from mirepoix.senses.faces import FACE_SIDE
from mirepoix.senses.waves import RATE
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix.weights import SHIPPED, Tensors, read_tensors
from mirepoix_classification.emotion.classes import EMOTIONS, HEAD_FILES, SENSES, VOICE
from mirepoix_classification.emotion.head import EmotionHead, by_emotion
from mirepoix_classification.emotion.strangeness import Strangeness
from mirepoix_classification.head_encoder import HeadEncoder
from mirepoix_lab.emotion.heads import RELIABILITY, folder_of, trained
from mirepoix_lab.emotion.metrics import Judge
from mirepoix_lab.emotion.samples import Samples, face_states, read_samples, vectors_of
from mirepoix_lab.emotion.triples import Source
from mirepoix_lab.epochs import validation_rows
from mirepoix_lab.fitting import FOLDS, Fit, Mask, Table
from mirepoix_lab.job import Evaluation, Trained, head_of
from mirepoix_lab.local import LocalModels, NamedEncoder
from mirepoix_lab.scores import Scores, share
from mirepoix_vision import siglip_face

NOISE_INPUTS = 100
SURE = 0.7
"""A probability from which an answer counts as sure."""


@dataclass(frozen=True)
class Readings:
    train: Source | None
    """The files that the head's training held out, if any, with the probabilities from then."""
    val: Source
    noise: Source
    """White noise or random pixels, with no labels."""


def held_rows(table: Table, seed: int) -> Mask:
    """A fifth of the groups."""
    if len(set(table.labels)) < 2 or (held := validation_rows(table, seed, FOLDS)) is None:
        raise InvalidInputError(
            "training needs two or more emotions, from two or more people or recordings"
        )
    return held


def finished(
    modality: str,
    encoder: Model,
    fitted: Fit,
    strangeness: Strangeness,
    samples: Samples,
    held: Mask | None = None,
    kernel: Kernel | None = None,
) -> Trained:
    """`fitted.held_out` starts with the inputs of the `held` files; by default, of all."""
    tested = samples if held is None else samples[held]
    if fitted.held_out is None:
        raise InvalidInputError("too few people or recordings show each emotion to test on any")
    held_out = tested.by_file(fitted.held_out[: len(tested.inputs)])
    probabilities = by_emotion(held_out, fitted.classes)
    right = np.array(EMOTIONS)[probabilities.argmax(1)] == tested.labels
    metric = "cross-validated accuracy" if held is None else "held-out accuracy"
    scores = {metric: share(right, tested.groups)}
    seen = samples.fingerprints.tolist()
    linear = head_of(HEAD_FILES[modality], "emotion", encoder, fitted, scores, seen)
    result = trained(EmotionHead(replace(linear, kernel=kernel), RELIABILITY, strangeness))
    kept: Tensors = {"held_out.files": tested.fingerprints, "held_out.probabilities": probabilities}
    return replace(result, tensors={**result.tensors, **kept})


def readings(modality: str, folder: Path, data: Path, models: LocalModels) -> Readings:
    """Through the head in `folder`."""
    reader, weights = _Reader(modality, folder, models), models.host.weights
    tensors, train = read_tensors(folder, HEAD_FILES[modality]), None
    files, rows = (tensors.get(f"held_out.{each}", ()) for each in ("files", "probabilities"))
    held_out = dict(zip(map(int, files), rows, strict=True))
    samples = read_samples(modality, data, "train", weights)
    if (known := np.isin(samples.fingerprints, list(held_out))).any():
        probabilities = np.array([held_out[each] for each in samples.fingerprints[known].tolist()])
        train = replace(reader.split(samples[known]), probabilities=probabilities)
    val = reader.split(read_samples(modality, data, "val", weights))
    return Readings(train, val, reader.split(_noise(modality)))


def evaluate(modality: str, job: Evaluation) -> Scores:
    name = HEAD_FILES[modality]
    models = job.local_models(name)
    weights = replace(models.host.weights, folder=job.model)
    folder = folder_of(modality, job.preset, weights)
    reader = _Reader(modality, folder, models)
    samples = read_samples(modality, job.data, "val", weights)
    replace(job, model=folder).warn_of_leaks(
        name, (Path(each).read_bytes() for each in samples.files)
    )
    probabilities = reader.split(samples).probabilities
    labels = np.array([EMOTIONS.index(each) for each in samples.labels])
    scores = Judge(labels, [samples.groups]).scores(probabilities)
    if (sure := probabilities.max(1) >= SURE).any():
        right = probabilities.argmax(1) == labels
        scores[f"right when {SURE:.0%} sure"] = share(right[sure], samples.groups[sure])
    if (unafraid := samples.labels != "fear").any():
        alarming = probabilities[unafraid, EMOTIONS.index("fear")] >= SURE
        scores[f"others taken for fear, {SURE:.0%} sure"] = share(
            alarming, samples.groups[unafraid]
        )
    return scores


class _Reader:
    def __init__(self, modality: str, folder: Path, models: LocalModels) -> None:
        name, host = HEAD_FILES[modality], models.host
        self._head, self._folder = EmotionHead.load(folder, name), folder
        weights = replace(host.weights, folder=None if folder == SHIPPED else folder)
        self._host = replace(host, weights=weights)
        model = self._head.linear.encoder
        plugin = HeadEncoder[Any](SENSES[modality], model, self._host, name).load()
        self._encoder = NamedEncoder(model, plugin)

    def split(self, samples: Samples) -> Source:
        head, vectors = self._head, self._vectors(samples.inputs)
        reliability = head.reliability * head.strangeness.familiarity(vectors)
        return Source(
            samples.by_file(vectors),
            samples.labels,
            samples.groups,
            samples.by_file(head.probabilities(vectors)),
            samples.by_file(reliability),
            samples.files,
        )

    def _vectors(self, inputs: list[Any]) -> Floats:
        if self._encoder.model.name != siglip_face.NAME:
            return vectors_of(self._encoder, inputs)
        # The same sums as the plugin's, from what training has cached.
        tensors = read_tensors(self._host.weights.require(siglip_face.NAME), siglip_face.NAME)
        return siglip_face.projected(face_states(self._host, inputs), tensors)


def _noise(modality: str) -> Samples:
    random, rows = np.random.default_rng(0), np.arange(NOISE_INPUTS)
    inputs: list[Any]
    if modality == VOICE:
        levels = (10 ** random.uniform(-2.5, -0.7, NOISE_INPUTS)).astype(np.float32)
        inputs = [level * random.standard_normal(3 * RATE, np.float32) for level in levels]
    else:
        pixels = random.integers(256, size=(NOISE_INPUTS, FACE_SIDE, FACE_SIDE), dtype=np.uint8)
        inputs = [Image.fromarray(each).convert("RGB") for each in pixels]
    blank = np.full(NOISE_INPUTS, "")
    return Samples(blank, rows, blank, rows.astype(str), inputs, rows)
