"""Lets calls that come at the same time share a batch, as Triton does."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from mirepoix.errors import UnavailableError
from mirepoix.inference import streams
from mirepoix.priority import give_way

InputT = TypeVar("InputT")
OutputT = TypeVar("OutputT")


class Gathering(Generic[InputT, OutputT]):
    """No call waits for company: a batch is whatever has queued while the last ones ran."""

    def __init__(self, work: Callable[[list[InputT]], list[OutputT]], size: int) -> None:
        """`work` gives one output for each input, whatever the other inputs are."""
        self._work = work
        self._size = size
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
        while calls := self._take():
            self._answer(calls)

    def _take(self) -> list[tuple[Sequence[InputT], Future[list[OutputT]]]]:
        with self._lock:
            if not self._waiting:
                self._idle += 1
                return []
            calls = [self._waiting.popleft()]
            room = self._size - len(calls[0][0])
            while self._waiting and (room := room - len(self._waiting[0][0])) >= 0:
                calls.append(self._waiting.popleft())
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
