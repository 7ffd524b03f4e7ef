"""Whether a reading is of a kitchen at rest, for which none of the guard's timers runs."""

import math

from mirepoix.errors import InvalidInputError
from mirepoix.readings import interpret, unit_of
from mirepoix.readings.units import ON_OFF
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Reading

_RESTS_BELOW = {
    pb.QUANTITY_PAN_TEMPERATURE: 60,
    pb.QUANTITY_OVEN_TEMPERATURE: 60,
    pb.QUANTITY_AIR_TEMPERATURE: 40,
    pb.QUANTITY_SMOKE: 0.02,
    pb.QUANTITY_CARBON_MONOXIDE: 20,
    pb.QUANTITY_FUEL_GAS: 1,
    pb.QUANTITY_HOB_POWER: 30,
    pb.QUANTITY_OVEN_POWER: 30,
    pb.QUANTITY_OCCUPANCY: math.inf,
    pb.QUANTITY_BATTERY_LOW: math.inf,
}
"""In standard units. A detector rests while it is off, and anything else always."""


def is_at_rest(reading: Reading) -> bool:
    try:
        quantity, unit, convert = interpret(reading.sensor, unit_of(reading), reading.quantity)
    except InvalidInputError:
        return False
    level = convert(reading.state or reading.value)
    return abs(level) < _RESTS_BELOW.get(quantity, 1 if unit == ON_OFF else math.inf)
