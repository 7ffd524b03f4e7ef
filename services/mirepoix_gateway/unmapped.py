"""The devices' fields that guard nothing, each with the line that would map it."""

import threading
from typing import Any

import structlog
import yaml
from cachetools import LRUCache

from mirepoix.readings import unit_of
from mirepoix.readings.inference import Words
from mirepoix.readings.quantities import MEASURES, UNCLEAR, name_of
from mirepoix.readings.units import ON_OFF
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Quantity, Reading
from mirepoix.v1.status_pb2 import UnmappedField

log = structlog.get_logger()

MAX_FIELDS = 20_000
MAX_LOGGED = 200

_Entry = tuple[Reading, Quantity.ValueType, str]


class Unmapped:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._fields: LRUCache[tuple[str, str, str], _Entry] = LRUCache(MAX_FIELDS)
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
        if new and self._logged < MAX_LOGGED and _may_matter(reading, quantity):
            self._logged += 1
            line = _line(kitchen, device, reading, quantity)
            log.warning("a field is not mapped, so it guards nothing", cause=cause, line=line)

    def clear(self) -> None:
        with self._lock:
            self._fields.clear()

    def listed(self) -> list[UnmappedField]:
        """Those that could guard something come first."""
        with self._lock:
            fields = dict(self._fields)
        order = sorted(fields, key=lambda key: (not _may_matter(*fields[key][:2]), key))
        return [
            UnmappedField(
                kitchen=kitchen,
                device=device,
                reading=reading,
                cause=cause,
                line=_line(kitchen, device, reading, quantity),
            )
            for key in order
            for (kitchen, device, _), (reading, quantity, cause) in [(key, fields[key])]
        ]


def _may_matter(reading: Reading, quantity: Quantity.ValueType) -> bool:
    return quantity != pb.QUANTITY_OTHER or Words(reading.sensor).has("occupancy|motion|presence")


def _line(kitchen: str, device: str, reading: Reading, quantity: Quantity.ValueType) -> str:
    fields = {"device": device, "field": reading.sensor, "kitchen": kitchen or "KITCHEN"}
    # The role is for the user to give: a guess, pasted in, would still be a guess.
    fields["quantity"] = "QUANTITY" if quantity in UNCLEAR else name_of(quantity)
    if not unit_of(reading) and MEASURES[quantity].unit != ON_OFF:
        fields["unit"] = "UNIT"
    style: dict[str, Any] = {"default_flow_style": True, "allow_unicode": True, "sort_keys": False}
    return f"- {yaml.dump(fields, None, yaml.CSafeDumper, width=4096, **style).strip()}"
