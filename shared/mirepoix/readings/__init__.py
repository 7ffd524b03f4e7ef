"""Gives each reading a quantity, and puts it in that quantity's standard unit."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

from mirepoix.errors import InvalidInputError
from mirepoix.names import check_name
from mirepoix.readings.quantities import MEASURES, describe, infer
from mirepoix.readings.units import converter
from mirepoix.v1.observation_pb2 import Quantity, Reading

MAX_READINGS = 1000


def standardise(readings: Iterable[Reading]) -> tuple[list[Reading], list[str]]:
    """The sound readings in standard form, and what is wrong with each of the others."""
    given = list(readings)
    if not 0 < len(given) <= MAX_READINGS:
        raise InvalidInputError(f"send from 1 to {MAX_READINGS} readings, not {len(given)}")
    sound, faults = [], []
    for reading in given:
        try:
            sound.append(_standardise(reading))
        except InvalidInputError as error:
            faults.append(f"sensor {reading.sensor[:40]!r}: {error}")
    return sound, faults


def _standardise(reading: Reading) -> Reading:
    check_name("place", reading.place)
    quantity, unit, convert = interpret(reading.sensor, reading.unit, reading.quantity)
    if not reading.HasField("value"):
        raise InvalidInputError("value is required")
    if not math.isfinite(reading.value):
        raise InvalidInputError(f"the value is {reading.value}, not a finite number")
    value = convert(reading.value)
    if not MEASURES[quantity].lowest <= value <= MEASURES[quantity].highest:
        raise InvalidInputError(
            f"{reading.value:g} {reading.unit} is not possible for {describe(quantity)}"
        )
    return Reading(
        sensor=reading.sensor, value=value, unit=unit, quantity=quantity, place=reading.place
    )


@lru_cache(maxsize=16_384)
def interpret(
    sensor: str, unit: str, quantity: Quantity.ValueType
) -> tuple[Quantity.ValueType, str, Callable[[float], float]]:
    """A sensor's quantity, its standard unit, and the way to that unit."""
    check_name("sensor", sensor, required=True)
    check_name("unit", unit)
    quantity = quantity or infer(sensor, unit)
    if quantity not in MEASURES:
        raise InvalidInputError(f"quantity {quantity} is unknown")
    return quantity, *converter(unit, MEASURES[quantity].unit, describe(quantity))
