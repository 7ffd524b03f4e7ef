"""Turns concerns into incidents with numbered transitions."""

import uuid
from base64 import urlsafe_b64encode
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from mirepoix.messages import timestamp
from mirepoix.v1 import alert_pb2 as pb
from mirepoix.v1.alert_pb2 import Alert, Severity, Transition
from mirepoix.v1.observation_pb2 import Reading
from mirepoix_guard.state import Concern, Incident, Subject

Incidents = tuple[Incident, ...]

RELAPSE_AFTER_S = 60
LINGER_S = 600
MAX_WITNESSES = 2000

_NEVER_CUT = ("water-leak", "fuel-gas", "carbon-monoxide")
_ON_TIMERS = (
    "unattended-cooking",
    "sensor-fault",
    "power-cut",
    "low-battery",
    "allergen-seen",
    "distress",
)

_ENDINGS = {
    "pan-overheating": "The pan has cooled.",
    "pan-sensor-lost": "The pan's sensor is back, or was removed, or has been gone for an hour.",
    "smoke": "The smoke has cleared.",
    "air-temperature": "The air is no longer hot or heating fast.",
    "fire": "No new sign of fire has come in.",
    "smoke-alarm": "The smoke alarm has stopped.",
    "carbon-monoxide": "The carbon monoxide has cleared. Have its source found before cooking.",
    "fuel-gas": "The gas has cleared. Have its source found before cooking.",
    "water-leak": "The leak detector is dry.",
    "unattended-cooking": "Someone is there or has answered, or the heat is off.",
    "sensor-fault": "The sensor works again, or was removed, or has been gone for a week.",
    "low-battery": "The battery is no longer low.",
    "power-cut": "The cut is no longer being checked. The power stays off until you turn it on.",
    "power-cut-failed": "The hob is off, or someone has answered, or an hour has passed.",
    "allergen-seen": "It has not been seen for some minutes, though it may still be there.",
    "distress": "There has been no new sign of distress. That does not show that all is well.",
    "drill": "The drill is over.",
}
_SENSOR_LOST = "Its sensor has not reported for long, or was removed, so nothing is known."


def raise_concerns(
    kitchen: str, incidents: Incidents, concerns: Iterable[Concern]
) -> tuple[Incidents, list[Alert]]:
    """Open or escalate. A concern that says nothing new makes no alert."""
    by_subject = {incident.subject: incident for incident in incidents}
    alerts = []
    for concern in sorted(concerns, key=lambda each: (each.time, -each.severity)):
        witnesses: tuple[str, ...] = () if concern.witness is None else (concern.witness,)
        known = by_subject.get(concern.subject)
        if known and concern.severity < known.severity:
            continue
        if known and concern.severity == known.severity:
            # A new witness may be a second pan, which the first one's alert must not hide.
            is_new = bool(witnesses) and concern.witness not in known.witnesses
            if not is_new and not _has_relapsed(known, concern.time):
                continue
            witnesses = tuple(dict.fromkeys(witnesses + known.witnesses))[:MAX_WITNESSES]
        open_time, sequence = (known.open_time, known.sequence) if known else (concern.time, 0)
        incident = Incident(
            concern.subject,
            open_time,
            sequence,
            concern.severity,
            witnesses,
            raised_sequence=sequence + 1,
            presumed=(known.presumed if known else "silence") if concern.presumed else "",
        )
        alert = Alert(reason=concern.reason, limit=concern.limit, judgement=concern.judgement)
        if isinstance(concern.cause, Reading):
            alert.reading.CopyFrom(concern.cause)
        elif concern.cause is not None:
            alert.detection.CopyFrom(concern.cause)
        transition = pb.TRANSITION_ESCALATED if known else pb.TRANSITION_OPENED
        by_subject[concern.subject], alert = _stamp(
            kitchen, incident, alert, transition, concern.time, concern.actor
        )
        alerts.append(alert)
    return tuple(by_subject.values()), alerts


def move(
    kitchen: str, incident: Incident, transition: Transition.ValueType, time: float, actor: str = ""
) -> tuple[Incident, Alert]:
    """A transition that repeats the incident's last reason and cause."""
    return _stamp(kitchen, incident, incident.alert(), transition, time, actor)


def end_snoozes(kitchen: str, incidents: Incidents, now: float) -> tuple[Incidents, list[Alert]]:
    updated, alerts = [], []
    for incident in incidents:
        if incident.snooze_end_time is not None and now >= incident.snooze_end_time:
            awake = replace(incident, snooze_end_time=None, eased_since=None)
            incident, alert = move(kitchen, awake, pb.TRANSITION_RESUMED, now)
            alerts.append(alert)
        updated.append(incident)
    return tuple(updated), alerts


def linger(
    incident: Incident, held: bool, cleared: Collection[tuple[Subject, float]], now: float
) -> Incident:
    """Put off the clearing of one that came back soon after it last cleared."""
    kind = incident.subject.kind
    # A critical that a hob can cause must open anew, to cut the power again.
    serious = incident.severity == pb.SEVERITY_CRITICAL and kind not in _NEVER_CUT
    if serious or kind in _ON_TIMERS:
        return replace(incident, linger_end_time=None) if incident.linger_end_time else incident
    again = incident.linger_end_time or any(each == incident.subject for each, _ in cleared)
    return replace(incident, linger_end_time=now + LINGER_S) if held and again else incident


def review_presumption(incident: Incident, concerns: Iterable[Concern], time: float) -> Incident:
    """Against a reading of that time, which gave those concerns."""
    if not incident.presumed:
        return incident
    if any(each.subject == incident.subject for each in concerns):
        return replace(incident, presumed="")
    return replace(incident, presumed="outage") if time < incident.open_time else incident


def note_easing(incident: Incident, severity: int | None, time: float) -> Incident:
    """`severity` is the worst that its sensors call for now, or None if it has none."""
    hushed = incident.acknowledged or incident.snooze_end_time is not None
    eased = hushed and severity is not None and severity < incident.severity
    if eased == (incident.eased_since is not None):
        return incident
    return replace(incident, eased_since=time if eased else None)


def clear_others(
    kitchen: str,
    incidents: Incidents,
    held: Collection[Subject],
    lost: Collection[Subject],
    time: float,
) -> tuple[Incidents, list[Alert]]:
    """Clear each incident that is not `held`. Those `lost` end for want of input."""
    alerts = []
    for incident in incidents:
        if incident.subject not in held:
            reason = _SENSOR_LOST if incident.subject in lost else _ENDINGS[incident.subject.kind]
            ended = replace(incident, snooze_end_time=None)
            last = incident.alert()
            alert = Alert(reason=reason, limit=last.limit, judgement=last.judgement)
            alerts.append(_stamp(kitchen, ended, alert, pb.TRANSITION_CLEARED, time, "")[1])
    return tuple(each for each in incidents if each.subject in held), alerts


def incident_id(kitchen: str, incident: Incident) -> str:
    """Derived, not random, so that redelivered input names the same incident."""
    kind, place, late, allergen = incident.subject
    name = "\n".join([kitchen, kind + allergen, place, str(late), f"{incident.open_time:.3f}"])
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def _has_relapsed(incident: Incident, time: float) -> bool:
    """A pan that was dealt with and is burning again must not hide behind its acknowledgement."""
    return incident.eased_since is not None and time - incident.eased_since >= RELAPSE_AFTER_S


def _stamp(
    kitchen: str,
    incident: Incident,
    alert: Alert,
    transition: Transition.ValueType,
    time: float,
    actor: str,
) -> tuple[Incident, Alert]:
    snoozed = incident.snooze_end_time
    stamped = Alert(
        id=incident_id(kitchen, incident),
        sequence=incident.sequence + 1,
        kitchen=kitchen,
        kind=incident.subject.kind,
        place=incident.subject.place,
        transition=transition,
        severity=Severity.ValueType(incident.severity),
        reason=alert.reason,
        open_time=timestamp(incident.open_time),
        event_time=timestamp(time),
        late=incident.subject.late,
        reading=alert.reading if alert.HasField("reading") else None,
        detection=alert.detection if alert.HasField("detection") else None,
        actor=actor,
        acknowledged=incident.acknowledged,
        snooze_end_time=None if snoozed is None else timestamp(snoozed),
        false_alarm=incident.false_alarm,
        limit=alert.limit,
        judgement=alert.judgement,
        allergen=incident.subject.allergen,
    )
    last_alert = urlsafe_b64encode(stamped.SerializeToString()).decode()
    return replace(incident, sequence=stamped.sequence, last_alert=last_alert), stamped
