"""Home Assistant records only changes. This plays its states as the live connector sends them."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Reading
from mirepoix_lab.replay.rest import is_at_rest
from mirepoix_lab.replay.times import HOUR

REPEAT_S = 30
_KEPT_S = 2 * REPEAT_S
"""Of an idle stretch: as long as the guard looks back for a rise."""
_TIMERS_S, _SILENCE_S, _SETTLE_S, _DOSE_FADES_S = 12 * HOUR, 3 * HOUR, 900, 12 * HOUR
"""How long time is lived in full: after heat or fumes, a loss, a return to rest, and monoxide."""
_MIN_HOURLY_MEANS = 6


class Change(NamedTuple):
    time: float
    line: int
    entity: str
    reading: Reading | None
    """None when it became unavailable."""


class Moment(NamedTuple):
    time: float
    lines: list[int]
    """Empty for states that are only repeated."""
    readings: list[Reading]
    idle_s: float = 0
    """Before it, the time that was left out."""


def hourly_means(times: Sequence[float]) -> int:
    """How many of an entity's first rows are long-term statistics, one on each hour."""
    count = next((index for index, time in enumerate(times) if time % HOUR), len(times))
    hourly = sum(times[index] - times[index - 1] == HOUR for index in range(1, count))
    return count if hourly >= _MIN_HOURLY_MEANS and 2 * hourly > count else 0


def carried(changes: Iterable[Change], end: float, skip_idle: bool) -> Iterator[Moment]:
    """Each state is repeated until the next, or until its entity is unavailable.

    With `skip_idle`, stretches in which all is at rest are cut short, so a year takes no year.
    """
    held: dict[str, Reading] = {}
    sent: dict[str, float] = {}
    busy_until: dict[str, float] = {}
    restless: set[str] = set()
    beat, idle_s = None, 0.0
    for time, group in chain(groupby(changes, key=lambda change: change.time), [(end, iter(()))]):
        beat = time if beat is None else beat
        idle_from = max([beat + _KEPT_S, *busy_until.values()]) if skip_idle else math.inf
        while beat < time:
            if beat >= idle_from:
                cut_s = math.ceil((time - beat) / REPEAT_S - 1) * REPEAT_S
                beat, idle_s = beat + cut_s, idle_s + cut_s
                sent = {entity: at + cut_s for entity, at in sent.items()}
            # Repeated at once, a glitch would seem to be confirmed.
            if due := [entity for entity in held if beat - sent[entity] >= REPEAT_S - 1e-3]:
                sent |= dict.fromkeys(due, beat)
                yield Moment(beat, [], [held[entity] for entity in due], idle_s)
                idle_s = 0
            beat += REPEAT_S
        changed: dict[str, tuple[int, Reading]] = {}
        for _, line, entity, reading in group:
            if reading is None:
                if held.pop(entity, None):
                    busy_until[entity] = time + (_TIMERS_S if entity in restless else _SILENCE_S)
                continue
            if not is_at_rest(reading):
                restless.add(entity)
                busy_until[entity] = time + _TIMERS_S
            elif entity in restless or entity not in held:
                monoxide = reading.quantity == pb.QUANTITY_CARBON_MONOXIDE and entity in restless
                busy_until[entity] = time + (_DOSE_FADES_S if monoxide else _SETTLE_S)
                restless.discard(entity)
            held[entity], sent[entity] = reading, time
            if entity in changed:
                yield _moment(time, changed.values(), idle_s)
                changed, idle_s = {}, 0
            changed[entity] = line, reading
        if changed:
            yield _moment(time, changed.values(), idle_s)
            idle_s = 0


def _moment(time: float, changes: Collection[tuple[int, Reading]], idle_s: float) -> Moment:
    return Moment(time, [line for line, _ in changes], [each for _, each in changes], idle_s)
