"""Lets calls that come at the same time share a batch, as Triton does."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from mirepoix.errors import UnavailableError
from mirepoix.priority import give_way

InputT = TypeVar("InputT")
OutputT = TypeVar("OutputT")
_Call = tuple[Sequence[InputT], Future[list[OutputT]]]

PAUSE_S, MAX_PAUSES = 0.003, 6


class Gathering(Generic[InputT, OutputT]):
    """A batch is whatever has queued while the last ones ran, so a lone call never waits."""

    def __init__(
        self,
        work: Callable[[list[InputT]], list[OutputT]],
        size: int,
        threads: int,
        lingers: bool = False,
    ) -> None:
        """`work` gives one output for each input, whatever the other inputs are.

        Where small batches cost most, it `lingers` in a crowd for as long as more calls arrive.
        """
        self._work = work
        self._size = size
        self._lingers = lingers
        self._crowded = False
        self._live: deque[_Call[InputT, OutputT]] = deque()
        self._others: deque[_Call[InputT, OutputT]] = deque()
        self._queued = 0
        self._lock = threading.Lock()
        self._idle = threads
        self._threads = ThreadPoolExecutor(threads, "encoding", initializer=give_way)

    def submit(self, inputs: Sequence[InputT], live: bool = False) -> Future[list[OutputT]]:
        """What is `live` goes ahead of the rest."""
        result: Future[list[OutputT]] = Future()
        with self._lock:
            (self._live if live else self._others).append((inputs, result))
            self._queued += len(inputs)
            if self._idle:
                self._threads.submit(self._work_off)
                self._idle -= 1
        return result

    def _work_off(self) -> None:
        while True:
            if self._lingers and self._crowded:
                self._linger()
            if not (calls := self._take()):
                return
            if wanted := [each for each in calls if each[1].set_running_or_notify_cancel()]:
                self._answer(wanted)

    def _linger(self) -> None:
        seen = 0
        for _ in range(MAX_PAUSES):
            before, seen = seen, self._queued
            if seen <= before or seen >= self._size:
                return
            time.sleep(PAUSE_S)

    def _take(self) -> list[_Call[InputT, OutputT]]:
        calls: list[_Call[InputT, OutputT]] = []
        taken = 0
        with self._lock:
            # Apart, so that a lone live frame does not wait for seven others in its batch.
            queue = self._live or self._others
            while queue and (not calls or taken + len(queue[0][0]) <= self._size):
                calls.append(queue.popleft())
                taken += len(calls[-1][0])
            self._queued -= taken
            if calls:
                self._crowded = len(calls) > 1 or self._queued > 0
            else:
                self._idle += 1
        return calls

    def _answer(self, calls: list[_Call[InputT, OutputT]]) -> None:
        try:
            outputs = iter(self._work([each for inputs, _ in calls for each in inputs]))
        except BaseException as error:  # Anything that escaped would leave callers waiting.
            for call in calls:
                if len(calls) == 1 or isinstance(error, UnavailableError):
                    call[1].set_exception(error)
                else:  # One caller's input must not fail another's.
                    self._answer([call])
        else:
            for inputs, result in calls:
                result.set_result([next(outputs) for _ in inputs])
