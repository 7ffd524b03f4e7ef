"""One answer for a whole file, from the findings on each of its frames or windows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean, median_low

from mirepoix.messages import plain_name
from mirepoix.v1.context_pb2 import Context, ContextInput
from mirepoix.v1.detection_pb2 import Detection, Hazard, Recognition
from mirepoix.v1.detection_pb2 import Label as Found
from mirepoix.v1.embedding_pb2 import NOVELTY_QUIET
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix_classification.zero_shot import DISH, DISHES, INGREDIENT, TAUGHT
from mirepoix_lab.local import Models

SILENCE = "silence"
SMOKE_ALARM = "smoke-alarm"
_LABELS_PER_PART = 50
MIN_INGREDIENT_SCORE = 0.3
MIN_DISH_SCORE = 0.5


@dataclass(frozen=True)
class Label:
    name: str
    score: float
    kind: str


@dataclass(frozen=True)
class Seen:
    labels: list[Label]
    hazard: str | None
    """The worst in any frame. None when no head looked for one."""
    fire_belief: float | None
    kcal: float | None
    """The median over the frames that show food."""
    recognition: str | None
    """One of "recognised", "unknown-dish" or "not-food". None when no head names pictures."""
    familiarity: float | None
    other_names: list[str]
    """Of the first label."""
    ingredients: list[str]
    """Those that any head sees in any frame, whatever the first label is."""
    lookalikes: list[str]
    """The dishes that the shipped head takes it for, which a kitchen may call something else."""


def see(models: Models, encoding: Encoding, labels: Sequence[str] = ()) -> Seen:
    detections = list(_detections(models, encoding, labels))
    checked = [detection.hazard for detection in detections if detection.HasField("hazard")]
    findings = (finding for detection in detections for finding in detection.findings)
    figures = [finding.kcal for finding in findings if finding.HasField("kcal")]
    averaged = _averaged(detections)
    namings = [naming for detection in detections for naming in detection.namings]
    # In a video, the frames that gave the first label say whether to believe it.
    deciding = [each for each in namings if each.labels[0].name == averaged[0].name] or namings
    votes = Counter(each.recognition for each in deciding).most_common(1)
    ingredients = (
        label.name
        for detection in detections
        for finding in detection.findings
        for label in finding.labels
        if label.kind == INGREDIENT and label.score >= MIN_INGREDIENT_SCORE
    )
    lookalikes = (
        label.name
        for detection in detections
        for finding in detection.findings
        for label in finding.labels
        if finding.head.name == DISHES and label.kind == DISH and label.score >= MIN_DISH_SCORE
    )
    agreed = bool(deciding) and deciding[0].labels[0].name == averaged[0].name
    return Seen(
        averaged,
        plain_name(Hazard.Name(max(each.hazard for each in checked))) if checked else None,
        max((each.fire_belief for each in checked), default=None),
        median_low(figures) if figures else None,
        plain_name(Recognition.Name(votes[0][0])) if votes else None,
        fmean(each.familiarity for each in deciding) if deciding else None,
        list(deciding[0].other_names) if agreed else [],
        list(dict.fromkeys(ingredients)),
        list(dict.fromkeys(lookalikes)),
    )


def hear(models: Models, encoding: Encoding) -> list[Label]:
    """Quiet windows do not count, unless they are all there is."""
    detections = list(_detections(models, encoding))
    return _averaged(detections) if detections else [Label(SILENCE, 1.0, "sound")]


def _detections(
    models: Models, encoding: Encoding, labels: Sequence[str] = ()
) -> Iterator[Detection]:
    audible = (each for each in encoding.embeddings if each.novelty != NOVELTY_QUIET)
    for _, part in groupby(audible, lambda each: each.offset_s):
        inputs = [ContextInput(embedding=each) for each in part]
        context = Context(kitchen=inputs[0].embedding.kitchen, inputs=inputs)
        yield models.classify(context, labels=labels, max_labels=max(_LABELS_PER_PART, len(labels)))


def _labels_of(detection: Detection) -> Iterator[Found]:
    """A naming stands for the findings that it was made from."""
    for naming in detection.namings:
        yield from naming.labels
    for finding in detection.findings:
        if not (detection.namings and finding.head.name in (DISHES, TAUGHT)):
            yield from finding.labels


def _averaged(detections: Sequence[Detection]) -> list[Label]:
    scores = defaultdict(list)
    for detection in detections:
        for label in _labels_of(detection):
            scores[label.name, label.kind].append(label.score)
    labels = [
        # An alarm that sounds for part of a long clip must not be averaged away.
        Label(name, max(each) if name == SMOKE_ALARM else sum(each) / len(detections), kind)
        for (name, kind), each in scores.items()
    ]
    return sorted(labels, key=lambda label: -label.score)
