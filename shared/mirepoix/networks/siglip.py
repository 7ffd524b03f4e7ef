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
FACE_FROM_LAYER = 8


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


class FaceTower(ImageTower):
    """The picture's vector, and the last four layers' mean states about the eyes and the mouth."""

    def forward(self, pixels: Tensor) -> Tensor:
        states, kept = self.patches(pixels, FACE_FROM_LAYER), []
        for layer in self.tower.encoder.layers[FACE_FROM_LAYER:]:
            states = layer(states, None)
            kept.append(nn.functional.layer_norm(states, states.shape[-1:]))
        grid = torch.stack(kept).mean(0).unflatten(1, (14, 14))
        eyes, mouth = grid[:, 2:8, 2:12].mean((1, 2)), grid[:, 8:, 4:10].mean((1, 2))
        return torch.cat([self.finish(states, len(self.tower.encoder.layers)), eyes, mouth], 1)


def _scaled(pixels: Tensor) -> Tensor:
    # TensorRT can do nothing with bytes but cast them.
    return pixels.float().permute(0, 3, 1, 2) / 127.5 - 1


class TextTower(nn.Module):
    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.tower = SiglipTextModel.from_pretrained(backbone)

    def forward(self, tokens: Tensor) -> Tensor:
        return nn.functional.normalize(self.tower(input_ids=tokens).pooler_output)


def image(backbone: Path, tower: type[ImageTower] = ImageTower) -> Export:
    pixels = torch.zeros(2, 224, 224, 3, dtype=torch.uint8)
    return Export(tower(backbone), {"pixels": pixels}, {"pixels": [0]})


def image_int8(backbone: Path, tower: type[ImageTower] = ImageTower) -> Export:
    export = image(backbone, tower)
    quantise(export.module, load_file(INT8_RANGES))
    return export


def face(backbone: Path) -> Export:
    return image(backbone, FaceTower)


def face_int8(backbone: Path) -> Export:
    return image_int8(backbone, FaceTower)


def text(backbone: Path) -> Export:
    return Export(
        TextTower(backbone),
        {"tokens": torch.zeros(2, 64, dtype=torch.int64)},
        {"tokens": [0]},
        {"tokenizer.json": (backbone / "tokenizer.json").read_bytes()},
    )
