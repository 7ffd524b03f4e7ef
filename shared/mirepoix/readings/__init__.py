"""Gives each reading a quantity, and puts it in that quantity's standard unit."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache

from mirepoix.errors import InvalidInputError
from mirepoix.names import check_name
from mirepoix.readings.inference import METHANE, Words, infer
from mirepoix.readings.quantities import MEASURES, describe
from mirepoix.readings.units import LEL, ON_OFF, converter, spelled
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Quantity, Reading

MAX_READINGS = 1000
_MONOXIDE_PPM_PER_MG = 24.45 / 28.01
"""A mole's litres at 25 °C, over its grams."""
_METHANE_LIMIT_RATIO = 2.1 / 5
"""Propane's lower explosive limit, which is assumed as the safer, against methane's."""


class ImpossibleReadingError(InvalidInputError):
    """No working sensor could read this."""

    def __init__(self, cause: str, reading: Reading) -> None:
        super().__init__(cause)
        self.reading = reading


def standardise(
    readings: Iterable[Reading], impossible: list[Reading] | None = None
) -> tuple[list[Reading], list[str]]:
    """The sound readings in standard form, and what is wrong with each of the others.

    Those that show a broken sensor, not a wrong set-up, are also added to `impossible`.
    """
    given = list(readings)
    if not 0 < len(given) <= MAX_READINGS:
        raise InvalidInputError(f"send from 1 to {MAX_READINGS} readings, not {len(given)}")
    sound, faults = [], []
    for reading in given:
        try:
            sound.append(_standardise(reading))
        except InvalidInputError as error:
            faults.append(f"sensor {reading.sensor[:40]!r}: {error}")
            if impossible is not None and isinstance(error, ImpossibleReadingError):
                impossible.append(error.reading)
    return sound, faults


def unit_of(reading: Reading) -> str:
    return ON_OFF if reading.HasField("state") else reading.unit


def _standardise(reading: Reading) -> Reading:
    sensor, place, is_state = reading.sensor, reading.place, reading.HasField("state")
    check_name("place", place)
    if is_state:
        given, given_unit = float(reading.state), ON_OFF
    else:
        given, given_unit = reading.value, reading.unit
    quantity, unit, convert = interpret(sensor, given_unit, reading.quantity)
    if not (given or is_state or reading.HasField("value")):
        raise InvalidInputError("value is required")
    value, measure = convert(given), MEASURES[quantity]
    if quantity == pb.QUANTITY_OCCUPANCY and 1 < value < math.inf:
        value = 1  # A count of people.
    standard = Reading(sensor=sensor, value=value, unit=unit, quantity=quantity, place=place)
    if not math.isfinite(given):
        raise ImpossibleReadingError(f"the value is {given}, not a finite number", standard)
    if unit == ON_OFF:
        if value not in (0, 1):
            raise InvalidInputError(f"{describe(quantity)} is on or off, so it cannot be {given:g}")
        standard.state = bool(value)
    elif not measure.lowest <= value <= measure.highest:
        cause = f"{given:g} {reading.unit} is not possible for {describe(quantity)}"
        raise ImpossibleReadingError(cause, standard)
    return standard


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
    if quantity == pb.QUANTITY_FUEL_GAS:
        return quantity, LEL, _to_lel(Words(sensor), spelled(unit))
    if quantity == pb.QUANTITY_CARBON_MONOXIDE and spelled(unit) == "mg/m³":
        return quantity, "ppm", lambda value: value * _MONOXIDE_PPM_PER_MG
    return quantity, *converter(unit, MEASURES[quantity].unit, describe(quantity))


def _to_lel(name: Words, unit: str) -> Callable[[float], float]:
    if unit in ("%", "") and "lel" in name.set:
        unit = LEL
    elif unit == "%" and name.has(f"{METHANE}|propane|lpg|butane"):
        unit = "%vol"
    convert = converter(unit, LEL, "fuel gas")[1]
    if unit != LEL and name.has(METHANE):
        return lambda value: round(convert(value) * _METHANE_LIMIT_RATIO, 8)
    return convert
