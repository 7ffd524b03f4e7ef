"""Graph convolutions over a kitchen's sensors."""

from pathlib import Path

import torch
from torch import Tensor, nn

from mirepoix.networks.export import Export, restored
from mirepoix.senses.traces import KINDS, MOMENTS_S

NAME = "sensor-graph"
WIDTH = 256
_HIDDEN = 96


class GraphConvolution(nn.Module):
    """h + relu(h·W0 + sum over relations of A·h·W), where each row of A averages neighbours.

    The relational form of Kipf and Welling's layer (Schlichtkrull et al. 2018).
    """

    def __init__(self, width: int, relations: int) -> None:
        super().__init__()
        self.linear = nn.Linear((1 + relations) * width, width)

    def forward(self, nodes: Tensor, edges: list[Tensor]) -> Tensor:
        means = [each @ nodes / each.sum(-1, keepdim=True).clamp(min=1) for each in edges]
        return nodes + torch.relu(self.linear(torch.cat([nodes, *means], -1)))


class SensorGraph(nn.Module):
    """Each sensor is a node, joined to those at its place and to those of its kind."""

    known: Tensor
    """The kinds that it was trained on. Others are left out, as its answer would be chance."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("known", (torch.arange(KINDS) > 0).float())
        self.kind = nn.Embedding(KINDS, 2 * _HIDDEN)
        self.trace = nn.Linear(2 * len(MOMENTS_S), _HIDDEN)
        self.node = nn.Sequential(nn.GELU(), nn.Linear(_HIDDEN, _HIDDEN), nn.GELU())
        self.layers = nn.ModuleList(GraphConvolution(_HIDDEN, 2) for _ in range(2))
        self.out = nn.Linear(_HIDDEN, WIDTH)

    def forward(self, values: Tensor, kinds: Tensor, places: Tensor) -> Tensor:
        """Takes what `senses.traces.graph_inputs` gives."""
        live = self.known[kinds]
        changes = 4 * (values - values.mean(-1, keepdim=True))
        gain, shift = self.kind(kinds).chunk(2, -1)
        # asinh keeps a fire's readings in range.
        nodes = self.node(self.trace(torch.cat([values, changes], -1).asinh()) * gain + shift)
        edges = [(each[:, :, None] == each[:, None]) * live[:, None] for each in (places, kinds)]
        for layer in self.layers:
            nodes = layer(nodes, edges)
        # The maximum, so that twenty calm sensors do not outvote one that is alarmed.
        return (nn.functional.softplus(self.out(nodes)) * live[..., None]).amax(1)


def load(folder: Path) -> SensorGraph:
    return restored(SensorGraph(), folder, NAME)


def export(folder: Path) -> Export:
    example = {
        "values": torch.zeros(2, 3, len(MOMENTS_S)),
        "kinds": torch.ones(2, 3, dtype=torch.int64),
        "places": torch.zeros(2, 3, dtype=torch.int64),
    }
    return Export(load(folder), example, dict.fromkeys(example, (0, 1)))
