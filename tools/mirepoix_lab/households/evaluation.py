"""Gives each way of choosing the same simulated households, and compares them in pairs."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import cast

import numpy as np
from scipy import stats

from mirepoix_lab.households import rivals
from mirepoix_lab.households.training import TEST, TRAIN
from mirepoix_lab.households.week import NOTHING, Week
from mirepoix_lab.households.world import Values, World
from mirepoix_lab.progress import note, track
from mirepoix_lab.scores import Score, Scores
from mirepoix_policy.digest import Digest
from mirepoix_policy.ranking import Ranker, RankingSettings
from mirepoix_policy.ranking.advice import APPLIANCE_SETTINGS
from mirepoix_policy.ranking.goals import error_of, mean_meal

WORLDS, HOUSEHOLDS = 20, 30
"""Households in one world share a crowd and tribes, so intervals are over the worlds' means."""

POLICY, REWARD = "policy", "weekly reward"
UNITS = {REWARD: "points", "reward for dinners alone": "points"} | dict.fromkeys(
    ("top-1", "top-5", "nutrition error", "diversity"), "%"
)

Results = dict[str, Values]
"""By rival: (worlds, households, figures)."""


def live(week: Week, rival: rivals.Rival, seed: int, settings: RankingSettings) -> list[float]:
    """One household's figures, in the order of `UNITS`."""
    week.reset(seed=seed)
    household, menu = week.household, week.world.truth
    total = dinners = 0.0
    hits: list[tuple[bool, bool]] = []
    offered: list[int] = []
    over = False
    while not over:
        action = NOTHING
        if dining := week.dining:
            if ranking := rival.rank(week):
                favourite = int(np.where(household.allowed, household.wishes, -np.inf).argmax())
                hits.append((favourite == ranking[0], favourite in ranking))
                offered.append(ranking[0])
                action = week.action_for(ranking[0])
        else:
            advised = rival.advise(week.occasion)
            action += sum(2**at for at, each in enumerate(APPLIANCE_SETTINGS) if each in advised)
        _, _, over, _, info = week.step(action)
        total += info["reward"].total(settings)
        dinners += (info["reward"] if dining else info["reward"]._replace(safety=0)).total(settings)
    if not offered:
        return [total, dinners, *[np.nan] * 4]
    error = float(error_of(mean_meal(menu.nutrients[offered]), household.goals))
    needs = [set(menu.digests[each].needs) for each in offered]
    apart = [1 - len(a & b) / max(len(a | b), 1) for a, b in combinations(needs, 2)]
    return [total, dinners, *100 * np.mean(hits, 0), 100 * error, 100 * float(np.mean(apart))]


def compare(
    digests: Sequence[Digest],
    ranker: Ranker,
    split: int = TEST,
    worlds: int = WORLDS,
    households: int = HOUSEHOLDS,
) -> Results:
    settings = ranker.settings
    note("Fitting the greedy scorer")
    taught_by = [Week(World(digests, (TRAIN, 0, at)), settings) for at in range(min(worlds, 8))]
    greedy = rivals.greedy(taught_by, worlds * households // 2)
    results: dict[str, list[list[list[float]]]] = {}
    for at in track(range(worlds), "Simulating worlds"):
        week = Week(World(digests, (split, at)), settings)
        seeds = np.random.SeedSequence((split, at)).generate_state(households).tolist()
        everyone = {
            POLICY: rivals.learned(ranker),
            "random": rivals.random(at),
            "popularity": rivals.popularity(week.world),
            "hybrid collaborative filtering": rivals.hybrid(week.world),
            "greedy scorer": greedy,
            "without the learned policy": rivals.by_hand(),
        }
        for name, rival in everyone.items():
            results.setdefault(name, []).append([live(week, rival, s, settings) for s in seeds])
    return {name: np.array(each) for name, each in results.items()}


def scores_of(results: Mapping[str, Values]) -> Scores:
    scores = {
        f"simulated {figure}, {name}": _score(each[..., at], unit)
        for name, each in results.items()
        for at, (figure, unit) in enumerate(UNITS.items())
        if not np.isnan(each[..., at]).all(1).any()
    }
    for name, each in results.items():
        if name != POLICY:
            gains = (results[POLICY] - each)[..., 0]
            tested = {**_score(gains, "points"), **_tests(gains)}
            scores[f"simulated {REWARD}, {POLICY} less {name}"] = cast(Score, tested)
    return scores


def _score(values: Values, unit: str) -> Score:
    means = np.nanmean(values, 1)
    margin = stats.t.ppf(0.975, len(means) - 1) * stats.sem(means)
    value, low, high = (round(float(means.mean() + each), 2) for each in (0, -margin, margin))
    return Score(value=value, low=low, high=high, n=values.size, unit=unit)


def _tests(gains: Values) -> dict[str, float]:
    """Cohen's d is over households, and the tests over worlds."""
    if not (means := gains.mean(1)).std():
        return {}
    return {
        "paired_t_p": float(stats.ttest_1samp(means, 0).pvalue),
        "wilcoxon_p": float(stats.wilcoxon(means).pvalue),
        "cohens_d": round(float(gains.mean() / gains.std(ddof=1)), 2),
    }
