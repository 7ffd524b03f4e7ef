"""How much of a process one token may take."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mirepoix.access import Caller
from mirepoix.errors import OverloadedError


class Quotas:
    """A caller with no token has no quota. Safe to share between threads."""

    def __init__(
        self, requests_per_s: float, streams: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._requests_per_s = requests_per_s
        self._max_streams = streams
        self._clock = clock
        self._lock = threading.Lock()
        self._buckets: dict[str, tuple[float, float]] = {}
        self._streams: Counter[str] = Counter()

    def spend(self, caller: Caller) -> None:
        """Count a request. A second's worth may come at once."""
        if not caller.name:
            return
        rate = self._requests_per_s
        with self._lock:
            now, burst = self._clock(), max(rate, 1)
            left, then = self._buckets.get(caller.name, (burst, now))
            left = min(burst, left + (now - then) * rate)
            if left < 1:
                raise OverloadedError(
                    f"a token may make {rate:g} requests a second, "
                    "which is server.max_requests_per_s"
                )
            self._buckets[caller.name] = left - 1, now

    @contextmanager
    def stream(self, caller: Caller) -> Iterator[None]:
        with self._lock:
            if caller.name and self._streams[caller.name] >= self._max_streams:
                raise OverloadedError(
                    f"the token has {self._max_streams} streams open already, "
                    "which is server.max_streams_per_token"
                )
            self._streams[caller.name] += 1
        try:
            yield
        finally:
            with self._lock:
                self._streams[caller.name] -= 1
