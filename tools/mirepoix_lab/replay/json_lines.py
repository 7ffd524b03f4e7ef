"""Reads a log of JSON: one value a line, or one list. Each value's shape is told by its keys."""

import json
import re
from collections.abc import Iterator
from datetime import UTC
from functools import cache
from itertools import islice
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError

from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.inference.local import LocalInference
from mirepoix.payloads import PAYLOADS, Payload, PayloadFormat
from mirepoix.payloads.values import decode_json, number, part, shown, word
from mirepoix.readings.units import plain_characters
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_lab.replay.headings import Heading
from mirepoix_lab.replay.layouts import add_table
from mirepoix_lab.replay.renames import Renames
from mirepoix_lab.replay.sheet import LOG, Sensor, Sheet
from mirepoix_lab.replay.table import Row, Table

_START = re.compile(r'^[ \t]*(?:\[\s*){0,2}\{\s*"', re.MULTILINE)
_START_WITHIN = 1000
_NOT_DATA = re.compile("^(#|//|```).*")
_ATTRIBUTES = ["unit_of_measurement", "device_class", "friendly_name", "current_temperature"]
_STATE_TIMES = ("last_reported", "last_updated", "last_changed", "time", "timestamp")
_SOME_DATE = 2e9
"""From which a lone SenML pack's relative times count. Those of many packs cannot be joined."""


def is_json(text: str) -> bool:
    return bool(_START.search(text[:_START_WITHIN]))


def read_json(text: str, renames: Renames) -> Sheet:
    return _Reader(renames).read(text)


class _Reader:
    def __init__(self, renames: Renames) -> None:
        self._renames = renames
        self._sheet = Sheet()
        self._tables: dict[tuple[str, ...], list[Row]] = {}
        self._arrival_time = 0.0

    def read(self, text: str) -> Sheet:
        sheet = self._sheet
        for line, value in self._values(text):
            try:
                self._add(line, value)
            except InvalidInputError as error:
                sheet.fault(line, error)
        for keys, rows in self._tables.items():
            header = [self._renames.heading(plain_characters(key)) for key in keys]
            if "t" in header and not any(Heading.of(each).is_time for each in header):
                header[header.index("t")] = "time"
            if any(Heading.of(each).is_time for each in header):
                add_table(sheet, Table(header, rows, ""))
            else:
                for row in rows:
                    sheet.fault(row.line, "it has no 'time'; --column 'KEY=time' names one")
        sheet.sort_rows()
        return sheet

    def _values(self, text: str) -> Iterator[tuple[int, Any]]:
        lines = [_NOT_DATA.sub("", line.strip(" \t\ufeff")) for line in re.split("\r\n?|\n", text)]
        first, second, *_ = *islice(filter(None, lines), 2), "", ""
        # A list that is spread over lines has its first line open, and may be cut short.
        if (
            not second
            or (first.startswith("[") and not first.endswith(("]", "],")))
            or first == "{"
        ):
            whole = _decoded("\n".join(lines))
            self._sheet.part, self._arrival_time = "item", _SOME_DATE
            yield from enumerate(
                whole if isinstance(whole, list) and not _is_senml(whole) else [whole], 1
            )
            return
        for at, line in enumerate(lines, 1):
            try:
                if line:
                    yield at, _decoded(line.removesuffix(","))
            except InvalidInputError as error:
                self._sheet.fault(at, error)

    def _add(self, line: int, value: Any) -> None:
        if isinstance(value, list):
            if _is_senml(value):
                self._add_payload(line, "senml", value)
                return
            # With `minimal_response`, only the first of an entity's states names it.
            entity = word(value[0], "entity_id") if value and isinstance(value[0], dict) else ""
            for item in value:
                minimal = entity and isinstance(item, dict)
                self._add(line, {"entity_id": entity} | item if minimal else item)
        elif not isinstance(value, dict):
            raise InvalidInputError(f"{shown(value)} is not an object")
        elif "entity_id" in value and "state" in value:
            self._add_row(line, _state(value))
        elif value.keys() == {"metrics"} or (part(value, "fields") and "name" in value):
            self._add_payload(line, "telegraf", value)
            fields = part(value, "fields")
            if quoted := [key for key in fields if number(word(fields, key)) is not None]:
                raise InvalidInputError(f"{shown(quoted[0])} is text, and only numbers are read")
        elif isinstance(part(value, "readings").get("readings"), list):
            self._add_report(line, DeviceReport(observation=_observation(value)), in_house=False)
        elif isinstance(value.get("readings"), list):
            shared = {key: each for key, each in value.items() if key != "readings"}
            for item in value["readings"]:
                self._add(
                    line, {"readings": None} | shared | item if isinstance(item, dict) else item
                )
        else:
            self._add_row(line, dict(_flattened(value, "")))

    def _add_row(self, line: int, cells: dict[str, str]) -> None:
        self._tables.setdefault(tuple(cells), []).append(Row(line, list(cells.values())))

    def _add_payload(self, line: int, name: str, value: Any) -> None:
        for report in _format(name).parse(
            Payload(json.dumps(value).encode(), "", self._arrival_time)
        ):
            self._add_report(line, report, in_house=True)

    def _add_report(self, line: int, report: DeviceReport, in_house: bool) -> None:
        sent = report.observation
        if not (sent.HasField("event_time") or sent.HasField("source_time")):
            raise InvalidInputError("it carries no date and time of its own")
        time = sent.event_time if sent.HasField("event_time") else sent.source_time
        self._sheet.add_row(line, time.ToDatetime(UTC).isoformat())
        for each in (*sent.readings.readings, *sent.readings.impossible):
            sensor = Sensor(
                title=f"{sent.source} {each.sensor}".strip(),
                name=each.sensor,
                unit=each.unit,
                device=sent.source or LOG,
                place=each.place,
                kitchen=sent.kitchen,
                quantity=each.quantity,
                device_class=report.field_classes.get(each.sensor, ""),
                label=report.label if in_house else None,
            )
            value = each.value if each.HasField("value") else "no value"
            self._sheet.add_cell(sensor, _cell(each.state if each.HasField("state") else value))


def _decoded(text: str) -> Any:
    try:
        return decode_json(text)
    except InvalidInputError as error:
        raise InvalidInputError(str(error).replace("the payload", "it")) from error


@cache
def _format(name: str) -> PayloadFormat:
    return PAYLOADS.create(name, None, name, Host(EmbeddedBus(), LocalInference()))


def _is_senml(items: list[Any]) -> bool:
    first = items[0] if items and isinstance(items[0], dict) else {}
    return "bn" in first or "bt" in first or ("n" in first and bool(first.keys() & {"v", "vb"}))


def _observation(value: dict[str, Any]) -> Observation:
    try:
        return ParseDict(value, Observation())
    except (ParseError, ValueError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InvalidInputError(f"it is not an Observation: {cause}") from error


def _state(state: dict[str, Any]) -> dict[str, str]:
    attributes = part(state, "attributes")
    return {
        "entity_id": _cell(state["entity_id"]),
        "state": _cell(state["state"]),
        "time": _cell(next((state[key] for key in _STATE_TIMES if state.get(key)), None)),
        **{key: _cell(attributes.get(key, state.get(key))) for key in _ATTRIBUTES},
    }


def _flattened(value: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, each in value.items():
        name = _cell(f"{prefix} {key}")
        if not isinstance(each, dict):
            yield name, _cell(each)
        elif each.keys() == {"value", "unit"}:
            yield f"{name} ({_cell(each['unit'])})", _cell(each["value"])
        else:
            # A wrapper's name says nothing about what is in it.
            wraps = key in ("data", "readings", "values", "sensors", "payload", "fields")
            yield from _flattened(each, prefix if wraps else name)


def _cell(value: object) -> str:
    """As CSV would hold it."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, str):
        # JSON can hold half of a surrogate pair, which protobuf cannot.
        return " ".join(value.encode(errors="replace").decode().split())
    return "" if value is None else shown(value)
