"""What a sensor log of any shape is read into: rows' times, and each sensor's cells, as text."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mirepoix.errors import InvalidInputError
from mirepoix.v1.observation_pb2 import QUANTITY_UNSPECIFIED, Quantity

MAX_SENSORS = 10_000
LOG = "log"
"""The device of a sensor that names none."""


class Sensor(NamedTuple):
    """As the log describes it."""

    title: str
    """What the user calls it: a column's heading, an entity's id, or a device and its field."""
    name: str
    unit: str = ""
    device: str = LOG
    place: str = ""
    kitchen: str = ""
    quantity: Quantity.ValueType = QUANTITY_UNSPECIFIED
    device_class: str = ""
    label: str | None = None
    """More words for a device that may be anywhere in a house. None when it is in the kitchen."""
    changes_only: bool = False
    """It is Home Assistant's, so each value stands until the next."""
    is_column: bool = False
    """Its heading has been through `--column` already."""
    twin: int = 0
    """Its column's number, if another column has its name."""


class Series(NamedTuple):
    rows: list[int]
    cells: list[str]


@dataclass
class Sheet:
    separator: str = ""
    """Empty for JSON."""
    time_unit: str = ""
    times: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    series: dict[Sensor, Series] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    part: str = "line"
    """What `lines` counts."""
    _row: int = 0
    """The last one's number, as one object for all its cells."""

    def add_row(self, line: int, time: str) -> None:
        self._row = len(self.times)
        self.lines.append(line)
        self.times.append(time)

    def add_cell(self, sensor: Sensor, cell: str) -> None:
        """To the last row."""
        if (series := self.series.get(sensor)) is None:
            if len(self.series) == MAX_SENSORS:
                raise InvalidInputError(f"it has over {MAX_SENSORS:,} sensors, which is the limit")
            series = self.series[sensor] = Series([], [])
        series.rows.append(self._row)
        series.cells.append(cell)

    def fault(self, line: int, cause: object) -> None:
        self.faults.append(f"{self.part} {line}: {cause}")

    def runs(self) -> list[int]:
        """The rows at which time may start again, as the log goes on to its next sensor."""
        spans = {(each.rows[0], each.rows[-1]) for each in self.series.values()}
        starts, reached = [], -1
        for first, last in sorted(spans):
            if first > reached:
                starts.append(first)
            reached = max(reached, last)
        # A sensor with one row is no run of its own: it may be a late arrival.
        return [0, *starts[1:]] if any(first < last for first, last in spans) else [0]

    def sort_rows(self) -> None:
        """Into the order of the file, when they were added in another."""
        if self.lines == sorted(self.lines):
            return
        order = sorted(range(len(self.lines)), key=self.lines.__getitem__)
        moved = {old: new for new, old in enumerate(order)}
        self.lines, self.times = [self.lines[at] for at in order], [self.times[at] for at in order]
        for sensor, series in self.series.items():
            pairs = sorted(zip(map(moved.__getitem__, series.rows), series.cells, strict=True))
            self.series[sensor] = Series([row for row, _ in pairs], [cell for _, cell in pairs])
