"""Puts each of a device's fields in a kitchen, and gives it a place, a quantity and a unit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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
        mapped = _with_readings(sent, sent.kitchen, sent.readings.readings)
        for reading in mapped.readings.readings:
            claims = index.claims(sent.source, reading.sensor, sent.kitchen, [sent.kitchen])
            mapping = claims[0].mapping if claims else _NO_MAPPING
            reading.place, reading.quantity, reading.unit = _applied(mapping, reading)
            if mapping.ignore:
                reading.quantity = pb.QUANTITY_OTHER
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
        """One observation for each kitchen that the report feeds. The report is used up."""
        sent = report.observation
        if sent.kitchen or not sent.HasField("readings"):
            sent.kitchen = sent.kitchen or report.default_kitchen
            check_allowed(sent.kitchen, report.allowed_kitchens)
            yield self.within_kitchen(sent) if sent.HasField("readings") else sent
            return
        device, readings = sent.source, sent.readings.readings[:]
        check_name("device", device)
        # Batteries last, as one matters only if its device guards something.
        ordered = sorted(readings, key=_is_battery) if readings[1:] else readings
        routed: dict[str, list[Reading]] = {}
        for reading in ordered:
            if kitchen := self._map(report, device, reading):
                routed.setdefault(kitchen, []).append(reading)
        for kitchen, own in routed.items():
            if own == readings:
                sent.kitchen = kitchen
                yield sent
            else:
                yield _with_readings(sent, kitchen, own)

    def _map(self, report: DeviceReport, device: str, reading: Reading) -> str | None:
        """The kitchen of a reading that is of use, which is then mapped in place."""
        field, default = reading.sensor, report.default_kitchen
        if len(field) > MAX_NAME or len(reading.unit) > MAX_NAME:
            return None
        claims = self._index().claims(device, field, default, report.allowed_kitchens[:])
        claim = claims[0] if len(claims) == 1 else None
        kitchen, mapping = claim or (default, _NO_MAPPING)
        if mapping.ignore:
            return None
        place, given, unit = _applied(mapping, reading)
        # Mapping a device by its own name says that it is in the kitchen, not just in the house.
        placed = "kitchen" if claim and not is_pattern(mapping.device) else ""
        classes = report.field_classes
        quantity, cause = _resolve(
            field,
            unit_of(reading) or unit,
            given,
            f"{report.label[:256]} {device}",
            classes[field][:64] if field in classes else "",
            placed,
        )
        if len(claims) > 1:
            cause = _CONTESTED
        elif not kitchen:
            cause = "it is in no kitchen"
        elif quantity in _BATTERIES and not placed and not mapping.field:
            if hash((kitchen, device)) not in self._guarding and not suggests_a_guard(device):
                return None
        elif not cause and quantity not in GUARDS_NOTHING and len(self._guarding) < MAX_DEVICES:
            self._guarding.add(hash((kitchen, device)))
        if cause:
            self._unmapped.add(kitchen, device, reading, quantity, cause)
            return None
        reading.place, reading.quantity, reading.unit = place, quantity, unit
        return kitchen

    def _index(self) -> MappingIndex:
        indexed, index = self._indexed
        if (kitchens := self._kitchens.all()) is not indexed:
            index = MappingIndex(kitchens.values())
            self._indexed = kitchens, index
            self._unmapped.clear()
        return index


def _is_battery(reading: Reading) -> bool:
    return "batt" in reading.sensor


def _with_readings(sent: Observation, kitchen: str, readings: Iterable[Reading]) -> Observation:
    time = sent.source_time if sent.HasField("source_time") else None
    own = pb.Readings(readings=readings)
    return Observation(
        id=sent.id, kitchen=kitchen, source=sent.source, source_time=time, readings=own
    )


def _applied(mapping: FieldMapping, sent: Reading) -> tuple[str, Quantity.ValueType, str]:
    """Its place, quantity and unit."""
    # The device knows its unit best: it may be switched to °F after the mapping was written.
    return mapping.place or sent.place, mapping.quantity or sent.quantity, sent.unit or mapping.unit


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
