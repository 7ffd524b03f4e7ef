"""SCSO against its definition, the counting of trials, and `mirepoix tune`."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from mirepoix.errors import InvalidInputError
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.weights import About
from mirepoix_classification.lessons import Lesson, fit_lessons
from mirepoix_cli.lab import TRAINERS
from mirepoix_cli.main import app
from mirepoix_cli.tune import TUNABLE, Method
from mirepoix_lab.fitting import Table, fit
from mirepoix_lab.tasks import calorie_fitting
from mirepoix_lab.tuning.comparison import LEAD, Comparison
from mirepoix_lab.tuning.problem import Problem, Range, setting_at, untuned
from mirepoix_lab.tuning.ridge import tunable_fit
from mirepoix_lab.tuning.scso import moved, scso
from mirepoix_lab.tuning.search import METHODS, search
from mirepoix_lab.tuning.tuner import Tuner


def bowl(space, optimum):
    return Problem(space, lambda at: math.dist(at.values(), optimum), "distance", True)


def tuner(trials):
    return Tuner("scso", trials, 0, lambda *_: None)


def test_a_step_follows_the_published_equations():
    swarm, best = np.random.default_rng(1).uniform(-1, 1, (20, 3)), np.array([0.5, -0.3, 0.8])
    draws = np.random.default_rng(0)
    for_big_r, for_r, rand = draws.random(20), draws.random(20), draws.random((20, 3))
    degrees, good = draws.integers(360, size=(20, 3)), draws.integers(10, size=20)
    g, expected, rules = 2 * (1 - 1 / 5), np.zeros((20, 3)), set()
    for (cat, axis), x in np.ndenumerate(swarm):
        big_r, r, own = 2 * g * for_big_r[cat] - g, g * for_r[cat], rand[cat, axis]
        rules.add(abs(big_r) <= 1)
        if abs(big_r) <= 1:
            cosine = math.cos(math.radians(degrees[cat, axis]))
            expected[cat, axis] = best[axis] - r * abs(own * best[axis] - x) * cosine
        else:
            expected[cat, axis] = r * (swarm[good[cat], axis] - own * x)
    assert rules == {True, False}
    assert moved(swarm, best, 1 / 5, np.random.default_rng(0)) == pytest.approx(
        expected.clip(-1, 1)
    )


def test_the_swarm_starts_as_the_better_half_of_random_cats_and_their_opposites(monkeypatch):
    asked, steps = [], []

    def worse(swarm, best, progress, random):
        steps.append((swarm, best, progress))
        return swarm - 1

    monkeypatch.setattr("mirepoix_lab.tuning.scso.moved", worse)
    scso(lambda x: asked.append(x) or x[0], 2, 36, np.random.default_rng(0))
    assert len(asked) == 36
    assert np.array(asked[6:12]) == pytest.approx(-np.array(asked[:6]))
    ranked = np.array(sorted(asked[:12], key=lambda x: -x[0]))
    assert steps[0][0] == pytest.approx(ranked[:6])
    assert [progress for _, _, progress in steps] == [0, 0.25, 0.5, 0.75]
    assert all((best == ranked[0]).all() for _, best, _ in steps)


@pytest.mark.parametrize("optimum", [(8, -7, 6, 9), (10, -10, 10, 10), (-5, 3, 0, 7)])
def test_scso_finds_an_optimum_away_from_the_origin_and_beats_random_search_there(optimum):
    problem = bowl(dict.fromkeys("abcd", Range(-10, 10)), optimum)
    scores = Comparison.of([problem] * 5, 200).scores()
    assert scores["scso"]["value"] < 1.5
    assert scores[LEAD]["high"] < 0


def test_scso_gets_nearer_than_random_search_to_a_corner_among_choices():
    problem = bowl(dict.fromkeys("abcdef", (1, 2, 3)), (3, 1, 3, 3, 1, 3))
    assert Comparison.of([problem] * 40, 60).scores()[LEAD]["high"] < 0


@settings(max_examples=40)
@given(st.sampled_from(list(METHODS)), st.integers(1, 40), st.integers(0, 99), st.booleans())
def test_each_trial_is_a_new_point_of_the_space(method, trials, seed, ranged):
    space = {"a": (1, 2, 3), "b": Range(0.1, 10, log=True) if ranged else (0.1, 1, 5, 10)}
    asked = []
    problem = Problem(space, lambda at: asked.append(tuple(at.values())) or at["b"], "b")
    tried = search(problem, method, trials, seed)
    assert len(tried) == len(asked) == len(set(asked)) == min(trials, math.inf if ranged else 12)
    assert all(a in (1, 2, 3) and 0.1 <= b <= 10 for a, b in asked)
    assert search(problem, method, trials, seed) == tried


def test_a_range_with_fewer_points_than_trials_ends():
    assert len(search(bowl({"a": Range(1, 1.02)}, [0]), "scso", 4, 0)) == 3


def test_coordinates_become_settings():
    assert [setting_at((8, 16, 32), x) for x in (-1, -0.34, -0.33, 0.34, 1)] == [8, 8, 16, 32, 32]
    assert [setting_at(Range(0.01, 1, log=True), x) for x in (-1, 0, 1)] == [0.01, 0.1, 1]


@pytest.mark.parametrize("other", [50, 49, math.nan])
def test_the_usual_settings_stay_unless_beaten(other):
    assert tuner(4).choose(Problem({"a": Range(0, 1)}, lambda at: other if at else 50, "")) == {}


def test_a_ridge_head_is_tuned_on_unseen_sources_and_is_unchanged_untuned():
    random, labels = np.random.default_rng(0), np.arange(60) % 2
    # The one telling column is faint, and each source is there three times.
    vectors = random.normal(size=(60, 80))
    vectors[:, 0] = 0.01 * (labels + random.normal(0, 0.2, 60))
    table = Table.of(np.tile(vectors, (3, 1)), np.tile(labels, 3), np.tile(np.arange(60), 3))
    plain = tunable_fit(SimpleNamespace(choose=untuned, seed=0), table, standardise=False)
    assert (plain.weight == fit(table, standardise=False).weight).all()
    job = SimpleNamespace(choose=(own := tuner(8)).choose, seed=0)
    tuned = tunable_fit(job, table, standardise=False)
    record = own.recorded(About()).tuning
    assert record["history"][0]["fitness"] < 70 < record["fitness"]
    assert 100 * (tuned.held_out.argmax(1)[:60] == labels).mean() == pytest.approx(
        record["fitness"], abs=0.01
    )
    with pytest.raises(InvalidInputError, match="several different sources"):
        tunable_fit(job, Table.of(np.eye(2), ["a", "b"], [0, 0]), standardise=False)


def run(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_tune_writes_the_best_head_with_its_history_and_never_reads_val(tmp_path):
    said = {"joy": "I love this soup", "anger": "I hate this soup", "sadness": "so sad, no soup"}
    rows = [f'"{text} {at}",{label},{at}' for at in range(15) for label, text in said.items()]
    (lines := tmp_path / "lines").mkdir()
    (lines / "train.csv").write_text("\n".join(["Utterance,Emotion,Dialogue_ID", *rows]))
    (lines / "val.csv").write_text("not a table")
    common = ["emotion-words", lines, "--encoder", "ana", "--out"]
    shown = run("tune", *common, tmp_path / "tuned", "--method", "random", "--trials", 3)
    *trials, best = (each for each in shown if "trial" in each)
    assert [each["trial"] for each in trials] == [0, 1, 2, 3]
    assert best == max(trials, key=lambda each: each["fitness"]) | {"best": True}
    card = json.loads((tmp_path / "tuned/emotion-words.json").read_text())
    assert card["command"].startswith("mirepoix tune emotion-words")
    assert card["command"].endswith("--encoder=ana --method=random --trials=3")
    assert card["tuning"]["settings"] == best["settings"]
    assert [each["settings"] for each in card["tuning"]["history"]] == [
        each["settings"] for each in trials
    ]
    assert "flatter" in card["limits"]
    run("train", *common, tmp_path / "tuned")
    assert "tuning" not in json.loads((tmp_path / "tuned/emotion-words.json").read_text())


def test_what_cannot_be_tuned_is_refused_before_anything_is_written(tmp_path):
    assert set(TUNABLE) < set(TRAINERS)
    assert list(Method) == list(METHODS)
    for task, message in {
        "policy": "cannot be tuned. Choose from: dishes, sounds",
        "emotion-face --encoder squeezenet": "cannot be tuned",
        "dishes --simulate-alarms": "does not go with",
    }.items():
        with pytest.raises(InvalidInputError, match=message):
            run("tune", *task.split(), tmp_path, "--out", tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    "fitted",
    [
        lambda table, **point: (
            fit_lessons(
                [
                    Lesson([each], "dish", None, table.vectors[table.labels == each, None])
                    for each in "ab"
                ],
                Model(name="other"),
                **point,
            ).kernel.weight
        ),
        lambda table, **point: (
            calorie_fitting.fit(
                table.vectors[:, None], table.vectors[:, 0], table.groups, 0, **point
            )[0].weight
        ),
    ],
    ids=["dishes", "calories"],
)
@pytest.mark.parametrize("point", [{"penalty": 0.017}, {"narrowness": 3}])
def test_each_setting_reaches_a_kernel_head(fitted, point):
    table = Table.of(np.random.default_rng(0).normal(size=(10, 4)), list("ab" * 5), range(10))
    assert not np.allclose(fitted(table, **point), fitted(table))
