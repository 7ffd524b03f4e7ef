"""A log's time column, as seconds."""

import re
from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from functools import lru_cache
from itertools import groupby, pairwise

import dateutil.parser

from mirepoix.errors import InvalidInputError
from mirepoix_lab.replay.headings import SECONDS_IN
from mirepoix_lab.replay.numbers import Numbers

HOUR, DAY = 3600, 86_400
_LONGEST = 80
_CLOCK = re.compile(
    r"(?P<date>.*?)[\sT,]*(?<![\d:])(?P<h>\d{1,3}):(?P<m>[0-5]\d)(?::(?P<s>[0-6]\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<zone>(?:Z|UTC|GMT)|(?:UTC|GMT)?[-+]\d\d:?(?:\d\d)?)?",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(r"(\d{1,4})[-/.年]\s?(\d{1,2})[-/.月]\s?(\d{1,4})[.日]?")

Times = list[float | None]
"""None for a cell that is no time."""


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def read_times(
    cells: Sequence[str], unit: str, numbers: Numbers, order: DateOrder | None, runs: list[int]
) -> Times:
    """`runs` are the rows at which time may start again."""
    spans = [slice(start, end) for start, end in pairwise([*runs, len(cells)])]
    clocks = [_CLOCK.fullmatch(cell) if len(cell) <= _LONGEST else None for cell in cells]
    if 2 * sum(map(bool, clocks)) < len(cells):
        return _counted(cells, unit, numbers, spans)
    found = [clock for clock in clocks if clock]
    if not any(clock["date"] for clock in found):
        if not any(clock["s"] or clock["half"] for clock in found):
            raise InvalidInputError(f"'{found[0][0]}' may be hours or minutes; write h:mm:ss")
        times = [_of_day(clock) if clock else None for clock in clocks]
        return [time for span in spans for time in _unwound(times[span], DAY, DAY / 4)]
    times = _dated(clocks, order)
    if any(clock["zone"] for clock in found):
        return times
    # Local time repeats an hour each autumn.
    return [time for span in spans for time in _unwound(times[span], HOUR, 900)]


def _counted(cells: Sequence[str], unit: str, numbers: Numbers, spans: list[slice]) -> Times:
    counts: Times = []
    for cell in cells:
        try:
            count, suffix = numbers.read(cell)
            own = SECONDS_IN[suffix.lower()] / SECONDS_IN.get(unit.lower(), 1) if suffix else 1
            counts.append(count * own if abs(count) < 1e20 else None)
        except (InvalidInputError, KeyError):
            counts.append(None)
    known = [count for count in counts if count is not None]
    if not known:
        return counts
    for span in spans:
        _refuse_restarts([count for count, _ in groupby(counts[span]) if count is not None])
    scale = SECONDS_IN.get(unit.lower()) or _unit_of(known, unit)
    return [None if count is None else count * scale for count in counts]


def _refuse_restarts(counts: list[float]) -> None:
    """Sorting would shuffle two runs of a logger's counter together."""
    falls = [index for index in range(1, len(counts)) if counts[index] < counts[index - 1]]
    for index in falls if 5 * len(falls) < len(counts) else ():
        after, peak = counts[index : index + 3], counts[index - 1]
        if len(after) == 3 and after[0] <= (counts[0] + peak) / 2 and max(after) < peak:
            raise InvalidInputError(
                f"its time starts again, from {peak:g} to {after[0]:g}; split it into two logs"
            )


def _unit_of(counts: list[float], unit: str) -> float:
    """Unix time gives its unit away by its size. Any other count is of seconds."""
    if unit.lower() not in ("", "utc", "unix", "epoch"):
        raise InvalidInputError(f"the time's unit '{unit}' is unknown; use s, ms, min, h or days")
    if min(counts) > 30_000 and max(counts) < 70_000 and any(count % 1 for count in counts):
        raise InvalidInputError(
            f"the time {counts[0]:g} may be a spreadsheet's date; name the column "
            "'time (days)' or 'time (s)'"
        )
    return next((scale for scale in (1e-9, 1e-6, 1e-3) if 5e8 < counts[0] * scale < 5e9), 1)


def _dated(clocks: Sequence[re.Match[str] | None], order: DateOrder | None) -> Times:
    dates = [clock["date"] if clock else "" for clock in clocks]
    readings = [[_day(text, each) for text in dates] for each in ([order] if order else DateOrder)]
    best, *others = sorted(readings, key=lambda days: days.count(None))
    for other in others:
        shifts = {a - b for a, b in zip(best, other, strict=True) if a and b}
        if other.count(None) == best.count(None) and len(shifts) > 1:
            raise InvalidInputError(
                "its dates may be day first or month first; say which with --dates"
            )
    return [
        None if day is None or clock is None else day * DAY + _of_day(clock)
        for day, clock in zip(best, clocks, strict=True)
    ]


@lru_cache(maxsize=4096)
def _day(text: str, order: DateOrder) -> int | None:
    try:
        if not (found := _NUMERIC_DATE.fullmatch(text)):
            return dateutil.parser.parse(text).toordinal()
        first, second, last = map(int, found.groups())
        if len(found[1]) == 4:
            return date(first, second, last).toordinal()
        day, month = (first, second) if order == DateOrder.DAY_FIRST else (second, first)
        return date(last + 2000 * (last < 100), month, day).toordinal()
    except (ValueError, OverflowError):
        return None


def _of_day(clock: re.Match[str]) -> float:
    hours = int(clock["h"])
    if clock["half"]:
        hours = hours % 12 + 12 * (clock["half"].lower() == "p")
    time = hours * HOUR + int(clock["m"]) * 60 + float((clock["s"] or "0").replace(",", "."))
    if clock["zone"] and (zone := re.search(r"([-+])(\d\d):?(\d\d)?", clock["zone"])):
        time -= int(f"{zone[1]}1") * (int(zone[2]) * HOUR + int(zone[3] or 0) * 60)
    return time


def _unwound(times: Times, turn_s: float, slack_s: float) -> Times:
    """Carry on where a clock that runs forward steps back by about `turn_s`."""
    known = [time for time in times if time is not None]
    steps = [later - earlier for earlier, later in pairwise(known)]
    if sum(step < 0 for step in steps) > sum(step > 0 for step in steps):  # Newest first.
        return _unwound(times[::-1], turn_s, slack_s)[::-1]
    shifts, shift = [0.0], 0.0
    for before, step, after in zip([0, *steps], steps, [*steps[1:], 0], strict=False):
        # One row that is out of place steps back too, but beside a step as far forward.
        if -turn_s <= step <= slack_s - turn_s and max(abs(before), abs(after)) <= slack_s:
            shift += turn_s
        shifts.append(shift)
    remaining = iter(shifts)
    return [None if time is None else time + next(remaining) for time in times]
