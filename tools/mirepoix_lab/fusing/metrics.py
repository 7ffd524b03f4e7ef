"""Scores of a fused model, with intervals that allow for episodes sharing their sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from mirepoix.fused import NO_DISH, OTHER_DISH
from mirepoix.vectors import Floats
from mirepoix_lab.episodes.format import DANGERS
from mirepoix_lab.fusing.examples import Examples
from mirepoix_lab.fusing.targets import CLASSES, Labels
from mirepoix_lab.scores import Score

SAFETY_F1, SAFETY_ERRORS, TOP_1, TOP_5 = "safety F1", "safety errors", "dish top-1", "dish top-5"
HAZARD, ACTIVITY, KCAL = "hazard top-1", "activity top-1", "calories MAE"
CALIBRATION_BINS = 10

Doubles = NDArray[np.float64]
Ratio = tuple[Doubles, Doubles]
"""A score is the sum of the first over the sum of the second. Each has a term for each example."""


@dataclass(frozen=True)
class Answers:
    """What one trained model said of some examples."""

    labels: Labels
    scores: Mapping[str, Floats]
    examples: Examples

    def where(self, chosen: NDArray[np.bool_]) -> "Answers":
        scores = {head: each[chosen] for head, each in self.scores.items()}
        return Answers(self.labels, scores, self.examples.where(chosen))

    def truth(self, head: str) -> NDArray[np.str_]:
        return np.array([getattr(each, head) or "" for each in self.examples.labels], str)

    def ranked(self, head: str) -> NDArray[np.str_]:
        return np.array(self.labels[head])[np.argsort(-self.scores[head], 1)]

    def ratios(self) -> dict[str, Ratio]:
        terms: dict[str, tuple[NDArray[np.generic], NDArray[np.generic]]] = {}
        if "hazard" in self.labels:
            known, real = self.truth("hazard") != "", np.isin(self.truth("hazard"), DANGERS)
            danger = self.scores["hazard"][:, np.isin(self.labels["hazard"], DANGERS)].sum(1)
            terms |= safety(real, (danger >= 0.5) & known, known)
        for head in (each for each in CLASSES if each in self.labels):
            truth = self.truth(head)
            known = ~np.isin(truth, ["", NO_DISH, OTHER_DISH] if head == "dish" else [""])
            for k in (1, 5) if head == "dish" else (1,):
                right = (self.ranked(head)[:, :k] == truth[:, None]).any(1)
                terms[f"{head} top-{k}"] = 100.0 * (right & known), known
        if "ingredients" in self.labels:
            terms["ingredients F1"] = self._ingredients()
        if "kcal" in self.labels:
            kcal = np.array([each.kcal for each in self.examples.labels], float)
            terms[KCAL] = np.nan_to_num(abs(self.scores["kcal"][:, 0] - kcal)), ~np.isnan(kcal)
        return {
            name: (above.astype(float), below.astype(float))
            for name, (above, below) in terms.items()
            if below.any()
        }

    def reliability(self, head: str) -> tuple[Doubles, Doubles, Doubles]:
        """For each band of confidence: its mean confidence, its accuracy, and its share."""
        known = self.truth(head) != ""
        confidence = self.scores[head].max(1)[known]
        right = (self.ranked(head)[:, 0] == self.truth(head))[known]
        bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        counts = np.bincount(bins)
        used = counts > 0
        means = (np.bincount(bins, each)[used] / counts[used] for each in (confidence, right))
        return next(means), next(means), counts[used] / max(1, len(bins))

    def calibration_error(self, head: str) -> float:
        confidence, accuracy, shares = self.reliability(head)
        return 100 * float(abs(confidence - accuracy) @ shares) if len(shares) else np.nan

    def diversity(self) -> float:
        """The chance that two episodes with a named dish are given different ones."""
        named = ~np.isin(self.truth("dish"), ["", NO_DISH, OTHER_DISH])
        counts = np.unique(self.ranked("dish")[named, 0], return_counts=True)[1]
        return 1 - float(((counts / max(1, counts.sum())) ** 2).sum())

    def _ingredients(self) -> tuple[NDArray[np.generic], NDArray[np.generic]]:
        names, terms = np.array(self.labels["ingredients"]), []
        for span, scores in zip(self.examples.labels, self.scores["ingredients"], strict=True):
            real = set(span.ingredients or ())
            said = set(names[scores >= 0.5]) if span.ingredients is not None else set()
            terms.append((200 * len(real & said), len(real) + len(said)))
        above, below = np.array(terms).reshape(-1, 2).T
        return above, below


def safety(
    real: NDArray[np.bool_], said: NDArray[np.bool_], known: NDArray[np.bool_]
) -> dict[str, tuple[NDArray[np.generic], NDArray[np.generic]]]:
    return {
        SAFETY_F1: (200.0 * (real & said), real.astype(int) + said),
        SAFETY_ERRORS: (100.0 * (real != said), known),
        "dangers missed": (100.0 * (real & ~said), real),
        "false alarms": (100.0 * (said & ~real), known & ~real),
    }


@dataclass(frozen=True)
class Estimate:
    """A score over several seeds, on one set of examples."""

    by_seed: Doubles
    influence: Doubles
    """How far each example moves the mean."""
    counted: NDArray[np.bool_]
    """Which examples it is of."""

    @classmethod
    def of(cls, ratios: Sequence[Ratio]) -> "Estimate":
        values = [above.sum() / below.sum() for above, below in ratios]
        moves = [
            (above - value * below) / below.sum()
            for value, (above, below) in zip(values, ratios, strict=True)
        ]
        return cls(np.array(values), np.mean(moves, 0), ratios[0][1] > 0)

    @property
    def value(self) -> float:
        return float(self.by_seed.mean())

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.by_seed - other.by_seed, self.influence - other.influence, self.counted
        )

    def __truediv__(self, other: "Estimate") -> "Estimate":
        below = other.value or np.nan
        influence = (self.influence - self.value / below * other.influence) / below
        return Estimate(self.by_seed / below, influence, self.counted)

    def margin(self, examples: Examples) -> float:
        """Half a 95% interval, for the seeds and for each kind of shared source.

        The variance is clustered in several ways at once (Cameron, Gelbach and Miller 2011).
        One episode gives no variance to go by, and so NaN.
        """
        clustered = [self._variance(examples.episodes)] + [
            self._variance(
                [
                    each.origins.get(role, name)
                    for each, name in zip(examples.manifests, examples.episodes, strict=True)
                ]
            )
            for role in {role for each in examples.manifests for role in each.origins}
        ]
        alone = clustered[0]
        sampling = alone + sum(max(0, each - alone) for each in clustered[1:])
        seeds = self.by_seed.var(ddof=1) / len(self.by_seed) if len(self.by_seed) > 1 else 0
        if (count := self._episodes(examples)) < 2:
            return np.nan
        variance = sampling * count / (count - 1) + seeds
        return float(stats.t.ppf(0.975, count - 1) * np.sqrt(variance))

    def score(self, examples: Examples, unit: str = "%", signed: bool = False) -> Score:
        margin = self.margin(examples)
        low, high = self.value - margin, self.value + margin
        if unit == "%" and not signed:
            # With no error seen, there is no variance to go by.
            count = self._episodes(examples)
            hits = round(self.value / 100 * count)
            wilson = stats.binomtest(hits, count).proportion_ci(method="wilson")
            low = np.fmin(low, min(self.value, 100 * wilson.low))
            high = min(100, np.fmax(high, max(self.value, 100 * wilson.high)))
        low = low if signed else np.maximum(0, low)
        value, low, high = (round(float(each), 2) for each in (self.value, low, high))
        return Score(value=value, low=low, high=high, n=int(self.counted.sum()), unit=unit)

    def tests(self) -> dict[str, float]:
        """Of a difference, paired by seed. NaN where the seeds are too few, or all alike."""
        differences = self.by_seed
        if len(differences) < 2 or not differences.std():
            return dict.fromkeys(("paired t, p", "Wilcoxon, p", "Cohen's d"), np.nan)
        return {
            "paired t, p": float(stats.ttest_1samp(differences, 0).pvalue),
            "Wilcoxon, p": float(stats.wilcoxon(differences).pvalue),
            "Cohen's d": float(differences.mean() / differences.std(ddof=1)),
        }

    def _episodes(self, examples: Examples) -> int:
        """The moments of one episode are too alike to count apart."""
        return len(set(compress(examples.episodes, self.counted)))

    def _variance(self, clusters: Sequence[str]) -> float:
        sums = np.bincount(np.unique(clusters, return_inverse=True)[1], self.influence)
        return float(sums @ sums)


def estimates(seeds: Sequence[Answers]) -> dict[str, Estimate]:
    ratios = [each.ratios() for each in seeds]
    return {
        name: Estimate.of([each[name] for each in ratios])
        for name in ratios[0]
        if all(name in each for each in ratios)
    }


def unit_of(metric: str) -> str:
    return "kcal" if metric == KCAL else "%"
