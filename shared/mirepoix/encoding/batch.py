"""Encodes the parts of many observations together."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from mirepoix.encoding import Encoder
from mirepoix.encoding.gathering import Gathering
from mirepoix.errors import InvalidInputError, MirepoixError, UnavailableError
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


@dataclass(frozen=True)
class Packing(Generic[InputT]):
    """An encoder as a batch needs it."""

    model: Model
    vectors: Gathering[InputT, bytes]


def packed_rows(name: str, encoder: Encoder[InputT], inputs: Sequence[InputT]) -> list[bytes]:
    return [pack(vector) for vector in checked_rows(name, encoder, inputs)]


class Batch(Generic[InputT]):
    """Inputs are encoded while the next are decoded.

    It holds at most `size` of them at a time, so a long video needs no more memory than a short.
    """

    def __init__(
        self,
        modality: Modality.ValueType,
        encoders: Mapping[str, Packing[InputT]],
        size: int,
        group: int,
        call: Call,
        live: bool,
    ) -> None:
        """Inputs go to the encoders `group` at a time.

        A `live` batch holds many kitchens' observations, so it leaves out those that an encoder
        fails on, and keeps the error as `failure`. Any other is one reply, in which only each
        kitchen's last observation keeps its traces.
        """
        self._traced: dict[str, Encoding] | None = None if live else {}
        self._live = live
        self.failure: Exception | None = None
        self._failed: set[int] = set()
        self._modality = modality
        self._encoders = encoders
        self._size = size
        self._group = group
        self._call = call
        self._parts = 0
        self.encoded = 0
        self._added: list[tuple[Observation, Encoding]] = []
        self._waiting: deque[tuple[Observation, Encoding, Part[InputT]]] = deque()
        self._held: dict[Sample[InputT], InputT] = {}
        self._unstarted: list[Sample[InputT]] = []
        self._started: deque[tuple[list[Sample[InputT]], dict[str, Future[list[bytes]]]]] = deque()

    def add(self, observation: Observation, parts: Iterable[Part[InputT]]) -> None:
        """If `parts` raises, this observation is left out and the others are unharmed."""
        encoding = Encoding()
        # Before the gate sees a frame: tried again after an outage, it would pass for unchanged.
        self._settle(self._size - 1)
        for index, part in enumerate(parts):
            self._parts += 1
            if self._parts > MAX_PARTS:
                raise InvalidInputError(f"send at most {MAX_PARTS:,} frames or windows at once")
            if not self._parts % self._group:
                self._call.check()
            if index:
                self._settle(self._size - 1)
            self._waiting.append((observation, encoding, part))
            sample = part.sample
            if sample and sample not in self._held and (given := sample.input) is not None:
                self._held[sample] = given
                self._unstarted.append(sample)
                if len(self._unstarted) >= self._group:
                    self._start()
        self._added.append((observation, encoding))

    def finish(self) -> list[tuple[Observation, Encoding]]:
        self._settle(0)
        return [each for each in self._added if id(each[1]) not in self._failed]

    def cancel(self) -> None:
        """Withdraw what the encoders have not begun."""
        for _, futures in self._started:
            for each in futures.values():
                each.cancel()
        self._started.clear()

    def _start(self) -> None:
        samples, self._unstarted = self._unstarted, []
        inputs = [self._held[each] for each in samples]
        futures = {
            name: each.vectors.submit(inputs, self._live) for name, each in self._encoders.items()
        }
        self._started.append((samples, futures))

    def _settle(self, most_held: int) -> None:
        while len(self._held) > most_held:
            self._call.check()
            if self._unstarted and not (most_held and self._started):
                self._start()
            samples, futures = self._started[0]
            try:
                rows = {name: each.result() for name, each in futures.items()}
            except UnavailableError:
                self.cancel()
                self._unstarted = list(self._held)  # To be tried again.
                raise
            except Exception as error:
                if not self._live:
                    raise
                self.failure = error
            else:
                for index, sample in enumerate(samples):
                    sample.vectors = {name: vectors[index] for name, vectors in rows.items()}
                    sample.input = None
            self._started.popleft()
            self.encoded += len(samples)
            for sample in samples:
                del self._held[sample]
        while self._waiting and self._waiting[0][2].sample not in self._held:
            self._embed(*self._waiting.popleft())

    def _embed(self, observation: Observation, encoding: Encoding, part: Part[InputT]) -> None:
        if part.sample and part.sample.vectors is None:
            self._failed.add(id(encoding))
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
                encoder=encoder.model,
                novelty=part.novelty,
                vector=vectors.get(name, b""),
                traces=part.traces,
            )
