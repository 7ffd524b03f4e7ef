"""Decodes the bus's frames on every core, ahead of the one thread that takes them in order."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from mirepoix.inference import cores
from mirepoix.priority import give_way
from mirepoix.senses.frames import JPEG
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_vision.key_frames import Shot

MAX_BYTES = 1 << 20
"""Enough for a camera's frame. Larger files, and videos, would take too much memory together."""
MAX_THREADS = 4
"""More would only wait for Python's lock."""


class Previews:
    def __init__(self, shots_of: Callable[[bytes], Iterator[Shot]]) -> None:
        self._shots_of = shots_of
        self._threads = ThreadPoolExecutor(
            min(cores(), MAX_THREADS), "decoding", initializer=give_way
        )
        self._started: dict[str, tuple[bytes, Future[list[Shot]]]] = {}

    def start(self, observations: Iterable[Observation]) -> None:
        self._started = {
            each.id: (data, self._threads.submit(list, self._shots_of(data)))
            for each in observations
            if (data := each.picture.data).startswith(JPEG) and len(data) <= MAX_BYTES
        }

    def shots(self, observation: Observation) -> Iterable[Shot]:
        data = observation.picture.data
        # Senders choose ids, so two frames may share one.
        if (started := self._started.pop(observation.id, None)) and started[0] == data:
            return started[1].result()
        return self._shots_of(data)
