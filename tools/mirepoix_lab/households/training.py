"""Trains the policy by PPO with action masking, on weeks of simulated households."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from mirepoix_lab.households.agent import FINAL_FLOORS, Actor, EpsGreedyPolicy
from mirepoix_lab.households.scenes import Scenes, simulated_scene
from mirepoix_lab.households.week import Week
from mirepoix_lab.households.world import World
from mirepoix_lab.progress import track
from mirepoix_policy.digest import Digest
from mirepoix_policy.ranking import RankingSettings
from mirepoix_policy.ranking.network import Perceptron
from mirepoix_policy.ranking.ranker import RECIPES

TRAIN, VALIDATION, TEST = range(3)
"""A seed begins with one of these, so that no household or world is in two."""


@dataclass(frozen=True)
class Plan:
    rounds: int = 140
    worlds: int = 16
    steps: int = 128
    """In each world, each round."""
    epochs: int = 4
    batch: int = 256
    rate: float = 0.015
    last_rate: float = 3e-4
    discount: float = 0.4
    """The week's reward is not discounted. This only trades bias for less noise in advantages."""
    gae_lambda: float = 0.3
    entropy: float = 0.15


def learner_for(
    digests: Sequence[Digest],
    settings: RankingSettings,
    plan: Plan,
    seed: int,
    actor: Actor,
    scenes: Scenes = simulated_scene,
) -> MaskablePPO:
    worlds = [World(digests, (TRAIN, seed, each)) for each in range(plan.worlds)]
    learner = MaskablePPO(
        EpsGreedyPolicy,
        DummyVecEnv([partial(Week, each, settings, scenes) for each in worlds]),
        learning_rate=plan.rate,
        n_steps=plan.steps,
        batch_size=plan.batch,
        n_epochs=plan.epochs,
        gamma=plan.discount,
        gae_lambda=plan.gae_lambda,
        ent_coef=plan.entropy,
        policy_kwargs={"actor": actor},
        seed=seed,
        device="cpu",
    )
    # The default one makes a folder in the temporary directory.
    learner.set_logger(Logger(None, []))
    return learner


def learn(
    learner: MaskablePPO,
    settings: RankingSettings,
    plan: Plan,
    is_done: Callable[[], bool] = lambda: False,
) -> None:
    """`eps` decays, the rate falls and `is_done` is asked, once a round."""
    for done in track(range(plan.rounds), "Training the policy"):
        assert isinstance(learner.policy, EpsGreedyPolicy)
        learner.policy.eps = settings.eps_after(done)
        network = Perceptron.named(RECIPES, learner.policy.actor.tensors())
        for week in cast(DummyVecEnv, learner.env).envs:
            week.set_wrapper_attr("guess", network)
        rate = plan.rate + (plan.last_rate - plan.rate) * done / plan.rounds
        learner.lr_schedule = lambda _, rate=rate: rate  # type: ignore[misc]
        learner.learn(plan.worlds * plan.steps, reset_num_timesteps=not done)
        if is_done():
            return


def train_ppo(digests: Sequence[Digest], settings: RankingSettings, plan: Plan, seed: int) -> Actor:
    torch.manual_seed(seed)
    actor = Actor()
    learn(learner_for(digests, settings, plan, seed, actor), settings, plan)
    actor.floors = FINAL_FLOORS
    return actor
