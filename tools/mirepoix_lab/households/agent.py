"""The shipped perceptrons in torch, as a policy that MaskablePPO can train."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableMultiInputActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from mirepoix.vectors import Floats
from mirepoix_lab.households.week import SETS, SHAPES
from mirepoix_policy.ranking.advice import APPLIANCE_SETTINGS
from mirepoix_policy.ranking.features import FEATURES, HAND_WEIGHTS, SIGNS
from mirepoix_policy.ranking.network import LEAK, Perceptron
from mirepoix_policy.ranking.ranker import APPLIANCES, RECIPES

HIDDEN = 32
FLOORS = {"last_chance": 5, "uses": 4, "rated_badly": -6, "cooked": -4, "skipped": -4}
"""Least effects on the logit. People expect these, whatever a simulated reward makes of them."""
FINAL_FLOORS = FLOORS | {"last_chance": 9}
"""Set after training. With less, food about to expire went unused on one evening in ten."""
NOTHING_LOGIT = -6.0
"""Of suggesting no dinner, against all the recipes together, when training starts."""


def bent(sums: Tensor) -> Tensor:
    sides = 1 - 2 * (torch.arange(sums.shape[-1]) % 2)
    return sides * nn.functional.leaky_relu(sides * sums, LEAK)


class Actor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.floors = FLOORS
        # It starts as a noisy copy of the shortlist's scorer.
        hand = torch.tensor(HAND_WEIGHTS)[:, None]
        noise = torch.randn(len(hand), HIDDEN)
        self.inner = nn.Parameter(hand * (0.4 * noise).exp() / 2 + 0.2 * noise * (hand == 0))
        self.inner_bias = nn.Parameter(torch.randn(HIDDEN) - 2)
        self.outer = nn.Parameter(torch.full((HIDDEN,), 8 / HIDDEN))
        self.nothing = nn.Parameter(torch.tensor(NOTHING_LOGIT))
        self.kitchen_inner = nn.Linear(SHAPES["kitchen"][0], HIDDEN)
        self.kitchen_outer = nn.Linear(HIDDEN, len(APPLIANCE_SETTINGS))

    def monotone(self) -> tuple[Tensor, Tensor, Tensor]:
        """Two more units, which bend opposite ways and so add up to a line, hold the floors."""
        signs = torch.tensor(SIGNS)[:, None]
        inner = torch.where(signs == 0, self.inner, signs * self.inner.abs())
        floors = torch.tensor([[self.floors.get(name, 0.0)] * 2 for name in FEATURES])
        return (
            torch.cat([inner, floors], 1),
            nn.functional.pad(self.inner_bias, (0, 2)),
            nn.functional.pad(self.outer.abs(), (0, 2), value=1 / (1 + LEAK)),
        )

    def kitchen_sums(self, seen: dict[str, Tensor]) -> Tensor:
        sums: Tensor = self.kitchen_inner(seen["kitchen"])
        return sums

    def forward(self, seen: dict[str, Tensor]) -> Tensor:
        inner, bias, outer = self.monotone()
        dining = seen["hidden"][:, 0] > 0
        recipes = torch.zeros(seen["recipes"].shape[:2])
        recipes[dining] = bent(seen["recipes"][dining] @ inner + bias) @ outer
        # A set's logit is the sum of its settings', so each is chosen apart from the others.
        sets = self.kitchen_outer(bent(self.kitchen_sums(seen))) @ torch.tensor(SETS.T).float()
        no_dinner = recipes.logsumexp(1).detach() + self.nothing
        return torch.cat([recipes, (no_dinner * dining)[:, None], sets[:, 1:]], 1)

    def tensors(self) -> dict[str, Floats]:
        first, second = self.kitchen_inner, self.kitchen_outer
        parts = {
            RECIPES: (*self.monotone(), torch.zeros(())),
            APPLIANCES: (first.weight.T, first.bias, second.weight.T, second.bias),
        }
        return {
            key: tensor
            for name, each in parts.items()
            for key, tensor in Perceptron(*(part.detach().numpy().copy() for part in each))
            .tensors(name)
            .items()
        }


class ActorCritic(nn.Module):
    def __init__(self, actor: Actor) -> None:
        super().__init__()
        self.actor = actor
        self.critic = nn.Sequential(
            nn.Linear(SHAPES["hidden"][0], 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()
        )

    def forward(self, seen: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        return self.forward_actor(seen), self.forward_critic(seen)

    def forward_actor(self, seen: dict[str, Tensor]) -> Tensor:
        logits: Tensor = self.actor(seen)
        return logits

    def forward_critic(self, seen: dict[str, Tensor]) -> Tensor:
        latent: Tensor = self.critic(seen["hidden"])
        return latent


class _AsItIs(nn.Module):
    features_dim = 0

    def __init__(self, space: object) -> None:
        super().__init__()

    def forward(self, seen: dict[str, Tensor]) -> dict[str, Tensor]:
        return seen


class EpsGreedyPolicy(MaskableMultiInputActorCriticPolicy):
    """Acts at random with chance `eps`, among the actions that the mask allows.

    `forward` fills the rollout buffer, so the mixture's probability is the denominator of PPO's
    ratio. The numerator comes from `evaluate_actions`, and is the network's own.
    """

    eps = 0.0

    def __init__(self, *spaces_and_rate: Any, actor: Actor, **options: Any) -> None:
        # In a list, since a module cannot be an attribute before `nn.Module.__init__`.
        self._actor = [actor]
        super().__init__(*spaces_and_rate, features_extractor_class=_AsItIs, **options)  # type: ignore[arg-type,misc]

    @property
    def actor(self) -> Actor:
        return self._actor[0]

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = ActorCritic(self.actor)  # type: ignore[assignment]
        self.action_net, self.value_net = nn.Identity(), nn.Linear(64, 1)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, latent = self.mlp_extractor(self.extract_features(obs))
        mask = torch.as_tensor(action_masks, dtype=torch.bool).reshape(logits.shape)
        own = logits.masked_fill(~mask, -torch.inf).softmax(1)
        mixture = (1 - self.eps) * own + self.eps * mask / mask.sum(1, keepdim=True)
        actions = own.argmax(1, keepdim=True) if deterministic else mixture.multinomial(1)
        return actions[:, 0], self.value_net(latent), mixture.gather(1, actions)[:, 0].log()
