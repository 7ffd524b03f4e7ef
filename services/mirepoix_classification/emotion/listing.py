"""Describes a preset's weights from their cards, and loads none."""

from collections.abc import Iterator
from pathlib import Path

from mirepoix import inventory
from mirepoix.encoding.added import encoder_read_by
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix.weights import SHIPPED, Weights, version_of
from mirepoix_classification.emotion.classes import CAPSULE, DIALOGUE, HEAD_FILES, PRESETS

FACE_FINDER = "face-finder"
_PURPOSES = {
    **{file: f"emotion in the {modality}" for modality, file in HEAD_FILES.items()},
    DIALOGUE: "emotion in dialogue",
    CAPSULE: "emotion from the modalities together",
}


def emotion_models(preset: str, weights: Weights) -> Iterator[ModelInfo]:
    """Each head, and its encoder's own weights, which bear the encoder's name."""
    if folder := inventory.chosen_folder(weights, FACE_FINDER, (weights.folder, SHIPPED)):
        yield _described(FACE_FINDER, "part", "finding faces", folder, weights)
    listed = set()
    for file, purpose in _PURPOSES.items():
        if not (
            folder := inventory.chosen_folder(weights, file, (weights.folder, PRESETS[preset]))
        ):
            continue
        for name, kind in ((file, "head"), (encoder_read_by(folder, file), "part")):
            if name not in listed and (folder / f"{name}.json").exists():
                listed.add(name)
                use = purpose if kind == "head" else f"features for {purpose}"
                yield _described(name, kind, use, folder, weights)


def _described(name: str, kind: str, purpose: str, folder: Path, weights: Weights) -> ModelInfo:
    info = inventory.of_weights(name, kind, weights, folder)
    info.purpose = purpose
    info.version = "" if info.left_out else version_of(folder, name)
    return info
