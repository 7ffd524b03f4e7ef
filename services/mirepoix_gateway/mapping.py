"""Puts each of a device's fields in a kitchen, and gives it a place, a quantity and a unit."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from mirepoix.errors import InvalidInputError
from mirepoix.kitchens import Kitchens
from mirepoix.kitchens.binding import check_allowed
from mirepoix.kitchens.index import MappingIndex, is_pattern
from mirepoix.names import MAX_NAME, check_name
from mirepoix.readings import interpret, unit_of
from mirepoix.readings.inference import infer, suggests_a_guard
from mirepoix.readings.quantities import GUARDS_NOTHING, QUANTITIES, UNCLEAR
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.kitchen_pb2 import FieldMapping, Kitchen
from mirepoix.v1.observation_pb2 import Observation, Quantity, Reading
from mirepoix_gateway.unmapped import Unmapped

MAX_DEVICES = 100_000
_BATTERIES = {pb.QUANTITY_BATTERY, pb.QUANTITY_BATTERY_LOW}
_NO_MAPPING = FieldMapping()
_CONTESTED = "several kitchens map it equally closely; give its topic `kitchen` or `only_kitchens`"


class Mapper:
    """Safe to share between threads."""

    def __init__(self, kitchens: Kitchens, unmapped: Unmapped) -> None:
        self._kitchens = kitchens
        self._unmapped = unmapped
        self._indexed: tuple[Mapping[str, Kitchen] | None, MappingIndex] = None, MappingIndex(())
        self._guarding: set[int] = set()

    def within_kitchen(self, sent: Observation) -> Observation:
        """For an observation that names its kitchen: only that kitchen's mappings apply."""
        index, kitchen = self._index(), self._kitchens.all().get(sent.kitchen)
        if kitchen is None or not kitchen.mappings:
            return sent
        mapped = _without_readings(sent, sent.kitchen)
        for reading in sent.readings.readings:
            claims = index.claims(sent.source, reading.sensor, sent.kitchen, [sent.kitchen])
            mapping = claims[0].mapping if claims else _NO_MAPPING
            mapped.readings.readings.append(_applied(mapping, reading))
            if mapping.ignore:
                mapped.readings.readings[-1].quantity = pb.QUANTITY_OTHER
        return mapped

    def list_unclear(self, sent: Observation, accepted: Sequence[Reading]) -> None:
        """List the readings of a mapped observation whose role nobody stated, and is unclear."""
        unclear = {each.sensor: each.quantity for each in accepted if each.quantity in UNCLEAR}
        if not unclear:
            return
        for reading in sent.readings.readings:
            if not reading.quantity and (quantity := unclear.get(reading.sensor)):
                cause = _WHY_UNCLEAR[quantity]
                if not sent.source:
                    cause += ". Send its `quantity`, or a `source` that a mapping can name"
                self._unmapped.add(sent.kitchen, sent.source, reading, quantity, cause)

    def route(self, report: DeviceReport) -> Iterator[Observation]:
        """One observation for each kitchen that the report feeds."""
        sent = report.observation
        if sent.kitchen or not sent.HasField("readings"):
            sent.kitchen = sent.kitchen or report.default_kitchen
            check_allowed(sent.kitchen, report.allowed_kitchens)
            yield self.within_kitchen(sent) if sent.HasField("readings") else sent
            return
        check_name("device", sent.source)
        routed: dict[str, Observation] = {}
        # Batteries last, as one matters only if its device guards something.
        for reading in sorted(sent.readings.readings, key=lambda each: "batt" in each.sensor):
            if found := self._map(report, reading):
                kitchen, mapped = found
                if kitchen not in routed:
                    routed[kitchen] = _without_readings(sent, kitchen)
                routed[kitchen].readings.readings.append(mapped)
        yield from routed.values()

    def _map(self, report: DeviceReport, sent: Reading) -> tuple[str, Reading] | None:
        device, allowed = report.observation.source, report.allowed_kitchens
        if len(sent.sensor) > MAX_NAME or len(sent.unit) > MAX_NAME:
            return None
        claims = self._index().claims(device, sent.sensor, report.default_kitchen, allowed)
        claim = claims[0] if len(claims) == 1 else None
        kitchen, mapping = claim or (report.default_kitchen, _NO_MAPPING)
        if mapping.ignore:
            return None
        reading = _applied(mapping, sent)
        # Mapping a device by its own name says that it is in the kitchen, not just in the house.
        placed = "kitchen" if claim and not is_pattern(mapping.device) else ""
        reading.quantity, cause = _resolve(
            reading.sensor,
            unit_of(reading),
            reading.quantity,
            f"{report.label[:256]} {device}",
            report.field_classes.get(sent.sensor, "")[:64],
            placed,
        )
        if len(claims) > 1:
            cause = _CONTESTED
        elif not kitchen:
            cause = "it is in no kitchen"
        elif reading.quantity in _BATTERIES and not placed and not mapping.field:
            if hash((kitchen, device)) not in self._guarding and not suggests_a_guard(device):
                return None
        elif (
            not cause
            and reading.quantity not in GUARDS_NOTHING
            and len(self._guarding) < MAX_DEVICES
        ):
            self._guarding.add(hash((kitchen, device)))
        if cause:
            self._unmapped.add(kitchen, device, sent, reading.quantity, cause)
            return None
        return kitchen, reading

    def _index(self) -> MappingIndex:
        indexed, index = self._indexed
        if (kitchens := self._kitchens.all()) is not indexed:
            index = MappingIndex(kitchens.values())
            self._indexed = kitchens, index
            self._unmapped.clear()
        return index


def _without_readings(sent: Observation, kitchen: str) -> Observation:
    time = sent.source_time if sent.HasField("source_time") else None
    return Observation(
        id=sent.id, kitchen=kitchen, source=sent.source, source_time=time, readings=pb.Readings()
    )


def _applied(mapping: FieldMapping, sent: Reading) -> Reading:
    reading = Reading()
    reading.CopyFrom(sent)
    reading.place = mapping.place or sent.place
    reading.quantity = mapping.quantity or sent.quantity
    # The device knows best: it may be switched to °F after the mapping was written.
    reading.unit = sent.unit or mapping.unit
    return reading


@lru_cache(maxsize=MAX_DEVICES)
def _resolve(
    field: str, unit: str, given: Quantity.ValueType, device: str, device_class: str, placed: str
) -> tuple[Quantity.ValueType, str]:
    """A field's quantity, and why it cannot be used, if it cannot."""
    quantity = given or infer(field, unit, device, device_class)
    if placed and not given and quantity == pb.QUANTITY_OTHER:
        there = infer(field, unit, f"{placed} {device}", device_class)
        quantity = there if there == pb.QUANTITY_OCCUPANCY else quantity
    if not given and quantity in UNCLEAR:
        return quantity, _WHY_UNCLEAR[quantity]
    try:
        interpret(field, unit, quantity)
    except InvalidInputError as error:
        return quantity, str(error)
    return quantity, ""


def _choices(ending: str) -> str:
    *others, last = (name for name in QUANTITIES if name.endswith(ending))
    return f"{', '.join(others)} or {last}"


_WHY_UNCLEAR = {
    pb.QUANTITY_OTHER_TEMPERATURE: f"its role is unclear: {_choices('temperature')}",
    pb.QUANTITY_POWER: f"its role is unclear: {_choices('power')}",
    pb.QUANTITY_OTHER: "what it measures, or in which room, is unclear",
}
