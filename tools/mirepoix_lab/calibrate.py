"""Measures the ranges that SigLIP 2's int8 export needs: `python -m mirepoix_lab.calibrate`.

Users lack our photos, so the ranges are measured once and shipped.
"""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from mirepoix.inference.catalogue import SIGLIP
from mirepoix.inference.exports import backbone_folder
from mirepoix.networks.quantise import Int8Linear
from mirepoix.networks.siglip import INT8_RANGES, ImageTower
from mirepoix.senses.frames import frames, pixels
from mirepoix_lab.media_files import PHOTOS, files_under
from mirepoix_lab.progress import note, track

PHOTOS_PER_FOLDER = 48
MAX_ERROR = 0.035
"""A layer stays in floats if int8 would move its output by more than this share."""


@torch.no_grad()
def calibrate(folders: list[Path]) -> None:
    chooser = random.Random(0)
    files = [
        file
        for folder in folders
        for file in chooser.sample(files_under(folder, PHOTOS), PHOTOS_PER_FOLDER)
    ]
    chooser.shuffle(files)
    photos = torch.from_numpy(pixels([next(frames(f.read_bytes(), 224, 1))[1] for f in files]))
    tower = ImageTower(backbone_folder(SIGLIP, {}, note)).eval()
    layers = {
        name: layer
        for name, layer in tower.named_modules()
        if isinstance(layer, nn.Linear) and ".encoder.layers." in name
    }

    def watch(batches: list[Tensor], measure: Callable[[str, Tensor, Tensor], None]) -> None:
        hooks = [
            layer.register_forward_hook(lambda _, given, out, n=name: measure(n, given[0], out))
            for name, layer in layers.items()
        ]
        for batch in track(batches, "Measuring"):
            tower(batch)
        for hook in hooks:
            hook.remove()

    seen: dict[str, list[Tensor]] = {name: [] for name in layers}

    def record_range(name: str, inputs: Tensor, _: Tensor) -> None:
        rows = inputs.flatten(0, 1)
        seen[name].append(torch.stack([rows.amin(0), rows.amax(0), rows.mean(0)]))

    watch(list(photos.split(8)), record_range)
    ranges = {}
    for name, batches in seen.items():
        lows, highs, means = torch.stack(batches, 1)
        ranges[name] = torch.stack([lows.amin(0), highs.amax(0), means.mean(0)])

    def drop_if_harmed(name: str, inputs: Tensor, outputs: Tensor) -> None:
        error = Int8Linear(layers[name], ranges[name]).simulate(inputs) - outputs
        signal = outputs - outputs.mean((0, 1))
        if (error.norm(dim=-1) / signal.norm(dim=-1)).mean() > MAX_ERROR:
            del ranges[name]

    watch([photos[:16]], drop_if_harmed)
    INT8_RANGES.parent.mkdir(exist_ok=True)
    save_file(ranges, INT8_RANGES)
    card = {
        "command": "make weights",
        "data": f"{PHOTOS_PER_FOLDER} photos from each of: {', '.join(map(str, folders))}",
        "licence": "Holds only each channel's range. Ingredients: Klasson et al., MIT. Fire: "
        "CONFIRE, non-commercial. Meals (Menu-Match) and food states: none stated.",
        "non_commercial": True,
        "limits": "Activations beyond these ranges are clipped. `make bench` measures the accuracy "
        "against fp32.",
        "kept_in_floats": sorted(layers.keys() - ranges.keys()),
    }
    INT8_RANGES.with_suffix(".json").write_text(json.dumps(card, indent=1) + "\n")


if __name__ == "__main__":
    calibrate([Path(argument) for argument in sys.argv[1:]])
