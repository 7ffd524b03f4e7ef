"""Each kind of decision in torch, so that it can be followed back to an input's vector."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor

from mirepoix.errors import PreconditionError
from mirepoix.evidence import WITNESSES, completed, masses_of
from mirepoix.host import Host
from mirepoix.linear_head import LinearHead
from mirepoix.networks import fusion
from mirepoix.shapley import coalitions
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.weights import SHIPPED
from mirepoix_explain.decisions import Decision, EvidenceDecision, FusedDecision, LabelDecision

Game = Callable[[Tensor], Tensor]
"""From other vectors for one input, (batch, width), to each coalition's value, (batch, 2^n)."""

_fusion = lru_cache(2)(fusion.load)


def game_of(decision: Decision, player: int, host: Host) -> Game:
    """Raises `PreconditionError` if the model that decided is not at hand."""
    if isinstance(decision, FusedDecision):
        return _fused(decision, player, host)
    if isinstance(decision, EvidenceDecision):
        return _evidence(decision, player, host)
    assert isinstance(decision, LabelDecision)
    scores = _head(decision.model, host)

    def game(vectors: Tensor) -> Tensor:
        alone = scores(vectors)[decision.label]
        return torch.stack([torch.zeros_like(alone), alone], 1)

    return game


def _fused(decision: FusedDecision, player: int, host: Host) -> Game:
    model = decision.at_hand(host.weights)
    network, column = _fusion(model.folder).requires_grad_(False), decision.column(model)
    rows = model.heads.card.rows(decision.head)
    weight, bias = torch.tensor(model.heads.weight[rows]), torch.tensor(model.heads.bias[rows])
    slots = [
        next(at for at, slot in enumerate(model.card.inputs) if slot.takes(each))
        for each in decision.inputs
    ]
    given = torch.tensor(model.card.network_inputs([decision.inputs])["vectors"])
    pairs = zip(network.whitenings, given.split(network.widths, 1), strict=True)
    whitened = [whiten(vector) for whiten, vector in pairs]
    present = torch.zeros(2 ** len(slots), len(whitened))
    present[:, slots] = torch.tensor(coalitions(len(slots))).float()

    def game(vectors: Tensor) -> Tensor:
        features = [each.expand(len(vectors), -1) for each in whitened]
        features[slots[player]] = network.whitenings[slots[player]](vectors)
        each_coalition = torch.stack(features, 1).repeat_interleave(len(present), 0)
        outputs = network.fuse(each_coalition, present.repeat(len(vectors), 1)) @ weight.T + bias
        if decision.head != "kcal":
            outputs = outputs.sigmoid() if decision.head == "ingredients" else outputs.softmax(1)
        return torch.as_tensor(outputs[:, column].reshape(len(vectors), -1))

    return game


def _evidence(decision: EvidenceDecision, player: int, host: Host) -> Game:
    head = decision.findings[player].head
    if head.name not in WITNESSES:
        raise _no_definition(head)
    scores, method = _head(head, host), decision.method(host)
    evidence = list(map(masses_of, decision.findings))

    def values(scores: Mapping[str, Any]) -> Tensor:
        masses = completed(WITNESSES[head.name].masses(scores, decision.inputs[player]))
        found = decision.values_of([*evidence[:player], masses, *evidence[player + 1 :]], method)
        return torch.stack([torch.as_tensor(each, dtype=torch.float64) for each in found])

    def game(vectors: Tensor) -> Tensor:
        batch = {label: scores(vectors)[label] for label in WITNESSES[head.name].labels}
        rows = ({label: each[row] for label, each in batch.items()} for row in range(len(vectors)))
        return torch.stack([values(row) for row in rows]).float()

    return game


def _head(model: Model, host: Host) -> Callable[[Tensor], dict[str, Tensor]]:
    """The head of that name and version, giving each label's probability."""
    file = WITNESSES[model.name].file if model.name in WITNESSES else model.name
    for folder in filter(None, (host.weights.folder, SHIPPED)):
        if file in {each.stem for each in folder.glob("*.json")}:
            head = LinearHead.load(folder, file)
            if head.version == model.version:
                break
    else:
        raise _no_definition(model)
    weight, bias = torch.tensor(head.weight), torch.tensor(head.bias)

    def scores(vectors: Tensor) -> dict[str, Tensor]:
        logits = vectors @ weight.T + bias
        if kernel := head.kernel:
            centres = torch.tensor(kernel.centres)
            lengths = vectors.square().sum(1, keepdim=True) + centres.square().sum(1)
            likeness = (-kernel.gamma.item() * (lengths - 2 * vectors @ centres.T)).exp()
            logits = logits + likeness @ torch.tensor(kernel.weight).T
        return dict(zip(head.card.labels, logits.softmax(1).T, strict=True))

    return scores


def _no_definition(head: Model) -> PreconditionError:
    return PreconditionError(
        f"this version of the head '{head.name}' is neither shipped nor in `models.trained`"
    )
