"""SigLIP 2's two towers. Both give unit vectors in one space."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import SiglipTextModel, SiglipVisionModel

from mirepoix.networks.export import Export
from mirepoix.networks.quantise import quantise
from mirepoix.weights import SHIPPED

INT8_RANGES = SHIPPED / "siglip2-int8.safetensors"


class ImageTower(nn.Module):
    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.tower = SiglipVisionModel.from_pretrained(backbone)

    def forward(self, pixels: Tensor) -> Tensor:
        """`pixels` is uint8 RGB, (batch, 224, 224, 3): a quarter of the bytes of floats."""
        return nn.functional.normalize(self.tower(pixel_values=_scaled(pixels)).pooler_output)

    def patches(self, pixels: Tensor, layers: int) -> Tensor:
        """Each patch's state after the first `layers`, (batch, 196, 768)."""
        states: Tensor = self.tower.embeddings(_scaled(pixels))
        for layer in self.tower.encoder.layers[:layers]:
            states = layer(states, None)
        return states.float()

    def finish(self, patches: Tensor, layers: int) -> Tensor:
        """The rest of `forward`, from what `patches` gave."""
        states = patches.to(self.tower.dtype)
        for layer in self.tower.encoder.layers[layers:]:
            states = layer(states, None)
        return nn.functional.normalize(self.tower.head(self.tower.post_layernorm(states)).float())


def _scaled(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


class TextTower(nn.Module):
    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.tower = SiglipTextModel.from_pretrained(backbone)

    def forward(self, tokens: Tensor) -> Tensor:
        return nn.functional.normalize(self.tower(input_ids=tokens).pooler_output)


def image(backbone: Path) -> Export:
    pixels = torch.zeros(2, 224, 224, 3, dtype=torch.uint8)
    return Export(ImageTower(backbone), {"pixels": pixels}, {"pixels": [0]})


def image_int8(backbone: Path) -> Export:
    export = image(backbone)
    quantise(export.module, load_file(INT8_RANGES))
    return export


def text(backbone: Path) -> Export:
    return Export(
        TextTower(backbone),
        {"tokens": torch.zeros(2, 64, dtype=torch.int64)},
        {"tokens": [0]},
        {"tokenizer.json": (backbone / "tokenizer.json").read_bytes()},
    )
