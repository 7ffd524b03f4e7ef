"""Trains the heads on words, with their encoder if it is ANA or a tuned one."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from mirepoix.errors import InvalidInputError
from mirepoix.inference.catalogue import TUNED_TEXT
from mirepoix.inference.exports import backbone_folder
from mirepoix.linear_head import Card, LinearHead, fingerprint
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix.weights import About, Tensors, version_once_written
from mirepoix_classification.emotion.classes import DIALOGUE, HEAD_FILES, WORDS
from mirepoix_classification.emotion.head import EmotionHead, in_context
from mirepoix_classification.emotion.strangeness import Strangeness
from mirepoix_lab.emotion import meld
from mirepoix_lab.emotion.classifying import sharpness_for
from mirepoix_lab.emotion.heads import RELIABILITY, trained
from mirepoix_lab.emotion.meld import Line
from mirepoix_lab.emotion.metrics import ACCURACY, WEIGHTED_F1, Judge
from mirepoix_lab.emotion.text_tuning import Tuning
from mirepoix_lab.emotion.triples import Indices, numbered
from mirepoix_lab.job import Trained, Training
from mirepoix_lab.progress import note, track
from mirepoix_lab.tuning.problem import Point, Problem, Range, Space
from mirepoix_text import ana

DEFAULT_ENCODER = "roberta-emotion"
RATES = {"roberta-emotion": 1e-3, "minilm-emotion": 2e-3}
EPOCHS = 3
HOLD_ONE_IN = 10
LEAST_HELD = 5
PROBE_LINES = 3000
STRENGTHS = (0.3, 1, 3, 10, 30)
"""The inverse penalties to try, for vectors whose total variance is 1."""
SPACE: Space = {"strength": Range(0.1, 300, log=True)}
PRIOR_RELIEF = 0.2
"""The share of each emotion's log frequency that is taken back, so that rare ones are said."""
TUNED_LEEWAY = 2
"""On the limits of familiar words, as tuning puts the plainest emotional remarks furthest out."""
VADER_MOST = 4
NOT_STOP_WORDS = frozenset({"fire", "cry"})
"""Known mistakes in scikit-learn's list."""

Layer = tuple[Floats, Floats]
"""A weight and a bias."""


@dataclass(frozen=True)
class _Split:
    taught: list[Line]
    held: list[Line]
    """Whole dialogues, which choose the penalty, calibrate, and later train the fusion."""
    labels: list[str]

    def numbers(self, lines: Sequence[Line]) -> Indices:
        return np.array([self.labels.index(line.label) for line in lines])


@dataclass(frozen=True)
class _Fitted:
    layer: Layer
    encode: Callable[[Sequence[str]], Floats]
    version: str = ""
    own_weights: Tensors | None = None


def dialogue_print(dialogue: Sequence[Line]) -> int:
    return fingerprint("\n".join(line.text for line in dialogue).encode())


def train(job: Training) -> list[Trained]:
    name = job.encoder or DEFAULT_ENCODER
    if job.epochs and name not in TUNED_TEXT:
        raise InvalidInputError(f"--epochs does not go with the encoder '{name}'")
    split = _split(meld.lines(job.data, "train"), job.seed)
    prints = frozenset(map(dialogue_print, meld.dialogues(split.taught)))
    more = [line for each in job.more_lines for line in meld.lines(each, "train")]
    split = _Split(split.taught + more, split.held, sorted({*split.labels, *_labels(more)}))
    fitted = (_tuned if name in TUNED_TEXT else _ana if name == ana.NAME else _frozen)(
        name, split, job
    )
    version = version_once_written(fitted.own_weights) if fitted.own_weights else fitted.version
    heads = _heads(Model(name=name, version=version), fitted, split, prints)
    own = [Trained(name, About(), fitted.own_weights)] if fitted.own_weights else []
    return [*own, *map(trained, heads)]


def _labels(lines: Sequence[Line]) -> list[str]:
    return sorted({line.label for line in lines})


def _split(lines: list[Line], seed: int) -> _Split:
    dialogues = meld.dialogues(lines)
    random.Random(seed).shuffle(dialogues)
    count = max(len(dialogues) // HOLD_ONE_IN, min(LEAST_HELD, len(dialogues) // 3))
    taught = [line for each in dialogues[count:] for line in each]
    # An emotion that only held dialogues have would be lost.
    labels = _labels(taught)
    known = [set(_labels(each)) <= set(labels) for each in dialogues[:count]]
    held: list[Line] = []
    for dialogue, is_known in zip(dialogues, known, strict=False):
        (held if is_known else taught).extend(dialogue)
    if len(labels) < 2 or not held:
        raise InvalidInputError("training needs two or more emotions, each in several dialogues")
    return _Split(taught, held, _labels(taught))


def _texts(lines: Sequence[Line]) -> list[str]:
    return [line.text for line in lines]


def _tuned(name: str, split: _Split, job: Training) -> _Fitted:
    backbone = backbone_folder(TUNED_TEXT[name], job.models.settings.models.folders, note)
    tuning = Tuning(backbone, job.seed)
    one_of_each = {line.label: line for line in split.taught}
    some = [*split.taught[:: 1 + len(split.taught) // PROBE_LINES], *one_of_each.values()]
    start = _logistic(tuning.encode(_texts(some)), split.numbers(some), strength=1)
    layer = tuning.tune(
        split.taught, split.labels, start, RATES[name], job.epochs or EPOCHS, job.checkpoints
    )
    layer = _last_layer(tuning.encode, split, job, layer)
    return _Fitted(layer, tuning.encode, own_weights=tuning.adapters())


def _ana(name: str, split: _Split, job: Training) -> _Fitted:
    lexicon = {
        word: valence / VADER_MOST for word, valence in SentimentIntensityAnalyzer().lexicon.items()
    }
    vocabulary = ana.Vocabulary.fit(
        _texts(split.taught), lexicon, ENGLISH_STOP_WORDS - NOT_STOP_WORDS
    )
    if not any(vocabulary.polarities.values()):
        raise InvalidInputError(
            f"{name} needs more lines: no English word of sentiment occurs {ana.LEAST_COUNT} times"
        )

    def encode(texts: Sequence[str]) -> Floats:
        return np.array([vocabulary.vector(text) for text in texts], np.float32)

    return _Fitted(_last_layer(encode, split, job), encode, own_weights=vocabulary.tensors())


def _frozen(name: str, split: _Split, job: Training) -> _Fitted:
    encoder = job.models.encoder("text", name)

    def encode(texts: Sequence[str]) -> Floats:
        starts = track(range(0, len(texts), 32), "Encoding batches")
        return np.concatenate([encoder.encode(texts[at : at + 32]) for at in starts])

    return _Fitted(_last_layer(encode, split, job), encode, encoder.model.version)


def _last_layer(
    encode: Callable[[Sequence[str]], Floats],
    split: _Split,
    job: Training,
    own: Layer | None = None,
) -> Layer:
    """A logistic one, unless the encoder was trained with its `own` and no search beats that."""
    taught, held = (cache(partial(encode, _texts(each))) for each in (split.taught, split.held))
    numbers, truth = split.numbers(split.taught), split.numbers(split.held)

    def logits(layer: Layer) -> Floats:
        return held() @ layer[0].T + layer[1]

    def layer_at(point: Point) -> Layer:
        strengths = [point["strength"]] if point else STRENGTHS
        layers = (_logistic(taught(), numbers, each) for each in strengths)
        return own if own and not point else min(layers, key=lambda x: _loss(logits(x), truth))

    def fitness(point: Point) -> float:
        return 100 * float(f1_score(truth, logits(layer_at(point)).argmax(1), average="weighted"))

    return layer_at(job.choose(Problem(SPACE, fitness, WEIGHTED_F1)))


def _logistic(vectors: Floats, numbers: Indices, strength: float) -> Layer:
    sparse = np.count_nonzero(vectors) < vectors.size / 10
    centre = vectors.mean(0) * (not sparse)
    model = LogisticRegression(C=strength / (vectors.var(0).sum() + 1e-12), max_iter=1000)
    model.fit(csr_array(vectors) if sparse else vectors - centre, numbers)
    weight, bias = model.coef_, model.intercept_ - model.coef_ @ centre
    if len(weight) == 1:
        weight, bias = np.concatenate([-weight, weight]) / 2, np.concatenate([-bias, bias]) / 2
    return weight.astype(np.float32), bias.astype(np.float32)


def _loss(logits: Floats, numbers: Indices) -> float:
    return -float(log_softmax(logits, 1)[np.arange(len(numbers)), numbers].mean())


def _heads(
    encoder: Model, fitted: _Fitted, split: _Split, prints: frozenset[int]
) -> list[EmotionHead]:
    """For single lines, and for lines in a dialogue."""
    some = split.taught[:: 1 + len(split.taught) // 1500]
    usual, held = fitted.encode(_texts(some)), fitted.encode(_texts(split.held))
    truth, (weight, bias) = split.numbers(split.held), fitted.layer
    counts = np.bincount(split.numbers(split.taught))
    sharpness = sharpness_for(held @ weight.T + bias, truth, most=2)
    weight, bias = sharpness * weight, sharpness * bias
    relief = (-PRIOR_RELIEF * np.log(counts / counts.sum())).astype(np.float32)
    ends = np.cumsum([len(each) for each in meld.dialogues(split.held)])
    contexts = np.concatenate([in_context(each) for each in np.split(held, ends[:-1])])
    card = Card(
        encoder=encoder.name,
        encoder_version=encoder.version,
        labels=split.labels,
        kinds=["emotion"] * len(split.labels),
    )
    strangeness = Strangeness.fit(usual, held)
    if encoder.name in TUNED_TEXT:
        strangeness = replace(strangeness, limits=strangeness.limits * np.float32(TUNED_LEEWAY))
    single = LinearHead(HEAD_FILES[WORDS], card, weight, bias + relief, prints)
    in_dialogue = replace(
        single, name=DIALOGUE, weight=_with_context(weight, bias, usual.mean(0), contexts, truth)
    )
    judge = Judge(numbered(line.label for line in split.held), [[x.dialogue for x in split.held]])
    heads = []
    for linear, vectors, strange in (
        (single, held, strangeness),
        (in_dialogue, contexts, _of_the_line_only(strangeness, contexts.shape[1])),
    ):
        head = EmotionHead(linear, RELIABILITY, strange)
        scores = judge.scores(head.probabilities(vectors))
        kept = {
            f"{name} of {linear.name} on the lines that calibrated it": scores[name]
            for name in (WEIGHTED_F1, ACCURACY)
        }
        heads.append(
            replace(head, linear=replace(linear, card=card.model_copy(update={"scores": kept})))
        )
    return heads


def _with_context(
    weight: Floats, bias: Floats, usual: Floats, contexts: Floats, truth: Indices
) -> Floats:
    """Adds a share of what the same head says of the earlier lines, beyond what it usually says.

    With one number to learn for each part of the context, a few dialogues are enough.
    """
    line, *earlier = np.split(contexts, contexts.shape[1] // len(usual), 1)
    # It gives 0 both for the usual line and for none.
    unusual = weight - np.outer(weight @ usual, usual) / (usual @ usual + 1e-12)
    logits, parts = line @ weight.T + bias, np.stack([each @ unusual.T for each in earlier], -1)
    shares = minimize(
        lambda each: _loss(logits + parts @ each, truth) + each @ each / len(truth),
        np.zeros(len(earlier)),
        bounds=[(0, 1)] * len(earlier),
    ).x
    return np.concatenate([weight, *(share * unusual for share in shares)], 1, dtype=np.float32)


def _of_the_line_only(strangeness: Strangeness, width: int) -> Strangeness:
    """Strange earlier lines, or none, are no reason to doubt this one."""
    more = width - len(strangeness.mean)
    return replace(
        strangeness,
        mean=np.pad(strangeness.mean, (0, more)),
        spread=np.pad(strangeness.spread, (0, more), constant_values=np.inf),
        components=np.pad(strangeness.components, [(0, 0), (0, more)]),
    )
