"""Follows each sensor against its physical limits, from raw readings alone."""

from collections.abc import Mapping

from msgspec.structs import replace

from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL
from mirepoix_guard import breaches, dose, trends
from mirepoix_guard.checks import BY_QUANTITY, CHECKS
from mirepoix_guard.reports import Report
from mirepoix_guard.settings import PAN_CEILING_C, GuardSettings
from mirepoix_guard.state import Concern, Scene, Track

LEAP_C, LEAP_WITHIN_S = 25, 60
NO_PAN_C = 800
"""Only a glitch or a flame reads this high, however long the gap."""
LEAPS_REMEMBERED, LEAPS_BELIEVED = 8, 3
SAME_WITHIN_S = 0.5
"""An equal reading this soon is a duplicate, which confirms nothing."""
FORGET_S, DOSE_FORGET_S = 3600, 86_400
RAGING_S = 600
BURST_S = 55
"""A wok may be over a limit for this long."""

_WISPY = ("smoke", "gas")
_SHOW_A_FIRE = ("pan", "smoke", "air", "air-rise")

Tracks = Mapping[str, Track]


def measure(
    tracks: Tracks, report: Report, scene: Scene, settings: GuardSettings
) -> tuple[Tracks, list[Concern]]:
    updated = dict(tracks)
    concerns: list[Concern] = []
    for sample in report.samples:
        for check in BY_QUANTITY.get(sample.quantity, ()):
            live_key = f"{check}\n{sample.key}"
            # A backlog has a track of its own, so that it cannot reset a live sensor's timers.
            late_key = f"{live_key}\nlate"
            key = late_key if report.late else live_key
            fresh = Track(
                check,
                report.source,
                sample.sensor,
                sample.place,
                report.late,
                sample.value,
                sample.value,
                report.time,
                report.receive_time,
                _allowance(tracks, report.time, scene, settings) if check == "smoke" else (0, 0),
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
        if breaches.is_over(track) and (
            found := list(breaches.believed(track, silent_s, settings))
        ):
            concerns += (replace(each, presumed=True) for each in found)
            track = track if track.alarmed else replace(track, alarmed=True)
        if silent_s < (DOSE_FORGET_S if track.dose or breaches.is_breathed(track) else FORGET_S):
            updated[key] = track
    return updated, concerns


def shows_fire(track: Track, now: float) -> bool:
    """Whether it has raised an alert that a fire would, and was lately still past a limit."""
    recent = not track.late and now - track.receive_time < RAGING_S
    return track.alarmed and bool(track.over_since) and recent and track.check in _SHOW_A_FIRE


def _allowance(
    tracks: Tracks, time: float, scene: Scene, settings: GuardSettings
) -> tuple[float, float]:
    frying = scene.frying and not any(_is_past_cooking(each, time) for each in tracks.values())
    extra = settings.smoke.frying_allowance * frying
    return extra * scene.tended, extra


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
    concerns = breaches.found(track, settings)
    if track.check == "pan":
        concerns += breaches.projected(track, scene.deserted)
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
    concerns = [] if doubted and not last.doubted else breaches.found(track, settings)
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
    return replace(
        fresh,
        level=level,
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
    for limit in breaches.limits_of(fresh.check, settings):
        key = breaches.level_of(fresh, limit)
        since = last.over_since.get(key) if last else None
        if level >= key:
            holds[key] = fresh.time if since is None else since
        elif last and since is not None and fresh.check in _WISPY:
            held_s = min(last.time - since, limit.hold_s) - (fresh.time - last.time)
            if held_s > 0:
                holds[key] = min(fresh.time - held_s, holds.get(key, fresh.time))
    return holds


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


def _is_calm(track: Track, settings: GuardSettings) -> bool:
    return track.calm_since is not None and track.time - track.calm_since >= settings.clear_after_s
