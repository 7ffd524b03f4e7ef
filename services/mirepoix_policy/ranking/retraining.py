"""Learns from logged choices, and keeps the result only if held-out logs show it to be better."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mirepoix.errors import InvalidInputError
from mirepoix.vectors import Floats
from mirepoix_policy.ranking.adam import Adam
from mirepoix_policy.ranking.features import FEATURES, SIGNS
from mirepoix_policy.ranking.log import Log
from mirepoix_policy.ranking.network import Perceptron, slopes, softmax
from mirepoix_policy.ranking.occasion import Event
from mirepoix_policy.ranking.ranker import Ranker, replacement_of
from mirepoix_policy.ranking.reward import logged_reward

LEAST_CHOICES, MOST_CHOICES = 100, 50_000
LEAST_EVIDENCE = 10
"""Held-out choices in which the new policy's pick was shown, and was not the old one's."""
STEPS, BATCH, RATE = 300, 256, 0.01
RESAMPLES = 1000
KEPT = 0.5
"""No weight falls below this share of what it was, so that rare feedback keeps its effect."""


class Estimate(NamedTuple):
    """Of the reward of one choice, with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Retrained:
    replacement: bytes | None
    summary: str
    choices: int
    """How many of the logs could be used."""
    current: Estimate | None = None
    candidate: Estimate | None = None
    gain: Estimate | None = None


@dataclass(frozen=True)
class Logs:
    features: Floats
    """(choices, candidates, features), padded."""
    real: NDArray[np.bool_]
    chosen: NDArray[np.intp]
    probabilities: Floats
    rewards: Floats

    @classmethod
    def of(cls, logs: Sequence[Log], rewards: Sequence[float]) -> Self:
        sizes = np.array([len(each.features) for each in logs])
        real = np.arange(sizes.max()) < sizes[:, None]
        features = np.zeros((*real.shape, len(FEATURES)), np.float32)
        features[real] = np.concatenate([each.features for each in logs])
        chosen = np.array([each.chosen for each in logs], np.intp)
        probabilities = np.array([each.probability for each in logs], np.float32)
        return cls(features, real, chosen, probabilities, np.array(rewards, np.float32))

    def __len__(self) -> int:
        return len(self.chosen)

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> Self:
        return type(self)(*(each[rows] for each in vars(self).values()))

    def logits(self, network: Perceptron) -> Floats:
        return np.where(self.real, network(self.features), np.float32(-np.inf))


def retrain(ranker: Ranker, logs: Sequence[tuple[bytes, Event | None]]) -> Retrained:
    """`logs` come oldest first, each with the feedback on its first suggestion.

    The older half trains and the newer half judges. Damaged logs are left out.
    """
    usable, rewards = [], []
    for data, feedback in logs[-MOST_CHOICES:]:
        try:
            log = Log.unpacked(data)
        except InvalidInputError:
            continue
        # A choice that could not have gone another way says nothing of another policy.
        if log.probability < 1:
            usable.append(log)
            rewards.append(logged_reward(log, feedback, ranker.settings))
    count = len(usable)
    if count < LEAST_CHOICES:
        need = f"{LEAST_CHOICES} choices made with exploration on, and there are {count}"
        return Retrained(None, f"The policy is kept: retraining needs {need}.", count)

    everything = Logs.of(usable, rewards)
    train, held_out = everything[: count // 2], everything[count // 2 :]
    expected = _reward_model(train)
    network = _improved(ranker.network, train, train.features @ expected[:-1])
    guesses = held_out.features @ expected[:-1] + expected[-1]
    old, new = (held_out.logits(each).argmax(1) for each in (ranker.network, network))
    before, after = (doubly_robust(held_out, each, guesses) for each in (old, new))
    current, candidate, gain = map(_estimate, (before, after, after - before))
    figures = (
        f"on {len(held_out):,} held-out choices, a retrained one changes the reward by "
        f"{gain.value:+.2f} (95% interval {gain.low:+.2f} to {gain.high:+.2f})"
    )
    kept = Retrained(None, f"The policy is kept: {figures}.", count, current, candidate, gain)
    if ((new != old) & (new == held_out.chosen)).sum() < LEAST_EVIDENCE:
        why = "too few of a retrained one's suggestions have been tried to judge it"
        return replace(kept, summary=f"The policy is kept: {why}.")
    if gain.low <= 0:
        return kept
    summary = f"The policy is replaced: {figures}."
    return replace(kept, replacement=replacement_of(network), summary=summary)


def doubly_robust(logs: Logs, actions: NDArray[np.intp], guesses: Floats) -> Floats:
    """Each choice's estimate of the reward of `actions`. Unbiased, however poor the guesses."""
    guessed = guesses[np.arange(len(logs)), actions]
    weights = (actions == logs.chosen) / logs.probabilities
    estimates: Floats = guessed + weights * (logs.rewards - guessed)
    return estimates


def _reward_model(logs: Logs) -> Floats:
    """Ridge regression of the reward on the features. The intercept comes last."""
    shown = logs.features[np.arange(len(logs)), logs.chosen]
    centre, mean = shown.mean(0), logs.rewards.mean()
    centred = (shown - centre).astype(float)
    gram = centred.T @ centred + np.eye(len(FEATURES))
    weights = np.linalg.solve(gram, centred.T @ (logs.rewards - mean))
    return np.append(weights, mean - centre @ weights).astype(np.float32)


def _improved(start: Perceptron, logs: Logs, values: Floats) -> Perceptron:
    """Adam up the softmax policy's expected reward, keeping the network monotone.

    Few logged choices were explored, so their importance weights are far too noisy to learn
    from. The reward model gives every candidate a value, and the weights only judge the result.
    """
    inner, bias, outer = (each.copy() for each in (start.inner, start.inner_bias, start.outer))
    network = Perceptron(inner, bias, outer, start.outer_bias)
    adam, rng = Adam([inner, bias, outer]), np.random.default_rng(0)
    for _ in range(STEPS):
        rows = rng.integers(len(logs), size=BATCH)
        adam.ascend(gradients_of(network, logs[rows], values[rows]), RATE)
        signs = SIGNS[:, None]
        np.copyto(inner, KEPT * start.inner, where=signs * (inner - KEPT * start.inner) < 0)
        np.maximum(outer, KEPT * start.outer, out=outer)
    return network


def gradients_of(network: Perceptron, logs: Logs, values: Floats) -> list[Floats]:
    """Of the mean expected value, by the inner weights, their bias and the outer weights."""
    shares = softmax(logs.logits(network))
    by_logit = (shares * (values - (shares * values).sum(1, keepdims=True))).ravel() / len(logs)
    features = logs.features.reshape(len(by_logit), -1)
    sums = features @ network.inner + network.inner_bias
    by_sum = by_logit[:, None] * slopes(sums) * network.outer
    return [features.T @ by_sum, by_sum.sum(0), by_logit @ (sums * slopes(sums))]


def _estimate(samples: Floats) -> Estimate:
    """A bootstrap, since importance weights make the samples far from normal."""
    rng = np.random.default_rng(0)
    means = [rng.choice(samples, len(samples)).mean() for _ in range(RESAMPLES)]
    return Estimate(float(samples.mean()), *np.percentile(means, [2.5, 97.5]).tolist())
