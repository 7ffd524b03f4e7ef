"""Outlasting an outage."""

import threading
from collections.abc import Callable
from typing import TypeVar

import structlog

from mirepoix.errors import UnavailableError

log = structlog.get_logger()

ResultT = TypeVar("ResultT")


def persist(
    work: Callable[[], ResultT], stopping: threading.Event, max_pause_s: float = 5
) -> ResultT:
    """Repeat `work` while it raises `UnavailableError`. Stop trying once `stopping` is set."""
    pause_s = 0.2
    while True:
        try:
            return work()
        except UnavailableError as error:
            if stopping.is_set():
                raise
            log.warning("trying again", cause=str(error), after_s=round(pause_s, 1))
            stopping.wait(pause_s)
            pause_s = min(2 * pause_s, max_pause_s)
