"""Units for Home Assistant's export, which has none, where the values leave no real doubt."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Quantity

Values = Sequence[tuple[float, float]]
"""Times and values, in time order."""

# What a room's temperature may be. The two share no number.
_ROOM = {"°C": (8, 38), "°F": (50, 100)}
_LONG_REST_S = 8 * 3600
"""No pan stays at 50 to 100 °C for this long without ever being colder."""
_LIKE_THE_AIR_F = 10
_MOST_KILOWATTS = 50


def temperature_unit(quantity: Quantity.ValueType, values: Values, air_f: float | None) -> str:
    """From where it rests, which is the room's temperature. Empty if that is in doubt.

    `air_f` is the air's usual temperature, if the same log gives that in °F.
    """
    rest = usual(values)
    # A probe reads 0 as it starts, and -127 when it is unplugged.
    sound = [value for _, value in values if value > 0]
    if not sound:
        return ""
    first, lowest = sound[0], min(sound)
    rests_in = {
        unit for unit, (low, high) in _ROOM.items() if low <= first <= high or low <= rest <= high
    }
    if _within("°C", rest) or (_within("°C", first) and "°F" not in rests_in):
        return "°C"
    if quantity == pb.QUANTITY_AIR_TEMPERATURE and _within("°C", first):
        return ""
    if "°F" not in rests_in or lowest <= _ROOM["°C"][1]:
        return ""
    like_the_air = air_f is not None and abs(lowest - air_f) <= _LIKE_THE_AIR_F
    rested = _within("°F", rest) and values[-1][0] - values[0][0] >= 2 * _LONG_REST_S
    return "°F" if quantity == pb.QUANTITY_AIR_TEMPERATURE or like_the_air or rested else ""


def power_unit(values: Values) -> str:
    highest = max(value for _, value in values)
    return "W" if highest == 0 or highest > _MOST_KILOWATTS else ""


def usual(values: Values) -> float:
    """The median over time."""
    held: Counter[float] = Counter()
    for (time, value), (end, _) in pairwise(values):
        held[value] += round(end - time)
    remaining_s = held.total() / 2
    for value in sorted(held):
        if (remaining_s := remaining_s - held[value]) <= 0:
            return value
    return values[0][1]


def _within(unit: str, value: float) -> bool:
    return _ROOM[unit][0] <= value <= _ROOM[unit][1]
