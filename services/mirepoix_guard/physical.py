"""Physical limits, judged from raw readings alone."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from mirepoix.messages import seconds
from mirepoix.readings.quantities import MEASURES
from mirepoix.v1.alert_pb2 import SEVERITY_WARNING, Severity
from mirepoix.v1.observation_pb2 import Observation, Reading
from mirepoix_guard.checks import BY_QUANTITY, CHECKS
from mirepoix_guard.settings import PAN_CEILING_C, GuardSettings, Limit
from mirepoix_guard.state import Concern, Track

RISE_WINDOW_S = 60
RISE_FROM_C = 28
"""Cooler air that warms fast is a room recovering from an open window."""
LEAP_C, LEAP_WITHIN_S = 80, 60
REORDER_S = 120
"""A reading up to this much older than the last is out of order. Beyond it, the clock was set."""
MAX_WAIT_S = 90
FORGET_S = 3600
LATE_S = 120

_CEILING = Limit(level=PAN_CEILING_C, severity="critical")

Tracks = Mapping[str, Track]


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
        patience_s = patience(track.interval_s)
        if track.over_since and silent_s >= patience_s:
            for limit in _limits(track.check, settings):
                if (since := track.over_since.get(limit.level)) is not None:
                    due = max(since + limit.hold_s, track.time + patience_s)
                    if (overdue_s := track.time + silent_s - due) >= 0:
                        late = track.late or overdue_s > LATE_S
                        concerns.append(_concern(track, limit, due, late))
                        track = replace(track, alarmed=True)
        if track.alarmed or silent_s < FORGET_S:
            updated[key] = track
    return updated, concerns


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
    continues = last if last and time >= last.time else None
    track = _advance(continues, check, reading, observation, settings)
    concerns = list(_breaches(track, settings))
    if last and 0 < last.time - time <= REORDER_S:
        track = last  # It has faced the limits that need no holding; the timers carry on.
    alarmed = bool(concerns) or bool(last and last.alarmed and not _is_calm(track, settings))
    return (track if alarmed == track.alarmed else replace(track, alarmed=alarmed)), concerns


def _advance(
    last: Track | None,
    check: str,
    reading: Reading,
    observation: Observation,
    settings: GuardSettings,
) -> Track:
    time, value = seconds(observation.event_time), reading.value
    level, history = value, last.history if last else ()
    if check == "air-rise":
        level, history = _rise(history, time, value)
    over_since = last.over_since if last else {}
    calm_since = last.calm_since if last and last.calm_since is not None else time
    return Track(
        check=check,
        sensor=reading.sensor,
        place=reading.place,
        late=observation.late,
        value=value,
        level=level,
        time=time,
        receive_time=seconds(observation.receive_time),
        interval_s=(time - last.time or last.interval_s) if last else None,
        over_since={
            limit.level: over_since.get(limit.level, time)
            for limit in _limits(check, settings)
            if level >= limit.level
        },
        calm_since=calm_since if level < CHECKS[check].limits(settings).clear_below else None,
        leapt=bool(
            last
            and last.value < min(PAN_CEILING_C, value - LEAP_C)
            and not last.leapt
            and time - last.time <= LEAP_WITHIN_S
        ),
        history=history,
    )


def _rise(
    history: tuple[tuple[float, float], ...], time: float, value: float
) -> tuple[float, tuple[tuple[float, float], ...]]:
    """The rise over the last minute or the last gap, in °C a minute, and the history to keep."""
    while len(history) > 1 and history[1][0] <= time - RISE_WINDOW_S:
        history = history[1:]
    rate = 0.0
    if history and value >= RISE_FROM_C:
        start, baseline = history[0]
        # One low glitch must not look like the start of a steep rise.
        if len(history) > 2:
            baseline = max(baseline, min(history[1][1], history[2][1]) - 2)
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
        concern = _concern(track, limit, track.time, track.late)
        if limit is _CEILING and track.leapt:
            # Critical as soon as the next reading agrees, or fails to come.
            reason = f"The pan's sensor leapt to {track.value:.0f} °C. Check the pan now."
            concern = replace(concern, severity=SEVERITY_WARNING, reason=reason)
        yield concern


def _is_calm(track: Track, settings: GuardSettings) -> bool:
    return track.calm_since is not None and track.time - track.calm_since >= settings.clear_after_s


def _concern(track: Track, limit: Limit, time: float, late: bool) -> Concern:
    check = CHECKS[track.check]
    return Concern(
        check.kind,
        track.place,
        Severity.Value(f"SEVERITY_{limit.severity.upper()}"),
        check.reason(track.level, limit, track.place),
        time,
        late,
        Reading(
            sensor=track.sensor,
            value=track.value,
            unit=MEASURES[check.quantity].unit or "",
            quantity=check.quantity,
            place=track.place,
        ),
    )
