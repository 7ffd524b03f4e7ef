"""What an unmapped field could measure, for a person to choose from."""

from mirepoix.errors import InvalidInputError
from mirepoix.names import check_name
from mirepoix.readings import interpret, unit_of
from mirepoix.readings.quantities import MEASURES
from mirepoix.readings.units import LEL, ON_OFF, SMOKE_UNITS, TEMPERATURE_UNITS
from mirepoix.v1.observation_pb2 import QUANTITY_OTHER, Quantity, Reading
from mirepoix.v1.status_pb2 import FieldChoice

_USUAL_UNITS = {
    "°C": TEMPERATURE_UNITS,
    "W": ("W", "kW"),
    "1/m": tuple(SMOKE_UNITS),
    LEL: (LEL, "ppm", "%vol"),
}


def choices_for(reading: Reading) -> list[FieldChoice]:
    check_name("sensor", reading.sensor, required=True)
    check_name("unit", reading.unit)
    choices = []
    for quantity, measure in MEASURES.items():
        if quantity == QUANTITY_OTHER or measure.unit is None:
            continue
        if unit := unit_of(reading):
            if _fits(reading, unit, quantity):
                choices.append(FieldChoice(quantity=quantity))
        elif measure.unit != ON_OFF:
            usual = _USUAL_UNITS.get(measure.unit, (measure.unit,))
            if units := [each for each in usual if _fits(reading, each, quantity)]:
                choices.append(FieldChoice(quantity=quantity, units=units))
        elif reading.value in (0, 1):
            choices.append(FieldChoice(quantity=quantity))
    return choices


def _fits(reading: Reading, unit: str, quantity: Quantity.ValueType) -> bool:
    try:
        interpret(reading.sensor, unit, quantity)
    except InvalidInputError:
        return False
    return True
