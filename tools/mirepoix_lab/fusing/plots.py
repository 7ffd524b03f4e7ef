"""The plots of a fusion report."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from mirepoix_lab.fusing import study
from mirepoix_lab.fusing.findings import Findings
from mirepoix_lab.fusing.metrics import ACTIVITY, SAFETY_F1, TOP_1
from mirepoix_lab.fusing.targets import CLASSES

MOST_CLASSES = 60
"""A larger confusion matrix could not be read."""


def plots(findings: Findings) -> Iterator[tuple[str, Figure]]:
    if findings.named(study.METHOD):
        yield "Single senses and fusion methods", _bars(findings)
        yield "Learning curves", _learning(findings)
    labels = findings.answers(findings.default)[0].labels
    heads = [head for head in CLASSES if head in labels]
    if heads:
        yield f"Reliability of {findings.default}", _reliability(findings, heads)
    for head in heads:
        if len(labels[head]) <= MOST_CLASSES and any(
            findings.answers(findings.default)[0].truth(head)
        ):
            yield f"Confusion of {findings.default}: {head}", _confusion(findings, head)


def _bars(findings: Findings) -> Figure:
    figure = Figure((11, 3.6), layout="constrained")
    names = findings.named(study.SINGLE, study.METHOD)
    metrics = [
        each for each in (SAFETY_F1, TOP_1, ACTIVITY) if each in findings.scores(findings.default)
    ]
    for axes, metric in zip(figure.subplots(1, 3, sharey=True), metrics, strict=False):
        for at, name in enumerate(names):
            if score := findings.scores(name).get(metric):
                colour = "C0" if name in findings.named(study.METHOD) else "C7"
                axes.barh(at, score.value, xerr=score.margin(findings.test), color=colour)
        axes.set(xlabel=f"{metric}, %", xlim=(0, 100), ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), names)
    return figure


def _learning(findings: Findings) -> Figure:
    figure = Figure((11, 3.8), layout="constrained")
    by_epoch, by_size = figure.subplots(1, 2)
    for at, name in enumerate(findings.named(study.METHOD)):
        training, validation = np.transpose(findings.runs[name][0].curve)
        epochs = np.arange(len(training)) + 1
        by_epoch.plot(epochs, validation, f"C{at}", label=name)
        by_epoch.plot(epochs, training, f"C{at}:")
    by_epoch.set(xlabel="epoch of the first seed", ylabel="loss (dotted: training)", yscale="log")
    by_epoch.legend()
    sizes = [*findings.named(study.SIZE), findings.default]
    shown = [name if name != findings.default else "all" for name in sizes]
    for metric in (SAFETY_F1, TOP_1, ACTIVITY):
        scores = [findings.scores(name).get(metric) for name in sizes]
        values = [each.value if each else np.nan for each in scores]
        margins = [each.margin(findings.test) if each else 0 for each in scores]
        by_size.errorbar(shown, values, margins, marker="o", capsize=3, label=metric)
    by_size.set(ylabel="%")
    by_size.legend()
    return figure


def _reliability(findings: Findings, heads: list[str]) -> Figure:
    figure = Figure((4.5, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "k:")
    for head in heads:
        confidence, accuracy, shares = findings.answers(findings.default)[0].reliability(head)
        axes.plot(confidence, accuracy, label=head)
        axes.scatter(confidence, accuracy, 5 + 200 * shares)
    axes.set(xlabel="confidence (area: share of episodes)", ylabel="accuracy")
    axes.legend()
    return figure


def _confusion(findings: Findings, head: str) -> Figure:
    seeds = findings.answers(findings.default)
    truth = np.concatenate([each.truth(head) for each in seeds])
    said = np.concatenate([each.ranked(head)[:, 0] for each in seeds])
    return confusion(truth, said)


def confusion(truth: NDArray[np.str_], said: NDArray[np.str_]) -> Figure:
    names = sorted({*truth, *said} - {""})
    shares = 100 * confusion_matrix(truth, said, labels=names, normalize="true")
    side = 3.5 + 0.24 * len(names)
    figure = Figure((side, side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.5:
            colour = "white" if share > 55 else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour, size=7)
    axes.set_xticks(range(len(names)), names, rotation=90, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="answer, % of each row", ylabel="truth")
    return figure
