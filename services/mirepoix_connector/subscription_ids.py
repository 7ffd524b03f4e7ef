"""MQTT 5 subscription identifiers that say which filter matched, and roughly when.

A broker does not say how long it has queued a message, but it does attach the identifier that the
subscription had then. We renew ours at each tick, so an old identifier shows an old message, even
to a process that has just started.
"""

from typing import NamedTuple

TICK_S = 30
_FILTERS = 1 << 10
_TICKS = 1 << 18
"""With the filter, the 28 bits that MQTT allows. It wraps after 91 days, long after any session."""


class Delivery(NamedTuple):
    filter_index: int
    earliest_time: float
    """The broker got the message after this."""


def tick_at(time: float) -> int:
    return int(time // TICK_S)


def encode(filter_index: int, time: float) -> int:
    return tick_at(time) % _TICKS * _FILTERS + filter_index + 1  # 0 is not allowed.


def decode(identifier: int, now: float) -> Delivery:
    wrapped, filter_index = divmod(identifier - 1, _FILTERS)
    ticks_ago = (tick_at(now) - wrapped) % _TICKS
    return Delivery(filter_index, (tick_at(now) - ticks_ago) * TICK_S)
