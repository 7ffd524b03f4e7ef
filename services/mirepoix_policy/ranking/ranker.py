"""The policy: a shortlist, the network, exploration, and reasons."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.fused import FUSION
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix.weights import Weights, read_card, read_tensors, version_of
from mirepoix_policy.ranking.advice import (
    SIGNS_OF_TROUBLE,
    Advice,
    advice_of,
    kitchen_state,
    possible_settings,
)
from mirepoix_policy.ranking.features import FEATURES, SHORTLIST, shortlist_of
from mirepoix_policy.ranking.log import Log
from mirepoix_policy.ranking.menu import Menu
from mirepoix_policy.ranking.network import POLICY, Perceptron, PolicyCard, softmax
from mirepoix_policy.ranking.occasion import Occasion
from mirepoix_policy.ranking.reasons import Factor, Reasons
from mirepoix_policy.ranking.settings import RankingSettings
from mirepoix_policy.ranking.shapley import shapley_values

RECIPES, APPLIANCES, FROM_Z = "recipes", "appliances", "from_z"
"""The names of the tensors."""


@dataclass(frozen=True)
class Pick:
    index: int
    """Into the menu."""
    score: float
    """Its share of the softmax over the shortlist."""
    logit: float
    baseline_logit: float
    factors: Sequence[Factor]
    why: str


@dataclass(frozen=True)
class Choice:
    picks: Sequence[Pick]
    """Empty for "no suggestion"."""
    probability: float
    explored: bool
    advice: Sequence[Advice]
    log: bytes


class Ranker:
    def __init__(
        self, weights: Weights, settings: RankingSettings, replacement: bytes | None = None
    ) -> None:
        """`replacement` comes from `retrain`, and takes the place of the recipes' network."""
        self.settings = settings
        folder = weights.require(POLICY)
        card, tensors = read_card(PolicyCard, folder, POLICY), read_tensors(folder, POLICY)
        if (card.features, card.signs_of_trouble) != (list(FEATURES), list(SIGNS_OF_TROUBLE)):
            raise PreconditionError(f"the policy in {folder} reads other features; train it again")
        try:
            self.network = Perceptron.named(RECIPES, tensors)
            self._appliances = Perceptron.named(APPLIANCES, tensors)
        except KeyError as error:
            raise PreconditionError(f"the policy in {folder} lacks {error}") from None
        version = version_of(folder, POLICY)
        if replacement is not None:
            self.network = _restored(replacement)
            version = hashlib.sha256(version.encode() + replacement).hexdigest()[:12]
        self.model = Model(name=POLICY, version=version)
        fusion = card.fusion_version and weights.find(FUSION)
        reads_z = fusion and version_of(fusion, FUSION) == card.fusion_version
        self._from_z = tensors.get(FROM_Z) if reads_z else None

    def choose(
        self,
        menu: Menu,
        allowed: NDArray[np.bool_],
        occasion: Occasion,
        top: int,
        rng: np.random.Generator | None,
    ) -> Choice:
        """Only what is `allowed` is ever scored or explored. Without `rng` nothing is explored."""
        if np.shape(allowed) != (len(menu),):
            raise InvalidInputError("the mask does not fit the menu")
        advice = self.advise(occasion)
        shortlist = shortlist_of(menu, allowed, occasion, max(SHORTLIST, top))
        features = shortlist.features
        if top < 1 or not len(features):
            return Choice((), 1.0, False, advice, Log(features[:0], 0, 1.0).packed())

        logits = self.network(features)
        order = np.argsort(-logits, kind="stable")
        finalists = order[: self.settings.explore_among]
        eps = 0.0 if rng is None else self.settings.eps_after(occasion.choices_made)
        first = int(rng.integers(len(finalists))) if rng and rng.random() < eps else 0
        probability = (1 - eps) * (first == 0) + eps / len(finalists)
        picked = np.append(order[first], np.delete(order, first))[:top]

        baseline = features.mean(0, dtype=float).astype(np.float32)
        baseline_logit, scores = float(self.network(baseline)), softmax(logits)
        reasons = Reasons(menu, occasion, shortlist.taste, baseline)
        values = shapley_values(self.network, features[picked], baseline).tolist()
        picks = [
            Pick(
                row,
                float(scores[at]),
                float(logits[at]),
                baseline_logit,
                *reasons.of(row, features[at], each),
            )
            for at, row, each in zip(picked, shortlist.rows[picked].tolist(), values, strict=True)
        ]
        log = Log(features[finalists], first, probability)
        return Choice(picks, probability, first != 0, advice, log.packed())

    def advise(self, occasion: Occasion) -> list[Advice]:
        """Appliance settings alone. These are never explored."""
        if not occasion.situation or not possible_settings(occasion).any():
            return []
        network, z = self._appliances, occasion.fused
        sums: Floats = kitchen_state(occasion) @ network.inner + network.inner_bias
        if self._from_z is not None and z is not None and len(z) == len(self._from_z):
            sums += z @ self._from_z
        return advice_of(network.output(sums), occasion)


def replacement_of(network: Perceptron) -> bytes:
    from safetensors.numpy import save

    return save({name: each.copy("C") for name, each in network.tensors(RECIPES).items()})


def _restored(replacement: bytes) -> Perceptron:
    from safetensors import SafetensorError
    from safetensors.numpy import load

    try:
        network = Perceptron.named(RECIPES, load(replacement))
        network(np.zeros(len(FEATURES), np.float32))
    except (SafetensorError, KeyError, ValueError) as error:
        raise PreconditionError(f"cannot read the retrained policy: {error}") from error
    return network
