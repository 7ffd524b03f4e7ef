"""How fast a temperature is rising, in ways that one glitched reading cannot fake."""

from statistics import median

from mirepoix_guard.settings import PAN_CEILING_C
from mirepoix_guard.state import Track

History = tuple[tuple[float, float], ...]

RISE_WINDOW_S = 60
RISE_FROM_C = 28
"""Cooler air that warms fast is a room recovering from an open window."""
DIP_C, POWER_ON_C = 5, 10

PAN_WINDOW_S = 90
PAN_HISTORY_FROM_C = 150
PAST_COOKING_C = 287
"""A wok is taken to 280 °C or so, along the very curve of an oil fire."""
DESERTED_FROM_C = 230
RUSH_HORIZON_S, CREEP_HORIZON_S = 60, 300


def air_rise(last: Track | None, time: float, value: float) -> tuple[float, History]:
    """The rise over the last minute or the last gap, in °C a minute, and the history to keep."""
    history = last.history if last else ()
    # One low glitch, or a zero at power-on, must not look like the start of a steep rise.
    if last and history and history[-1][0] == last.time:
        dipped = len(history) > 1 and last.value < min(value, history[-2][1]) - DIP_C
        if dipped or (len(history) == 1 and last.value < POWER_ON_C < value - DIP_C):
            history = history[:-1]
    history = _since(history, time - RISE_WINDOW_S)
    rate = 0.0
    if history and value >= RISE_FROM_C:
        start, baseline = history[0]
        rate = (value - baseline) * 60 / max(time - start, RISE_WINDOW_S)
    return rate, _with(history, time, value)


def pan_history(last: Track | None, time: float, value: float) -> History:
    history = last.history if last else ()
    if value < PAN_HISTORY_FROM_C:
        return _with(history[-2:], time, value)
    return _with(_since(history, time - PAN_WINDOW_S), time, value)


def expected(history: History, time: float) -> float:
    """Where a pan that kept rising as it was would be by now."""
    last_time, last = history[-1]
    rate = _rate(history[-2], history[-1]) if len(history) > 1 else 0
    return last + max(rate, 0) * (time - last_time)


def seconds_to_ceiling(history: History, from_c: float) -> float | None:
    """For a pan that is past `from_c` and will soon reach the ceiling, its time left."""
    if len(history) < 3 or history[-1][1] < from_c:
        return None
    (end_time, end), before = history[-1], history[-2][1]
    if before >= from_c and history[-3][1] < before < end:
        rate = min(_rate(history[-3], history[-2]), _rate(history[-2], history[-1]))
        if (left_s := (PAN_CEILING_C - end) / rate) <= RUSH_HORIZON_S:
            return max(left_s, 0)
    history = _since(history, end_time - 60)
    if len(history) < 3 or end_time - history[0][0] < 60:
        return None
    third = len(history) // 3
    parts = history[:third], history[third:-third], history[-third:]
    first, middle, last = (
        (median(time for time, _ in part), median(value for _, value in part)) for part in parts
    )
    rate = min(_rate(first, middle), _rate(middle, last))
    if last[1] < from_c or rate <= 0:
        return None
    left_s = (PAN_CEILING_C - last[1]) / rate
    return max(left_s, 0) if left_s <= CREEP_HORIZON_S else None


def _rate(start: tuple[float, float], end: tuple[float, float]) -> float:
    return (end[1] - start[1]) / (end[0] - start[0])


def _since(history: History, time: float) -> History:
    """From the last reading at or before `time`."""
    while len(history) > 1 and history[1][0] <= time:
        history = history[1:]
    return history


def _with(history: History, time: float, value: float) -> History:
    return (*history, (time, value)) if not history or time - history[-1][0] >= 2 else history
