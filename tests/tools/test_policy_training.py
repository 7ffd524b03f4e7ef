"""The simulated households, PPO, the joint loss, and the two evaluations."""

import gzip
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from torch.nn import functional

from mirepoix.errors import InvalidInputError
from mirepoix.fused import FusionInput
from mirepoix.settings import Settings
from mirepoix.weights import Weights
from mirepoix_lab.episodes.format import Manifest, Span
from mirepoix_lab.epochs import Schedule
from mirepoix_lab.fusing.examples import Column, Examples
from mirepoix_lab.fusing.training import Recipe, train_fusion
from mirepoix_lab.households import evaluation, joint, world
from mirepoix_lab.households.agent import Actor
from mirepoix_lab.households.training import Plan, learner_for
from mirepoix_lab.households.week import NOTHING, Week
from mirepoix_lab.job import Training
from mirepoix_lab.tasks import fusion, policy, taste
from mirepoix_policy import catalogue
from mirepoix_policy.ranking import Occasion, Ranker, RankingSettings
from mirepoix_policy.ranking.network import Perceptron
from tests.support.ranking import choose, shipped, starter_menu

SETTINGS = RankingSettings()
TINY = Plan(rounds=2, worlds=1, steps=32, epochs=1, batch=32)


@pytest.fixture(autouse=True)
def _small(monkeypatch):
    monkeypatch.setitem(world.SETTINGS["world"], "crowd", 12)
    monkeypatch.setattr(policy, "PLAN", TINY)
    monkeypatch.setattr(policy, "CHECKED_ON", (2, 2))
    monkeypatch.setattr(joint, "PLAN", replace(TINY, rate=1e-2))


@pytest.fixture
def week():
    return Week(world.World(starter_menu().digests, (0,)), SETTINGS)


@pytest.fixture(scope="module")
def moments():
    """One sense, which tells smoke from frying, and another figure of which is the calories."""
    vectors = np.random.default_rng(0).normal(size=(96, 8)).astype(np.float32)
    labels = [
        Span(
            start_s=0,
            end_s=0,
            hazard="smoke" if each[0] > 0 else "none",
            activity="frying" if each[1] > 0 else "idle",
            kcal=500 + 50 * float(each[2]),
        )
        for each in vectors
    ]
    made_by = FusionInput(modality="sensor", encoder="graph", encoder_version="1", width=8)
    columns = {"sensor": Column(made_by, vectors, np.arange(96))}
    return Examples(columns, labels, [Manifest()] * 96, [str(at) for at in range(96)])


@pytest.fixture(scope="module")
def fused(moments):
    brief = Recipe("concat", schedule=Schedule(most_epochs=1, least_steps=2))
    return train_fusion(moments, moments, brief, 0)


def job(data, method=None):
    return Training(data, SimpleNamespace(settings=Settings.from_sections({})), method=method)


@pytest.mark.filterwarnings("ignore:.*render modes")
def test_it_is_a_gymnasium_environment(week):
    check_env(week)


def test_a_week_has_seven_dinners_and_none_that_the_mask_forbids(week):
    rng = np.random.default_rng(0)
    for seed in range(8):
        week.reset(seed=seed)
        dinners, over = 0, False
        while not over:
            mask = week.action_masks()
            assert mask[NOTHING]
            assert week.household.allowed[week.shortlist.rows].all()
            dinners += week.dining
            over = week.step(rng.choice(np.flatnonzero(mask)))[2]
        assert dinners == 7


def test_shaping_pays_early_and_leaves_the_total_as_it_was(week, monkeypatch):
    # With no luck left, the expected reward is the real one.
    monkeypatch.setitem(world.SETTINGS["evening"], "base", 100)
    monkeypatch.setitem(world.SETTINGS["household"], "rates", 0)
    week.reset(seed=1)
    shaped, real, over = [], [], False
    while not over:
        _, reward, over, _, info = week.step(0 if week.dining else NOTHING)
        shaped.append(reward)
        real.append(info["reward"].total(SETTINGS))
    assert shaped[0] > real[0] + 0.1
    assert sum(shaped) == pytest.approx(sum(real), abs=1e-4)


def test_the_ratio_is_over_the_probability_under_the_mixture():
    learner = learner_for(starter_menu().digests, SETTINGS, replace(TINY, rate=0), 0, Actor())
    learner.policy.eps = 0.4
    learner.learn(32)
    batch = next(learner.rollout_buffer.get())
    _, own, _ = learner.policy.evaluate_actions(
        batch.observations, batch.actions.long().flatten(), batch.action_masks
    )
    mixture = 0.6 * own.exp() + 0.4 / batch.action_masks.sum(1)
    torch.testing.assert_close(batch.old_log_prob.exp(), mixture, atol=1e-4, rtol=1e-3)
    assert batch.action_masks.gather(1, batch.actions.long()).all()
    assert not torch.allclose(own.exp(), mixture, atol=0.01)


def test_the_product_computes_what_was_trained(week):
    actor, (seen, _) = Actor(), week.reset(seed=0)
    logits = actor({name: torch.tensor(each)[None] for name, each in seen.items()})[0].detach()
    features = week.shortlist.features
    ours = Perceptron.named("recipes", actor.tensors())(features)
    np.testing.assert_allclose(ours, logits[: len(features)], atol=1e-4)


def test_training_writes_a_policy_that_the_product_loads(tmp_path):
    [trained] = policy.train(job(catalogue.FILES[0].parent))
    trained.save(tmp_path)
    ranker = Ranker(Weights(tmp_path), SETTINGS)
    assert ranker.model.version != shipped().model.version
    assert len(choose(ranker=ranker).picks) == 5
    assert "simulated weekly reward, policy less greedy scorer" in trained.card.scores


def test_training_names_what_it_lacks(tmp_path):
    for data, method, words in (
        (catalogue.FILES[0], None, "need 30 recipes"),
        (tmp_path, "joint", "recipes and episodes"),
        (tmp_path, "dqn", "ppo, joint"),
    ):
        with pytest.raises(InvalidInputError, match=words):
            policy.train(job(data, method))


def test_the_joint_gradient_is_that_of_the_weighted_sum(fused, moments):
    data = joint.Labelled(fused, moments)
    actor, weights = joint.JointActor(fused, data), joint.LossWeights(b1=3, b2=0.5)
    seen = {"kitchen": torch.zeros(4, 6), "example": torch.arange(1.0, 5)[:, None]}
    watched = [actor.fusion.inlets[0].weight, actor.heads.weight, actor.from_z]

    def stand_in_for_ppo():
        return actor.kitchen_sums(seen).square().mean()

    torch.manual_seed(0)
    rows = torch.randint(96, (128,))
    outputs = data.targets.by_head(actor.heads(actor.z(data, rows)))
    truth = {head: each[rows] for head, each in data.targets.values.items()}
    classes = sum(functional.cross_entropy(outputs[h], truth[h]) for h in ("hazard", "activity"))
    calories = functional.mse_loss(outputs["kcal"], truth["kcal"])
    expected = torch.autograd.grad(classes + 3 * calories + 0.5 * stand_in_for_ppo(), watched)

    stand_in_for_ppo().backward()
    assert all(each.grad.any() for each in watched)
    torch.manual_seed(0)
    joint.complete_gradients(actor, data, list(actor.parameters()), weights)
    torch.testing.assert_close([each.grad for each in watched], list(expected))


def test_a_joint_policy_reads_z_from_its_own_fusion_alone(fused, moments, tmp_path, monkeypatch):
    (tmp_path / "episodes").mkdir()
    (tmp_path / "recipes").symlink_to(catalogue.FILES[0].parent)
    splits = dict.fromkeys(("train", "val"), moments)
    monkeypatch.setattr(
        fusion, "encoded", lambda *_: ({"train": [], "val": [], "test": []}, splits)
    )
    monkeypatch.setattr(policy, "train_fusion", lambda *_: fused)
    network, heads, trained = policy.train(job(tmp_path, "joint"))
    assert not np.allclose(heads.tensors["weight"], fused.heads.weight)

    def advice(z):
        occasion = Occasion(0, fused=z, situation={"hazard:smoke": 0.9})
        return Ranker(Weights(tmp_path), SETTINGS).advise(occasion)

    z = 20 * fused.z(moments)[0]
    trained.save(tmp_path)
    assert advice(z) == advice(None)
    network.save(tmp_path)
    assert advice(z) != advice(None)


def test_the_shipped_policy_beats_the_plain_baselines_in_new_households():
    results = evaluation.compare(starter_menu().digests, shipped(), worlds=2, households=8)
    scores = evaluation.scores_of(results)
    for name in ("random", "popularity", "hybrid collaborative filtering"):
        assert scores[f"simulated weekly reward, policy less {name}"]["value"] > 1


def test_ease_is_the_published_closed_form():
    liked = np.random.default_rng(0).random((20, 30)) < 0.3
    inverse = np.linalg.inv(liked.T.astype(float) @ liked + 5 * np.eye(30))
    weights = np.eye(30) - inverse / np.diag(inverse)
    np.testing.assert_allclose(taste.ease(liked, 5)[~liked], (liked @ weights)[~liked], atol=1e-4)


def test_a_tie_counts_as_chance():
    assert taste.hits(np.zeros((1, 100)), np.arange(100)[None], 5).tolist() == [0.05]


def test_the_taste_model_finds_what_popularity_cannot(tmp_path):
    rng, foods = np.random.default_rng(0), ("tofu", "beef", "salmon", "lentils", "rice", "kale")
    rows = [{"course_index": n, "title": None, "ingredients": [foods[n % 6]]} for n in range(180)]
    (tmp_path / "recipes.jsonl.gz").write_bytes(
        gzip.compress("\n".join(map(json.dumps, rows)).encode())
    )
    pairs = [(who, 6 * n + who % 6) for who in range(60) for n in rng.choice(30, 15, False)]
    np.savetxt(tmp_path / "interactions.tsv", pairs, "%d")
    scores = taste.evaluate(SimpleNamespace(data=tmp_path))
    assert scores["top-5, taste model less popularity"]["low"] > 10
    assert scores["top-5, taste model, one household alone"]["low"] > 20
    with pytest.raises(InvalidInputError, match="must hold"):
        taste.evaluate(SimpleNamespace(data=tmp_path / "nothing"))
