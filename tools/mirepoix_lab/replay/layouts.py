"""Reads a table that is wide (a column for each sensor), long (a row for each reading), or
Home Assistant's history."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from mirepoix.errors import InvalidInputError
from mirepoix.readings.inference import infer
from mirepoix.readings.quantities import QUANTITIES
from mirepoix.v1 import observation_pb2 as pb
from mirepoix_lab.replay.headings import Heading
from mirepoix_lab.replay.sheet import LOG, Sensor, Sheet
from mirepoix_lab.replay.table import Row, Table

# Headings, in order of preference.
_WIDE_PLACES = "place, location, burner, device, sensor"
_VALUES = "value, reading, state, val, sensor value"
_NAMES = "sensor, sensor name, name, entity, entity id, sensor id, channel, topic"
_KINDS = "field, quantity, metric, measurement, parameter, variable, type, sensor type"
_UNITS = "unit, units, unit of measurement, uom"
_DEVICES = "device, device name, device id, source"
_PLACES = "place, location, burner, room, area"

_FIRST_SIGNS = {pb.QUANTITY_PAN_TEMPERATURE, pb.QUANTITY_AIR_TEMPERATURE, pb.QUANTITY_SMOKE}
"""A table with a column for one of these is wide, whatever its other columns are called."""
_SENSOR_DOMAINS = ("sensor", "binary_sensor")

Cells = Callable[[Row], Iterator[tuple[Sensor, str]]]


def add_table(sheet: Sheet, table: Table) -> None:
    columns = _Columns(table.header)
    times, unit = _time_cells(table, columns.headings)
    if sheet.times and unit != sheet.time_unit:
        raise InvalidInputError("its times are in different units")
    sheet.time_unit = unit
    cells_of = _history(columns) or _long(columns) or _wide(columns)
    for time, row in zip(times, table.rows, strict=True):
        if len(row.cells) > len(table.header):
            sheet.fault(row.line, "it has more cells than the header")
            continue
        sheet.add_row(row.line, time)
        for sensor, cell in cells_of(row):
            if sensor.title:
                sheet.add_cell(sensor, cell)
            else:
                sheet.fault(row.line, "it names no sensor")


class _Columns:
    def __init__(self, header: list[str]) -> None:
        self.header = header
        self.headings = [Heading.of(text) for text in header]
        self._plain = [_plain(each.name, " ") for each in self.headings]

    def find(self, names: str) -> int | None:
        found = (name for name in names.split(", ") if name in self._plain)
        return next(map(self._plain.index, found), None)


def _plain(name: str, between_words: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return between_words.join(re.findall(r"[^\W_]+", spaced.lower()))


def _wide(columns: _Columns) -> Cells:
    whose = columns.find(_WIDE_PLACES)
    device = columns.find("device, sensor")
    names = Counter(each.name for each in columns.headings)
    measured = {
        index: Sensor(
            columns.header[index],
            each.name,
            each.unit,
            is_column=True,
            twin=index + 1 if names[each.name] > 1 else 0,
        )
        for index, each in enumerate(columns.headings)
        if each.name and not each.is_time and index != whose
    }

    @cache
    def sensors(device: str, place: str) -> list[tuple[int, Sensor]]:
        return [
            (index, sensor._replace(device=device, place=place))
            for index, sensor in measured.items()
        ]

    def cells(row: Row) -> Iterator[tuple[Sensor, str]]:
        for index, sensor in sensors(row.cell(device) or LOG, row.cell(whose)):
            if cell := row.cell(index):
                yield sensor, cell

    return cells


def _long(columns: _Columns) -> Cells | None:
    value = columns.find(_VALUES)
    keys = [columns.find(each) for each in (_NAMES, _KINDS, _DEVICES, _PLACES, "kitchen")]
    if value is None or keys[:3] == [None] * 3:
        return None
    if any(infer(each.name, each.unit) in _FIRST_SIGNS for each in columns.headings):
        return None
    unit_column, usual_unit = columns.find(_UNITS), columns.headings[value].unit
    units: dict[tuple[str, ...], str] = {}
    spellings: dict[str, tuple[str, ...]] = {}

    def cells(row: Row) -> Iterator[tuple[Sensor, str]]:
        key = tuple(map(row.cell, keys))
        key = spellings.setdefault("\n".join(key).casefold(), key)
        # A unit may be written only on a sensor's first row.
        unit = units[key] = row.cell(unit_column) or units.get(key, "")
        yield sensor_of(*key, unit), row.cell(value)

    @cache
    def sensor_of(name: str, kind: str, device: str, place: str, kitchen: str, unit: str) -> Sensor:
        # "power" alone does not say whose, and so is left to the name.
        stated = _plain(kind, "-").removeprefix("quantity-")
        quantity = QUANTITIES.get(stated if "-" in stated else "", pb.QUANTITY_UNSPECIFIED)
        text = (name if quantity and name else f"{name} {kind}".strip()) or device
        heading = Heading.of(text)
        owner = device if device != text else ""
        return Sensor(
            title=f"{owner} {text}".strip(),
            name=heading.name,
            unit=unit.strip("-") or heading.unit or usual_unit,
            device=owner or LOG,
            place=place,
            kitchen=kitchen,
            quantity=quantity,
            # "temperature" is not the air's when its device is a probe, or its place a hob.
            label=f"kitchen {place}" if owner or place else None,
        )

    return cells


def _history(columns: _Columns) -> Cells | None:
    entity, state = columns.find("entity id"), columns.find("state")
    if entity is None or state is None:
        return None
    attributes = [columns.find(each) for each in (_UNITS, "device class", "friendly name")]
    thermostat = columns.find("current temperature")
    known: dict[str, Sensor] = {}

    def cells(row: Row) -> Iterator[tuple[Sensor, str]]:
        name, given = row.cell(entity), [row.cell(each) for each in attributes]
        # The API may give an entity's attributes only with its first state.
        if any(given) or name not in known:
            known[name] = _entity(name, *given)
        sensor = known[name]
        if thermostat is not None and name.startswith("climate."):
            yield _thermostat(sensor), row.cell(thermostat) or "unavailable"
        else:
            yield sensor, row.cell(state)

    return cells


def _entity(name: str, unit: str, device_class: str, label: str) -> Sensor:
    # `automation.smoke_alarm` is on while it is enabled, which is no alarm.
    is_sensor = name.partition(".")[0].lower() in _SENSOR_DOMAINS or "." not in name
    quantity = pb.QUANTITY_UNSPECIFIED if is_sensor else pb.QUANTITY_OTHER
    return Sensor(
        title=name,
        name="state",
        unit=unit,
        device=name,
        quantity=quantity,
        device_class=device_class,
        label=label,
        changes_only=True,
    )


def _thermostat(entity: Sensor) -> Sensor:
    return entity._replace(name="current_temperature", quantity=pb.QUANTITY_UNSPECIFIED)


def _time_cells(table: Table, headings: list[Heading]) -> tuple[list[str], str]:
    """The time column, joined to the date column if they are apart, and its unit."""
    timed = [index for index, heading in enumerate(headings) if heading.is_time]
    timed.sort(key=lambda index: bool(headings[index].words & {"changed", "updated"}))
    dates = [index for index in timed if headings[index].words == {"date"}]
    time = next((index for index in timed if index not in dates), timed[0])
    cells = [row.cell(time) for row in table.rows]
    if dates and time != dates[0] and cells and ":" in cells[0][:3]:
        cells = [
            f"{row.cell(dates[0])} {cell}" for row, cell in zip(table.rows, cells, strict=True)
        ]
    return cells, headings[time].unit
