"""SenML in JSON: RFC 8428, with the secondary units of RFC 8798 and RFC 9100."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from mirepoix.errors import InvalidInputError
from mirepoix.names import MAX_NAME
from mirepoix.payloads import Payload
from mirepoix.payloads.fields import BATTERY, CELSIUS, HUMIDITY, UNKNOWN, WATTS, Fields, Kind
from mirepoix.payloads.format import Faults, Format, check_count
from mirepoix.payloads.values import json_of, shown
from mirepoix.readings.inference import infer
from mirepoix.readings.quantities import MEASURES
from mirepoix.readings.units import ON_OFF
from mirepoix.v1.device_pb2 import DeviceReport

_RELATIVE_BELOW = 2**28
_VERSIONS = (*range(1, 11), 26)
_BASES = ("bn", "bt", "bu", "bv")
_TYPES = {"bn": str, "n": str, "bu": str, "u": str, "bv": float, "v": float, "vb": bool}
_TYPE_NAMES = {str: "a string", float: "a number", bool: "true or false"}
_LABELS = frozenset({*_BASES, *_TYPES, "t"})
"""The usual ones."""
_VALUES = {"v", "vb", "vs", "vd"}
_KINDS = {
    "Cel": CELSIUS,
    "K": Kind("K", "temperature"),
    "W": WATTS,
    "kW": Kind("kW", "power"),
    "%RH": HUMIDITY,
    "%EL": BATTERY,
}
_PERCENT_PER_UNIT = {"/": 100, "%": 100, "/100": 1, "/1000": 0.1}


_Resolved = tuple[float, str, str, float | bool, Kind]
"""A record's time, device, field, value and kind."""


class Senml(Format):
    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport | None]:
        if not payload.data:
            return
        records = _records(_pack(payload), payload.topic or "senml", faults)
        # Nothing is measured in the future: such times count from the device's start.
        ahead_s = 0.0
        for record in records:
            if ahead_s < record[0] < _RELATIVE_BELOW:
                ahead_s = record[0]
        moments: dict[tuple[float, str], Fields] = {}
        for time, device, field, value, kind in records:
            unix_s = payload.time + (time - ahead_s) if time < _RELATIVE_BELOW else time
            if (fields := moments.get((unix_s, device))) is None:
                fields = moments[unix_s, device] = Fields(device, faults)
                fields.set_time(unix_s if time or ahead_s else None)
            fields.add(field, value, kind)
        for moment in sorted(moments):
            yield moments[moment].report()


def _pack(payload: Payload) -> list[Any]:
    pack = json_of(payload)
    if not isinstance(pack, list):
        raise InvalidInputError(f"a SenML pack is a JSON list of records, not {shown(pack)}")
    check_count(len(pack), "records")
    for record in pack:
        if isinstance(record, dict) and record.get("bver", 10) not in _VERSIONS:
            raise InvalidInputError(f"SenML version {shown(record['bver'])} is not 10 or 26")
    return pack


def _records(pack: list[Any], default_device: str, faults: Faults) -> list[_Resolved]:
    bases: dict[str, Any] = {}
    records = []
    for position, record in enumerate(pack, 1):
        if not isinstance(record, dict):
            faults.add(f"record {position}: {shown(record)} is not an object")
            continue
        for label in _BASES:
            if label in record:
                bases[label] = record[label]
        usual = _LABELS.issuperset(record)
        if not usual and (unknown := [label for label in record if label.endswith("_")]):
            faults.add(f"record {position}: {shown(unknown[0])} must be understood, and is not")
            if any(label.startswith("b") for label in unknown):
                break  # A base field changes the meaning of all that follows.
            continue
        try:
            if resolved := _resolve(bases | record, default_device, faults):
                records.append(resolved)
        except InvalidInputError as error:
            faults.add(f"record {position}: {error}")
    return records


def _resolve(record: Mapping[str, Any], default_device: str, faults: Faults) -> _Resolved | None:
    values = len(_VALUES.intersection(record))
    if values > 1 or (not values and "n" in record and "s" not in record):
        raise InvalidInputError("it needs exactly one of v, vb, vs and vd, or a sum")
    if "v" not in record and "vb" not in record:
        return None
    for label, wanted in _TYPES.items():
        if label in record and type(record[label]) is not wanted:
            given = shown(record[label])
            raise InvalidInputError(f"{label} must be {_TYPE_NAMES[wanted]}, not {given}")
    device, field = _names(record.get("bn", ""), record.get("n", ""))
    value, kind = record.get("vb", False), UNKNOWN
    if "v" in record:
        unit = record.get("u", record.get("bu", ""))
        value, kind = _measured(field, record.get("bv", 0.0) + record["v"], unit)
    return _time(record, faults), device or default_device, field, value, kind


def _names(base: str, name: str) -> tuple[str, str]:
    """The device and the field, alike whether or not the pack's names were resolved."""
    if not 0 < len(base) + len(name) <= 2 * MAX_NAME:
        raise InvalidInputError(f"it needs a name of 1 to {2 * MAX_NAME} characters")
    if not (base and name):
        whole = (base + name).rstrip(":/")
        split = max(whole.rfind(":"), whole.rfind("/")) + 1
        base, name = whole[:split], whole[split:]
    return base.rstrip(":/._-"), name.lstrip(":/")


def _time(record: Mapping[str, Any], faults: Faults) -> float:
    parts = record.get("bt", 0.0), record.get("t", 0.0)
    for each in parts:
        if not isinstance(each, float) or not abs(each) < 1e300:
            faults.add(f"the time {shown(each)} is no date, so the time of arrival was used")
            return 0.0
    return float(parts[0] + parts[1])


def _measured(field: str, value: float, unit: str) -> tuple[float, Kind]:
    if unit not in _PERCENT_PER_UNIT:
        return value, _KINDS.get(unit) or Kind(unit)
    if unit == "%" and value > 1:
        raise InvalidInputError(
            f"{shown(field)} is {value:g}, but SenML's % runs from 0 to 1; use /100, %RH or %EL"
        )
    if unit in ("/", "%") and _is_on_or_off(field):
        return value, UNKNOWN
    return round(value * _PERCENT_PER_UNIT[unit], 12), Kind("%")


@lru_cache(maxsize=4096)
def _is_on_or_off(field: str) -> bool:
    """SenML also writes a switch as a ratio."""
    return MEASURES[infer(field, "")].unit == ON_OFF
