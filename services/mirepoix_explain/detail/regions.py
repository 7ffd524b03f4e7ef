"""A picture's regions. A removed one is filled with the picture's mean colour."""

from functools import cached_property
from itertools import islice, product
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from mirepoix.inference.catalogue import SIGLIP, SIGLIP_IMAGE, SIGLIP_IMAGE_INT8
from mirepoix.senses.frames import frames, pixels
from mirepoix.v1.explanation_pb2 import Attribution, Region
from mirepoix_explain.detail.backbones import frozen
from mirepoix_explain.detail.parts import Parts
from mirepoix_explain.means import Means

if TYPE_CHECKING:
    from mirepoix.networks.siglip import ImageTower

_FRAME_SIDE = 336
_SIDE, _PATCHES = 224, 14
LAYER = 6
"""Gradients are taken at the patches' states here, halfway up. At the pixels they are so noisy
that they rank regions worse, at twice the cost."""


class Regions(Parts):
    max_steps = 64
    max_scores = 160
    batch = 8
    # The decision's vector may be from int8, and from the key frame before this one.
    max_drift = 0.45

    def __init__(self, data: bytes, offset_s: float, across: int, means: Means) -> None:
        # At this interval, a video's second frame is the one that was encoded.
        found = frames(data, _FRAME_SIDE, offset_s)
        *_, (_, self.backdrop) = islice(found, 2 if offset_s else 1)
        self._means = means
        self._across = across
        self._pixels = torch.tensor(pixels([self.backdrop]))
        self._blank = self._pixels.float().mean((1, 2), keepdim=True).round().byte()
        edges = np.linspace(0, 1, across + 1)
        self.places = [
            Attribution(
                region=Region(left=edges[x], top=edges[y], right=edges[x + 1], bottom=edges[y + 1])
            )
            for y, x in product(range(across), repeat=2)
        ]

    def encode(self, gates: Tensor) -> Tensor:
        """On the vision service's own network, which is three times as quick as torch."""
        inference = self._means.host.inference
        session = inference.load(SIGLIP_IMAGE_INT8 if inference.has_exact_int8() else SIGLIP_IMAGE)
        kept = self._spread(gates, _SIDE)[..., None] > 0.5
        covered = torch.where(kept, self._pixels, self._blank)
        return torch.tensor(session.run({"pixels": covered.numpy()})[0])

    def fade(self, gates: Tensor) -> Tensor:
        blank, whole = self._ends
        kept = self._spread(gates, _PATCHES).flatten(1)[..., None]
        return self._tower.finish(blank + kept * (whole - blank), LAYER)

    @cached_property
    def _tower(self) -> "ImageTower":
        from mirepoix.networks.siglip import ImageTower

        tower = frozen(ImageTower, SIGLIP, self._means)
        return tower.bfloat16() if torch.cpu._is_avx512_bf16_supported() else tower

    @cached_property
    def _ends(self) -> tuple[Tensor, ...]:
        both = torch.cat([self._blank.expand_as(self._pixels), self._pixels])
        return tuple(self._tower.patches(both, LAYER).split(1))

    def _spread(self, gates: Tensor, side: int) -> Tensor:
        region = (torch.arange(side) * self._across) // side
        return gates.reshape(-1, self._across, self._across)[:, region][:, :, region]
