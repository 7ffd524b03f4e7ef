"""Scores in percent, with 95% intervals."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

RESAMPLES = 2000


class Score(TypedDict):
    value: float
    low: float
    high: float
    n: int
    unit: NotRequired[str]
    """Left out, percent."""


Scores = dict[str, Score]


def share(hits: ArrayLike, groups: ArrayLike) -> Score:
    """The share of hits. The interval resamples whole groups, and is no narrower than Wilson's."""
    flags = np.asarray(hits, bool)
    wilson = binomtest(int(flags.sum()), len(flags)).proportion_ci(method="wilson")
    score = ratio(flags, np.ones(len(flags)), groups)
    score["low"] = min(score["low"], round(100 * float(wilson.low), 1))
    score["high"] = max(score["high"], round(100 * float(wilson.high), 1))
    return score


def f1(truth: ArrayLike, answers: ArrayLike, groups: ArrayLike) -> Score:
    real, claimed = np.asarray(truth, float), np.asarray(answers, float)
    return ratio(2 * real * claimed, real + claimed, groups)


def top_k(truth: Sequence[str], rankings: Sequence[Sequence[str]], groups: ArrayLike) -> Scores:
    pairs = list(zip(truth, rankings, strict=True))
    return {
        f"top-{k}": share([label in ranking[:k] for label, ranking in pairs], groups)
        for k in (1, 5)
    }


def mean(scores: Sequence[Score]) -> Score:
    """Of repeats on the same data, which add no certainty: the interval is averaged too."""
    rows = [(each["value"], each["low"], each["high"]) for each in scores]
    value, low, high = (round(float(each), 1) for each in np.mean(rows, 0))
    return Score(value=value, low=low, high=high, n=scores[0]["n"])


def ratio(above: Any, below: Any, groups: ArrayLike) -> Score:
    index = np.unique(groups, return_inverse=True)[1]
    tops, bottoms = np.bincount(index, above), np.bincount(index, below)
    random = np.random.default_rng(0)
    draws = (random.integers(len(tops), size=len(tops)) for _ in range(RESAMPLES))
    ratios = [tops[draw].sum() / max(bottoms[draw].sum(), 1) for draw in draws]
    low, high = (round(100 * float(each), 1) for each in np.percentile(ratios, [2.5, 97.5]))
    value = round(100 * float(tops.sum() / max(bottoms.sum(), 1)), 1)
    return Score(value=value, low=low, high=high, n=len(index))
