"""Builds one device's report, leaving out whatever could spoil the rest of it."""

import math
import re
from typing import NamedTuple

from mirepoix.messages import YEAR_9000, set_time
from mirepoix.names import MAX_NAME
from mirepoix.payloads.format import Faults
from mirepoix.payloads.values import iso_time, shown
from mirepoix.readings import MAX_READINGS
from mirepoix.v1.device_pb2 import DeviceReport

YEAR_2001 = 1e9
_DAY = 86_400
# Control characters, and halves of surrogate pairs, which protobuf cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Kind(NamedTuple):
    """What a format states or fixes about a field."""

    unit: str = ""
    device_class: str = ""


UNKNOWN = Kind()
CELSIUS = Kind("°C", "temperature")
WATTS = Kind("W", "power")
HUMIDITY = Kind("%", "humidity")
BATTERY = Kind("%", "battery")
SWITCH = Kind("", "switch")
"""A relay or a setting. Being on is no alarm, even if the device is called "gas"."""

NO_VALUE = object()
"""A device's way of saying that it has none. From a thermometer, that is a broken probe."""


class Fields:
    """One device's fields at one moment."""

    def __init__(self, device: str, faults: Faults, label: str = "") -> None:
        self._device = device
        self._faults = faults
        self._report = DeviceReport()
        if label:
            self._report.label = _UNPRINTABLE.sub(" ", label[:MAX_NAME])
        self._observation = self._report.observation
        self._readings = self._observation.readings.readings
        self._count = 0

    def add(self, field: str, value: object, kind: Kind = UNKNOWN) -> None:
        """Only a float or a bool is a reading. An impossible one is kept, as it shows a fault."""
        if value is NO_VALUE and kind.device_class == "temperature":
            value = math.nan
        if not isinstance(value, (float, bool)):
            return
        self._count += 1
        if self._count > MAX_READINGS:
            return
        if not (field.strip() and _is_name(field) and _is_name(kind.unit)):
            self.fault(f"field {shown(field)}: its name or unit {_NAME_RULE}")
            return
        reading = self._readings.add()
        reading.sensor = field
        if isinstance(value, bool):
            reading.state = value
        else:
            reading.value, reading.unit = value, kind.unit
        if kind.device_class and _is_name(kind.device_class):
            self._report.field_classes[field] = kind.device_class

    def set_time(self, time: object, per_second: float = 1) -> None:
        """From a Unix time or ISO 8601. With a bad one, the readings count from their arrival."""
        unix_s, local = time / per_second if isinstance(time, float) else math.nan, False
        if isinstance(time, str) and (parsed := iso_time(time)):
            unix_s, local = parsed
        if -_DAY < unix_s < YEAR_2001:
            return  # A clock that was never set, which would make a fresh alarm look late.
        if 0 <= unix_s < YEAR_9000:
            set_time(self._observation.source_time, unix_s)
            self._report.local_time = local
        elif time is not None:
            self.fault(f"its time, {shown(time)}, is no date, so the time of arrival was used")

    def fault(self, cause: str) -> None:
        self._faults.add(f"device {shown(self._device)}: {cause}")

    def report(self) -> DeviceReport | None:
        if self._count > MAX_READINGS:
            self.fault(f"it has {self._count:,} fields; the limit is {MAX_READINGS:,}")
        elif self._readings and not _is_name(self._device):
            self.fault(f"its name {_NAME_RULE}")
        elif self._readings:
            self._observation.source = self._device
            return self._report
        return None


_NAME_RULE = f"must be printable, and at most {MAX_NAME} characters"


def _is_name(text: str) -> bool:
    return len(text) <= MAX_NAME and (text.isprintable() or not _UNPRINTABLE.search(text))
