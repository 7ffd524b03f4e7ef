"""Physical limits, judged from raw readings alone."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from mirepoix.messages import seconds
from mirepoix.readings.quantities import MEASURES
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_WARNING, Severity
from mirepoix.v1.observation_pb2 import Observation, Reading
from mirepoix_guard import dose, trends
from mirepoix_guard.checks import BY_QUANTITY, CHECKS
from mirepoix_guard.settings import PAN_CEILING_C, GuardSettings, Limit
from mirepoix_guard.state import Concern, Scene, Subject, Track, sensor_key
from mirepoix_guard.wording import duration

LEAP_C, LEAP_WITHIN_S = 25, 60
NO_PAN_C = 800
"""Only a glitch or a flame reads this high, however long the gap."""
LEAPS_REMEMBERED, LEAPS_BELIEVED = 8, 3
SAME_WITHIN_S = 0.5
"""An equal reading this soon is a duplicate, which confirms nothing."""
MAX_WAIT_S, SLOWEST_S = 90, 600
FORGET_S, DOSE_FORGET_S = 3600, 86_400
RAGING_S = 600
BURST_S = 55
"""A wok may be over a limit for this long."""

_CEILING = Limit(level=PAN_CEILING_C, severity="critical")
_WISPY = ("smoke", "gas")
_SHOW_A_FIRE = ("pan", "smoke", "air", "air-rise")

Tracks = Mapping[str, Track]


def measure(
    tracks: Tracks, observation: Observation, scene: Scene, settings: GuardSettings
) -> tuple[Tracks, list[Concern]]:
    updated = dict(tracks)
    concerns: list[Concern] = []
    times = seconds(observation.event_time), seconds(observation.receive_time)
    frying = scene.frying and not any(_is_past_cooking(each, times[0]) for each in tracks.values())
    extra = settings.smoke.frying_allowance * frying
    allowance = extra * scene.tended, extra
    for reading in observation.readings.readings:
        for check in BY_QUANTITY.get(reading.quantity, ()):
            live_key = f"{check}\n{sensor_key(observation.source, reading)}"
            # A backlog has a track of its own, so that it cannot reset a live sensor's timers.
            late_key = f"{live_key}\nlate"
            key = late_key if observation.late else live_key
            value = reading.value
            names = observation.source, reading.sensor, reading.place
            fresh = Track(
                check,
                *names,
                observation.late,
                value,
                value,
                *times,
                allowance if check == "smoke" else (0, 0),
            )
            updated[key], found = _measure(updated.get(key), fresh, scene, settings)
            concerns += found
            if key != late_key and late_key in updated:
                updated[key], updated[late_key] = _join(updated[key], updated[late_key], settings)
    return updated, concerns


def wait(tracks: Tracks, now: float, settings: GuardSettings) -> tuple[Tracks, list[Concern]]:
    """Let the last reading of a sensor that has gone quiet stand: a fire may have destroyed it."""
    updated = {}
    concerns: list[Concern] = []
    for key, track in tracks.items():
        silent_s = now - track.receive_time
        if is_over(track) and (found := list(_believed(track, silent_s, settings))):
            concerns += found
            track = track if track.alarmed else replace(track, alarmed=True)
        if silent_s < (DOSE_FORGET_S if track.dose or _is_breathed(track) else FORGET_S):
            updated[key] = track
    return updated, concerns


def subject(track: Track) -> Subject:
    return Subject(CHECKS[track.check].kind, track.place, track.late)


def is_over(track: Track) -> bool:
    return bool(track.over_since) or _is_breathed(track)


def shows_fire(track: Track, now: float) -> bool:
    """Whether it has raised an alert that a fire would, and was lately still past a limit."""
    recent = not track.late and now - track.receive_time < RAGING_S
    return track.alarmed and bool(track.over_since) and recent and track.check in _SHOW_A_FIRE


def patience(interval_s: float | None) -> float:
    """How long after a reading the next is overdue."""
    if interval_s is None or interval_s > SLOWEST_S:
        return MAX_WAIT_S  # It speaks only when something changes, and this may be all.
    return max(1.5 * interval_s, 5)


def suspense(interval_s: float | None) -> float:
    """How long a lone reading over a limit waits for the next. A glitch may lose that one too."""
    return max(patience(interval_s), min(max(4 * (interval_s or 0), 60), 120))


def _is_breathed(track: Track) -> bool:
    return track.check == "monoxide" and track.value >= dose.LOWEST_PPM


def _is_past_cooking(track: Track, time: float) -> bool:
    if track.check == "pan":
        # Not by its alert, or it would matter whose message came first.
        return any(time - since > BURST_S for since in track.over_since.values())
    if track.check == "smoke":
        return track.severity == SEVERITY_CRITICAL
    return track.alarmed and track.check in _SHOW_A_FIRE


def _measure(
    last: Track | None, fresh: Track, scene: Scene, settings: GuardSettings
) -> tuple[Track, list[Concern]]:
    if last and fresh.value == last.value and abs(fresh.time - last.time) < SAME_WITHIN_S:
        return last, []
    if last and fresh.time < last.time:
        if fresh.time == last.stray_time:
            return last, []
        if last.stray_time is None or last.time - fresh.time < 3 * (last.interval_s or 0):
            return _stray(last, fresh, settings)
        # A second old reading in a row: the first was not out of order, the clock was set back.
        last = _shifted(last, min(fresh.time, last.stray_time) - last.time)
    track = _advance(last, fresh, settings)
    concerns = list(_breaches(track, settings))
    if track.check == "pan":
        concerns += _projected(track, scene.deserted)
    if concerns:
        severity = max(concern.severity for concern in concerns)
        return replace(track, alarmed=True, severity=severity, calm_since=None), concerns
    if last and last.alarmed and not _is_calm(track, settings):
        return replace(track, alarmed=True), []
    return track, []


def _stray(last: Track, fresh: Track, settings: GuardSettings) -> tuple[Track, list[Concern]]:
    """An old reading faces the limits that need no holding. The timers carry on."""
    track = _advance(None, fresh, settings)
    doubted = track.doubted or fresh.value > last.value + LEAP_C
    concerns = [] if doubted and not last.doubted else list(_breaches(track, settings))
    return replace(
        last,
        stray_time=fresh.time,
        receive_time=fresh.receive_time,
        alarmed=last.alarmed or bool(concerns),
        calm_since=None if concerns else last.calm_since,
    ), concerns


def _join(live: Track, late: Track, settings: GuardSettings) -> tuple[Track, Track]:
    """What was breathed during an outage still counts, and live calm ends a backlog's alarm."""
    if late.dose:
        live = replace(live, dose=min(live.dose + late.dose, dose.MAX_DOSE))
        late = replace(late, dose=0)
    if _is_calm(live, settings):
        late = replace(late, alarmed=False, over_since={}, value=live.value)
    return live, late


def _shifted(track: Track, by_s: float) -> Track:
    return replace(
        track,
        time=track.time + by_s,
        over_since={level: since + by_s for level, since in track.over_since.items()},
        calm_since=None if track.calm_since is None else track.calm_since + by_s,
        history=tuple((time + by_s, value) for time, value in track.history),
    )


def _advance(last: Track | None, fresh: Track, settings: GuardSettings) -> Track:
    check, time, value = fresh.check, fresh.time, fresh.value
    level, leaps, breathed = value, 0, 0.0
    history: trends.History = ()
    if check == "air-rise":
        level, history = trends.air_rise(last, time, value)
    elif check == "pan":
        leaps = (2 * last.leaps if last else 0) % 2**LEAPS_REMEMBERED + _leaps(last, fresh)
        history = last.history if last and leaps % 2 else trends.pan_history(last, time, value)
    elif check == "monoxide" and last:
        breathed = dose.after(last.dose, dose.between(last.value, value), time - last.time)
    limits = CHECKS[check].limits(settings)
    clear_below = limits.clear_below if limits else dose.CLEAR_BELOW_PPM
    calm_since = last.calm_since if last and last.calm_since is not None else time
    return Track(
        check,
        fresh.source,
        fresh.sensor,
        fresh.place,
        fresh.late,
        value,
        level,
        time,
        fresh.receive_time,
        fresh.allowance,
        interval_s=_interval(last, fresh) if last else None,
        over_since=_holds(last, fresh, level, settings)
        if level >= clear_below or (last and last.over_since)
        else {},
        calm_since=calm_since if level < clear_below else None,
        doubted=bool(leaps % 2) and leaps.bit_count() < LEAPS_BELIEVED,
        history=history,
        leaps=leaps,
        dose=breathed,
    )


def _holds(
    last: Track | None, fresh: Track, level: float, settings: GuardSettings
) -> dict[float, float]:
    """Smoke and gas come in wisps, so a dip only runs their hold backwards. Heat starts afresh."""
    holds: dict[float, float] = {}
    for limit in _limits(fresh.check, settings):
        key = _level(fresh, limit)
        since = last.over_since.get(key) if last else None
        if level >= key:
            holds[key] = fresh.time if since is None else since
        elif last and since is not None and fresh.check in _WISPY:
            held_s = min(last.time - since, limit.hold_s) - (fresh.time - last.time)
            if held_s > 0:
                holds[key] = min(fresh.time - held_s, holds.get(key, fresh.time))
    return holds


def _level(track: Track, limit: Limit) -> float:
    return round(limit.level + track.allowance[limit.severity == "critical"], 9)


def _exceeded(track: Track, settings: GuardSettings) -> Iterator[tuple[Limit, float]]:
    """Each limit that its last reading is over, and when that will have been held."""
    for limit in _limits(track.check, settings) if track.over_since else ():
        level = _level(track, limit)
        if track.level >= level and (since := track.over_since.get(level)) is not None:
            yield limit, since + limit.hold_s


def _leaps(last: Track | None, fresh: Track) -> bool:
    """Whether a pan's reading passes the ceiling in a way that its trend cannot explain."""
    if fresh.value < PAN_CEILING_C or (last and last.value >= PAN_CEILING_C):
        return False
    if fresh.value >= NO_PAN_C or not last:
        return fresh.value >= NO_PAN_C
    expected = trends.expected(last.history, fresh.time) if last.history else last.value
    return fresh.time - last.time <= LEAP_WITHIN_S and fresh.value > expected + LEAP_C


def _interval(last: Track, fresh: Track) -> float | None:
    """Readings that arrive together were sent as a batch, and the next batch is what is due."""
    gap_s, arrival_gap_s = fresh.time - last.time, fresh.receive_time - last.receive_time
    if not gap_s or arrival_gap_s < gap_s / 10:
        return last.interval_s
    return max(gap_s, arrival_gap_s)


def _limits(check: str, settings: GuardSettings) -> tuple[Limit, ...]:
    limits = CHECKS[check].limits(settings)
    return (*(limits.limits if limits else ()), *[_CEILING] * (check == "pan"))


def _breaches(track: Track, settings: GuardSettings) -> Iterator[Concern]:
    if track.doubted:
        # Critical as soon as the next reading agrees, or fails to come.
        if track.leaps.bit_count() > 1 or patience(track.interval_s) > LEAP_WITHIN_S:
            reason = f"The pan's sensor leapt to {track.value:.0f} °C. Check the pan now."
            yield _concern(track, SEVERITY_WARNING, reason, track.time)
        return
    for limit, due in _exceeded(track, settings):
        if track.time >= due:
            yield _breach(track, limit, track.time)
    if track.dose >= 1 and is_over(track):
        yield _overdose(track, track.time)


def _projected(track: Track, deserted: bool) -> Iterator[Concern]:
    from_c = trends.DESERTED_FROM_C if deserted else trends.PAST_COOKING_C
    if not from_c <= track.value < PAN_CEILING_C:
        return
    if (left_s := trends.seconds_to_ceiling(track.history, from_c)) is not None:
        reason = (
            f"{CHECKS['pan'].stated(track.value, track.place)} and climbing"
            f"{', with nobody there' * deserted}: it will reach {PAN_CEILING_C} in about "
            f"{duration(max(10, round(left_s, -1)))}. {CHECKS['pan'].warning}"
        )
        yield _concern(track, SEVERITY_WARNING, reason, track.time)


def _believed(track: Track, silent_s: float, settings: GuardSettings) -> Iterator[Concern]:
    lone = all(since == track.time for since in track.over_since.values())
    sure_s = suspense(track.interval_s) if lone else patience(track.interval_s)
    uneasy_s = min(max(2.5 * (track.interval_s or MAX_WAIT_S), 35), MAX_WAIT_S, sure_s)
    if silent_s < uneasy_s:
        return
    concerns = [_breach(track, limit, due) for limit, due in _exceeded(track, settings)]
    if track.check == "monoxide":
        left_s = (1 - track.dose) * dose.seconds_to_alarm(track.value)
        concerns.append(_overdose(track, track.time + left_s))
    for concern in concerns:
        if track.time + silent_s < concern.time:
            continue
        if silent_s >= sure_s:
            yield replace(concern, time=max(concern.time, track.time + sure_s))
        elif concern.severity == SEVERITY_CRITICAL:
            stated = CHECKS[track.check].stated(track.level, track.place)
            reason = f"{stated}, by one reading that nothing has followed. Go and look."
            time = max(concern.time, track.time + uneasy_s)
            yield _concern(track, SEVERITY_WARNING, reason, time)


def _is_calm(track: Track, settings: GuardSettings) -> bool:
    return track.calm_since is not None and track.time - track.calm_since >= settings.clear_after_s


def _breach(track: Track, limit: Limit, time: float) -> Concern:
    severity = Severity.Value(f"SEVERITY_{limit.severity.upper()}")
    if any(track.allowance):
        limit = limit.model_copy(update={"level": _level(track, limit)})
    reason = CHECKS[track.check].reason(track.level, limit, track.place)
    return _concern(track, severity, reason, time)


def _overdose(track: Track, time: float) -> Concern:
    check = CHECKS[track.check]
    stated = check.stated(track.value, track.place)
    reason = f"{stated}, and has been high for long enough to do harm. {check.critical}"
    return _concern(track, SEVERITY_CRITICAL, reason, time)


def _concern(track: Track, severity: Severity.ValueType, reason: str, time: float) -> Concern:
    quantity = CHECKS[track.check].quantity
    reading = Reading(
        sensor=track.sensor,
        value=track.value,
        unit=MEASURES[quantity].unit or "",
        quantity=quantity,
        place=track.place,
    )
    return Concern(
        subject(track), severity, reason, time, f"{track.source}\n{track.sensor}", reading
    )
