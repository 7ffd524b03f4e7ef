"""InfluxDB's line protocol, which is also Telegraf's default on Kafka."""

import math
import re
from collections.abc import Iterator
from itertools import islice

from mirepoix.errors import InvalidInputError
from mirepoix.payloads import Payload
from mirepoix.payloads.format import Faults, check_count, text_of
from mirepoix.payloads.points import PointFormat
from mirepoix.payloads.values import number, shown
from mirepoix.readings import MAX_READINGS
from mirepoix.v1.device_pb2 import DeviceReport

MAX_COMMAS = 50_000
"""About as many tags and fields in all. Each costs far more time here than in JSON."""

# These match any text and never backtrack, so a bad line costs no more than a good one.
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_LINE = re.compile(
    r"[ \t\r]*+(?:#[^\n]*+|"
    r"(?P<series>(?:[^\\\n ]++|\\[^\n]?)*+) *+"
    rf"(?P<fields>(?:[^\\\n\r =]++|={_STRING}(?![^, \r\n])|=|\\[^\n]?)*+)"
    r"(?P<time>[^\n]*+))\n?",
    re.DOTALL,
)
_MEASUREMENT = re.compile(r"(?:[^\\,]++|\\.?)*+")
_KEY = r"(?P<key>(?:[^\\,=]++|\\.?)*+)"
_TAG = re.compile(rf",{_KEY}=?(?P<value>(?:[^\\,]++|\\.?)*+)")
_FIELD = re.compile(
    rf"(?=.){_KEY}=?(?:(?P<string>{_STRING})(?![^,])|(?P<value>[^,]*+)),?", re.DOTALL
)
_ESCAPE = re.compile(r"\\([\\, =])")
_INTEGER = re.compile(r"-?[0-9]++i|[0-9]++u")
_WORDS: dict[str, float | bool] = {
    **dict.fromkeys(["t", "T", "true", "True", "TRUE"], True),
    **dict.fromkeys(["f", "F", "false", "False", "FALSE"], False),
    # Not in the protocol, but what firmware prints for a broken probe.
    **dict.fromkeys(["nan", "NaN"], math.nan),
}


class Influx(PointFormat):
    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport | None]:
        text = text_of(payload).rstrip()
        check_count(text.count("\n") + 1, "lines")
        if text.count(",") > MAX_COMMAS:
            raise InvalidInputError(f"the payload has more than {MAX_COMMAS:,} tags and fields")
        for position, line in enumerate(_LINE.finditer(text), 1):
            if not line["series"]:
                continue
            try:
                measurement, tags = _series(line["series"])
                values = _values(line["fields"], position, faults)
            except InvalidInputError as error:
                faults.add(f"line {position}: {error}")
                continue
            stamp = line["time"].strip()
            time = number(stamp)
            yield self.report(
                measurement, tags, values, (stamp or None) if time is None else time, faults
            )


def _series(text: str) -> tuple[str, dict[str, str]]:
    measurement = next(_MEASUREMENT.finditer(text))[0]
    tags = {}
    for tag in _pairs(_TAG, text[len(measurement) :], "tags"):
        if not (tag["key"] and tag["value"]):
            raise InvalidInputError(f"the tag {shown(tag[0][1:])} is not key=value")
        tags[_plain(tag["key"])] = _plain(tag["value"])
    if not measurement:
        raise InvalidInputError("it has no measurement")
    return _plain(measurement), tags


def _values(text: str, position: int, faults: Faults) -> dict[str, float | bool]:
    if "=" not in text:
        raise InvalidInputError("it is not like `measurement,tag=a field=1 TIME`")
    values = {}
    for field in _pairs(_FIELD, text, "fields"):
        key, string, given = field.groups()
        if string:
            continue
        value = _WORDS.get(given)
        if value is None:
            value = number(given[:-1] if _INTEGER.fullmatch(given) else given)
        if value is None:
            faults.add(f"line {position}: {shown(key)} is {shown(given)}, which is no value")
        else:
            values[_plain(key)] = value
    return values


def _pairs(pattern: re.Pattern[str], text: str, what: str) -> list[re.Match[str]]:
    pairs = list(islice(pattern.finditer(text), MAX_READINGS + 1))
    if len(pairs) > MAX_READINGS:
        raise InvalidInputError(f"it has more than {MAX_READINGS:,} {what}, which is the limit")
    return pairs


def _plain(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text
