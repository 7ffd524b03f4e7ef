"""Lets readings and alerts go ahead of the models in the same process."""

import gc
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

ResultT = TypeVar("ResultT")

NICER_BY = 10
"""A tenth of the usual share. With less, one that held the interpreter could hold up the guard."""
SWITCH_S = 0.0005
"""The longest wait for the interpreter, of which an alert has several. Python's is 5 ms."""
YOUNG_OBJECTS = 100_000
"""Collected together. At Python's 700, the collector took a third of a busy gateway's time."""

_ranking = False


def tune_process(*, alerts_first: bool) -> None:
    """Without `alerts_first`, and off Linux, all threads stay equal."""
    global _ranking
    gc.set_threshold(YOUNG_OBJECTS)
    if alerts_first:
        sys.setswitchinterval(SWITCH_S)
        _ranking = sys.platform == "linux"


def give_way() -> None:
    """For this thread and those that it starts, for good."""
    if _ranking:
        usual = os.getpriority(os.PRIO_PROCESS, os.getpid())
        os.nice(max(0, usual + NICER_BY - os.nice(0)))


def with_spare_time(start: Callable[[], ResultT]) -> ResultT:
    """The threads that it starts give up their core to any other at once. They must run no Python.

    Being merely nicer, they would first finish their turn.
    """
    if not _ranking:
        return start()
    policy = 0, os.SCHED_IDLE, os.sched_param(0)
    with ThreadPoolExecutor(1, initializer=os.sched_setscheduler, initargs=policy) as thread:
        return thread.submit(start).result()
