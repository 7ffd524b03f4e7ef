"""Moments as arrays: one embedding of each sense, with the labels."""

import random
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mirepoix.encoding import Encoder
from mirepoix.errors import InvalidInputError
from mirepoix.fused import SENSES, FusionInput, Sense
from mirepoix.senses.waves import decode
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.observation_pb2 import Media, Observation
from mirepoix.vectors import Floats, pack, unpack
from mirepoix_lab.episodes.embeddings import Embeddings
from mirepoix_lab.episodes.format import Manifest, Span
from mirepoix_lab.fusing.moments import Moment
from mirepoix_lab.progress import note, track
from mirepoix_lab.simulation.sounds import as_wav
from mirepoix_sensor.windows import Series

MAX_AGE_S = 20
"""As long as an input stays in a context by default."""
NOISE, MASKED = 0.2, 0.15
_SENSOR_BATCH = 64


@dataclass(frozen=True)
class Column:
    """One sense's embeddings. Episodes share media, so each distinct vector is held once."""

    made_by: FusionInput
    vectors: Floats
    rows: NDArray[np.int64]
    """For each example, its vector. -1 where the sense is absent."""


@dataclass(frozen=True)
class Examples:
    columns: Mapping[Sense, Column]
    labels: Sequence[Span]
    manifests: Sequence[Manifest]
    episodes: Sequence[str]

    def __len__(self) -> int:
        return len(self.labels)

    def where(self, chosen: Sequence[bool] | NDArray[np.bool_]) -> Self:
        kept = np.flatnonzero(chosen).tolist()
        return type(self)(
            {sense: replace(each, rows=each.rows[kept]) for sense, each in self.columns.items()},
            [self.labels[at] for at in kept],
            [self.manifests[at] for at in kept],
            [self.episodes[at] for at in kept],
        )

    def tagged(self, tag: str) -> NDArray[np.bool_]:
        return np.array([tag in each.tags for each in self.manifests], bool)

    def has(self, sense: Sense) -> NDArray[np.bool_]:
        return self.columns[sense].rows >= 0 if sense in self.columns else np.zeros(len(self), bool)

    def only(self, senses: Sequence[Sense]) -> Self:
        return replace(self, columns={k: v for k, v in self.columns.items() if k in senses})


class Encoding:
    """Makes examples with the last encoder that each service runs, unless it is told which."""

    def __init__(self, embeddings: Embeddings, chosen: Mapping[Sense, str] = {}) -> None:
        self._embeddings = embeddings
        self._chosen = chosen

    def examples(
        self, moments: Sequence[Moment], doing: str, noisy: bool = False, masked: bool = False
    ) -> Examples:
        found: dict[Sense, list[bytes]] = {"vision": [], "audio": [], "text": []}
        for moment in track(moments, doing):
            newest = {sense: vector for _, sense, vector in sorted(self._media(moment, noisy))}
            for sense, vectors in found.items():
                vectors.append(newest.get(sense, b""))
        columns: dict[Sense, Column] = {}
        for sense, vectors in found.items():
            if any(vectors):
                columns[sense] = _column(sense, *self._encoder(sense), vectors)
        windows = [each.series for each in moments]
        if any(windows):
            columns |= sensor_column(
                *self._encoder("sensor"), _masked(windows) if masked else windows
            )
        return Examples(
            columns,
            [each.labels for each in moments],
            [each.episode.manifest for each in moments],
            [str(each.episode.folder) for each in moments],
        )

    def _encoder(self, sense: Sense) -> tuple[str, Encoder[Any]]:
        running = self._embeddings.models.service(sense).encoders
        name = self._chosen.get(sense, list(running)[-1])
        if name not in running:
            raise InvalidInputError(f"the fusion reads '{name}', which {sense}.encoders leaves out")
        return name, running[name]

    def _media(self, moment: Moment, noisy: bool) -> Iterator[tuple[float, Sense, bytes]]:
        for sense, event in moment.media.items():
            change: Callable[[Observation], Observation] | None
            change = with_noise if noisy and sense == "audio" else None
            try:
                encoding = self._embeddings.of(moment.episode.observation(event), change)
            except InvalidInputError as error:
                what = event.picture or event.sound or "text"
                note(f"Skipping {what} in {moment.episode.folder}: {error}")
                continue
            for each in encoding.embeddings:
                at_s, made = event.offset_s + each.offset_s, _sense_of(each)
                recent = 0 <= moment.offset_s - at_s <= MAX_AGE_S
                if recent and each.encoder.name == self._encoder(made)[0]:
                    yield at_s, made, each.vector


def sensor_column(
    name: str, encoder: Encoder[Sequence[Series]], windows: Sequence[Sequence[Series]]
) -> dict[Sense, Column]:
    """Empty if there are no readings."""
    vectors = [b""] * len(windows)
    live = [at for at, each in enumerate(windows) if each]
    for start in range(0, len(live), _SENSOR_BATCH):
        batch = live[start : start + _SENSOR_BATCH]
        for at, vector in zip(batch, encoder.encode([windows[at] for at in batch]), strict=True):
            vectors[at] = pack(vector) if vector.any() else b""
    return {"sensor": _column("sensor", name, encoder, vectors)} if any(vectors) else {}


def _column(sense: Sense, name: str, encoder: Encoder[Any], vectors: Sequence[bytes]) -> Column:
    distinct = {each: at for at, each in enumerate(dict.fromkeys(filter(None, vectors)))}
    stacked = np.stack([unpack(each) for each in distinct])
    made_by = FusionInput(
        modality=sense, encoder=name, encoder_version=encoder.version, width=stacked.shape[1]
    )
    return Column(made_by, stacked, np.array([distinct.get(each, -1) for each in vectors]))


def with_noise(observation: Observation) -> Observation:
    """White noise at a fifth of the sound's own level."""
    wave = decode(observation.sound.data)
    noise = np.random.default_rng(zlib.crc32(observation.sound.data)).normal(size=len(wave))
    return Observation(sound=Media(data=as_wav(wave + np.float32(NOISE * wave.std() * noise))))


def _masked(windows: Sequence[Sequence[Series]]) -> list[list[Series]]:
    draws = random.Random(0)
    return [[each for each in window if draws.random() >= MASKED] for window in windows]


def _sense_of(embedding: Embedding) -> Sense:
    return SENSES[embedding.modality - 1]
