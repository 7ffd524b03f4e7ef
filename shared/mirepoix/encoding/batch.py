"""Encodes the parts of many observations together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from mirepoix.encoding import Encoder
from mirepoix.errors import InvalidInputError, MirepoixError
from mirepoix.messages import seconds, timestamp
from mirepoix.runner.call import Call
from mirepoix.v1.embedding_pb2 import NOVELTY_FRESH, Modality, Model, Novelty, SensorTrace
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.vectors import Floats, pack

MAX_PARTS = 40_000
"""Their embeddings are all held until the reply. An hour of video has 7,200 by default."""

InputT = TypeVar("InputT")


@dataclass(eq=False)
class Sample(Generic[InputT]):
    """An input that is encoded once, however many parts stand on it."""

    input: InputT | None
    """Let go of once it is encoded, as each camera's key frame stays in memory."""
    vectors: Mapping[str, bytes] | None = None


@dataclass(frozen=True)
class Part(Generic[InputT]):
    """A frame of a video, a window of a sound, or the whole of anything else."""

    sample: Sample[InputT] | None
    """None when there is nothing to encode."""
    novelty: Novelty.ValueType = NOVELTY_FRESH
    offset_s: float = 0
    source: str | None = None
    """In place of the observation's source."""
    traces: Sequence[SensorTrace] = ()


def checked_rows(name: str, encoder: Encoder[InputT], inputs: Sequence[InputT]) -> Floats:
    rows = np.asarray(encoder.encode(inputs), np.float32)
    if rows.ndim != 2 or len(rows) != len(inputs) or not rows.size or not np.isfinite(rows).all():
        raise MirepoixError(f"the encoder '{name}' did not give one finite row for each input")
    return rows


class Batch(Generic[InputT]):
    """Holds at most `size` inputs at a time, so a long video needs no more memory than a short."""

    def __init__(
        self,
        modality: Modality.ValueType,
        encoders: Mapping[str, Encoder[InputT]],
        size: int,
        call: Call,
        all_traces: bool = True,
    ) -> None:
        """Without `all_traces`, only each kitchen's last observation keeps them."""
        self._traced: dict[str, Encoding] | None = None if all_traces else {}
        self._modality = modality
        self._encoders = encoders
        self._size = size
        self._call = call
        self._parts = 0
        self._added: list[tuple[Observation, Encoding]] = []
        self._waiting: list[tuple[Observation, Encoding, Part[InputT]]] = []

    def add(self, observation: Observation, parts: Iterable[Part[InputT]]) -> None:
        """If `parts` raises, this observation is left out and the others are unharmed."""
        encoding = Encoding()
        for part in parts:
            self._parts += 1
            if self._parts > MAX_PARTS:
                raise InvalidInputError(f"send at most {MAX_PARTS:,} frames or windows at once")
            if len(self._waiting) >= self._size:
                self._encode_waiting()
            self._waiting.append((observation, encoding, part))
        self._added.append((observation, encoding))

    def finish(self) -> list[tuple[Observation, Encoding]]:
        self._encode_waiting()
        return self._added

    def _encode_waiting(self) -> None:
        self._call.check()
        new = {
            part.sample: given
            for _, _, part in self._waiting
            if part.sample and (given := part.sample.input) is not None
        }
        if new:
            rows = {name: self._run(name, list(new.values())) for name in self._encoders}
            for index, sample in enumerate(new):
                sample.vectors = {name: vectors[index] for name, vectors in rows.items()}
                sample.input = None
        for waiting in self._waiting:
            self._embed(*waiting)
        self._waiting.clear()

    def _run(self, name: str, inputs: list[InputT]) -> list[bytes]:
        return [pack(vector) for vector in checked_rows(name, self._encoders[name], inputs)]

    def _embed(self, observation: Observation, encoding: Encoding, part: Part[InputT]) -> None:
        vectors = (part.sample.vectors if part.sample else None) or {}
        if part.traces and observation.kitchen and self._traced is not None:
            for earlier in self._traced.get(observation.kitchen, encoding).embeddings:
                earlier.ClearField("traces")
            self._traced[observation.kitchen] = encoding
        for name, encoder in self._encoders.items():
            encoding.embeddings.add(
                kitchen=observation.kitchen,
                source=observation.source if part.source is None else part.source,
                observation_id=observation.id,
                event_time=timestamp(seconds(observation.event_time) + part.offset_s),
                offset_s=part.offset_s,
                late=observation.late,
                parent_id=observation.parent_id,
                modality=self._modality,
                encoder=Model(name=name, version=encoder.version),
                novelty=part.novelty,
                vector=vectors.get(name, b""),
                traces=part.traces,
            )
