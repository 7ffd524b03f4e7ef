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
from mirepoix_guard.state import Concern, Incident

Incidents = tuple[Incident, ...]

_CLEARED = {
    "pan-overheating": "The pan has cooled.",
    "smoke": "The smoke has cleared.",
    "air-temperature": "The air is no longer hot or heating fast.",
    "fire": "No new sign of fire has come in.",
    "smoke-alarm": "The smoke alarm is no longer heard.",
}


def raise_concerns(
    kitchen: str, incidents: Incidents, concerns: Iterable[Concern]
) -> tuple[Incidents, list[Alert]]:
    """Open or escalate. A concern that says nothing new makes no alert."""
    by_key = {(incident.kind, incident.place): incident for incident in incidents}
    alerts = []
    for concern in sorted(concerns, key=lambda each: (each.time, -each.severity)):
        key = concern.kind, concern.place
        if (known := by_key.get(key)) is None:
            incident = Incident(*key, concern.time, 1, concern.severity, concern.late)
        elif (concern.severity, not concern.late) > (known.severity, not known.late):
            incident = replace(
                known, sequence=known.sequence + 1, severity=concern.severity, late=concern.late
            )
        else:
            continue
        alert = _alert(kitchen, incident, concern.reason, concern.time)
        alert.transition = TRANSITION_ESCALATED if known else TRANSITION_OPENED
        if isinstance(concern.cause, Reading):
            alert.reading.CopyFrom(concern.cause)
        else:
            alert.detection.CopyFrom(concern.cause)
        by_key[key] = replace(incident, last_alert=alert.SerializeToString())
        alerts.append(alert)
    return tuple(by_key.values()), alerts


def clear_others(
    kitchen: str, incidents: Incidents, held: Collection[tuple[str, str]], time: float
) -> tuple[Incidents, list[Alert]]:
    """Clear each incident whose kind and place are not `held`."""
    alerts = []
    for incident in incidents:
        if (incident.kind, incident.place) not in held:
            reason = _CLEARED[incident.kind]
            alert = _alert(kitchen, replace(incident, sequence=incident.sequence + 1), reason, time)
            alert.transition = TRANSITION_CLEARED
            alerts.append(alert)
    return tuple(each for each in incidents if (each.kind, each.place) in held), alerts


def _alert(kitchen: str, incident: Incident, reason: str, time: float) -> Alert:
    # Derived, not random, so that redelivered input names the same incident.
    name = "\n".join([kitchen, incident.kind, incident.place, f"{incident.open_time:.3f}"])
    return Alert(
        id=str(uuid.uuid5(uuid.NAMESPACE_OID, name)),
        sequence=incident.sequence,
        kitchen=kitchen,
        kind=incident.kind,
        place=incident.place,
        severity=Severity.ValueType(incident.severity),
        reason=reason,
        open_time=timestamp(incident.open_time),
        event_time=timestamp(time),
        late=incident.late,
    )
