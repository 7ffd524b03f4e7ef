"""The whole of emotion: its three heads, the capsule head, and the report."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path

from mirepoix.errors import InvalidInputError
from mirepoix_classification.emotion.capsule import CapsuleCard, CapsuleHead, Reduction
from mirepoix_classification.emotion.classes import CAPSULE, FACE, PRESETS, VOICE, WORDS
from mirepoix_lab.emotion import report, words
from mirepoix_lab.emotion.capsules import SPACE, CapsuleSettings, TrainedCapsules, train_capsules
from mirepoix_lab.emotion.classifying import Cases, reductions_of
from mirepoix_lab.emotion.corpus import Corpus, corpus_of, folders_of
from mirepoix_lab.emotion.metrics import Judge
from mirepoix_lab.emotion.study import Study
from mirepoix_lab.fusing.findings import Table
from mirepoix_lab.fusing.report import titled_page
from mirepoix_lab.job import Trained, Training
from mirepoix_lab.local import LocalModels
from mirepoix_lab.progress import note
from mirepoix_lab.scores import Scores
from mirepoix_lab.tasks import emotion_face, emotion_voice
from mirepoix_lab.tuning.problem import Point, Problem

PUBLISHED_ENCODERS = {WORDS: "ana", VOICE: "mfcc", FACE: "squeezenet"}


def train(job: Training) -> Iterator[Trained]:
    """Each result must be saved in `job.out` before the next is asked for."""
    if job.method not in (None, *PRESETS):
        raise InvalidInputError(f"the --method of emotion is {' or '.join(PRESETS)}")
    encoders = PUBLISHED_ENCODERS if job.method == "published" else {}
    jobs = {
        modality: replace(job, data=folder, encoder=encoders.get(modality), method=None)
        for modality, folder in folders_of(job.data).items()
    }
    # Each pipeline has one network that is trained in epochs.
    face_epochs, words_epochs = (job.epochs, None) if encoders else (None, job.epochs)
    yield emotion_voice.train(replace(jobs[VOICE], epochs=None))
    yield from emotion_face.train(replace(jobs[FACE], epochs=face_epochs, ordinary=()))
    yield from words.train(replace(jobs[WORDS], epochs=words_epochs))
    if encoders:
        yield train_capsule(replace(job, models=_with_folder(job.models, job.out)))


def train_capsule(job: Training) -> Trained:
    """On the heads in the model folder, and the default ones where it has none."""
    corpus = corpus_of(job.data, job.models, "default", job.seed)
    reductions = reductions_of(corpus.train)
    cases = corpus.cases(reductions, job.seed)

    def trained(point: Point) -> TrainedCapsules:
        return train_capsules(*cases, CapsuleSettings(**point), job.seed)

    point = job.choose(Problem(SPACE, lambda each: 100 * trained(each).accuracy, "accuracy"))
    return capsule_weights(trained(point), corpus, reductions)


def capsule_weights(
    trained: TrainedCapsules, corpus: Corpus, reductions: Mapping[str, Reduction]
) -> Trained:
    stop = corpus.stop
    accuracy = Judge(stop.labels, stop.groups).accuracy(
        trained.logits(Cases.of(stop, reductions).inputs)
    )
    cases = "composed triples" if corpus.is_composed else "clips"
    encoders = {each: corpus.preset.head(each).linear.encoder for each in reductions}
    card = CapsuleCard(
        encoders={modality: (each.name, each.version) for modality, each in encoders.items()},
        settings=asdict(trained.settings),
        sharpness=trained.sharpness,
        scores={f"accuracy on the {cases} that stopped it": accuracy.score()},
    )
    return Trained(CAPSULE, card, CapsuleHead(card, reductions, trained.weights).tensors())


def evaluate(data: Path, models: LocalModels, seeds: int, file: Path) -> Scores:
    """The default heads, or the model folder's, beside the shipped published preset."""
    own = "the model folder" if models.host.weights.folder else "ours"
    studies = [
        Study(own, corpus_of(data, models, "default"), seeds),
        Study("published", corpus_of(data, _with_folder(models, None), "published"), seeds),
    ]
    parts = [part for section in report.SECTIONS for part in section(studies)]
    tables = [each for each in parts if isinstance(each, Table)]
    plots = [each for each in parts if not isinstance(each, Table)]
    file.write_text(titled_page("Emotion", report.about(studies), tables, plots), encoding="utf-8")
    note(f"Wrote {file}")
    return {
        f"{table.title}: {row}: {column}": cell
        for table in tables
        for row, cells in table.rows.items()
        for column, cell in cells.items()
        if isinstance(cell, dict)
    }


def _with_folder(models: LocalModels, folder: Path | None) -> LocalModels:
    section = models.settings.models.model_copy(update={"trained": folder})
    return LocalModels(
        models.settings.model_copy(update={"models": section}), models.host.inference
    )
