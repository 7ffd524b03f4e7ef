"""Tasmota's SENSOR telemetry, and its answers to `Status 8` and `Status 10`."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mirepoix.names import MAX_NAME
from mirepoix.payloads import Payload
from mirepoix.payloads.fields import BATTERY, HUMIDITY, NO_VALUE, UNKNOWN, WATTS, Fields, Kind
from mirepoix.payloads.format import Faults, Format
from mirepoix.payloads.values import object_of, part, word
from mirepoix.readings import MAX_READINGS
from mirepoix.v1.device_pb2 import DeviceReport

_WITH_SENSORS = {"SENSOR", "STATUS0", "STATUS8", "STATUS10"}
_KINDS = {
    "Power": WATTS,
    "ActivePower": WATTS,
    "Humidity": HUMIDITY,
    "Battery": BATTERY,
    "BatteryPercentage": BATTERY,
    "CarbonDioxide": Kind("ppm", "carbon_dioxide"),
    "eCO2": Kind("ppm", "carbon_dioxide"),
    "TVOC": Kind("ppb", "volatile_organic_compounds_parts"),
    "PM1": Kind("µg/m³", "pm1"),
    "PM2.5": Kind("µg/m³", "pm25"),
    "PM10": Kind("µg/m³", "pm10"),
    "Voltage": Kind("V", "voltage"),
    "Current": Kind("A", "current"),
}
_TEMPERATURE = re.compile(r"(?:Probe)?Temperature[0-9]*|DewPoint")
# A probe's chip also reports its own temperature, which must not pass for a second pan.
_SKIPPED = {"Time", "Epoch", "ReferenceTemperature", "AMBTMP"}
_ON_OFF = {"ON": True, "OFF": False}


class Tasmota(Format):
    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport | None]:
        device = _device(payload.topic)
        if not payload.data or device is None:
            return
        document = object_of(payload)
        sensors = part(document, "StatusSNS") or document
        fields = Fields(device, faults)
        _add_all(fields, "", sensors, word(sensors, "TempUnit"))
        fields.set_time(sensors.get("Time"))
        yield fields.report()


def _device(topic: str) -> str | None:
    """None for a topic with no readings. `FullTopic` may put the prefix at any level."""
    *levels, last = topic.split("/")
    if not levels:
        return last or "tasmota"
    if last not in _WITH_SENSORS or "cmnd" in levels:
        return None
    return "/".join(level for level in levels if level not in ("tele", "stat")) or "tasmota"


def _add_all(fields: Fields, path: str, sensors: Mapping[str, Any], degrees: str) -> None:
    for key, value in sensors.items():
        # From a Zigbee bridge, "Power" is a relay's 0 or 1, not watts.
        if key in _SKIPPED or (key == "Power" and path.startswith("Zb")):
            continue
        name = (path + key)[: MAX_NAME + 1]
        if isinstance(value, dict):
            _add_all(fields, f"{name}.", value, degrees)
        elif isinstance(value, list):
            kind = _kind(key, degrees)
            for channel, each in enumerate(value[: MAX_READINGS + 1], 1):
                fields.add(f"{name}.{channel}", _value(each), kind)
        else:
            fields.add(name, _value(value), _kind(key, degrees))


def _value(given: object) -> object:
    if isinstance(given, str):
        return _ON_OFF.get(given)
    return NO_VALUE if given is None else given


def _kind(key: str, degrees: str) -> Kind:
    if _TEMPERATURE.fullmatch(key):
        return Kind({"C": "°C", "F": "°F"}.get(degrees, degrees), "temperature")
    if key == "OBJTMP":
        # The MLX90614's driver has been known to ignore TempUnit, so "F" proves nothing.
        return Kind("" if degrees == "F" else "°C", "temperature")
    return _KINDS.get(key, UNKNOWN)
