"""Makes a service's calls take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mirepoix.errors import OverloadedError
from mirepoix.runner.call import Call

MAX_WAITING = 16
"""Half of the server's threads, so that some are always free for readings."""
_CHECK_S = 0.25


class Turns:
    def __init__(self, service: str, parallel: int) -> None:
        self._service = service
        self._admitted = threading.Semaphore(parallel + MAX_WAITING)
        self._running = threading.Semaphore(parallel)

    @contextmanager
    def taken(self, call: Call) -> Iterator[None]:
        if not self._admitted.acquire(blocking=False):
            raise OverloadedError(f"{MAX_WAITING} calls are waiting for {self._service} already")
        try:
            while not self._running.acquire(timeout=_CHECK_S):
                call.check()
            try:
                yield
            finally:
                self._running.release()
        finally:
            self._admitted.release()
