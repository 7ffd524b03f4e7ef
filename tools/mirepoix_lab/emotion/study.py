"""One preset on the held-out triples, and the rivals that are trained beside it."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial

from mirepoix.vectors import Floats
from mirepoix_classification.emotion import masses
from mirepoix_classification.emotion.capsule import Reduction
from mirepoix_classification.emotion.masses import Rows
from mirepoix_lab.emotion import rivals
from mirepoix_lab.emotion.classifying import COMPONENTS, Cases, reductions_of
from mirepoix_lab.emotion.corpus import Corpus
from mirepoix_lab.emotion.metrics import Estimate, Judge
from mirepoix_lab.emotion.triples import Triples
from mirepoix_lab.progress import track

DEMPSTER_SHAFER = "Dempster-Shafer"
FUSED_COMPONENTS = 128
"""Fusion of features has no masses to go by, so it is given more of the features."""

System = list[Callable[[Triples], Floats | Rows]]
"""For each seed, from triples to probabilities."""


def dempster_shafer(triples: Triples) -> Rows:
    return masses.beliefs(triples.masses())


class Study:
    def __init__(self, name: str, corpus: Corpus, seeds: int) -> None:
        self.name, self.corpus, self.seeds = name, corpus, seeds * corpus.can_teach
        self.judge = Judge(corpus.val.labels, corpus.val.groups)
        self.pipeline: System = [corpus.answers]

    def metrics(self, system: System, triples: Triples | None = None) -> dict[str, Estimate]:
        """On the validation triples, or on a changed form of them."""
        return self.judge(*(each(triples or self.corpus.val) for each in system))

    def accuracy(self, system: System, triples: Triples | None = None) -> Estimate:
        return self.judge.accuracy(*(each(triples or self.corpus.val) for each in system))

    @cached_property
    def classifiers(self) -> dict[str, System]:
        return self._trained(rivals.CLASSIFIERS, COMPONENTS)

    @cached_property
    def fusions(self) -> dict[str, System]:
        untrained: dict[str, System] = {DEMPSTER_SHAFER: [dempster_shafer], "late": [rivals.late]}
        return untrained | self._trained(rivals.FEATURE_FUSIONS, FUSED_COMPONENTS)

    def _trained(
        self, learners: Mapping[str, rivals.Learner], components: int
    ) -> dict[str, System]:
        if not self.seeds:
            return {}
        reductions = reductions_of(self.corpus.train, components)
        systems: dict[str, System] = {name: [] for name in learners}
        for seed in track(range(self.seeds), f"Training the rivals of {self.name}, seed by seed"):
            train, stop = self.corpus.cases(reductions, seed)
            for name, learn in learners.items():
                systems[name].append(partial(_answers, learn(train, stop, seed), reductions))
        return systems


def _answers(
    predict: rivals.Predict, reductions: Mapping[str, Reduction], triples: Triples
) -> Floats:
    return predict(Cases.of(triples, reductions).inputs)
