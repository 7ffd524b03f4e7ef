"""The head that reads emotion in a face, with the weights of the encoder that it reads."""

from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem

from mirepoix.errors import InvalidInputError
from mirepoix.linear_head import Kernel
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix.weights import About, Tensors, version_once_written
from mirepoix_classification.emotion.classes import FACE
from mirepoix_classification.emotion.strangeness import Strangeness
from mirepoix_lab.emotion import senses
from mirepoix_lab.emotion.samples import Samples, face_states, read_samples, vectors_of
from mirepoix_lab.fitting import Mask
from mirepoix_lab.job import Evaluation, Trained, Training
from mirepoix_lab.scores import Scores
from mirepoix_lab.tuning.ridge import tunable_fit
from mirepoix_vision import siglip_face, squeezenet

DIRECTIONS = 256
MOST_CENTRES = 3000
GAMMA = 0.5
"""Relative to the vectors' total variance."""


def train(job: Training) -> list[Trained]:
    name = job.encoder or siglip_face.NAME
    if (job.epochs or job.method) and name != squeezenet.NAME:
        raise InvalidInputError("--epochs and --method go with --encoder squeezenet")
    if job.ordinary or job.method not in (None, "plain", "joined"):
        raise InvalidInputError("emotion-face takes no --ordinary; its --method is plain or joined")
    samples = read_samples(FACE, job.data, "train", job.models.host.weights)
    held = senses.held_rows(samples.table(np.zeros((len(samples.inputs), 0), np.float32)), job.seed)
    if name == squeezenet.NAME:
        from mirepoix_lab.emotion import squeezenet_training

        return squeezenet_training.train(job, samples, held)
    if name != siglip_face.NAME:
        encoder = job.models.encoder("vision", name)
        vectors = vectors_of(encoder, samples.inputs)
        return [_head(encoder.model, vectors, samples, held, job)]
    states = face_states(job.models.host, samples.inputs)
    tensors = _projection(states, job.seed)
    model = Model(name=name, version=version_once_written(tensors))
    head = _head(model, siglip_face.projected(states, tensors), samples, held, job)
    return [Trained(name, About(), tensors), head]


def evaluate(job: Evaluation) -> Scores:
    return senses.evaluate(FACE, job)


def _projection(states: Floats, seed: int) -> Tensors:
    """Principal components, in which the whole face weighs as much as the eyes and the mouth."""
    mean, spread = states.mean(0), states.std(0) + 1e-6
    spread[: len(spread) // 3] /= np.sqrt(2)
    components = PCA(min(DIRECTIONS, len(states)), random_state=seed).fit((states - mean) / spread)
    return {"mean": mean, "directions": (components.components_ / spread).astype(np.float32)}


def _head(encoder: Model, vectors: Floats, samples: Samples, held: Mask, job: Training) -> Trained:
    """Kernel ridge regression, as plain ridge on Nyström's features."""
    gamma = GAMMA / (float(vectors.var(0).sum()) + 1e-12)
    centres = min(MOST_CENTRES, len(vectors))
    mapping = Nystroem(gamma=gamma, n_components=centres, random_state=job.seed)
    features = mapping.fit_transform(vectors.astype(np.float64))
    fitted = tunable_fit(job, samples.table(features), standardise=False)
    parts = (
        mapping.components_,
        gamma,
        fitted.weight @ mapping.normalization_,
        np.unique(samples.labels, return_counts=True)[1],
    )
    kernel = Kernel(*(np.asarray(each, np.float32) for each in parts))
    linear = replace(fitted, weight=np.zeros((len(fitted.classes), vectors.shape[1]), np.float32))
    # These are principal components of all the faces, so where the rest vary most, the held ones
    # vary least. Fitted on the rest alone, its limits would be far too tight.
    strangeness = Strangeness.fit(vectors, vectors[held])
    return senses.finished(FACE, encoder, linear, strangeness, samples, kernel=kernel)
