"""The devices' fields that guard nothing, each with the line that would map it."""

import threading
from collections.abc import Container
from contextlib import suppress
from typing import Any

import structlog
import yaml
from cachetools import LRUCache

from mirepoix.errors import InvalidInputError
from mirepoix.kitchens.index import LITERAL_STAR
from mirepoix.kitchens.settings import KITCHEN_PLACEHOLDER
from mirepoix.readings import interpret, unit_of
from mirepoix.readings.inference import Words
from mirepoix.readings.quantities import GUARDS_NOTHING, MEASURES, UNCLEAR, name_of
from mirepoix.readings.units import ON_OFF
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Quantity, Reading
from mirepoix.v1.status_pb2 import UnmappedField

log = structlog.get_logger()

MAX_FIELDS = 20_000
MAX_LOGGED = 200

Key = tuple[str, str, str]
"""A kitchen, a device and a field."""
_Entry = tuple[Reading, Quantity.ValueType, str]

_ALARMS = {
    pb.QUANTITY_SMOKE: pb.QUANTITY_SMOKE_ALARM,
    pb.QUANTITY_CARBON_MONOXIDE: pb.QUANTITY_CARBON_MONOXIDE_ALARM,
    pb.QUANTITY_FUEL_GAS: pb.QUANTITY_GAS_ALARM,
    pb.QUANTITY_AIR_TEMPERATURE: pb.QUANTITY_HEAT_ALARM,
    pb.QUANTITY_BATTERY: pb.QUANTITY_BATTERY_LOW,
}
_COUNTERPARTS = _ALARMS | {alarm: level for level, alarm in _ALARMS.items()}
_NOT_MEASURED = "setpoint|target|threshold|calibration|device temperature|cpu|mcu|esp|dew ?point"
_HOUSEKEEPING = (
    "voltage|current|energy|total|today|yesterday|period|factor|frequency|apparent|reactive|"
    "tamper|test|link ?quality|lqi|rssi|signal|uptime|illuminance|brightness|sensitivity|id"
)
_SIGNS = "alarm|smoke|fire|heat|gas|co|leak|flood|water|moisture|occupancy|motion|presence"


class Unmapped:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fields: LRUCache[Key, _Entry] = LRUCache(MAX_FIELDS)
        self._heard: set[Key] = set()
        self._logged = 0

    def add(
        self, kitchen: str, device: str, sent: Reading, quantity: Quantity.ValueType, cause: str
    ) -> None:
        # A copy, so that the whole message is not kept alive.
        reading = Reading.FromString(sent.SerializeToString())
        key = kitchen, device, reading.sensor
        with self._lock:
            new = key not in self._fields
            self._fields[key] = reading, quantity, cause
            if len(self._heard) < MAX_FIELDS:
                self._heard.add(key)
        if new and self._logged < MAX_LOGGED and _may_matter(device, reading, quantity):
            self._logged += 1
            line = _line(kitchen, device, reading, quantity)
            log.warning("a field is not mapped, so it guards nothing", cause=cause, line=line)

    def take_heard(self, skipping: Container[Key]) -> dict[Key, UnmappedField]:
        """Those that this process itself has heard since the last call. They have no `line`."""
        with self._lock:
            heard, self._heard = self._heard, set()
            entries = {key: self._fields[key] for key in heard if key in self._fields}
        return {key: _field(key, each) for key, each in entries.items() if key not in skipping}

    def learn(self, field: UnmappedField) -> None:
        """One that another replica has heard."""
        key = field.kitchen, field.device, field.reading.sensor
        with self._lock:
            self._fields[key] = field.reading, field.inferred_quantity, field.cause

    def clear(self) -> None:
        with self._lock:
            self._fields.clear()

    def forget(self, kitchen: str) -> None:
        with self._lock:
            for key in [each for each in self._fields if each[0] == kitchen]:
                del self._fields[key]

    def discard(self, kitchen: str, device: str, field: str) -> None:
        """What has just been mapped into a kitchen. An empty `field` is all of the device's."""
        with self._lock:
            for key in [each for each in self._fields if each[1] == device]:
                if key[0] in ("", kitchen) and field in ("", key[2]):
                    del self._fields[key]

    def kitchens(self) -> set[str]:
        with self._lock:
            return {kitchen for kitchen, _, _ in self._fields if kitchen}

    def listed(self, only: str | None = None) -> list[UnmappedField]:
        major, minor = self.parted(only)
        return major + minor

    def parted(self, only: str | None = None) -> tuple[list[UnmappedField], list[UnmappedField]]:
        """Those that could guard something, and the rest. `only` names a kitchen."""
        with self._lock:
            fields = {key: each for key, each in self._fields.items() if only in (None, key[0])}
        major: list[UnmappedField] = []
        minor: list[UnmappedField] = []
        for key in sorted(fields):
            (kitchen, device, _), (reading, quantity, _) = key, fields[key]
            field = _field(key, fields[key])
            field.line = _line(kitchen, device, reading, quantity)
            field.minor = not _may_matter(device, reading, quantity)
            (minor if field.minor else major).append(field)
        return major, minor


def _field(key: Key, entry: _Entry) -> UnmappedField:
    (kitchen, device, _), (reading, quantity, cause) = key, entry
    return UnmappedField(
        kitchen=kitchen, device=device, reading=reading, cause=cause, inferred_quantity=quantity
    )


def _may_matter(device: str, reading: Reading, quantity: Quantity.ValueType) -> bool:
    if quantity not in UNCLEAR:
        return quantity not in GUARDS_NOTHING
    name = Words(device if reading.sensor in ("state", "value") else reading.sensor)
    if quantity != pb.QUANTITY_OTHER:
        return not name.has(_NOT_MEASURED)
    if name.has(f"{_NOT_MEASURED}|{_HOUSEKEEPING}"):
        return False
    # A bare number may be a probe's.
    return name.has(_SIGNS) if unit_of(reading) == ON_OFF else reading.unit in ("", "ppm")


def _line(kitchen: str, device: str, reading: Reading, quantity: Quantity.ValueType) -> str:
    if not device:
        return ""
    fields = {
        "device": device.replace("*", LITERAL_STAR),
        "field": reading.sensor,
        "kitchen": kitchen or KITCHEN_PLACEHOLDER,
        "quantity": _offered(reading, quantity),
    }
    if not unit_of(reading) and MEASURES[quantity].unit != ON_OFF:
        fields["unit"] = "UNIT"
    style: dict[str, Any] = {"default_flow_style": True, "allow_unicode": True, "sort_keys": False}
    return f"- {yaml.dump(fields, None, yaml.CSafeDumper, width=4096, **style).strip()}"


def _offered(reading: Reading, quantity: Quantity.ValueType) -> str:
    """A quantity that suits the field. An unclear role is for the user to give, not to paste."""
    if quantity not in UNCLEAR:
        for each in (quantity, _COUNTERPARTS.get(quantity, quantity)):
            with suppress(InvalidInputError):
                if unit := unit_of(reading):
                    interpret(reading.sensor, unit, each)
                return name_of(each)
    return "QUANTITY"
