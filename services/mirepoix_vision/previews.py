"""Decodes the bus's frames on every core, ahead of the one thread that takes them in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from mirepoix.inference import cores
from mirepoix.priority import give_way
from mirepoix.senses.frames import JPEG
from mirepoix_vision.key_frames import Shot

MAX_BYTES = 1 << 20
"""Enough for a camera's frame. Larger files, and videos, would take too much memory together."""
AHEAD = 16
MAX_THREADS = 4
"""More would only wait for Python's lock."""


class Previews:
    def __init__(self, shots_of: Callable[[bytes], Iterator[Shot]]) -> None:
        self._shots_of = shots_of
        self._threads = ThreadPoolExecutor(
            min(cores(), MAX_THREADS), "decoding", initializer=give_way
        )
        self._waiting: deque[bytes] = deque()
        self._started: deque[tuple[bytes, Future[list[Shot]]]] = deque()

    def expect(self, files: Iterable[bytes]) -> None:
        self._started.clear()
        self._waiting = deque(
            each for each in files if each.startswith(JPEG) and len(each) <= MAX_BYTES
        )

    def shots(self, data: bytes) -> Iterable[Shot]:
        while self._waiting and len(self._started) < AHEAD:
            file = self._waiting.popleft()
            self._started.append((file, self._threads.submit(list, self._shots_of(file))))
        if self._started and self._started[0][0] == data:
            return self._started.popleft()[1].result()
        return self._shots_of(data)
