"""The guard's sign of life, by which a quiet kitchen is told from one that nothing guards."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from time import time as wall_time

from mirepoix.bus import Bus, Outgoing, topics
from mirepoix.errors import UnavailableError
from mirepoix.messages import seconds, timestamp
from mirepoix.v1.status_pb2 import Heartbeat

EVERY_S = 5
OVERDUE_S = 20
_LOOK_S = 0.5
_ALIVE, _STUCK = "guard", "stuck-guard"
"""Every replica writes both keys, so the topic never grows."""


class Heart:
    """Beats in a thread of its own, so that no alert ever waits for a beat to be written."""

    def __init__(
        self,
        bus: Bus,
        alive_time: Callable[[], float],
        *,
        clock: Callable[[], float] = wall_time,
        simulated: bool = False,
    ) -> None:
        """`alive_time` is when the guard was last known to be up to date, or 0."""
        self._bus = bus
        self._clock = clock
        self._alive_time = alive_time
        self._simulated = simulated
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heart", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(2 * _LOOK_S)

    def _beat(self) -> None:
        start, told_time = self._clock(), 0.0
        while not self._stopping.wait(_LOOK_S):
            key, time, now = _ALIVE, self._alive_time(), self._clock()
            # Or another replica's beats would vouch for this one's kitchens.
            if now - (time or start) >= OVERDUE_S:
                key, time = _STUCK, now
            if abs(time - told_time) >= EVERY_S:
                beat = Heartbeat(time=timestamp(time), simulated=self._simulated)
                with suppress(UnavailableError):
                    self._bus.publish([Outgoing(topics.HEARTBEATS, key, beat)])
                    told_time = time


def last_beat(bus: Bus, now: float) -> Heartbeat | None:
    """None if it is overdue, or if any guard says that it is stuck or behind.

    A guard that dies says nothing, but Kafka then gives its kitchens to the others.
    """
    beats: Mapping[str, Heartbeat] = bus.table(topics.HEARTBEATS).rows()

    def is_within(key: str, age_s: float) -> bool:
        return key in beats and abs(now - seconds(beats[key].time)) < age_s

    stuck = is_within(_STUCK, 2 * EVERY_S)
    return beats[_ALIVE] if is_within(_ALIVE, OVERDUE_S) and not stuck else None
