"""Lets readings and alerts go ahead of the models, and with them the decoding that feeds models."""

import gc
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

ResultT = TypeVar("ResultT")

NICER_BY = 7
"""A fifth of the usual weight. No less, as the camera and the microphone also warn of fire."""
SWITCH_S = 0.0005
"""The longest wait for the interpreter, of which an alert has several. Python's is 5 ms."""
YOUNG_OBJECTS = 100_000
"""Collected together. At Python's 700, the collector took a third of a busy gateway's time."""

_usual_nice: int | None = None
"""None while all threads are equal."""
_dedicated = False


def tune_process(*, alerts_first: bool, dedicated: bool) -> None:
    """Only Linux ranks a process's threads."""
    global _usual_nice, _dedicated
    gc.set_threshold(YOUNG_OBJECTS)
    if alerts_first:
        sys.setswitchinterval(SWITCH_S)
    if sys.platform == "linux":
        _usual_nice, _dedicated = os.nice(0), dedicated and alerts_first


def give_way() -> None:
    """For a thread that runs Python, and those that it starts, for good.

    Only where that leaves it above the models. Or it would wait for them holding the interpreter.
    """
    if _dedicated:
        _be_nice()


def with_spare_time(start: Callable[[], ResultT]) -> ResultT:
    """The threads that it starts give way. They must run no Python, as they may wait for long."""
    if _usual_nice is None:
        return start()
    with ThreadPoolExecutor(1, initializer=_stand_by) as thread:
        return thread.submit(start).result()


def _be_nice() -> None:
    if _usual_nice is not None:
        os.nice(max(0, _usual_nice + NICER_BY - os.nice(0)))


def _stand_by() -> None:
    _be_nice()
    if sys.platform == "linux" and _dedicated:
        # It then leaves its core at once, and not at the end of its turn.
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
