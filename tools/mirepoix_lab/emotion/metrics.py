"""Every published metric, with 95% intervals that allow for cases sharing their sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from mirepoix.vectors import Floats
from mirepoix_classification.emotion.classes import EMOTIONS
from mirepoix_lab.emotion.triples import Indices
from mirepoix_lab.scores import Score, Scores

RESAMPLES = 500
ACCURACY, WEIGHTED_F1 = "accuracy", "weighted F1"

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    """In percent. Each seed's row holds the score, and then that of each resample."""

    draws: Doubles
    n: int

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired, if one `Judge` made both."""
        return Estimate(self.draws - other.draws, self.n)

    def score(self) -> Score:
        """The interval pools the seeds, so it allows for the luck of training too."""
        bounds = np.percentile(self.draws[:, 1:], [2.5, 97.5])
        value, low, high = (round(float(each), 1) for each in (self.draws[:, 0].mean(), *bounds))
        return Score(value=value, low=low, high=high, n=self.n, unit="%")


class Judge:
    """Scores answers to one set of cases, always on the same resamples.

    Each kind of group is resampled apart, and a case weighs the product of its groups' counts
    (Owen's pigeonhole bootstrap, 2007).
    """

    def __init__(self, labels: Indices, groups: Sequence[ArrayLike]) -> None:
        self.labels = labels
        random = np.random.default_rng(0)
        weights = np.ones((len(labels), 1 + RESAMPLES), np.float32)
        for each in groups:
            names, index = np.unique(each, return_inverse=True)
            even = np.full(len(names), 1 / len(names))
            weights[:, 1:] *= random.multinomial(len(names), even, RESAMPLES).T[index]
        self._weights = weights[:, weights.any(0)]

    def __call__(self, *seeds: Floats | Doubles) -> dict[str, Estimate]:
        """From each seed's probabilities, (n, 7). All are means over the classes present."""
        made = [self._metrics(each) for each in seeds]
        return {
            name: Estimate(100 * np.array([each[name] for each in made]), len(self.labels))
            for name in made[0]
        }

    def accuracy(self, *seeds: Floats | Doubles) -> Estimate:
        right = np.array([each.argmax(1) == self.labels for each in seeds], np.float64)
        return Estimate(100 * right @ self._weights / self._weights.sum(0), len(self.labels))

    def scores(self, probabilities: Floats | Doubles, prefix: str = "") -> Scores:
        return {prefix + name: each.score() for name, each in self(probabilities).items()}

    def _metrics(self, probabilities: Floats | Doubles) -> dict[str, Doubles]:
        count = len(EMOTIONS)
        cells = self._summed(self.labels * count + probabilities.argmax(1), count * count)
        confusion = cells.reshape(count, count, -1)
        real, said, hits = confusion.sum(1), confusion.sum(0), np.einsum("ccb->cb", confusion)
        total = real.sum(0)
        rejected = total - real - said + hits
        f1, recall = _ratio(2 * hits, real + said), _ratio(hits, real)
        spreads = (total**2 - (real**2).sum(0)) * (total**2 - (said**2).sum(0))

        def macro(by_class: Doubles) -> Doubles:
            return _ratio((by_class * (real > 0)).sum(0), (real > 0).sum(0))

        return {
            ACCURACY: hits.sum(0) / total,
            WEIGHTED_F1: (f1 * real).sum(0) / total,
            "precision": macro(_ratio(hits, said)),
            "recall": macro(recall),
            "F1": macro(f1),
            "FPR": macro(_ratio(said - hits, total - real)),
            "FNR": macro(1 - recall),
            "MCC": _ratio(hits.sum(0) * total - (real * said).sum(0), np.sqrt(spreads)),
            "NPV": macro(_ratio(rejected, total - said)),
            "AUC": macro(np.array([self._auc(probabilities[:, at], at) for at in range(count)])),
        }

    def _auc(self, scores: Floats | Doubles, label: int) -> Doubles:
        """The chance that a case of the class outscores one of another. A tie counts half."""
        levels, rank = np.unique(scores, return_inverse=True)
        sums = self._summed(rank + len(levels) * (self.labels == label), 2 * len(levels))
        others, own = sums.reshape(2, len(levels), -1)
        wins = (own * (others.cumsum(0) - others / 2)).sum(0)
        return _ratio(wins, own.sum(0) * others.sum(0))

    def _summed(self, bins: Indices, count: int) -> Doubles:
        """Each bin's weight in each resample."""
        ones, cases = np.ones(len(bins), np.float32), np.arange(len(bins))
        members = csr_array((ones, (bins, cases)), shape=(count, len(bins)))
        return np.asarray(members @ self._weights, np.float64)


def _ratio(above: Doubles, below: Doubles) -> Doubles:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
