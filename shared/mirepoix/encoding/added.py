"""The encoders that a model folder brings with it."""

from pathlib import Path
from typing import Any

from pydantic import Field

from mirepoix.fused import SITUATION, Sense
from mirepoix.weights import About, Weights, read_card

RECORD = "encoders"
EMOTION = "emotion-"
"""Starts the names of the heads whose encoders run only where emotion is asked for."""


class AddedEncoder(About):
    name: str
    modality: Sense
    plugin: str
    settings: dict[str, Any] = Field(default_factory=dict)
    files: dict[str, Path] = Field(default_factory=dict)
    """More of its settings: paths within the folder, so that the folder can move."""

    def settings_in(self, folder: Path) -> dict[str, Any]:
        return self.settings | {key: folder / path for key, path in self.files.items()}


class _Record(About):
    encoders: list[AddedEncoder]


class _Reader(About):
    encoder: str = ""


def added_to(folder: Path | None) -> list[AddedEncoder]:
    """By `mirepoix models add`, the latest last."""
    if folder is None or not (folder / f"{RECORD}.json").exists():
        return []
    return read_card(_Record, folder, RECORD).encoders


def add_to(folder: Path, encoder: AddedEncoder) -> None:
    """It takes the place of any that has its name."""
    record = _Record(
        encoders=[*(each for each in added_to(folder) if each.name != encoder.name), encoder]
    )
    text = record.model_dump_json(indent=1, include={"format", "encoders"})
    (folder / f"{RECORD}.json").write_text(text + "\n", encoding="utf-8")


def read_by_heads(weights: Weights) -> list[str]:
    """The names of the encoders that the user's heads were trained on."""
    if (folder := weights.folder) is None:
        return []
    names = sorted(each.stem for each in folder.glob("*.safetensors"))
    encoders = (
        encoder_read_by(folder, name)
        for name in names
        if name != SITUATION and not name.startswith(EMOTION) and weights.find(name) == folder
    )
    return list(filter(None, encoders))


def encoder_read_by(folder: Path, name: str) -> str:
    """Empty for weights that are no head."""
    return read_card(_Reader, folder, name).encoder
