"""Keeps timers true when the guard was frozen, or cut off from its readings."""

from msgspec.structs import replace

from mirepoix_guard.pausing import resume
from mirepoix_guard.state import KitchenState


def after_stall(state: KitchenState, stalled_s: float, now: float) -> KitchenState:
    """As after a restart that took so long. What it has heard since it woke is not moved."""
    if state.time is None or state.time >= now:
        return state
    return resume(replace(state, time=max(state.time, now - stalled_s)), now)
