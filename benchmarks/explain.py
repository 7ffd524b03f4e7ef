"""Whether explanations add up, and whether the parts that they rank first are those that matter.

    python benchmarks/explain.py EPISODES [--size 15]

It explains the fused score of each episode's true danger, in a seeded order. The row "all" is of
whole explanations. A sense's row is of episodes whose danger shows in that sense.

The top fifth of the parts is removed, and so are random fifths. The score is the decision's own,
from the networks that serve it, with the other senses left as they are. The ratio is of the mean
distances that it moves. Intervals resample the episodes.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import binomtest

from mirepoix.inference.local import LocalInference
from mirepoix.messages import plain_name
from mirepoix.settings import Settings
from mirepoix.shapley import shapley_matrix
from mirepoix.v1.embedding_pb2 import Embedding, Modality
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.vectors import pack
from mirepoix_explain.decisions import Decision
from mirepoix_explain.detail.breakdowns import anchored, break_down, parts_of
from mirepoix_explain.means import Means
from mirepoix_explain.outputs import decision_in
from mirepoix_explain.settings import METHODS, Method
from mirepoix_lab.episodes.format import DANGERS, Episode, Span, episode_folders
from mirepoix_lab.explaining import LocalExplainer, moment_in, request_about
from mirepoix_lab.progress import note
from mirepoix_lab.replay.episode import episode_cues

REMOVED_SHARE = 0.2
RANDOM_DRAWS = 8
RESAMPLES = 2000
TOLERANCES = {"shapley": 0.01, "shap": 0.01, "integrated-gradients": 0.05}
SENSES = ("vision", "audio", "text", "sensor")


class Trial(NamedTuple):
    error: float
    top_move: float
    random_move: float
    cpu_s: float


class Study:
    """One decision, broken down by one method."""

    def __init__(
        self, request: ExplainRequest, senses: Sequence[str], method: Method, means: Means
    ) -> None:
        decision = decision_in(request)
        assert decision
        self._decision, self._host = decision, means.host
        values = decision.values(means.host)
        self._score = values[-1]
        shares = shapley_matrix(len(decision.inputs)) @ values
        self._encoders, self._values, self._due, self._cpu_s = {}, {}, {}, {}
        for player, embedding in enumerate(decision.inputs):
            if (sense := sense_of(embedding)) in senses:
                started = process_time()
                parts = parts_of(embedding, request.observations, METHODS[method], means)
                breakdown = break_down(decision, player, parts, METHODS[method], means)
                self._cpu_s[sense] = process_time() - started
                self._encoders[sense] = anchored(parts, parts.encode, embedding)
                self._values[sense] = np.array([each.value for each in breakdown.attributions])
                self._due[sense] = shares[player] - breakdown.blank_value

    def trial(self, senses: Sequence[str]) -> Trial:
        values = np.concatenate([self._values[each] for each in senses])
        # A part that is blank already would be a free miss for the random draws.
        live, random = np.flatnonzero(values), np.random.default_rng(0)
        count = max(1, round(REMOVED_SHARE * len(live)))
        orders = [live[np.argsort(-values[live])]]
        orders += (random.permutation(live) for _ in range(RANDOM_DRAWS))
        gates = torch.ones(len(orders), len(values))
        for row, order in enumerate(orders):
            gates[row, order[:count]] = 0
        cuts = gates.split([len(self._values[each]) for each in senses], 1)
        vectors = {each: self._encoders[each](cut) for each, cut in zip(senses, cuts, strict=True)}
        top, *others = (self._move(vectors, row) for row in range(len(orders)))
        due = sum(self._due[each] for each in senses)
        cpu_s = sum(self._cpu_s[each] for each in senses)
        return Trial(abs(values.sum() / due - 1), top, float(np.mean(others)), cpu_s)

    def _move(self, vectors: Mapping[str, torch.Tensor], row: int) -> float:
        inputs = [Embedding.FromString(each.SerializeToString()) for each in self._decision.inputs]
        for each in inputs:
            if sense_of(each) in vectors:
                each.vector = pack(vectors[sense_of(each)][row].numpy())
        return abs(self._score - replace(self._decision, inputs=inputs).values(self._host)[-1])


def sense_of(embedding: Embedding) -> str:
    return plain_name(Modality.Name(embedding.modality))


def modality_trial(decision: Decision, means: Means) -> Trial:
    """Against the score that classification gave. It removes one modality, so 4 is the most."""
    started, players = process_time(), len(decision.inputs)
    values = decision.values(means.host)
    shares = shapley_matrix(players) @ values
    cpu_s = process_time() - started
    moves = [abs(values[-1] - values[-1 - 2 ** (players - 1 - each)]) for each in range(players)]
    assert decision.recorded is not None
    error = abs(shares.sum() / (decision.recorded - values[0]) - 1)
    return Trial(error, moves[shares.argmax()], float(np.mean(moves)), cpu_s)


def dangers(folder: Path) -> Iterator[tuple[Episode, Span]]:
    folders = list(episode_folders(folder))
    for at in np.random.default_rng(0).permutation(len(folders)):
        episode = Episode.at(folders[at])
        yield from [(episode, each) for each in episode.manifest.labels if each.hazard in DANGERS][
            :1
        ]


def row(method: str, sense: str, trials: Sequence[Trial]) -> dict[str, object]:
    errors, tops, randoms, cpu_s = np.array(trials).T
    draws = np.random.default_rng(0).integers(len(trials), size=(RESAMPLES, len(trials)))
    within = int((errors <= TOLERANCES[method]).sum())

    def with_interval(value: float, resampled: np.ndarray, digits: int) -> list[float]:
        return np.round([value, *np.percentile(resampled, [2.5, 97.5])], digits).tolist()

    return {
        "method": method,
        "of": sense,
        "episodes": len(trials),
        "mean_error_%": with_interval(100 * errors.mean(), 100 * errors[draws].mean(1), 3),
        "worst_error_%": round(100 * errors.max(), 3),
        "within_target_%": [
            round(100 * each)
            for each in (within / len(trials), *binomtest(within, len(trials)).proportion_ci())
        ],
        "top_move": round(tops.mean(), 4),
        "random_move": round(randoms.mean(), 4),
        "ratio": with_interval(
            tops.mean() / randoms.mean(), tops[draws].mean(1) / randoms[draws].mean(1), 1
        ),
        "median_cpu_s": round(float(np.median(cpu_s)), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("episodes", type=Path, help="Held-out ones, from `mirepoix compose`.")
    parser.add_argument("--size", type=int, default=15, help="Episodes in each row.")
    parser.add_argument("--rows", nargs="+", choices=("all", *SENSES), default=("all", *SENSES))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--model", type=Path, help="In place of the shipped weights.")
    options = parser.parse_args()
    settings = Settings.from_sections({"models": {"trained": options.model}})
    explainer = LocalExplainer(settings, LocalInference())
    means = Means(explainer.host, {})
    trials: defaultdict[tuple[str, str], list[Trial]] = defaultdict(list)
    left = dict.fromkeys(options.rows, options.size)
    for episode, span in dangers(options.episodes):
        rows = [each for each in ("all", *(span.shown_by or SENSES)) if left.get(each)]
        if not rows:
            continue
        observations = moment_in(episode_cues(episode, episode.events([]), []), span.end_s)
        request = request_about(observations, f"hazard:{span.hazard}", explainer)
        decision = decision_in(request)
        assert decision
        present = list(map(sense_of, decision.inputs))
        rows = [each for each in rows if each in ("all", *present)]
        if len(present) > 1:
            trials["shapley", "modalities"].append(modality_trial(decision, means))
        for method in options.methods:
            study = Study(request, present if "all" in rows else rows, method, means)
            for each in rows:
                trials[method, each].append(study.trial(present if each == "all" else [each]))
        for each in rows:
            left[each] -= 1
        note(f"Episodes still wanted: {left}")
        if not any(left.values()):
            break
    for (method, sense), found in sorted(trials.items()):
        print(json.dumps(row(method, sense, found)))


if __name__ == "__main__":
    main()
