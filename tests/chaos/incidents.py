"""Compares a disturbed run's incidents with those of an undisturbed one."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

from mirepoix.alerts import RAISING, severity_name
from mirepoix.bus import Outgoing, topics
from mirepoix.inference.local import LocalInference
from mirepoix.messages import plain_name, seconds
from mirepoix.runner.lockstep import Lockstep
from mirepoix.settings import SERVICES
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert, Transition
from mirepoix_guard.breaches import _LONE, _SILENT
from mirepoix_guard.health import PAN_LOST, SENSOR_FAULT
from mirepoix_guard.unattended import UNATTENDED
from tests.chaos.stories import GUARD

OUTAGE_KINDS = {SENSOR_FAULT, PAN_LOST}
_CLEARED_BY_TIMER = {"water-leak"}


def undisturbed(readings):
    """The same gateway and guard, in lockstep, where a crowded machine cannot disturb them."""
    lockstep = Lockstep(LocalInference(), [topics.ALERTS])
    for name, given in ("gateway", None), ("guard", GUARD):
        lockstep.add(SERVICES.create(name, given, name, lockstep.host))
    records = []
    for each in readings:
        if (time := seconds(each.source_time)) != lockstep.now:
            records += lockstep.advance(time)
        records += lockstep.publish([Outgoing(topics.INGEST_READINGS, each.kitchen, each)])
    return [Alert.FromString(each.value) for each in records]


def by_subject(alerts):
    """For each kitchen, kind and place, its incidents in order, as lists of their transitions."""
    incidents = defaultdict(dict)
    for alert in alerts:
        incidents[alert.id].setdefault(alert.sequence, alert)
    subjects = defaultdict(list)
    for transitions in incidents.values():
        first, *_ = ordered = [transitions[each] for each in sorted(transitions)]
        subjects[first.kitchen, first.kind, first.place, first.late].append(ordered)
    return {
        subject: sorted(own, key=lambda each: seconds(each[0].open_time))
        for subject, own in subjects.items()
    }


def doubled(alerts):
    """Of all incidents, outage notices included."""
    versions = defaultdict(set)
    for alert in alerts:
        versions[alert.kitchen, alert.kind, alert.id, alert.sequence].add(alert.SerializeToString())
    yield from (f"{key} was sent in two forms" for key, forms in versions.items() if len(forms) > 1)
    for subject, incidents in by_subject(alerts).items():
        for incident in incidents:
            if [each.sequence for each in incident] != list(range(1, len(incident) + 1)):
                yield f"{subject} lacks a transition: {_told(incident)}"
        for earlier, later in pairwise(incidents):
            ended = earlier[-1].transition == TRANSITION_CLEARED
            if not ended or seconds(earlier[-1].event_time) > seconds(later[0].open_time):
                yield f"{subject} was open twice: {_told(earlier)} and {_told(later)}"


def compare(alerts, expected, end_times, apart: Counter, late_times=None):
    """Yields the differences, up to each kitchen's last reading. Counts the rest in `apart`.

    Each incident must have the same id, and each transition the same number, severity and time.
    A timer has no reading to take its time from. And when readings stop coming, the guard goes by
    the last one, as the sensor may have burnt: an incident that it raised so must still get as
    bad, and clear at the same reading.

    `late_times` has each kitchen's readings that a slow machine held up for over two minutes.
    They are meant to raise late incidents in place of live ones, so those around them may differ.
    """
    found, wanted = (by_subject(_until(each, end_times)) for each in (alerts, expected))
    for subject in sorted(found.keys() | wanted.keys()):
        others, late = list(wanted.get(subject, ())), (late_times or {}).get(subject[0], ())
        for incident in found.get(subject, ()):
            twin = next((each for each in others if _is_same(incident, each)), None)
            if twin:
                others.remove(twin)
                if _went_by_silence(incident):
                    apart[
                        "the same incident, but raised or escalated while readings were held up"
                    ] += 1
            elif cause := _other_cause(incident):
                apart[f"{subject[1]} {severity_name(incident[-1].severity)}, {cause}"] += 1
            elif _is_near(incident, late):
                apart["NOT COMPARED, as this machine was so slow that its readings came late"] += 1
            else:
                yield f"{subject} has an extra {_told(incident)}"
        yield from (f"{subject} lacks {_told(each)}" for each in others if not _is_near(each, late))


def _is_near(incident, times):
    """From a minute before it opened, which is the longest hold in the stories."""
    ended = incident[-1].transition == TRANSITION_CLEARED
    end_time = seconds(incident[-1].event_time) if ended else math.inf
    return any(seconds(incident[0].open_time) - 60 <= each <= end_time for each in times)


def _until(alerts, end_times):
    return [
        each
        for each in alerts
        if each.kitchen in end_times
        and (_is_timed(each) or seconds(each.event_time) <= end_times[each.kitchen])
    ]


def _is_timed(alert):
    cleared = alert.transition == TRANSITION_CLEARED
    return alert.kind == UNATTENDED or (cleared and alert.kind in _CLEARED_BY_TIMER)


def _is_silence(alert):
    return alert.transition in RAISING and alert.limit.endswith((_SILENT, _LONE))


def _went_by_silence(incident):
    return any(map(_is_silence, incident))


def _is_same(incident, other):
    if _went_by_silence(incident):
        ends = [_outline(each[-1])[2:] for each in (incident, other)]
        still_open = all(each[-1].transition != TRANSITION_CLEARED for each in (incident, other))
        return ends[0] == ends[1] or (still_open and incident[-1].severity == other[-1].severity)
    same_id = incident[0].id == other[0].id or _is_timed(other[0])
    return same_id and list(map(_outline, incident)) == list(map(_outline, other))


def _outline(alert):
    time = None if _is_timed(alert) else round(seconds(alert.event_time), 3)
    cleared = alert.transition == TRANSITION_CLEARED
    return alert.sequence, alert.transition, cleared, alert.severity, time


def _other_cause(incident):
    raisings = [each for each in incident if each.transition in RAISING]
    if incident[0].kind in OUTAGE_KINDS or all(map(_is_silence, raisings)):
        return "an outage notice"
    return "raised by a model" if all(each.judgement for each in raisings) else ""


def _told(incident):
    return [
        f"{each.sequence} {plain_name(Transition.Name(each.transition))} "
        f"{severity_name(each.severity)} {each.event_time.ToJsonString()[11:]}"
        + " (silence)"
        * _is_silence(each)
        for each in incident
    ]
