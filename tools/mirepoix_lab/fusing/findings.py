"""The tables of a fusion report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import bootstrap
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import roc_auc_score

from mirepoix.fused import SENSES
from mirepoix_lab.episodes.format import DANGERS
from mirepoix_lab.fusing import study
from mirepoix_lab.fusing.examples import Examples
from mirepoix_lab.fusing.metrics import (
    ACTIVITY,
    HAZARD,
    KCAL,
    SAFETY_ERRORS,
    SAFETY_F1,
    TOP_1,
    TOP_5,
    Answers,
    Estimate,
    estimates,
    unit_of,
)
from mirepoix_lab.fusing.study import CLEAN, MASKED, NOISY, VALIDATION, Run, Variant
from mirepoix_lab.fusing.targets import CLASSES
from mirepoix_lab.fusing.training import DEFAULT_METHOD
from mirepoix_lab.scores import Score

IN_USE = "the model in use"
HEADLINE = (SAFETY_F1, SAFETY_ERRORS, HAZARD, ACTIVITY, TOP_1, TOP_5, "ingredients F1", KCAL)
SET_UP = "set-up/"

Cell = Score | float


@dataclass(frozen=True)
class Table:
    title: str
    about: str
    rows: Mapping[str, Mapping[str, Cell]]


class Findings:
    def __init__(
        self, train: Examples, variants: Sequence[Variant], runs: Mapping[str, Sequence[Run]]
    ) -> None:
        """`runs` also holds `IN_USE`, if there is such a model."""
        self.runs = runs
        self.default = DEFAULT_METHOD if DEFAULT_METHOD in runs else IN_USE
        self.test = runs[self.default][0].answers[CLEAN].examples
        self._train = train
        self._variants = variants

    def named(self, *groups: str) -> list[str]:
        return [each.name for each in self._variants if each.group in groups]

    def answers(self, name: str, condition: str = CLEAN) -> list[Answers]:
        return [run.answers[condition] for run in self.runs[name]]

    def scores(self, name: str, condition: str = CLEAN) -> dict[str, Estimate]:
        return estimates(self.answers(name, condition))

    def tables(self) -> Iterator[Table]:
        tables = [self._models(), self._misleading(), self._robustness(), self._calibration()]
        if self._variants:
            tables[1:1] = [self._comparisons(), self._against_single_senses(), self._ablations()]
            tables += [self._transfer(), self._validation()]
        return (table for table in [*tables, self._leak()] if table.rows)

    def _row(self, scores: Mapping[str, Estimate], examples: Examples) -> dict[str, Cell]:
        return {
            name: scores[name].score(examples, unit_of(name)) for name in HEADLINE if name in scores
        }

    def _changes(
        self, after: Mapping[str, Estimate], before: Mapping[str, Estimate], examples: Examples
    ) -> dict[str, Cell]:
        return {
            name: (after[name] - before[name]).score(examples, signed=True)
            for name in (TOP_1, ACTIVITY, HAZARD, SAFETY_F1)
            if name in after and name in before
        }

    def _models(self) -> Table:
        rows = {}
        for name in [*self.named(study.SINGLE, study.METHOD), *{IN_USE} & self.runs.keys()]:
            rows[name] = self._row(self.scores(name), self.test)
            if TOP_1 in rows[name]:
                rows[name]["diversity"] = float(
                    np.mean([each.diversity() for each in self.answers(name)])
                )
        return Table(
            "Models",
            "Danger is overheating, smoke or fire, and is claimed from a probability of 0.5. "
            "Dishes are scored where one is named. Calories are in kcal, and the rest in percent. "
            "Diversity is the chance that two such episodes are given different dishes.",
            rows,
        )

    def _comparisons(self) -> Table:
        pairs = [("attention", "concat")] + [
            (self.default, other)
            for other in self.named(study.SINGLE, study.METHOD)
            if other != self.default and {other, self.default} != {"attention", "concat"}
        ]
        rows: dict[str, dict[str, Cell]] = {}
        for one, other in pairs:
            ours, theirs = self.scores(one), self.scores(other)
            for metric in (each for each in (SAFETY_F1, TOP_1) if each in ours and each in theirs):
                difference = ours[metric] - theirs[metric]
                shown = {"difference": difference.score(self.test, signed=True)}
                rows[f"{one} less {other}: {metric}"] = {**shown, **difference.tests()}
        return Table(
            "Paired comparisons",
            "The tests pair the seeds, so they ask only whether the seed could explain a "
            "difference. The interval also allows for the choice of test episodes. With five "
            "seeds, Wilcoxon's p cannot fall below 0.0625.",
            rows,
        )

    def _against_single_senses(self) -> Table:
        rows: dict[str, dict[str, Cell]] = {}
        for sense in (each for each in SENSES if f"{each} alone" in self.runs):
            row = rows[f"{sense} alone"] = {}
            subsets = {
                "all": np.ones(len(self.test), bool),
                "where it is present": self.test.has(sense),
            }
            for where, chosen in subsets.items():
                ours, theirs = (
                    estimates([each.where(chosen) for each in self.answers(name)])
                    for name in (self.default, f"{sense} alone")
                )
                if SAFETY_ERRORS in ours and theirs[SAFETY_ERRORS].value:
                    ratio = ours[SAFETY_ERRORS] / theirs[SAFETY_ERRORS]
                    row[where] = ratio.score(self.test.where(chosen), "times")
        about = f"The safety errors of {self.default}, as a share of each single sense's."
        return Table("Errors against single senses", about, rows)

    def _ablations(self) -> Table:
        names = [self.default, *self.named(study.ABLATION, study.SIZE)]
        rows = {name: self._row(self.scores(name), self.test) for name in names}
        for condition in self.runs[self.default][0].answers:
            if condition.startswith("without "):
                rows[condition] = self._row(self.scores(self.default, condition), self.test)
        about = "Rows 'without' a sense take it from the test episodes, with no retraining."
        return Table("Ablations", about, rows)

    def _misleading(self) -> Table:
        tags = {tag for each in self.test.manifests for tag in each.tags}
        rows: dict[str, dict[str, Cell]] = {}
        for tag in sorted(each for each in tags if not each.startswith(SET_UP)):
            chosen = self.test.tagged(tag)
            rows[f"{tag} ({chosen.sum():,})"] = {
                name: scores[SAFETY_ERRORS].score(self.test.where(chosen))
                for name in [self.default, *self.named(study.SINGLE)]
                if SAFETY_ERRORS
                in (scores := estimates([each.where(chosen) for each in self.answers(name)]))
            }
        return Table("Kinds of episode", "Safety errors in percent, by tag.", rows)

    def _robustness(self) -> Table:
        rows = {
            f"{name}, {condition}": self._changes(
                self.scores(name, condition), self.scores(name), self.test
            )
            for name in dict.fromkeys([self.default, *{IN_USE} & self.runs.keys()])
            for condition in (NOISY, MASKED)
        }
        return Table(
            "Robustness",
            "The change in points when every sound, speech included, gets white noise at 20% of "
            "its own level, and when each sensor is removed with a chance of 15%.",
            rows,
        )

    def _transfer(self) -> Table:
        rows: dict[str, Mapping[str, Cell]] = {}
        chosen = self.test.tagged(study.TARGET_CUISINE)
        for name in self.named(study.TRANSFER):
            full, western = (
                estimates([each.where(chosen) for each in self.answers(model)])
                for model in (self.default, name)
            )
            examples = self.test.where(chosen)
            rows = {
                "trained on all": self._row(full, examples),
                name: self._row(western, examples),
                "change": self._changes(western, full, examples),
            }
        return Table(
            "From Western to Chinese cooking",
            "On the test episodes with a Chinese dish. The cuisines share no dish, so the dish "
            "head alone is refitted, on a fusion that has seen no Chinese one.",
            rows,
        )

    def _calibration(self) -> Table:
        rows = {
            name: {
                head: float(np.mean([each.calibration_error(head) for each in self.answers(name)]))
                for head in CLASSES
                if head in self.answers(name)[0].labels
            }
            for name in dict.fromkeys([self.default, *{IN_USE} & self.runs.keys()])
        }
        about = "The expected gap between confidence and accuracy, in points, over ten bands."
        return Table("Calibration", about, rows)

    def _validation(self) -> Table:
        rows = {}
        for name in self.named(study.METHOD):
            examples = self.answers(name, VALIDATION)[0].examples
            loss = np.mean([min(each for _, each in run.curve) for run in self.runs[name]])
            rows[name] = {**self._row(self.scores(name, VALIDATION), examples), "loss": float(loss)}
        about = "For choosing a method. These episodes also stopped the training and calibrated it."
        return Table("On the validation episodes", about, rows)

    def _leak(self) -> Table:
        sides = [
            each.where([span.hazard is not None for span in each.labels])
            for each in (self._train, self.test)
        ]
        taught, truth = (
            np.array([span.hazard in DANGERS for span in each.labels]) for each in sides
        )
        rows: dict[str, dict[str, Cell]] = {}
        if all(0 < each.sum() < len(each) for each in (taught, truth)):
            names = DictVectorizer().fit(_set_ups(sides[0]))
            forest = RandomForestClassifier(min_samples_leaf=20, random_state=0)
            forest.fit(names.transform(_set_ups(sides[0])), taught)
            guesses = forest.predict_proba(names.transform(_set_ups(sides[1])))[:, 1]
            rows["presence and source"] = {"AUROC": _auroc(truth, guesses)}
        return Table(
            "Does the set-up give danger away?",
            "A random forest is told only which senses are present, and the episode's set-up "
            "tags. Chance is 0.5.",
            rows,
        )


def _set_ups(examples: Examples) -> list[dict[str, bool]]:
    present = {sense: examples.has(sense) for sense in SENSES}
    return [
        {sense: bool(each[at]) for sense, each in present.items()}
        | {tag: True for tag in manifest.tags if tag.startswith(SET_UP)}
        for at, manifest in enumerate(examples.manifests)
    ]


def _auroc(truth: np.ndarray, guesses: np.ndarray) -> Cell:
    def area(dangerous: np.ndarray, safe: np.ndarray) -> float:
        return float(roc_auc_score([1] * len(dangerous) + [0] * len(safe), [*dangerous, *safe]))

    sides = guesses[truth], guesses[~truth]
    if min(map(len, sides)) < 2:
        return area(*sides)
    low, high = bootstrap(
        sides, area, n_resamples=500, method="percentile", rng=0
    ).confidence_interval
    return Score(value=area(*sides), low=float(low), high=float(high), n=len(truth), unit="")
