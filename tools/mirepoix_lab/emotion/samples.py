"""The windows of voice or the faces in each labelled file, and their vectors."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.linear_head import fingerprint
from mirepoix.paths import cache
from mirepoix.senses import faces
from mirepoix.senses.frames import frames
from mirepoix.senses.waves import decode, loudness_db, windows
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix.weights import Weights
from mirepoix_classification.emotion.classes import VOICE
from mirepoix_lab.datasets import readable, thinned
from mirepoix_lab.emotion.recordings import Recording, recordings
from mirepoix_lab.fitting import Table, directions, near_duplicates
from mirepoix_lab.local import NamedEncoder
from mirepoix_lab.media_files import PICTURES, SOUNDS, VIDEOS
from mirepoix_lab.progress import track
from mirepoix_lab.tasks.clips import MAX_WINDOWS, SILENT_DB
from mirepoix_lab.tasks.pictures import thumbnail
from mirepoix_vision.siglip_face import FaceStates

FACES_PER_VIDEO = 3
_MOST_KEY_FRAMES = 100
_FRAME_INTERVAL_S = 0.25
_DUPLICATE_COSINE = 0.97
_BATCH = 4


@dataclass(frozen=True)
class Samples:
    """The arrays have a row for each file."""

    files: NDArray[np.str_]
    fingerprints: NDArray[np.int64]
    labels: NDArray[np.str_]
    groups: NDArray[np.str_]
    inputs: list[Any]
    """Windows of sound, or cropped faces."""
    owners: NDArray[np.intp]
    """The row of each input's file."""

    def __getitem__(self, rows: NDArray[np.bool_]) -> Self:
        kept = rows[self.owners]
        arrays = (each[rows] for each in (self.files, self.fingerprints, self.labels, self.groups))
        inputs = [each for each, wanted in zip(self.inputs, kept, strict=True) if wanted]
        owners = (np.cumsum(rows) - 1)[self.owners[kept]]
        return type(self)(*arrays, inputs, owners)  # type: ignore[call-arg, arg-type]

    def table(self, vectors: Floats, scored: bool = True) -> Table:
        return Table.of(vectors, self.labels[self.owners], self.groups[self.owners], scored)

    def by_file(self, rows: Floats) -> Floats:
        """The mean of each file's rows."""
        counts = np.bincount(self.owners)
        means = np.add.reduceat(rows, np.cumsum(counts) - counts).T / counts.astype(np.float32)
        return np.asarray(means.T, np.float32)


def read_samples(modality: str, data: Path, split: str, weights: Weights) -> Samples:
    """Files share a group if they share a source, their bytes, or nearly the same face."""
    spoken = modality == VOICE
    listed = recordings(data, SOUNDS | VIDEOS if spoken else PICTURES, split)
    work = _windows if spoken else partial(_faces, weights=weights)
    sources = {each.file: each.source for each in listed}
    read = [
        (Recording(each.file, each.label, sources[each.file]), fingerprint(content), inputs)
        for each, content, inputs in readable(listed, work, "Reading")
    ]
    files, fingerprints, inputs = zip(*read, strict=True)
    alike: Sequence[Any] = fingerprints
    if not spoken:
        looks = directions(np.array([thumbnail(each[0]) for each in inputs]))
        alike = near_duplicates(looks, _DUPLICATE_COSINE).tolist()
    return Samples(
        np.array([str(each.file) for each in files]),
        np.array(fingerprints, np.int64),
        np.array([each.label for each in files]),
        np.array([each.source or f"alike {key}" for each, key in zip(files, alike, strict=True)]),
        [each for of_file in inputs for each in of_file],
        np.repeat(np.arange(len(files)), [len(each) for each in inputs]),
    )


def vectors_of(encoder: NamedEncoder, inputs: Sequence[Any]) -> Floats:
    """Cached by the encoder and the inputs."""
    digest = hashlib.sha256(f"{encoder.model.name} {encoder.model.version}".encode())
    for each in inputs:
        digest.update(hashlib.sha256(each.tobytes()).digest())
    file = cache() / "emotion-vectors" / f"{digest.hexdigest()[:24]}.npy"
    if not file.exists():
        batches = [inputs[at : at + _BATCH] for at in range(0, len(inputs), _BATCH)]
        encoded = np.concatenate([encoder.encode(each) for each in track(batches, "Encoding")])
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        np.save(unfinished := file.with_suffix(".partial.npy"), encoded)
        unfinished.replace(file)
    vectors: Floats = np.load(file)
    return vectors


def face_states(host: Host, faces: Sequence[Image.Image]) -> Floats:
    """The slow half of `siglip2-face`, which no training changes."""
    plugin = FaceStates(FaceStates.Settings(), host)
    plugin.load()
    return vectors_of(
        NamedEncoder(Model(name="face-states", version=plugin.version), plugin), faces
    )


def _windows(data: bytes) -> Sequence[Any]:
    if audible := [each for _, each in windows(decode(data)) if loudness_db(each) > SILENT_DB]:
        return [each.copy() for each in thinned(audible, MAX_WINDOWS)]
    raise InvalidInputError("it is silent")


def _faces(data: bytes, weights: Weights) -> Sequence[Any]:
    keys = faces.key_frames(frames(data, faces.FRAME_SIDE, _FRAME_INTERVAL_S))
    chosen = thinned([frame for _, frame in islice(keys, _MOST_KEY_FRAMES)], FACES_PER_VIDEO)
    if found := [face.picture for each in chosen for face in faces.find_faces(each, weights)[:1]]:
        return found
    raise InvalidInputError("no face was found in it")
