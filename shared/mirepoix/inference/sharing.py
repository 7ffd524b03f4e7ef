"""How the CPU's cores are shared among a network's callers, and how long it stays in memory."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import structlog

from mirepoix.errors import MirepoixError
from mirepoix.inference import streams
from mirepoix.memory import give_back_memory

log = structlog.get_logger()

CompiledT = TypeVar("CompiledT")

CROWD = 64
"""So many more pieces with company than calls without, or the reverse, change the form."""
IDLE_S = 600
SETTLE_S = 1
"""By then, the calls that were using the last form have usually ended."""


class Sharing(Generic[CompiledT]):
    """Holds a network in the form that suits its load.

    All cores on one piece answer a lone caller soonest. A piece on each of several streams gets
    about a sixth more done. Each form has its own copy of the weights, so only one is kept.
    """

    def __init__(self, compile_for: Callable[[int], CompiledT], splits: bool, seldom: bool) -> None:
        """`compile_for` is given the number of streams."""
        self._compile_for = compile_for
        self._splits = splits
        self._lock = threading.Lock()
        self._compiled = None if seldom else compile_for(1)
        self._streams = 1
        self._changing = False
        self._callers = self._crowding = 0
        self._used = 0.0

    @contextmanager
    def taken(self, pieces: int = 1) -> Iterator[CompiledT]:
        with self._lock:
            if self._compiled is None:
                try:
                    self._compiled = self._compile_for(1)
                except MirepoixError as error:  # As an outage, it would hold up other networks.
                    raise RuntimeError(str(error)) from error
                self._drop_when_idle(IDLE_S)
            compiled = self._compiled
            if self._splits:
                self._weigh(pieces if self._callers or pieces > 1 else -1)
            self._callers += 1
        try:
            yield compiled
        finally:
            with self._lock:
                self._callers -= 1
                self._used = time.monotonic()

    def _weigh(self, crowding: int) -> None:
        self._crowding = min(max(self._crowding + crowding, 0), CROWD)
        wanted = {0: 1, CROWD: streams()}.get(self._crowding, self._streams)
        if wanted != self._streams and not self._changing:
            self._changing = True
            # Calls go on meanwhile. It is no daemon, as exiting in mid-compile would crash.
            threading.Thread(target=self._change, args=(wanted,), daemon=False).start()

    def _change(self, wanted: int) -> None:
        try:
            self._compiled = self._compile_for(wanted)
        except (RuntimeError, MirepoixError) as error:
            log.warning("a network keeps its number of streams", cause=str(error))
        with self._lock:
            self._streams, self._changing = wanted, False
        _later(SETTLE_S, give_back_memory)

    def _drop_when_idle(self, after_s: float) -> None:
        def check() -> None:
            with self._lock:
                left_s = IDLE_S if self._callers else self._used + IDLE_S - time.monotonic()
                if left_s > 0:
                    self._drop_when_idle(left_s)
                    return
                self._compiled = None
            give_back_memory()

        _later(after_s, check)


def _later(delay_s: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(delay_s, action)
    timer.daemon = True
    timer.start()
