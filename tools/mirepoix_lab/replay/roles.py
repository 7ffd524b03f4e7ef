"""What each of a log's sensors is to the guard, by the rules that the gateway applies live."""

from collections.abc import Sequence
from typing import NamedTuple

from mirepoix.kitchens import Kitchens
from mirepoix.readings.inference import infer
from mirepoix.readings.quantities import GUARDS_NOTHING, MEASURES, UNCLEAR
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation, Quantity, Reading, Readings
from mirepoix_gateway.mapping import Mapper
from mirepoix_gateway.unmapped import Unmapped
from mirepoix_lab.replay.sheet import Sensor

GUARDED = MEASURES.keys() - GUARDS_NOTHING
AMBIENT = GUARDS_NOTHING - UNCLEAR
"""No limit applies to these, but the sensor encoder reads them."""


class Role(NamedTuple):
    quantity: Quantity.ValueType
    unit: str = ""
    place: str = ""


_NONE = Role(pb.QUANTITY_OTHER)
_DOUBTED = {pb.QUANTITY_OTHER_TEMPERATURE, pb.QUANTITY_POWER}


class Roles(Unmapped):
    """It listens to the mapper, to learn of the sensors that lack only a unit."""

    def __init__(self, kitchens: Sequence[Kitchen], kitchen: str) -> None:
        super().__init__()
        self._kitchen = kitchen or "replay"
        self._mapper = Mapper(Kitchens(kitchens if kitchen else ()), self)
        self._refused = pb.QUANTITY_OTHER

    def add(
        self, kitchen: str, device: str, sent: Reading, quantity: Quantity.ValueType, cause: str
    ) -> None:
        self._refused = quantity if kitchen == self._kitchen else pb.QUANTITY_OTHER

    def of(self, sensor: Sensor, unit: str) -> Role:
        """Ask about batteries last, as one matters only if its device guards something."""
        reading = Reading(
            sensor=sensor.name, unit=unit, quantity=sensor.quantity, place=sensor.place
        )
        sent = Observation(
            kitchen=self._kitchen, source=sensor.device, readings=Readings(readings=[reading])
        )
        mapped = self._mapper.within_kitchen(sent).readings.readings[0]
        if sensor.label is None:
            quantity = mapped.quantity or infer(sensor.name, mapped.unit, "", sensor.device_class)
            return Role(quantity, mapped.unit, mapped.place)
        report = DeviceReport(
            observation=sent,
            label=sensor.label,
            field_classes={sensor.name: sensor.device_class},
            default_kitchen=self._kitchen,
        )
        report.observation.ClearField("kitchen")
        self._refused = pb.QUANTITY_OTHER
        for routed in self._mapper.route(report):
            if routed.kitchen != self._kitchen:
                return _NONE
            return Role(routed.readings.readings[0].quantity, mapped.unit, mapped.place)
        if self._refused in _DOUBTED and not sensor.changes_only and not mapped.quantity:
            # Only Home Assistant's logs hold a whole house.
            device = f"{sensor.label} {sensor.device}"
            self._refused = infer(sensor.name, mapped.unit, device, in_kitchen=True)
        return Role(self._refused, mapped.unit, mapped.place)
