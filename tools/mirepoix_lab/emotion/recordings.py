"""Labelled voices and faces: MELD's clips, RAVDESS's names, or one subfolder for each emotion."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mirepoix.errors import InvalidInputError
from mirepoix_classification.emotion.classes import EMOTIONS
from mirepoix_lab.datasets import SPLITS, Example, class_folders
from mirepoix_lab.emotion import meld
from mirepoix_lab.media_files import files_under
from mirepoix_lab.progress import note

CALM = "calm"
_RAVDESS = re.compile(r"0[1-3]-0[12]-0(?P<emotion>[1-8])(-0[12]){3}-(?P<actor>\d\d)\b")
_RAVDESS_EMOTIONS = ("neutral", "calm", "joy", "sadness", "anger", "fear", "disgust", "surprise")
_EMOTION_OF = {each: each for each in EMOTIONS} | {
    "angry": "anger",
    "calm": "neutral",
    "disgusted": "disgust",
    "fearful": "fear",
    "happiness": "joy",
    "happy": "joy",
    "sad": "sadness",
    "surprised": "surprise",
}
_ACTORS_IN_VAL = 1 / 5


@dataclass(frozen=True)
class Recording(Example):
    source: str
    """The actor or the dialogue. Empty where the layout does not say."""


def recordings(data: Path, suffixes: Collection[str], split: str) -> list[Recording]:
    """Where RAVDESS has no `train` and `val` folders, its last fifth of actors is `val`."""
    if meld.is_meld(data) and meld.has_clips(data):
        clips = meld.clips(data, split)
        return [Recording(each.clip, each.label, f"dialogue {each.dialogue}") for each in clips]
    files = files_under(data, suffixes)
    folders = {part.lower() for file in files for part in file.relative_to(data).parent.parts}
    if files and not folders & _EMOTION_OF.keys() and any(_RAVDESS.match(f.stem) for f in files):
        return _by_name(data, files, split)
    examples = class_folders(data, suffixes, split)
    return [Recording(each.file, _emotion(each.label), _source(each)) for each in examples]


def is_calm(file: Path) -> bool:
    """By its RAVDESS name, or its subfolder's."""
    name = _RAVDESS.match(file.stem)
    return (
        _RAVDESS_EMOTIONS[int(name["emotion"]) - 1] if name else file.parent.name.lower()
    ) == CALM


def _by_name(data: Path, files: list[Path], split: str) -> list[Recording]:
    found = [
        Recording(file, _emotion(_RAVDESS_EMOTIONS[int(name["emotion"]) - 1]), _actor(name))
        for file in files
        if (name := _RAVDESS.match(file.stem))
    ]
    if len(found) < len(files):
        note(f"Skipping {len(files) - len(found):,} files whose names are not RAVDESS's")
    tops = [each.file.relative_to(data).parts[0].lower() for each in found]
    if set(tops) & set(SPLITS["train"]) and set(tops) & set(SPLITS["val"]):
        return [each for each, top in zip(found, tops, strict=True) if top in SPLITS[split]]
    actors = sorted({each.source for each in found})
    held = actors[len(actors) - round(len(actors) * _ACTORS_IN_VAL) :]
    if not held:
        return found
    note(f"Kept for evaluation: {', '.join(held)}")
    return [each for each in found if (each.source in held) == (split == "val")]


def _emotion(name: str) -> str:
    if emotion := _EMOTION_OF.get(name.lower()):
        return emotion
    raise InvalidInputError(f"the subfolder '{name}' is not one of {', '.join(EMOTIONS)}")


def _source(example: Example) -> str:
    if name := _RAVDESS.match(example.file.stem):
        return _actor(name)
    return example.recording if example.recording != example.file.stem else ""


def _actor(name: re.Match[str]) -> str:
    return f"actor {name['actor']}"
