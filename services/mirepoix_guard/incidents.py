"""Turns concerns into incidents with numbered transitions."""

import uuid
from collections.abc import Collection, Iterable
from dataclasses import replace

from mirepoix.messages import timestamp
from mirepoix.v1.alert_pb2 import (
    TRANSITION_CLEARED,
    TRANSITION_ESCALATED,
    TRANSITION_OPENED,
    Alert,
    Severity,
)
from mirepoix.v1.observation_pb2 import Reading
from mirepoix_guard.state import Concern, Incident, Subject

Incidents = tuple[Incident, ...]

_CALM = {
    "pan-overheating": "The pan has cooled.",
    "smoke": "The smoke has cleared.",
    "air-temperature": "The air is no longer hot or heating fast.",
}
_LAPSED = {
    "fire": "No new sign of fire has come in.",
    "smoke-alarm": "The smoke alarm is no longer heard.",
}
_SENSOR_LOST = "Its sensor has not reported for an hour, so nothing is known. Check the sensor."


def raise_concerns(
    kitchen: str, incidents: Incidents, concerns: Iterable[Concern]
) -> tuple[Incidents, list[Alert]]:
    """Open or escalate. A concern that says nothing new makes no alert."""
    by_subject = {incident.subject: incident for incident in incidents}
    alerts = []
    for concern in sorted(concerns, key=lambda each: (each.time, -each.severity)):
        witnesses: tuple[str, ...] = (concern.witness,)
        if (known := by_subject.get(concern.subject)) is None:
            incident = Incident(concern.subject, concern.time, 1, concern.severity, witnesses)
        elif concern.severity > known.severity:
            incident = replace(known, sequence=known.sequence + 1, severity=concern.severity)
        elif concern.severity == known.severity and concern.witness not in known.witnesses:
            # It may be a second pan, which the first one's alert must not hide.
            incident = replace(known, sequence=known.sequence + 1)
            witnesses += known.witnesses
        else:
            continue
        alert = _alert(kitchen, incident, concern.reason, concern.time)
        alert.transition = TRANSITION_ESCALATED if known else TRANSITION_OPENED
        if isinstance(concern.cause, Reading):
            alert.reading.CopyFrom(concern.cause)
        else:
            alert.detection.CopyFrom(concern.cause)
        by_subject[concern.subject] = replace(
            incident, witnesses=witnesses, last_alert=alert.SerializeToString()
        )
        alerts.append(alert)
    return tuple(by_subject.values()), alerts


def clear_others(
    kitchen: str, incidents: Incidents, held: Collection[Subject], time: float, calm: bool
) -> tuple[Incidents, list[Alert]]:
    """Clear each incident that is not `held`: by `calm` readings, or else for want of input."""
    alerts = []
    for incident in incidents:
        if incident.subject not in held:
            kind = incident.subject.kind
            reason = (_CALM if calm else _LAPSED).get(kind, _SENSOR_LOST)
            alert = _alert(kitchen, replace(incident, sequence=incident.sequence + 1), reason, time)
            alert.transition = TRANSITION_CLEARED
            alerts.append(alert)
    return tuple(each for each in incidents if each.subject in held), alerts


def _alert(kitchen: str, incident: Incident, reason: str, time: float) -> Alert:
    # Derived, not random, so that redelivered input names the same incident.
    name = "\n".join([kitchen, *map(str, incident.subject), f"{incident.open_time:.3f}"])
    return Alert(
        id=str(uuid.uuid5(uuid.NAMESPACE_OID, name)),
        sequence=incident.sequence,
        kitchen=kitchen,
        kind=incident.subject.kind,
        place=incident.subject.place,
        severity=Severity.ValueType(incident.severity),
        reason=reason,
        open_time=timestamp(incident.open_time),
        event_time=timestamp(time),
        late=incident.subject.late,
    )
