"""The guard's sign of life, by which a quiet kitchen is told from one that nothing guards."""

import threading
from collections.abc import Callable
from contextlib import suppress

from mirepoix.bus import Bus, Outgoing, topics
from mirepoix.errors import UnavailableError
from mirepoix.messages import seconds, timestamp
from mirepoix.v1.status_pb2 import Heartbeat

EVERY_S = 5
OVERDUE_S = 20
_LOOK_S = 0.5
_KEY = "guard"


class Heart:
    """Beats in a thread of its own, so that no alert ever waits for a beat to be written."""

    def __init__(self, bus: Bus, alive_time: Callable[[], float], *, simulated: bool = False):
        """`alive_time` is when the guard was last known to be at work, or 0."""
        self._bus = bus
        self._alive_time = alive_time
        self._simulated = simulated
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heart", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(2 * _LOOK_S)

    def _beat(self) -> None:
        told_time = 0.0
        while not self._stopping.wait(_LOOK_S):
            if abs((time := self._alive_time()) - told_time) >= EVERY_S:
                beat = Heartbeat(time=timestamp(time), simulated=self._simulated)
                with suppress(UnavailableError):
                    self._bus.publish([Outgoing(topics.HEARTBEATS, _KEY, beat)])
                    told_time = time


def last_beat(bus: Bus, now: float) -> Heartbeat | None:
    """None if it is overdue."""
    last: Heartbeat | None = bus.table(topics.HEARTBEATS).rows().get(_KEY)
    return last if last and abs(now - seconds(last.time)) < OVERDUE_S else None
