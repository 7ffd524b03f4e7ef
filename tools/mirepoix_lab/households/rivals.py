"""The ways of choosing that are compared. All obey the same mask."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from mirepoix_lab.households.scenes import BENEFITS
from mirepoix_lab.households.week import NOTHING, Week
from mirepoix_lab.households.world import Values, World
from mirepoix_policy.ranking import Occasion, Ranker
from mirepoix_policy.ranking.advice import APPLIANCE_SETTINGS, possible_settings, signs_in
from mirepoix_policy.ranking.features import FEATURES, HAND_WEIGHTS
from mirepoix_policy.ranking.occasion import DAY_S
from mirepoix_policy.ranking.terms import Rows

TOP = 5
GREEDY_CANDIDATES = 12


class Rival(NamedTuple):
    rank: Callable[[Week], Sequence[int]]
    """The best few rows of the menu."""
    advise: Callable[[Occasion], Sequence[str]]


def best_settings(occasion: Occasion) -> list[str]:
    """Every baseline's advice: all that pays on average, if the sensors are calibrated."""
    signs = signs_in(occasion.situation).astype(float)
    # Whatever is cooking takes what chance the hazards leave.
    signs[:2] *= min(1, max(1 - signs[2:].sum(), 0) / max(signs[:2].sum(), 1e-9))
    gains = np.append(max(1 - signs.sum(), 0), signs) @ BENEFITS
    return list(compress(APPLIANCE_SETTINGS, possible_settings(occasion) & (gains > 0)))


def learned(ranker: Ranker) -> Rival:
    def rank(week: Week) -> list[int]:
        choice = ranker.choose(week.world.menu, week.household.allowed, week.occasion, TOP, None)
        return [each.index for each in choice.picks]

    return Rival(rank, lambda occasion: [each.action for each in ranker.advise(occasion)])


def random(seed: int) -> Rival:
    rng = np.random.default_rng(seed)
    return _by_score(lambda week: rng.random(len(week.world.menu)))


def popularity(world: World) -> Rival:
    counts = _liked(world).sum(0)
    return _by_score(lambda week: _fresh(week, counts))


def hybrid(world: World) -> Rival:
    """Item-based collaborative filtering, likeness of content, and popularity, in equal parts."""
    liked = _liked(world)
    counts = liked.sum(0)
    unit = liked / np.sqrt(counts + 1)
    everything = np.arange(len(world.menu))

    def score(week: Week) -> Values:
        taste = week.shortlist.taste
        rows = [world.menu.row_of[each] for each in taste.liked.weights]
        together = unit[:, rows] @ np.array(list(taste.liked.weights.values())) @ unit
        content = taste.liked.likeness(everything) - taste.disliked.likeness(everything)
        parts = [each / (each.std() + 1e-9) for each in (together, content, counts)]
        return _fresh(week, np.sum(parts, 0))

    return _by_score(score)


def linear(weights: Values) -> Rival:
    def rank(week: Week) -> list[int]:
        return _best(week.shortlist.rows, week.shortlist.features @ weights)

    return Rival(rank, best_settings)


def by_hand() -> Rival:
    return linear(HAND_WEIGHTS.astype(float))


def greedy(weeks: Sequence[Week], households: int) -> Rival:
    """Picks the most reward this evening, shaping included, by a regression on the same features.

    It is fitted to the exact expected reward of several candidates each evening, which is more
    than PPO is told. It is then fitted again, on the candidates that the first fit prefers.
    """
    rng, weights = np.random.default_rng(0), HAND_WEIGHTS.astype(float)
    for _ in range(2):
        gram, moments = 1e-2 * np.eye(len(FEATURES)), np.zeros(len(FEATURES))
        for at in range(households):
            week, over = weeks[at % len(weeks)], False
            week.reset(seed=int(rng.integers(2**31)))
            while not over:
                action = NOTHING
                if week.dining and len(features := week.shortlist.features):
                    tried = np.argsort(-features @ weights)[:GREEDY_CANDIDATES]
                    rewards = np.array([week.expected_reward(each) for each in tried])
                    centred = features[tried] - features[tried].mean(0)
                    gram += centred.T @ centred
                    moments += centred.T @ rewards
                    action = int(tried[0])
                over = week.step(action)[2]
        weights = np.linalg.solve(gram, moments)
    return linear(weights)


def _liked(world: World) -> Values:
    liked = np.zeros((len(world.liked), len(world.menu)))
    np.put_along_axis(liked, np.array(world.liked), 1, 1)
    return liked


def _fresh(week: Week, scores: Values) -> Values:
    """Nothing is offered again within a week, or these would offer one dinner every night."""
    occasion, row_of = week.occasion, week.world.menu.row_of
    lately = [row_of[e.digest.id] for e in occasion.history if occasion.now - e.time < 7 * DAY_S]
    fresh = scores.copy()
    fresh[lately] -= 1e6
    return fresh


def _by_score(score: Callable[[Week], Values]) -> Rival:
    def rank(week: Week) -> list[int]:
        rows = np.flatnonzero(week.household.allowed)
        return _best(rows, score(week)[rows])

    return Rival(rank, best_settings)


def _best(rows: Rows, scores: Values) -> list[int]:
    best: list[int] = rows[np.argsort(-scores, kind="stable")[:TOP]].tolist()
    return best
