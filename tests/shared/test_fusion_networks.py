"""Each network against its definition."""

import itertools

import pytest
import torch

from mirepoix.fused import SENSES, FusionCard, FusionInput
from mirepoix.networks.fusion import METHODS, Fusion
from mirepoix.networks.fusion_methods import Attention, TensorFusion
from mirepoix.networks.sensor_graph import GraphConvolution, SensorGraph


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def test_attention_is_the_published_formula_for_each_head():
    attention = Attention(Attention.Settings(heads=2, residual=False), 3, 8)
    h = torch.randn(3, 8)
    q, k, v = attention.query(h), attention.key(h), attention.value(h)
    expected = torch.zeros(3, 8)
    for i, head in itertools.product(range(3), (slice(0, 4), slice(4, 8))):
        a = torch.tensor([q[i, head] @ k[j, head] / 4**0.5 for j in range(3)]).softmax(0)
        expected[i, head] = sum(a[j] * v[j, head] for j in range(3))
    torch.testing.assert_close(attention(h[None], torch.ones(1, 3))[0], expected.flatten())


def test_tensor_fusion_is_a_linear_map_of_the_outer_product():
    fusion = TensorFusion(TensorFusion.Settings(rank=5), 2, 3)
    h = torch.randn(2, 3)
    a, b = (torch.cat([each, torch.ones(1)]) for each in h)
    u, v = (torch.cat([each, torch.ones(1, 5)]) for each in fusion.factors)
    weights = torch.einsum("or,ir,jr->oij", fusion.out.weight, u, v)
    bias = fusion.out.bias - fusion.out.weight.sum(1)
    expected = (weights * torch.outer(a, b)).sum((1, 2)) + bias
    torch.testing.assert_close(fusion(h[None], torch.ones(1, 2))[0], expected)


@pytest.mark.parametrize("method", METHODS.names())
def test_every_method_is_1024_wide_and_reads_exactly_the_senses_present(method):
    inputs = [FusionInput(modality=s, encoder=s, encoder_version="1", width=3) for s in SENSES]
    fusion = Fusion(FusionCard(method=method, inputs=inputs))
    for whitening in fusion.whitenings:
        whitening.axes.normal_()
    present = torch.tensor(list(itertools.product([0.0, 1.0], repeat=4)))
    vectors = torch.randn(16, 12)
    z = fusion(vectors, present)
    assert z.shape == (16, 1024)
    assert z.isfinite().all()
    for at in range(4):
        changed = vectors.clone()
        changed[:, 3 * at : 3 * at + 3] += 1
        assert (fusion(changed, present) != z).any(1).tolist() == present[:, at].bool().tolist()


def test_a_graph_convolution_averages_each_relations_neighbours():
    layer, nodes = GraphConvolution(4, 1), torch.randn(3, 4)
    edges = torch.tensor([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]])
    own, theirs = layer.linear.weight.split(4, 1)
    expected = nodes[0] + (own @ nodes[0] + theirs @ nodes[:2].mean(0) + layer.linear.bias).relu()
    torch.testing.assert_close(layer(nodes[None], [edges[None]])[0, 0], expected)


def test_the_sensor_graph_ignores_order_padding_and_untaught_kinds_but_not_places():
    graph = SensorGraph()
    graph.known[9] = 0
    values, kinds, places = (
        torch.randn(1, 5, 13),
        torch.tensor([[1, 4, 2, 0, 9]]),
        torch.zeros(1, 5),
    )
    whole = graph(values, kinds, places)
    order = [2, 0, 1]
    torch.testing.assert_close(graph(values[:, order], kinds[:, order], places[:, order]), whole)
    assert whole.shape == (1, 256)
    assert not torch.allclose(graph(values, kinds, torch.arange(5)[None]), whole)
