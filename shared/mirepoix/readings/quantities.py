"""What each quantity is called and measured in."""

from dataclasses import dataclass

from mirepoix.messages import plain_name
from mirepoix.readings.units import LEL, ON_OFF
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Quantity


@dataclass(frozen=True)
class Measure:
    unit: str | None
    lowest: float = -1e12
    highest: float = 1e12


_STATE = Measure(ON_OFF, 0, 1)

# Generous above, as a fire reads high. Below -100 °C is an unplugged probe.
MEASURES = {
    pb.QUANTITY_PAN_TEMPERATURE: Measure("°C", -100, 2000),
    pb.QUANTITY_AIR_TEMPERATURE: Measure("°C", -100, 2000),
    pb.QUANTITY_OVEN_TEMPERATURE: Measure("°C", -100, 2000),
    pb.QUANTITY_OTHER_TEMPERATURE: Measure("°C", -273.15, 2000),
    pb.QUANTITY_SMOKE: Measure("1/m", -1, 1000),
    pb.QUANTITY_HUMIDITY: Measure("%"),
    pb.QUANTITY_CARBON_DIOXIDE: Measure("ppm"),
    pb.QUANTITY_CARBON_MONOXIDE: Measure("ppm", -100, 1e6),
    pb.QUANTITY_FUEL_GAS: Measure(LEL, -20, 5000),
    pb.QUANTITY_VOLATILE_ORGANICS: Measure("ppb"),
    pb.QUANTITY_PARTICULATES: Measure("µg/m³"),
    pb.QUANTITY_HOB_POWER: Measure("W", -1e5, 1e5),
    pb.QUANTITY_OVEN_POWER: Measure("W", -1e5, 1e5),
    pb.QUANTITY_POWER: Measure("W"),
    pb.QUANTITY_BATTERY: Measure("%"),
    pb.QUANTITY_SMOKE_ALARM: _STATE,
    pb.QUANTITY_HEAT_ALARM: _STATE,
    pb.QUANTITY_CARBON_MONOXIDE_ALARM: _STATE,
    pb.QUANTITY_GAS_ALARM: _STATE,
    pb.QUANTITY_WATER_LEAK: _STATE,
    pb.QUANTITY_OCCUPANCY: _STATE,
    pb.QUANTITY_BATTERY_LOW: _STATE,
    pb.QUANTITY_OTHER: Measure(None),
}
UNCLEAR = frozenset({pb.QUANTITY_OTHER, pb.QUANTITY_OTHER_TEMPERATURE, pb.QUANTITY_POWER})
"""What a sensor is taken for when its role is not known."""
GUARDS_NOTHING = UNCLEAR | {
    pb.QUANTITY_HUMIDITY,
    pb.QUANTITY_CARBON_DIOXIDE,
    pb.QUANTITY_VOLATILE_ORGANICS,
    pb.QUANTITY_PARTICULATES,
}


def name_of(quantity: Quantity.ValueType) -> str:
    """As in the settings, such as `pan-temperature`."""
    return plain_name(Quantity.Name(quantity))


def describe(quantity: Quantity.ValueType) -> str:
    return name_of(quantity).replace("-", " ")


QUANTITIES = {name_of(quantity): quantity for quantity in MEASURES}
