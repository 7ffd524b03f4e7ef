"""InfluxDB's points, which line protocol and Telegraf's JSON both carry."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from pydantic import Field

from mirepoix.names import MAX_NAME
from mirepoix.options import Options
from mirepoix.payloads.fields import UNKNOWN, YEAR_2001, Fields, Kind
from mirepoix.payloads.format import Faults, Format
from mirepoix.readings import MAX_READINGS
from mirepoix.readings.inference import infer
from mirepoix.readings.quantities import MEASURES
from mirepoix.readings.units import TEMPERATURE_UNITS, spelled
from mirepoix.v1.device_pb2 import DeviceReport

if TYPE_CHECKING:
    from mirepoix.host import Host

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_YEAR_2100 = 4.1e9
_UNIT_TAGS = ("unit", "units", "unit_of_measurement")
_SUFFIX = re.compile(
    r"(?:^|[_ .-])(deg_?[cf]|celsius|fahrenheit|kelvin|watts?|kwh?|pp[mb]|pct|percent|ugm3|lel)$"
    r"|(?:[_ .-]|temp|temperature)([cf])$"
    r"|[_ .-](w)$"
)
_ELECTRICAL = re.compile(r"phase|power|watt|volt|amp|energy|freq|^(?:current|pf|[ipuv])_c$")


class PointSettings(Options):
    precision: str = Field(
        "auto",
        pattern=r"^(auto|(1|10|100)?(s|ms|us|ns))$",
        description="The timestamps' unit, such as ms. 'auto' goes by their size.",
    )
    tags: tuple[str, ...] | None = Field(
        None, description="The tags that go into a device's name. Left out, all but the unit."
    )


class PointFormat(Format):
    Settings = PointSettings

    def __init__(self, settings: PointSettings, host: "Host") -> None:
        self._naming_tags = settings.tags
        self._per_second = None
        if given := re.fullmatch(r"(\d*)(.?s)", settings.precision):
            self._per_second = _PER_SECOND[given[2]] / int(given[1] or 1)

    def report(
        self,
        measurement: str,
        tags: Mapping[str, str],
        values: Mapping[str, object],
        time: object,
        faults: Faults,
    ) -> DeviceReport | None:
        fields = Fields(self._device(measurement, tags), faults)
        kinds = _kinds(values, tags) if len(values) <= MAX_READINGS else {}
        for field, value in values.items():
            fields.add(field, value, kinds.get(field, UNKNOWN))
        if not isinstance(time, float) or time < YEAR_2001 or self._per_second:
            fields.set_time(time, self._per_second or 1)
        elif fitting := [per for per in _PER_SECOND.values() if 1e9 <= time / per < _YEAR_2100]:
            fields.set_time(time, fitting[0])
        else:
            fields.fault(f"its time, {time:g}, is no date in s, ms, us or ns; set `precision`")
        return fields.report()

    def _device(self, measurement: str, tags: Mapping[str, str]) -> str:
        """The series' key, as InfluxDB shows it. A change of unit must not make a new device."""
        chosen = self._naming_tags
        keys = tags.keys() - _UNIT_TAGS if chosen is None else tags.keys() & chosen
        name = ",".join([measurement, *(f"{key}={tags[key]}" for key in sorted(keys))])
        if len(name) <= MAX_NAME:
            return name
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
        return f"{name[: MAX_NAME - 13]}~{digest}"


def _kinds(values: Mapping[str, object], tags: Mapping[str, str]) -> dict[str, Kind]:
    numbers = [name for name, value in values.items() if type(value) is float]
    numbers = [name for name in numbers if len(name) <= MAX_NAME]
    kinds = {
        name: Kind(unit)
        for name in numbers
        if (unit := _unit_in(name)) and not _is_one_of_a_run(name, values)
    }
    if stated := next((tags[key] for key in _UNIT_TAGS if tags.get(key)), "")[: MAX_NAME + 1]:
        rest = [name for name in numbers if name not in kinds]
        # One tag cannot be right for both `temp` and `uptime`.
        if len(numbers) > 1:
            degrees = spelled(stated) in TEMPERATURE_UNITS
            rest = [name for name in rest if name == "value" or (degrees and _is_temperature(name))]
        kinds |= dict.fromkeys(rest, Kind(stated))
    return kinds


@lru_cache(maxsize=16_384)
def _unit_in(field: str) -> str:
    name = field.lower()
    suffix = _SUFFIX.search(name)
    if not suffix or (suffix[2] and "temp" not in name and _ELECTRICAL.search(name)):
        return ""
    return spelled((suffix[1] or suffix[2] or suffix[3]).replace("_", ""))


def _is_one_of_a_run(field: str, values: Mapping[str, object]) -> bool:
    """Beside `probe_b`, `probe_c` is the third probe."""
    before = {"c": "b", "C": "B", "f": "e", "F": "E"}.get(field[-1])
    return before is not None and field[:-1] + before in values


@lru_cache(maxsize=16_384)
def _is_temperature(field: str) -> bool:
    return MEASURES[infer(field, "")].unit == "°C"
