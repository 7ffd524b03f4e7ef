"""Lets calls that come at the same time share a batch, as Triton does."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from mirepoix.errors import UnavailableError
from mirepoix.inference import streams
from mirepoix.priority import give_way

InputT = TypeVar("InputT")
OutputT = TypeVar("OutputT")

PAUSE_S, MAX_PAUSES = 0.003, 6


class Gathering(Generic[InputT, OutputT]):
    """A batch is whatever has queued while the last ones ran, so a lone call never waits."""

    def __init__(
        self, work: Callable[[list[InputT]], list[OutputT]], size: int, lingers: bool = False
    ) -> None:
        """`work` gives one output for each input, whatever the other inputs are.

        Where small batches cost most, it `lingers` in a crowd for as long as more calls arrive.
        """
        self._work = work
        self._size = size
        self._lingers = lingers
        self._crowded = False
        self._waiting: deque[tuple[Sequence[InputT], Future[list[OutputT]]]] = deque()
        self._lock = threading.Lock()
        self._idle = streams()
        self._threads = ThreadPoolExecutor(self._idle, "encoding", initializer=give_way)

    def submit(self, inputs: Sequence[InputT]) -> Future[list[OutputT]]:
        result: Future[list[OutputT]] = Future()
        with self._lock:
            self._waiting.append((inputs, result))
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
            self._answer(calls)

    def _linger(self) -> None:
        seen = -1
        for _ in range(MAX_PAUSES):
            with self._lock:
                before, seen = seen, sum(len(inputs) for inputs, _ in self._waiting)
            if seen in (0, before) or seen >= self._size:
                return
            time.sleep(PAUSE_S)

    def _take(self) -> list[tuple[Sequence[InputT], Future[list[OutputT]]]]:
        with self._lock:
            if not self._waiting:
                self._idle += 1
                return []
            calls = [self._waiting.popleft()]
            room = self._size - len(calls[0][0])
            while self._waiting and (room := room - len(self._waiting[0][0])) >= 0:
                calls.append(self._waiting.popleft())
            self._crowded = len(calls) > 1 or bool(self._waiting)
            return calls

    def _answer(self, calls: list[tuple[Sequence[InputT], Future[list[OutputT]]]]) -> None:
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
