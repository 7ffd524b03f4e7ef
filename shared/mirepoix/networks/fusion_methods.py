"""Ways to fuse modalities' features: the plugins of `mirepoix.fusion`.

One is a torch module with a nested `Settings` class, built as `Method(settings, count, width)`.
It takes `features`, (batch, count, width), which are zero where `present`, (batch, count), is 0.
It gives `z`, (batch, count · width). Any subset of the modalities may be present.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from mirepoix.options import Options


class Attention(nn.Module):
    """a_ij = softmax over j of (h_i·Wq)·(h_j·Wk) / sqrt(d); z_i = sum over j of a_ij·(h_j·Wv)."""

    class Settings(Options):
        heads: int = Field(4, ge=1, le=64, description="It must divide the width.")
        residual: bool = Field(True, description="Adds h_i to z_i, which the paper does not.")

    def __init__(self, settings: Settings, count: int, width: int) -> None:
        super().__init__()
        self._settings = settings
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        query, key, value = (
            layer(features).unflatten(-1, (self._settings.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        scores = query @ key.mT / query.shape[-1] ** 0.5 + (present[:, None, None] - 1) * 1e4
        mixed: Tensor = (scores.softmax(-1) @ value).transpose(1, 2).flatten(2) * present[..., None]
        return (mixed + features if self._settings.residual else mixed).flatten(1)


class Concatenation(nn.Module):
    """The features side by side, plus what one hidden layer makes of them all."""

    Settings = Options

    def __init__(self, settings: Options, count: int, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            nn.Linear(count * width, width), nn.GELU(), nn.Linear(width, count * width)
        )

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        joined = features.flatten(1)
        return joined + torch.as_tensor(self.mix(joined))


class TensorFusion(nn.Module):
    """A linear map of the outer product of every [h_i, 1], in low rank (Liu et al. 2018)."""

    class Settings(Options):
        rank: int = Field(512, ge=1, le=4096, description="How many rank-one terms.")

    def __init__(self, settings: Settings, count: int, width: int) -> None:
        super().__init__()
        self.factors = nn.Parameter(torch.randn(count, width, settings.rank) * 0.5 / width**0.5)
        self.out = nn.Linear(settings.rank, count * width)

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        terms = 1 + torch.einsum("bmw,mwr->bmr", features, self.factors)
        return torch.as_tensor(self.out(terms.prod(1) - 1))


class GraphFusion(nn.Module):
    """A graph convolution over the modalities present, with a learned weight on each edge."""

    Settings = Options

    def __init__(self, settings: Options, count: int, width: int) -> None:
        super().__init__()
        self.edges = nn.Parameter(torch.zeros(count, count))
        self.linear = nn.Linear(2 * width, width)

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        neighbours = (self.edges + (present[:, None] - 1) * 1e4).softmax(-1) @ features
        update = nn.functional.gelu(self.linear(torch.cat([features, neighbours], -1)))
        return (features + update * present[..., None]).flatten(1)


class Late(nn.Module):
    """The product rule: each modality is trained alone, and a linear head adds their logits."""

    Settings = Options
    trained_apart = True

    def __init__(self, settings: Options, count: int, width: int) -> None:
        super().__init__()

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        return features.flatten(1)
