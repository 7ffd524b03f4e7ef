"""A sensor log of any shape, as cues for the player."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, groupby, repeat

from mirepoix.errors import InvalidInputError
from mirepoix.names import MAX_NAME
from mirepoix.options import suggestion
from mirepoix.readings import MAX_READINGS
from mirepoix.readings.inference import Words
from mirepoix.readings.quantities import MEASURES, describe
from mirepoix.readings.units import spelled
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation, Reading, Readings
from mirepoix_lab.replay import history, missing_units
from mirepoix_lab.replay.channels import POWERS, Channel, channels_of
from mirepoix_lab.replay.log_files import read_sheet
from mirepoix_lab.replay.numbers import Numbers
from mirepoix_lab.replay.player import Cue
from mirepoix_lab.replay.renames import Renames
from mirepoix_lab.replay.roles import AMBIENT, GUARDED, Roles
from mirepoix_lab.replay.sheet import Series
from mirepoix_lab.replay.times import DateOrder, read_times

_NAMES_SHOWN, _PROBLEMS_SHOWN = 20, 5
_HARMLESS = "kettle|waterkettle|microwave|microwaveoven|fridge|freezer|dishwasher"
_HEAT = {*POWERS, pb.QUANTITY_PAN_TEMPERATURE, pb.QUANTITY_OVEN_TEMPERATURE}

_Sample = tuple[float, int, int, str]
"""A time, a row, a channel's index and a cell."""


def chosen_kitchen(name: str | None, configured: Iterable[str], logged: Sequence[str] = ()) -> str:
    """The one to replay, among those of the settings and those that the log names."""
    known = list(logged or configured)
    if name is None and len(logged) > 1:
        raise InvalidInputError(f"it is of the kitchens {_listed(known)}; choose with --kitchen")
    if name is None:
        return known[0] if len(known) == 1 else ""
    if name not in known:
        where = "the log has" if logged else "the settings have"
        hint = suggestion(name, known) if known else ""
        raise InvalidInputError(f"{where} no kitchen named '{name}'. {hint}".strip())
    return name


class SensorLog:
    """A bad row or cell is skipped, and added to `faults`."""

    def __init__(
        self,
        data: bytes,
        renames: Mapping[str, str] = {},
        dates: DateOrder | None = None,
        *,
        header: Sequence[str] = (),
        kitchens: Sequence[Kitchen] = (),
        kitchen: str | None = None,
        ambient: bool = False,
    ) -> None:
        """`kitchen` chooses among `kitchens`, whose mappings apply.

        With `ambient`, humidity and the air's quality are played too, for the models.
        """
        new_names = Renames(renames)
        self._sheet = sheet = read_sheet(data, new_names, header)
        self.faults = sheet.faults
        self.kitchen, only = self._choose([each.name for each in kitchens], kitchen)
        roles, wanted = Roles(kitchens, self.kitchen), GUARDED | AMBIENT if ambient else GUARDED
        self._channels = [
            each
            for each in channels_of(sheet, roles, new_names, only, wanted)
            # Only a guarded sensor is worth stopping for.
            if each.role.quantity in GUARDED or not each.problem()
        ]
        self._guarded = [each for each in self._channels if each.role.quantity in GUARDED]
        new_names.check_all_used()
        titles = [each.title for each in sheet.series]
        if not self._guarded and not (
            titles and all(Words(each).has(_HARMLESS) for each in titles)
        ):
            watts = any(spelled(each.unit) in ("W", "kW") for each in sheet.series)
            example = "hob power (W)" if watts else "pan temperature (°C)"
            raise InvalidInputError(
                f"none of its columns or sensors ({_listed(titles)}) holds readings that the "
                f"guard uses. Say what one is with --column 'NAME={example}'"
            )
        cells = chain(sheet.times, *(each.series.cells for each in self._channels))
        self._numbers = Numbers(cells, sheet.separator)
        self._times = self._read_times(dates)
        self._start, self._end = min(self._times.values()), max(self._times.values())
        for channel in self._channels:
            channel.series = self._in_time_order(channel.series)
        self._complete_history([each for each in self._channels if each.sensor.changes_only])
        self._check_units()

    @property
    def length_s(self) -> float:
        return self._end - self._start

    def summary(self) -> str:
        """How the sensors were understood, as a wrong guess must not pass unseen."""
        read = dict.fromkeys(
            f"'{each.sensor.title}' as {describe(each.role.quantity)}"
            + (f" ({'; '.join(each.remarks)})" if each.remarks else "")
            for each in self._guarded
        )
        guarded = {each.sensor.title for each in self._guarded}
        others = [each.title for each in self._sheet.series if each.title not in guarded]
        return f"Guarding {', '.join(read) or 'nothing'}." + (
            f" No limit applies to {_listed(others)}." if others else ""
        )

    def cues(self, skip_idle: bool = True) -> Iterator[Cue]:
        """Cues to be played among others, such as a camera's, must not `skip_idle`."""
        sampled = [each for each in self._channels if not each.sensor.changes_only]
        entities = [each for each in self._channels if each.sensor.changes_only]
        return heapq.merge(
            self._sampled_cues(sampled),
            self._history_cues(entities, skip_idle and not sampled),
            key=lambda cue: cue.offset_s,
        )

    def _choose(self, configured: list[str], name: str | None) -> tuple[str, str]:
        """The settings' kitchen, and the log's. A log of one may be tried under another's."""
        logged = sorted({each.kitchen for each in self._sheet.series} - {""})
        if len(logged) == 1 and (name or logged[0]) in configured:
            return name or logged[0], logged[0]
        if len(logged) == 1 and name is None:
            return chosen_kitchen(None, configured), logged[0]
        name = chosen_kitchen(name, configured, logged)
        return name if name in configured else "", name

    def _read_times(self, dates: DateOrder | None) -> dict[int, float]:
        """By row."""
        sheet, times = self._sheet, {}
        read = read_times(sheet.times, sheet.time_unit, self._numbers, dates, sheet.runs())
        for row, time in enumerate(read):
            if time is None:
                sheet.fault(sheet.lines[row], f"'{sheet.times[row][:40]}' is not a time")
            else:
                times[row] = time
        if not times:
            raise InvalidInputError(f"no row could be read; {self.faults[0]}")
        return times

    def _in_time_order(self, series: Series) -> Series:
        timed = (index for index, row in enumerate(series.rows) if row in self._times)
        order = sorted(timed, key=lambda index: self._times[series.rows[index]])
        return Series([series.rows[at] for at in order], [series.cells[at] for at in order])

    def _complete_history(self, entities: list[Channel]) -> None:
        air_f = None
        # The air first, as a cold pan is as warm as it is.
        for each in sorted(entities, key=lambda each: each.role.quantity in _HEAT):
            quantity, unit, _ = each.role
            if not unit and not each.is_state and (values := self._values(each)):
                if quantity in POWERS:
                    unit = missing_units.power_unit(values)
                elif MEASURES[quantity].unit == "°C":
                    unit = missing_units.temperature_unit(quantity, values, air_f)
                if unit:
                    each.role = each.role._replace(unit=unit)
                    each.remarks.append(f"in {unit}, to judge by its values")
            if quantity == pb.QUANTITY_AIR_TEMPERATURE and unit == "°F":
                air_f = missing_units.usual(self._values(each) or [(0, 0)])
            rows, cells = each.series
            if quantity in _HEAT and (
                means := history.hourly_means([self._times[at] for at in rows])
            ):
                # An hour's mean would pass for an hour of cooking.
                each.series = Series(rows[means:], cells[means:])
                each.remarks.append(f"without its first {means:,} rows, which are hourly means")

    def _check_units(self) -> None:
        """Where only some of a sensor's rows have a bad unit, the gateway names those rows."""
        problems = [(each.sensor.title, each.problem()) for each in self._channels]
        sound = {title for title, problem in problems if not problem}
        if unread := {title: problem for title, problem in problems if title not in sound}:
            raise InvalidInputError("\n".join(list(unread.values())[:_PROBLEMS_SHOWN]))

    def _values(self, channel: Channel) -> missing_units.Values:
        values = []
        for row, cell in zip(*channel.series, strict=True):
            with suppress(InvalidInputError):
                values.append((self._times[row], self._numbers.read(cell)[0]))
        return values

    def _readings(
        self, channels: list[Channel]
    ) -> Iterator[tuple[float, int, Channel, Reading | None]]:
        """In time order, each with its time and line. None is a gap."""
        samples: Iterator[_Sample] = heapq.merge(
            *(
                zip(map(self._times.__getitem__, rows), rows, repeat(index), cells)
                for index, (rows, cells) in enumerate(each.series for each in channels)
            )
        )
        reading_of = lru_cache(maxsize=1 << 13)(Channel.reading)
        for time, row, index, cell in samples:
            channel, line = channels[index], self._sheet.lines[row]
            try:
                yield time, line, channel, reading_of(channel, cell, self._numbers)
            except InvalidInputError as error:
                self._sheet.fault(line, f"'{channel.sensor.title}': {error}")

    def _sampled_cues(self, channels: list[Channel]) -> Iterator[Cue]:
        """A device's readings of one moment go together, whatever the log's shape."""
        for time, samples in groupby(self._readings(channels), key=lambda each: each[0]):
            together: dict[str, tuple[list[int], dict[Channel, Reading]]] = {}
            for _, line, channel, reading in samples:
                if reading is None:
                    continue
                device = channel.sensor.device
                lines, readings = together.setdefault(device, ([], {}))
                if channel in readings or len(readings) == MAX_READINGS:
                    yield self._cue(time, lines, device, readings.values())
                    lines, readings = together[device] = [], {}
                lines.append(line)
                readings[channel] = reading
            for device, (lines, readings) in together.items():
                yield self._cue(time, lines, device, readings.values())

    def _history_cues(self, channels: list[Channel], skip_idle: bool) -> Iterator[Cue]:
        changes = (
            history.Change(time, line, channel.sensor.title, reading)
            for time, line, channel, reading in self._readings(channels)
        )
        for time, lines, readings, idle_s in history.carried(changes, self._end, skip_idle):
            yield self._cue(time, lines, "", readings, idle_s)

    def _cue(
        self,
        time: float,
        lines: list[int],
        source: str,
        readings: Iterable[Reading],
        idle_s: float = 0,
    ) -> Cue:
        distinct = list(map(str, dict.fromkeys(lines)))[:_NAMES_SHOWN]
        origin = f"{self._sheet.part} {' or '.join(distinct)}" if lines else None
        observation = Observation(source=source, readings=Readings(readings=readings))
        return Cue(time - self._start, observation, origin, idle_s)


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _NAMES_SHOWN:,} more" if len(distinct) > _NAMES_SHOWN else ""
    return ", ".join(f"'{name[:MAX_NAME]}'" for name in distinct[:_NAMES_SHOWN]) + more
