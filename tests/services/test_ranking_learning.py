"""Logs, rewards, retraining, and what other households add."""

from dataclasses import replace

import numpy as np
import pytest

from mirepoix.errors import InvalidInputError
from mirepoix.weights import Weights
from mirepoix_policy.ranking import Crowd, Event, Menu, Ranker, RankingSettings, retrain, reward_of
from mirepoix_policy.ranking.features import COLUMN, FEATURES, SIGNS
from mirepoix_policy.ranking.log import Log
from mirepoix_policy.ranking.network import softmax
from mirepoix_policy.ranking.retraining import Logs, doubly_robust, gradients_of
from tests.support.ranking import NOW, choose, ranked, shipped, starter_menu


def logs_of(count, stars_for):
    """Of a household that sees a different part of the menu each time."""
    rng, menu, logs = np.random.default_rng(0), starter_menu(), []
    for _ in range(count):
        allowed = rng.random(len(menu)) < 0.3
        choice = choose(top=1, rng=rng, allowed=allowed, ranker=shipped(eps=0.6))
        digest = menu.digests[choice.picks[0].index]
        logs.append((choice.log, Event(digest, "rated", stars_for(digest, rng), NOW)))
    return logs


def test_a_stored_log_keeps_its_meaning():
    assert " ".join(FEATURES) == (
        "covered uses missing expiring last_chance liked disliked crowd rated_well rated_badly "
        "dislikes wholesome goal balance overtime length cooked skipped sameness meal unworkable "
        "unvented experience stocked has_goals meals_this_week"
    ), "raise log.FORMAT, and go on reading the old one"
    log = Log.unpacked(bytes.fromhex("010201000000000000d03f" + "0000" * 26 + "003c" * 26))
    assert (log.chosen, log.probability, log.features.sum(1).tolist()) == (1, 0.25, [0, 26])


def test_a_damaged_log_is_refused():
    log = choose().log
    for damaged in (b"", log[:-1], log[:-2], b"\x09" + log[1:], log[:2] + b"\xff" + log[3:]):
        with pytest.raises(InvalidInputError, match="logged choice"):
            Log.unpacked(damaged)


def test_the_reward_is_the_weighted_sum_of_its_parts():
    features = np.zeros((1, len(FEATURES)), np.float32)
    features[0, [COLUMN[each] for each in ("wholesome", "balance", "unvented")]] = 0.75, 0.5, 1
    log, digest = Log(features, 0, 1).packed(), starter_menu().digests[0]
    settings = RankingSettings(nutrition_weight=2, satisfaction_weight=3, safety_weight=5)

    def reward(kind, stars=None):
        return reward_of(log, Event(digest, kind, stars, NOW), settings)

    assert reward("rated", 5) == pytest.approx(2 * (0.75 + 0.25) + 3 * 1 + 5 * -0.2)
    assert reward("rated", 5) > reward("cooked") > reward("rated", 1)
    assert reward("skipped") == 3 * -0.5
    assert reward_of(log, None, settings) == 0


def test_the_off_policy_estimate_is_unbiased_even_with_wrong_guesses():
    rng, chances, means = np.random.default_rng(0), np.array([0.8, 0.1, 0.1]), np.array([0, 1, 3])
    chosen = rng.choice(3, 20_000, p=chances)
    logs = Logs(None, None, chosen, chances[chosen], means[chosen] + rng.normal(size=20_000))
    estimates = doubly_robust(logs, np.full(20_000, 2), np.full((20_000, 3), 1.5))
    assert estimates.mean() == pytest.approx(3, abs=0.12)


def test_the_gradients_are_those_of_the_expected_reward():
    logs = Logs.of([Log.unpacked(log) for log, _ in logs_of(5, lambda *_: 3)], [0] * 5)
    values, start = np.random.default_rng(0).random(logs.real.shape), shipped().network
    for name, gradient in zip(
        ("inner", "inner_bias", "outer"), gradients_of(start, logs, values), strict=True
    ):
        moved = replace(start, **{name: getattr(start, name) + 1e-5 * gradient})
        before, after = ((softmax(logs.logits(n)) * values).sum(1).mean() for n in (start, moved))
        assert (after - before) / 1e-5 == pytest.approx((gradient**2).sum(), rel=0.05, abs=2e-3)


def test_retraining_replaces_the_policy_for_a_household_that_it_suits_badly():
    result = retrain(shipped(), logs_of(1500, lambda digest, _: 5 if digest.minutes <= 20 else 1))
    assert 0 < result.gain.low < result.gain.value, result.summary
    ranker = Ranker(Weights(), RankingSettings(), result.replacement)
    assert ranker.model.version != shipped().model.version
    assert (ranker.network.inner * SIGNS[:, None] >= 0).all()
    assert np.mean([each.minutes for each in ranked(top=10, ranker=ranker)]) < np.mean(
        [each.minutes for each in ranked(top=10)]
    )


def test_retraining_keeps_the_policy_on_noise_or_too_little():
    logs = logs_of(300, lambda _, rng: int(rng.integers(1, 6)))
    assert retrain(shipped(), logs).replacement is None
    few = retrain(shipped(), [*logs[:20], (b"damaged", None), (choose().log, None)])
    assert (few.replacement, few.choices) == (None, 20)
    assert "there are 20" in few.summary


def test_a_crowd_suggests_what_like_households_liked():
    rng, digests = np.random.default_rng(0), starter_menu().digests
    # Alternate recipes have nothing in common but who likes them.
    camps = digests[0:60:2], digests[1:60:2]
    crowd = Crowd([camps[at % 2][n] for n in rng.choice(30, 12, False)] for at in range(60))
    for own, other in (camps, camps[::-1]):
        scores = crowd.scores(Menu(digests), [each.id for each in own[:8]])
        of = dict(zip(digests, scores, strict=True))
        assert np.mean([of[d] for d in own[8:]]) > np.mean([of[d] for d in other]) + 0.3
        history = [Event(each, "cooked", None, NOW - 1e7) for each in own[:8]]
        assert sum(each in own for each in ranked(history=history, crowd=crowd)) >= 4


@pytest.mark.parametrize("households", [0, 4, 6])
def test_a_small_or_uniform_crowd_does_no_harm(households):
    crowd = Crowd([starter_menu().digests[:4]] * households)
    assert not crowd
    assert np.isfinite([each.score for each in choose(crowd=crowd).picks]).all()
