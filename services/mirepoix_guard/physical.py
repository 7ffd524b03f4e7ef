"""Physical limits, judged from raw readings alone."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from mirepoix.messages import seconds
from mirepoix.readings.quantities import MEASURES
from mirepoix.v1.alert_pb2 import SEVERITY_WARNING, Severity
from mirepoix.v1.observation_pb2 import Observation, Reading
from mirepoix_guard.checks import BY_QUANTITY, CHECKS
from mirepoix_guard.settings import PAN_CEILING_C, GuardSettings, Limit
from mirepoix_guard.state import Concern, Subject, Track

RISE_WINDOW_S = 60
RISE_FROM_C = 28
"""Cooler air that warms fast is a room recovering from an open window."""
DIP_C, POWER_ON_C = 5, 10
LEAP_C, LEAP_WITHIN_S = 80, 60
MAX_WAIT_S = 90
FORGET_S = 3600
RAGING_S = 600

_CEILING = Limit(level=PAN_CEILING_C, severity="critical")

Tracks = Mapping[str, Track]
History = tuple[tuple[float, float], ...]


def measure(
    tracks: Tracks, observation: Observation, settings: GuardSettings
) -> tuple[Tracks, list[Concern]]:
    updated = dict(tracks)
    concerns: list[Concern] = []
    for reading in observation.readings.readings:
        for check in BY_QUANTITY.get(reading.quantity, ()):
            sensor_key = "\n".join([check, observation.source, reading.place, reading.sensor])
            # A backlog has a track of its own, so that it cannot reset a live sensor's timers.
            late_key = f"{sensor_key}\nlate"
            key = late_key if observation.late else sensor_key
            updated[key], found = _measure(updated.get(key), check, reading, observation, settings)
            concerns += found
            if key != late_key and late_key in updated and _is_calm(updated[key], settings):
                updated[late_key] = replace(updated[late_key], alarmed=False, over_since={})
    return updated, concerns


def wait(tracks: Tracks, now: float, settings: GuardSettings) -> tuple[Tracks, list[Concern]]:
    """Let the last reading of a sensor that has gone quiet stand: a fire may have destroyed it."""
    updated = {}
    concerns: list[Concern] = []
    for key, track in tracks.items():
        silent_s = now - track.receive_time
        if track.over_since and silent_s >= patience(track.interval_s):
            for limit in _limits(track.check, settings):
                if (since := track.over_since.get(limit.level)) is not None:
                    due = max(since + limit.hold_s, track.time + patience(track.interval_s))
                    if track.time + silent_s >= due:
                        concerns.append(_concern(track, limit, due))
                        track = replace(track, alarmed=True)
        if silent_s < FORGET_S:
            updated[key] = track
    return updated, concerns


def resume(tracks: Tracks, now: float) -> Tracks:
    """After a restart. The time for which the guard was away was not the sensors' silence."""
    away_s = now - max((track.receive_time for track in tracks.values()), default=now)
    return {
        key: replace(each, receive_time=each.receive_time + away_s) for key, each in tracks.items()
    }


def subject(track: Track) -> Subject:
    return Subject(CHECKS[track.check].kind, track.place, track.late)


def is_raging(track: Track, now: float) -> bool:
    """Whether it has raised an alert, and was lately still past a limit."""
    recent = not track.late and now - track.receive_time < RAGING_S
    return track.alarmed and bool(track.over_since) and recent


def patience(interval_s: float | None) -> float:
    """How long after a reading the next is overdue."""
    return MAX_WAIT_S if interval_s is None else min(max(1.5 * interval_s, 5), MAX_WAIT_S)


def _measure(
    last: Track | None,
    check: str,
    reading: Reading,
    observation: Observation,
    settings: GuardSettings,
) -> tuple[Track, list[Concern]]:
    time = seconds(observation.event_time)
    if last and (time, reading.value) == (last.time, last.value):
        return last, []
    stray = last and last.stray_time is None and time < last.time
    if last and last.stray_time is not None and time < last.time:
        # A second old reading in a row: the first was not out of order, the clock was set back.
        last = _shifted(last, min(time, last.stray_time) - last.time)
    track = _advance(None if stray else last, check, reading, observation, settings)
    concerns = list(_breaches(track, settings))
    if last and stray:
        # It has faced the limits that need no holding; the timers carry on.
        track = replace(last, stray_time=time, receive_time=track.receive_time)
    alarmed = bool(concerns) or bool(last and last.alarmed and not _is_calm(track, settings))
    return (track if alarmed == track.alarmed else replace(track, alarmed=alarmed)), concerns


def _shifted(track: Track, by_s: float) -> Track:
    return replace(
        track,
        time=track.time + by_s,
        over_since={level: since + by_s for level, since in track.over_since.items()},
        calm_since=None if track.calm_since is None else track.calm_since + by_s,
        history=tuple((time + by_s, value) for time, value in track.history),
    )


def _advance(
    last: Track | None,
    check: str,
    reading: Reading,
    observation: Observation,
    settings: GuardSettings,
) -> Track:
    time, value = seconds(observation.event_time), reading.value
    receive_time = seconds(observation.receive_time)
    level, history = _rise(last, time, value) if check == "air-rise" else (value, ())
    over_since = last.over_since if last else {}
    calm_since = last.calm_since if last and last.calm_since is not None else time
    leap_time = last.leap_time if last else None
    leaps = bool(last and last.value < value - LEAP_C and time - last.time <= LEAP_WITHIN_S)
    leaps = leaps and value >= PAN_CEILING_C
    return Track(
        check=check,
        source=observation.source,
        sensor=reading.sensor,
        place=reading.place,
        late=observation.late,
        value=value,
        level=level,
        time=time,
        receive_time=receive_time,
        interval_s=_interval(last, time, receive_time) if last else None,
        over_since={
            limit.level: over_since.get(limit.level, time)
            for limit in _limits(check, settings)
            if level >= limit.level
        },
        calm_since=calm_since if level < CHECKS[check].limits(settings).clear_below else None,
        leap_time=time if leaps else leap_time,
        doubted=leaps and (leap_time is None or abs(time - leap_time) > 2 * LEAP_WITHIN_S),
        history=history,
    )


def _interval(last: Track, time: float, receive_time: float) -> float | None:
    """Readings that arrive together were sent as a batch, and the next batch is what is due."""
    arrival_gap_s = receive_time - last.receive_time
    if time == last.time or arrival_gap_s < (time - last.time) / 10:
        return last.interval_s
    return max(time - last.time, arrival_gap_s)


def _rise(last: Track | None, time: float, value: float) -> tuple[float, History]:
    """The rise over the last minute or the last gap, in °C a minute, and the history to keep."""
    history = last.history if last else ()
    # One low glitch, or a zero at power-on, must not look like the start of a steep rise.
    if last and history and history[-1][0] == last.time:
        dipped = len(history) > 1 and last.value < min(value, history[-2][1]) - DIP_C
        if dipped or (len(history) == 1 and last.value < POWER_ON_C < value - DIP_C):
            history = history[:-1]
    while len(history) > 1 and history[1][0] <= time - RISE_WINDOW_S:
        history = history[1:]
    rate = 0.0
    if history and value >= RISE_FROM_C:
        start, baseline = history[0]
        rate = (value - baseline) * 60 / max(time - start, RISE_WINDOW_S)
    if not history or time - history[-1][0] >= 2:
        history += ((time, value),)
    return rate, history


def _limits(check: str, settings: GuardSettings) -> tuple[Limit, ...]:
    limits = CHECKS[check].limits(settings).limits
    return (*limits, _CEILING) if check == "pan" else limits


def _breaches(track: Track, settings: GuardSettings) -> Iterator[Concern]:
    if not track.over_since:
        return
    for limit in _limits(track.check, settings):
        since = track.over_since.get(limit.level)
        if since is None or track.time - since < limit.hold_s:
            continue
        concern = _concern(track, limit, track.time)
        if limit is _CEILING and track.doubted:
            # Critical as soon as the next reading agrees, or fails to come.
            reason = f"The pan's sensor leapt to {track.value:.0f} °C. Check the pan now."
            concern = replace(concern, severity=SEVERITY_WARNING, reason=reason)
        yield concern


def _is_calm(track: Track, settings: GuardSettings) -> bool:
    return track.calm_since is not None and track.time - track.calm_since >= settings.clear_after_s


def _concern(track: Track, limit: Limit, time: float) -> Concern:
    check = CHECKS[track.check]
    return Concern(
        subject(track),
        Severity.Value(f"SEVERITY_{limit.severity.upper()}"),
        check.reason(track.level, limit, track.place),
        time,
        f"{track.source}\n{track.sensor}",
        Reading(
            sensor=track.sensor,
            value=track.value,
            unit=MEASURES[check.quantity].unit or "",
            quantity=check.quantity,
            place=track.place,
        ),
    )
