"""What every source is, and the reconnection of those that we pull from."""

import threading
import time
import traceback
from abc import ABC, abstractmethod
from typing import Protocol

import structlog

from mirepoix.errors import MirepoixError, PreconditionError
from mirepoix_connector import metrics

log = structlog.get_logger()

FIRST_PAUSE_S, MAX_PAUSE_S = 0.25, 5
REFUSED_PAUSE_S = 60
"""Cameras and Home Assistant lock out a client that keeps giving a wrong password."""
STEADY_S = 30
"""A connection that ends sooner is flapping, so its pauses keep growing."""


class Source(Protocol):
    def start(self) -> None:
        """Return at once. It runs until the `stopping` event that it was built with is set."""

    def close(self, deadline: float) -> None:
        """Once `stopping` is set, finish what is in hand. The deadline is by `time.monotonic`."""


def join(thread: threading.Thread, deadline: float) -> None:
    """One that is stuck in a network call is a daemon, and ends with its timeout or the process."""
    if thread.is_alive():
        thread.join(max(0, deadline - time.monotonic()))


def describe(error: Exception) -> str:
    """A library's own message is left out, as it may quote an address and so a password."""
    if isinstance(error, MirepoixError):
        return str(error)
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"


class Puller(ABC):
    """Runs `pull` on a thread of its own, and again after each failure."""

    def __init__(self, kind: str, name: str, stopping: threading.Event) -> None:
        self.stopping = stopping
        self.log = log.bind(kind=kind, source=name)
        self._labels = kind, name
        self._connected = metrics.CONNECTED.labels(kind, name)
        self._up_since: float | None = None
        self._trouble = ""
        self._thread = threading.Thread(target=self._run, name=f"{kind} {name}", daemon=True)

    @abstractmethod
    def pull(self) -> None:
        """Connect, and work until stopped. `PreconditionError` stands for a refused login."""

    def start(self) -> None:
        self._thread.start()

    def close(self, deadline: float) -> None:
        join(self._thread, deadline)

    def working(self) -> None:
        if self._up_since is None:
            self._up_since, self._trouble = time.monotonic(), ""
            self._connected.set(1)
            self.log.info("source connected")

    def count(self, outcome: str) -> None:
        metrics.MESSAGES.labels(*self._labels, outcome).inc()

    def complain(self, cause: str) -> None:
        """Logs each trouble once, however often it is met."""
        self._up_since = None
        self._connected.set(0)
        if cause != self._trouble and not self.stopping.is_set():
            self._trouble = cause
            self.log.error("source is down", cause=cause)

    def _run(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self.stopping.is_set():
            try:
                self.pull()
            except Exception as error:
                if self._up_since and time.monotonic() - self._up_since > STEADY_S:
                    pause_s = FIRST_PAUSE_S
                self.complain(describe(error))
                refused = isinstance(error, PreconditionError)
                self.stopping.wait(REFUSED_PAUSE_S if refused else pause_s)
                pause_s = min(2 * pause_s, MAX_PAUSE_S)
        self._connected.set(0)
