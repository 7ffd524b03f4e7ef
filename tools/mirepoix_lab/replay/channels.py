"""Chooses the sensors of a log that are played, and reads their cells."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from mirepoix.errors import InvalidInputError
from mirepoix.names import MAX_NAME
from mirepoix.readings import interpret
from mirepoix.readings.inference import Words
from mirepoix.readings.quantities import MEASURES, describe
from mirepoix.readings.units import ON_OFF, spelled
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Reading
from mirepoix_lab.replay.headings import Heading
from mirepoix_lab.replay.numbers import MISSING, Numbers
from mirepoix_lab.replay.renames import Renames
from mirepoix_lab.replay.roles import Role, Roles
from mirepoix_lab.replay.sheet import Sensor, Series, Sheet
from mirepoix_lab.replay.states import DIGITS, STATES, WORDS

POWERS = {pb.QUANTITY_HOB_POWER, pb.QUANTITY_OVEN_POWER}
_AMOUNT = r"\b(?:co|monoxide|gas|lel|methane|propane|lpg|butane|battery)(?: sensor| value| \d+)*$"
"""Under such a name, 1 is as likely to be an amount as an alarm."""
_BATTERY = r"battery(?: level)?(?: \d+)?$"
_WATTS = r"(?:power|consumption)(?: \d+)?$"
_MONOXIDE = r"\b(?:co|monoxide)(?: level| concentration)?$"
_NUMERIC = re.compile(r"[-+−]?[.,]?\d")


@dataclass(eq=False)
class Channel:
    """A sensor that is played."""

    sensor: Sensor
    series: Series
    role: Role
    remarks: list[str] = field(default_factory=list)
    """What was assumed about it."""

    @property
    def is_state(self) -> bool:
        return MEASURES[self.role.quantity].unit == ON_OFF

    def reading(self, cell: str, numbers: Numbers) -> Reading | None:
        """None for a gap."""
        if (plain := cell.lower()) in MISSING:
            return None
        quantity, unit, place = self.role
        name = self.sensor.name
        if self.sensor.changes_only and self.sensor.label is not None:
            name = self.sensor.title[:MAX_NAME]
        if self.is_state and plain in STATES:
            return Reading(sensor=name, state=STATES[plain], quantity=quantity, place=place)
        if self.is_state and not _NUMERIC.match(cell):
            raise InvalidInputError(f"'{cell[:40]}' is neither on nor off")
        value, own_unit = numbers.read(cell)
        unit = own_unit or ("" if self.is_state else unit)
        return Reading(sensor=name, value=value, unit=unit, quantity=quantity, place=place)

    def problem(self) -> str:
        """What keeps it from being read, with the fix."""
        try:
            interpret(self.sensor.name, self.role.unit, self.role.quantity)
        except InvalidInputError as error:
            quantity, title = self.role.quantity, self.sensor.title
            meant = f"{describe(quantity)} ({MEASURES[quantity].unit})"
            return (
                f"'{title}': {error}. Say what it is with --column '{title}={meant}', "
                f"or skip it with --column '{title}='."
            )
        return ""


def channels_of(
    sheet: Sheet, roles: Roles, renames: Renames, kitchen: str, quantities: Collection[int]
) -> list[Channel]:
    """In the order of the log. With `kitchen`, sensors that name another are left out."""
    found = {}
    for given in sorted(sheet.series, key=lambda each: "batt" in each.title.lower()):
        sensor, series = _renamed(given, renames), sheet.series[given]
        if sensor and sensor.kitchen in ("", kitchen):
            possible = _roles(sensor, series, roles)
            if role := next((each for each in possible if each.quantity in quantities), None):
                found[given] = Channel(sensor, series, role)
    channels = [found[each] for each in sheet.series if each in found]
    _tell_apart(channels)
    return channels


def _renamed(sensor: Sensor, renames: Renames) -> Sensor | None:
    if sensor.is_column or (new := renames.find(sensor.title, sensor.name)) is None:
        return sensor
    heading = Heading.of(new)
    if not heading.name:
        return sensor._replace(unit=heading.unit) if heading.unit else None
    return sensor._replace(
        name=heading.name,
        unit=heading.unit or sensor.unit,
        quantity=pb.QUANTITY_UNSPECIFIED,
        device_class="",
        label=None,
    )


def _roles(sensor: Sensor, series: Series, roles: Roles) -> Iterator[Role]:
    """What it may be, the likeliest first."""
    cells = Counter(map(str.lower, series.cells))
    for gap in MISSING:
        del cells[gap]
    if not cells:
        return
    words = sum(count for cell, count in cells.items() if cell in WORDS)
    numbers = sum(count for cell, count in cells.items() if _NUMERIC.match(cell))
    if (words > numbers and spelled(sensor.unit) in ("", ON_OFF)) or (not numbers and not words):
        # Words that are not known are named as faults, if its name is that of a detector.
        role = roles.of(sensor, ON_OFF if words else "")
        if MEASURES.get(role.quantity) and MEASURES[role.quantity].unit == ON_OFF:
            yield role._replace(unit=ON_OFF)
        return
    is_entity = sensor.changes_only and sensor.name == "state"
    name = Words(sensor.device if is_entity else sensor.name).text
    unit = sensor.unit or _unit_in_cells(series)
    role = roles.of(sensor, unit)
    if not role.unit and (unit := Heading.of(sensor.device if is_entity else sensor.name).unit):
        role = roles.of(sensor, unit)
    if role.unit:
        yield role
        return
    digits = sum(count for cell, count in cells.items() if cell in DIGITS)
    # A meter may read 0 nearly always, so only a detector is forgiven an odd cell.
    binary = digits == numbers or ("detector" in name and 2 * digits > numbers)
    if binary and not re.search(_AMOUNT, name):
        yield roles.of(sensor, ON_OFF)._replace(unit="")
    if re.search(_BATTERY, name):
        # Home Assistant's batteries are in %, unless they are all like 2.9.
        if sensor.changes_only and not all(re.match(r"\d\.", cell) for cell in cells):
            yield roles.of(sensor, "%")
        return
    yield role
    if sensor.changes_only:
        # These have no role without their unit, which Home Assistant's export leaves out.
        if re.search(_WATTS, name):
            yield roles.of(sensor, "W")._replace(unit="")
        elif re.search(_MONOXIDE, name):
            yield roles.of(sensor, "ppm")._replace(unit="")


def _unit_in_cells(series: Series) -> str:
    first = next(cell for cell in series.cells if _NUMERIC.match(cell) or cell.lower() in WORDS)
    found = re.fullmatch(r"[-+−.,\d][\d.,' ]*+(?:[eE][-+]?\d+)?+\s*+(.*)", first)
    return found[1] if found else ""


def _tell_apart(channels: list[Channel]) -> None:
    """Two sensors of one quantity are two places, so each gets its own alerts."""
    sensors: dict[tuple[int, str], set[tuple[str, str, int]]] = {}
    for each in channels:
        identity = each.sensor.device, each.sensor.name, each.sensor.twin
        sensors.setdefault((each.role.quantity, each.role.place), set()).add(identity)
    for each in channels:
        sharing = sensors[each.role.quantity, each.role.place]
        if len(sharing) > 1:
            one_device = len({device for device, _, _ in sharing}) == 1
            own = each.sensor.name if one_device else each.sensor.title
            own = f"column {each.sensor.twin}" if each.sensor.twin else own
            each.role = each.role._replace(place=f"{each.role.place} {own}".strip()[:MAX_NAME])
