"""The policy, trained and scored on simulated households that choose among some recipes."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mirepoix.errors import InvalidInputError
from mirepoix.options import validate
from mirepoix.settings import Settings
from mirepoix.weights import Weights, version_once_written
from mirepoix_lab.episodes.splits import TRAIN, VAL
from mirepoix_lab.fusing.training import Recipe as FusionRecipe
from mirepoix_lab.fusing.training import train_fusion
from mirepoix_lab.households import joint
from mirepoix_lab.households.agent import Actor
from mirepoix_lab.households.evaluation import POLICY as POLICY_ROWS
from mirepoix_lab.households.evaluation import REWARD, compare, scores_of
from mirepoix_lab.households.training import VALIDATION, Plan, train_ppo
from mirepoix_lab.job import Evaluation, Trained, Training
from mirepoix_lab.local import LocalModels
from mirepoix_lab.progress import note, track
from mirepoix_lab.scores import Scores
from mirepoix_lab.tasks import fusion
from mirepoix_policy.digest import Digest, digest_of
from mirepoix_policy.formats import read_recipes
from mirepoix_policy.ranking import Ranker, RankingSettings
from mirepoix_policy.ranking.advice import SIGNS_OF_TROUBLE
from mirepoix_policy.ranking.features import FEATURES
from mirepoix_policy.ranking.network import POLICY, PolicyCard
from mirepoix_policy.recipe import Recipe

METHODS = ("ppo", "joint")
LEAST_RECIPES, MOST_RECIPES = 30, 2000
"""A household's hidden tastes cover every recipe, so more are thinned to keep the time bounded."""
PLAN = Plan()
CHECKED_ON = 8, 25
"""Worlds, and households in each, for the card."""


def train(job: Training) -> list[Trained]:
    method, settings = job.method or METHODS[0], _ranking_settings(job.models.settings)
    if method not in METHODS:
        raise InvalidInputError(f"there is no method '{method}'. Choose from: {', '.join(METHODS)}")
    card = PolicyCard(
        features=list(FEATURES), signs_of_trouble=list(SIGNS_OF_TROUBLE), method=method
    )
    if method == "ppo":
        digests = digests_in(job.data)
        return [_scored(card, train_ppo(digests, settings, PLAN, job.seed), digests, settings)]

    recipes, episodes = job.data / "recipes", job.data / "episodes"
    if not (recipes.is_dir() and episodes.is_dir()):
        raise InvalidInputError(
            f"the joint loss also trains the fusion, so {job.data} must be a folder that holds the "
            "folders recipes and episodes. `mirepoix record` and `mirepoix compose` make episodes"
        )
    digests = digests_in(recipes)
    moments, examples = fusion.encoded(episodes, job.models)
    pair = examples[TRAIN], examples[VAL]
    model = train_fusion(*pair, FusionRecipe(), job.seed, job.checkpoints)
    start = train_ppo(digests, settings, PLAN, job.seed)
    actor = joint.train_jointly(digests, settings, start, model, pair, job.seed, joint.PLAN)
    network, heads = fusion.weights_of(actor.fused_model(), moments, examples)
    card.fusion_version = version_once_written(network.tensors)
    card.non_commercial = network.card.non_commercial
    return [network, heads, _scored(card, actor, digests, settings)]


def evaluate(job: Evaluation) -> Scores:
    if not isinstance(job.models, LocalModels):
        raise InvalidInputError("the policy is evaluated in this process, so it takes no --server")
    settings = job.models.settings
    ranker = Ranker(settings.weights(), _ranking_settings(settings))
    return scores_of(compare(digests_in(job.data), ranker))


def digests_in(path: Path) -> list[Digest]:
    recipes = []
    for outcome in read_recipes(path):
        if isinstance(outcome, Recipe):
            recipes.append(outcome)
        else:
            note(f"Skipping {outcome}")
    thinned = recipes[:: -(-len(recipes) // MOST_RECIPES) or 1]
    digests = {each.id: each for each in map(digest_of, track(thinned, "Reading recipes"))}
    if len(digests) < LEAST_RECIPES:
        raise InvalidInputError(
            f"simulated households need {LEAST_RECIPES} recipes, and {path} has {len(digests)}"
        )
    return list(digests.values())


def _ranking_settings(settings: Settings) -> RankingSettings:
    given = (settings.services.get("policy") or {}).get("ranking")
    return validate(RankingSettings, given, "policy.ranking")


def _scored(
    card: PolicyCard, actor: Actor, digests: Sequence[Digest], settings: RankingSettings
) -> Trained:
    """Through the file and the product's own code, on households that training did not meet."""
    trained = Trained(POLICY, card, actor.tensors())
    with tempfile.TemporaryDirectory() as folder:
        trained.save(Path(folder))
        ranker = Ranker(Weights(Path(folder)), settings)
    scores = scores_of(compare(digests, ranker, VALIDATION, *CHECKED_ON))
    kept = {name: each for name, each in scores.items() if f"{REWARD}, {POLICY_ROWS}" in name}
    return replace(trained, card=card.model_copy(update={"scores": kept}))
