"""Settles each observation's time, though sources' clocks are wrong.

One old timestamp may be a late reading or a slow clock. They differ in what follows: a backlog
catches up, while a wrong clock stays wrong by the same amount.
"""

from dataclasses import dataclass

TOLERANCE_S = 30
"""A clock this close to ours is believed."""
JUMP_S = 300
"""A leap this far into the future is a clock being set."""
STEADY_FOR_S = 30
STEADY_WITHIN_S = 5


@dataclass(slots=True)
class SourceClock:
    _skew_s: float = 0
    _lag_s: float = 0
    _steady: tuple[float, float] | None = None
    """The receive time and the lag with which a run of equal lags began."""
    _stamp: tuple[float, float, int] | None = None
    """The last source time, when it was first received, and how often."""
    _last: tuple[int, float] | None = None
    """The last message, and the time that it was given."""

    def event_time(self, source_time: float, receive_time: float, message: int = 0) -> float:
        """`message` is a hash of one that has an id. However often it is retried, it is one."""
        if not (message and self._last and self._last[0] == message):
            self._last = message, self._settle(source_time, receive_time)
        return self._last[1]

    def _settle(self, source_time: float, receive_time: float) -> float:
        jump_s = JUMP_S if self._stamp else TOLERANCE_S
        source_time = self._unstuck(source_time, receive_time)
        if abs(receive_time - source_time) <= TOLERANCE_S:
            self._skew_s = 0
        lag_s = receive_time - source_time - self._skew_s
        jumped_ahead = lag_s < min(0, self._lag_s) - jump_s
        if jumped_ahead or self._is_steadily_wrong(lag_s, receive_time):
            self._skew_s += lag_s
            lag_s, self._steady = 0, None
        # Otherwise the source's own spacing is kept, even when a log is sent faster than life.
        self._lag_s = lag_s
        return source_time + self._skew_s

    def _unstuck(self, source_time: float, receive_time: float) -> float:
        """Run on a clock that has stopped. One repeat may be only a retry."""
        stamp, since, count = self._stamp or (None, 0, 0)
        if source_time != stamp:
            since, count = receive_time, 0
        self._stamp = source_time, since, count + 1
        stuck_s = receive_time - since
        return source_time + stuck_s if count >= 2 and stuck_s > 1 else source_time

    def _is_steadily_wrong(self, lag_s: float, receive_time: float) -> bool:
        if abs(lag_s) <= TOLERANCE_S:
            self._steady = None
            return False
        if self._steady is None or abs(lag_s - self._steady[1]) > STEADY_WITHIN_S:
            self._steady = receive_time, lag_s
        return receive_time - self._steady[0] >= STEADY_FOR_S
