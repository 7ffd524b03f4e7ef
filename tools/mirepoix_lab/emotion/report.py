"""The report on emotion. Each section makes tables and plots from the presets' studies."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from mirepoix_classification.emotion.classes import EMOTIONS, SENSES
from mirepoix_lab.emotion.metrics import Estimate, Judge
from mirepoix_lab.emotion.searches import searches
from mirepoix_lab.emotion.study import DEMPSTER_SHAFER, Study, System, dempster_shafer
from mirepoix_lab.emotion.triples import numbered
from mirepoix_lab.fusing.findings import Cell, Table
from mirepoix_lab.fusing.plots import confusion
from mirepoix_lab.scores import Score

Plot = tuple[str, Figure]
Section = Callable[[Sequence[Study]], Iterable[Table | Plot]]

_COMPOSED = (
    "Fusion is scored on COMPOSED triples: each held-out line, with a held-out voice and face of "
    "the same label. Their errors are independent, which those of a real clip are not, so these "
    "scores are far above what real clips would give. "
)
_METHOD = (
    "Scores are in percent. Precision, recall, F1, FPR, FNR, NPV and AUC are means over the "
    "classes, each against the rest; MCC is the multiclass one. Intervals are 95%, and resample "
    "dialogues, actors, faces and seeds, so a source that is used again adds no certainty."
)


def about(studies: Sequence[Study]) -> str:
    untaught = "".join(
        f" The heads of '{each.name}' were trained on other data, so no rivals are trained on them."
        for each in studies
        if not each.corpus.can_teach
    )
    return _COMPOSED * studies[0].corpus.is_composed + _METHOD + untaught


def pipelines(studies: Sequence[Study]) -> Iterator[Table | Plot]:
    yield Table(
        f"Pipelines, on {_cases(studies)}",
        "What `mirepoix feel` answers. The published one is ANA, MFCC, and Gabor filters with "
        "SqueezeNet, then Dempster-Shafer, then the capsule head.",
        {each.name: _scores(each.metrics(each.pipeline)) for each in studies},
    )
    for study in studies:
        val = study.corpus.val
        truth, said = np.array(EMOTIONS)[[val.labels, study.corpus.answers(val).argmax(1)]]
        yield f"Confusion: {study.name}, on {_cases(studies)}", confusion(truth, said)
    yield f"ROC of each emotion, on {_cases(studies)}", _roc_by_class(studies)


def modalities(studies: Sequence[Study]) -> Iterator[Table]:
    rows = {}
    for study in studies:
        for modality, source in study.corpus.val.sources.items():
            encoder = study.corpus.preset.head(modality).linear.encoder.name
            judge = Judge(numbered(source.labels), [source.groups])
            rows[f"{study.name}: {modality} ({encoder})"] = judge.scores(source.probabilities)
    yield Table("Each modality, on its own held-out data", "Nothing here is composed.", rows)


def classifiers(studies: Sequence[Study]) -> Iterator[Table | Plot]:
    if studies := [each for each in studies if each.seeds]:
        yield from _compared(
            "Classifiers",
            "Each reads the same input: every modality's principal components, and the combined "
            "masses. They train on lines, voices and faces that the heads had held out.",
            studies,
            [{"none: the masses": [dempster_shafer], **each.classifiers} for each in studies],
        )


def fusions(studies: Sequence[Study]) -> Iterator[Table | Plot]:
    yield from _compared(
        "Fusion methods",
        "Dempster-Shafer and late fusion (a product) combine the heads' answers. The others learn "
        "from the features, and only from those of the inputs that the heads had held out.",
        studies,
        [each.fusions for each in studies],
    )


def gains(studies: Sequence[Study]) -> Iterator[Table]:
    rows: dict[str, dict[str, Cell]] = {}
    for study in studies:
        alone = {
            each: study.accuracy([dempster_shafer], study.corpus.val.only(each)) for each in SENSES
        }
        fused = study.accuracy(study.pipeline)
        best = max(alone.values(), key=lambda each: each.score()["value"])
        rows[study.name] = {**_scores(alone | {"fused": fused, "gain": fused - best})}
    yield Table(
        f"Fusion against each modality alone, on {_cases(studies)}",
        "Accuracy. The gain is over the best single modality, and its interval is paired.",
        rows,
    )


def noise(studies: Sequence[Study]) -> Iterator[Table]:
    rows: dict[str, dict[str, Cell]] = {}
    for study in studies:
        val = study.corpus.val
        for name, system in {"pipeline": study.pipeline, **study.fusions}.items():
            row = rows[f"{study.name}: {name}"] = {}
            for modality, source in study.corpus.noise.items():
                noisy = study.accuracy(system, val.with_noise(modality, source))
                others = study.accuracy(system, val.only(*SENSES.keys() - {modality}))
                row[f"noise for {modality}"] = noisy.score()
                row[f"no {modality}"] = others.score()
                row[f"cost of noise for {modality}"] = (others - noisy).score()
    yield Table(
        f"One modality replaced by noise, on {_cases(studies)}",
        "Accuracy, against the other two alone. White noise, random pixels, and random letters or "
        f"words go through the real encoders. No method trained on noise; {DEMPSTER_SHAFER} "
        "trusts an input less the more it is unlike the training data.",
        rows,
    )


def as_published(studies: Sequence[Study]) -> Iterator[Table]:
    yield Table(
        "As published",
        "Sanku and Sandhya, CANA 32(9s), 2025, on MELD's real clips. It cannot be compared with "
        "ours, and is hard to believe: its confusion matrix is of three sentiments, not seven "
        "emotions, and other published systems reach 63 to 69 weighted F1 there.",
        {"published": {"accuracy": 98.91}},
    )


SECTIONS: list[Section] = [
    pipelines,
    modalities,
    gains,
    noise,
    classifiers,
    fusions,
    searches,
    as_published,
]


def _cases(studies: Sequence[Study]) -> str:
    return "composed triples" if studies[0].corpus.is_composed else "clips"


def _scores(estimates: Mapping[str, Estimate]) -> dict[str, Score]:
    return {name: each.score() for name, each in estimates.items()}


def _compared(
    title: str, text: str, studies: Sequence[Study], systems: Sequence[Mapping[str, System]]
) -> Iterator[Table | Plot]:
    title, rows = f"{title}, on {_cases(studies)}", {}
    figure = Figure((5.5 * len(studies), 4.5), layout="constrained")
    panels = figure.subplots(1, len(studies), squeeze=False)[0]
    for study, own, axes in zip(studies, systems, panels, strict=True):
        val, first = study.corpus.val, study.accuracy(next(iter(own.values())))
        for name, system in own.items():
            answers = [each(val) for each in system]
            metrics = study.judge(*answers)
            lead = {f"accuracy over {DEMPSTER_SHAFER}": study.judge.accuracy(*answers) - first}
            rows[f"{study.name}: {name}"] = _scores(metrics | lead)
            truth = np.eye(len(EMOTIONS))[val.labels]
            axes.plot(*roc_curve(truth.ravel(), answers[0].ravel())[:2], label=name)
        _label_roc(axes, study.name)
    yield Table(title, text, rows)
    yield f"ROC: {title} (all classes pooled; first seed)", figure


def _roc_by_class(studies: Sequence[Study]) -> Figure:
    figure = Figure((5.5 * len(studies), 4.5), layout="constrained")
    panels = figure.subplots(1, len(studies), squeeze=False)[0]
    for study, axes in zip(studies, panels, strict=True):
        val = study.corpus.val
        beliefs = study.corpus.answers(val)
        for at in np.unique(val.labels):
            axes.plot(*roc_curve(val.labels == at, beliefs[:, at])[:2], label=EMOTIONS[at])
        _label_roc(axes, study.name)
    return figure


def _label_roc(axes: Axes, title: str) -> None:
    axes.plot([0, 1], [0, 1], "k:")
    axes.set(title=title, xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right")
