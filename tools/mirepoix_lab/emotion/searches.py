"""The report's section on tuning the capsule head."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np
from matplotlib.figure import Figure

from mirepoix.vectors import Floats
from mirepoix_classification.emotion.capsule import Reduction
from mirepoix_lab.emotion.capsules import SPACE, CapsuleSettings, train_capsules
from mirepoix_lab.emotion.classifying import Cases, reductions_of
from mirepoix_lab.emotion.metrics import Estimate
from mirepoix_lab.emotion.study import Study
from mirepoix_lab.emotion.triples import Triples
from mirepoix_lab.fusing.findings import Table
from mirepoix_lab.tuning.comparison import LEAD, RANDOM, SCSO, Comparison, over_seeds
from mirepoix_lab.tuning.problem import Point, Problem

TRIALS = 16
MOST_CASES = 800
"""For a trial to train on, and as many to judge it. With all, it takes many times longer."""
USUAL = "usual settings"


def searches(studies: Sequence[Study]) -> Iterator[Table | tuple[str, Figure]]:
    """On one preset: the published one, which has the capsule head, if it can be trained."""
    study = next((each for each in reversed(studies) if each.seeds), None)
    if study is None:
        return
    reductions = reductions_of(study.corpus.train)
    seeds = [_Seed(study, reductions, seed) for seed in range(study.seeds)]
    comparison = Comparison.of([Problem(SPACE, each.fitness, "accuracy") for each in seeds], TRIALS)

    def accuracy(points: Sequence[Point]) -> Estimate:
        return study.accuracy(
            [partial(seed.logits, point) for seed, point in zip(seeds, points, strict=True)]
        )

    held_out = {USUAL: accuracy([{}] * len(seeds))}
    for method, runs in comparison.leaders.items():
        held_out[method] = accuracy([run[-1].settings for run in runs])
    held_out[LEAD] = held_out[SCSO] - held_out[RANDOM]
    fitness = {USUAL: over_seeds([each.fitness({}) for each in seeds]), **comparison.scores()}
    cases = "composed triples" if study.corpus.is_composed else "clips"
    title = f"Tuning the capsule head of '{study.name}', on {cases}"
    yield Table(
        title,
        f"For each of {study.seeds} seeds, each method trains {TRIALS} different settings of the "
        "published space; a repeated one is looked up, and is no trial. To save time, a trial "
        f"trains on at most {MOST_CASES} cases. Fitness is its accuracy on other sources of the "
        "training split, with modalities left out at random, and its interval is over seeds. Only "
        "each search's winner meets the held-out cases. Differences are paired: where the interval "
        "holds zero, neither method is shown to be better. Both start from the same random points.",
        {
            name: {"best fitness": fitness[name], "held-out accuracy": each.score()}
            for name, each in held_out.items()
        },
    )
    yield (
        f"Fitness: {title} (mean and range over seeds)",
        _curves(comparison, fitness[USUAL]["value"]),
    )


class _Seed:
    """Both methods see the same cases, and share what either has trained."""

    def __init__(self, study: Study, reductions: Mapping[str, Reduction], seed: int) -> None:
        train, stop = (_some(each, seed) for each in study.corpus.cases(reductions, seed))
        self._trained = cache(partial(train_capsules, train, stop, seed=seed))
        self._reductions = reductions

    def fitness(self, point: Point) -> float:
        return 100 * self._trained(CapsuleSettings(**point)).accuracy

    def logits(self, point: Point, triples: Triples) -> Floats:
        inputs = Cases.of(triples, self._reductions).inputs
        return self._trained(CapsuleSettings(**point)).logits(inputs)


def _some(cases: Cases, seed: int) -> Cases:
    rows = np.random.default_rng(seed).permutation(len(cases.labels))[:MOST_CASES]
    return Cases(cases.inputs[rows], cases.labels[rows])


def _curves(comparison: Comparison, usual: float) -> Figure:
    figure = Figure((6.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for method in comparison.leaders:
        curves = comparison.curves(method)
        trials = 1 + np.arange(curves.shape[1])
        axes.plot(trials, curves.mean(0), label=method)
        axes.fill_between(trials, curves.min(0), curves.max(0), alpha=0.15)
    axes.axhline(usual, color="k", linestyle=":", label=USUAL)
    axes.set(xlabel="trial", ylabel="best fitness so far, %")
    axes.legend(loc="lower right")
    return figure
