"""Trains the fusion, its heads and the policy together: L = L_fusion + b1·L_prediction + b2·L_ppo.

Each evening's kitchen is a labelled moment of an episode. The policy reads that moment's `z` and
what the heads make of it, so PPO's gradient reaches both.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from mirepoix.errors import InvalidInputError
from mirepoix.fused import SituationHeads
from mirepoix.vectors import Floats
from mirepoix_lab.epochs import Schedule
from mirepoix_lab.fusing.examples import Examples
from mirepoix_lab.fusing.targets import CLASSES, KCAL_UNIT, Targets
from mirepoix_lab.fusing.training import FusedModel, inputs_of
from mirepoix_lab.households.agent import HIDDEN, Actor
from mirepoix_lab.households.scenes import CHANCES, STATES, Scene, Scenes, simulated_scene
from mirepoix_lab.households.training import Plan, learn, learner_for
from mirepoix_policy.digest import Digest
from mirepoix_policy.ranking import RankingSettings
from mirepoix_policy.ranking.advice import SIGNS_OF_TROUBLE
from mirepoix_policy.ranking.ranker import FROM_Z

SCHEDULE = Schedule()
PLAN = Plan(rounds=40, batch=SCHEDULE.batch, rate=SCHEDULE.rate, last_rate=SCHEDULE.rate)
SIMULATED_SHARE = 0.25
"""Of scenes, which have no `z`, so that the policy still does without one."""


@dataclass(frozen=True)
class LossWeights:
    b1: float = 1
    b2: float = 1


class Labelled:
    def __init__(self, model: FusedModel, examples: Examples) -> None:
        self.inputs, self.present = inputs_of(model.network, model.card, examples)
        senses = [each.modality for each in model.card.inputs]
        self.targets = Targets.of(examples.labels, model.heads.card.labels, senses)


class JointActor(Actor):
    def __init__(self, model: FusedModel, train: Labelled) -> None:
        super().__init__()
        self._model, self._train = model, train
        self.fusion = copy.deepcopy(model.network)
        self.heads = nn.Linear(*model.heads.weight.shape[::-1])
        weight, bias = model.heads.weight / self._units[:, None], model.heads.bias / self._units
        self.heads.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
        self.from_z = nn.Parameter(torch.zeros(self.heads.in_features, HIDDEN))

    @property
    def _units(self) -> Floats:
        labels = self._model.heads.card.labels
        units = [KCAL_UNIT if head == "kcal" else 1 for head in labels for _ in labels[head]]
        return np.array(units, np.float32)

    def z(self, data: Labelled, rows: Tensor | slice) -> Tensor:
        return self.fusion.fuse(data.inputs[rows], data.present[rows])

    def signs(self, z: Tensor) -> Tensor:
        targets = self._train.targets
        outputs, signs = targets.by_head(self.heads(z)), []
        for head, _, label in (name.partition(":") for name in SIGNS_OF_TROUBLE):
            known = label in (labels := list(targets.labels.get(head, ())))
            signs.append(outputs[head].softmax(1)[:, labels.index(label)] if known else 0 * z[:, 0])
        return torch.stack(signs, 1)

    def kitchen_sums(self, seen: dict[str, Tensor]) -> Tensor:
        examples, kitchen = seen["example"][:, 0].long(), seen["kitchen"].clone()
        real, from_z = examples > 0, torch.zeros(len(examples), HIDDEN)
        if real.any():
            z = self.z(self._train, examples[real] - 1)
            kitchen[real, : len(SIGNS_OF_TROUBLE)], from_z[real] = self.signs(z), z @ self.from_z
        return super().kitchen_sums({"kitchen": kitchen}) + from_z

    def supervised_loss(self, data: Labelled, rows: Tensor | slice, b1: float) -> Tensor:
        """Cross-entropy for the classes, and b1 times the squared error of calories."""
        weights = dict.fromkeys((*CLASSES, "ingredients"), 1.0) | {"kcal": b1}
        return data.targets.loss(self.heads(self.z(data, rows)), rows, weights)

    def fused_model(self) -> FusedModel:
        weight, bias = (each.detach().numpy() for each in (self.heads.weight, self.heads.bias))
        card, units = self._model.heads.card, self._units
        heads = SituationHeads(card, weight * units[:, None], bias * units, "")
        return replace(self._model, network=self.fusion, heads=heads)

    def tensors(self) -> dict[str, Floats]:
        return super().tensors() | {FROM_Z: self.from_z.detach().numpy()}


def complete_gradients(
    actor: JointActor, train: Labelled, parameters: Sequence[Tensor], weights: LossWeights
) -> None:
    """Turns the gradients of L_ppo into those of the joint loss, on a batch of moments."""
    for each in parameters:
        if each.grad is not None:
            each.grad *= weights.b2
    rows = torch.randint(len(train.inputs), (SCHEDULE.batch,))
    actor.supervised_loss(train, rows, weights.b1).backward()


def train_jointly(
    digests: Sequence[Digest],
    settings: RankingSettings,
    start: Actor,
    model: FusedModel,
    examples: tuple[Examples, Examples],
    seed: int,
    plan: Plan = PLAN,
    weights: LossWeights = LossWeights(),
) -> JointActor:
    """Goes on from a trained policy and fusion. `examples` are for training, then validation."""
    torch.manual_seed(seed)
    train, val = (Labelled(model, each) for each in examples)
    actor = JointActor(model, train)
    actor.load_state_dict(start.state_dict(), strict=False)
    actor.floors = start.floors
    learner = learner_for(digests, settings, plan, seed, actor, _scenes(actor, train, examples[0]))
    parameters = list(learner.policy.parameters())
    learner.policy.optimizer.register_step_pre_hook(
        lambda *_: complete_gradients(actor, train, parameters, weights)
    )
    losses: list[float] = []
    best = {}

    def has_stopped_improving() -> bool:
        with torch.no_grad():
            losses.append(float(actor.supervised_loss(val, slice(None), weights.b1)))
        if losses[-1] == min(losses):
            best.update(copy.deepcopy(actor.state_dict()))
        return len(losses) - 1 - int(np.argmin(losses)) >= SCHEDULE.patience

    learn(learner, settings, plan, has_stopped_improving)
    actor.load_state_dict(best)
    return actor


def _scenes(actor: JointActor, train: Labelled, examples: Examples) -> Scenes:
    states = np.array(
        [
            next((STATES.index(n) for n in (each.hazard, each.activity) if n in STATES), 0)
            if each.hazard
            else -1
            for each in examples.labels
        ]
    )
    if (states < 0).all():
        raise InvalidInputError("joint training needs episodes whose hazards are labelled")

    def scene(rng: np.random.Generator) -> Scene:
        state = int(rng.choice(len(STATES), p=CHANCES))
        rows = np.flatnonzero(states == state)
        if not len(rows) or rng.random() < SIMULATED_SHARE:
            return simulated_scene(rng)
        row = int(rng.choice(rows))
        with torch.no_grad():
            signs = actor.signs(actor.z(train, slice(row, row + 1)))[0].tolist()
        return Scene(state, dict(zip(SIGNS_OF_TROUBLE, signs, strict=True)), row + 1)

    return scene
