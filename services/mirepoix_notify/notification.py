"""A transition as a contact gets it: in words for a person, and in fields for a program."""

from dataclasses import dataclass
from typing import Any

from mirepoix.alerts import severity_name
from mirepoix.messages import plain_name
from mirepoix.v1.alert_pb2 import (
    SEVERITY_CRITICAL,
    TRANSITION_ACKNOWLEDGED,
    TRANSITION_CLEARED,
    TRANSITION_ESCALATED,
    TRANSITION_OPENED,
    TRANSITION_RESUMED,
    TRANSITION_SNOOZED,
    Alert,
    Transition,
)

RINGING = frozenset({TRANSITION_OPENED, TRANSITION_ESCALATED, TRANSITION_RESUMED})
"""The transitions that ask for someone's attention."""


def needs_answer(alert: Alert) -> bool:
    """Whether this is a critical that nobody has acknowledged or snoozed."""
    return alert.severity == SEVERITY_CRITICAL and alert.transition in RINGING


@dataclass(frozen=True, slots=True)
class Notification:
    alert: Alert
    reminder: int = 0
    """Counts the repeats of this transition to people who have not answered."""
    outdated: bool = False
    """It was held up, and a later transition follows at once."""

    @property
    def id(self) -> str:
        """The same on every retry."""
        repeat = f"_{self.reminder}" if self.reminder else ""
        return f"{self.alert.id}_{self.alert.sequence}{repeat}"

    @property
    def urgent(self) -> bool:
        """Whether it should wake someone."""
        return needs_answer(self.alert) and not self.outdated

    @property
    def title(self) -> str:
        alert = self.alert
        marks = {
            "DRILL, no danger. ": alert.kind == "drill",
            "Late, may be over. ": alert.late,
            "Earlier. ": self.outdated,
        }
        place = f" ({alert.place})" if alert.place else ""
        what = f"{alert.allergen} seen" if alert.allergen else alert.kind
        if alert.kind == "distress":
            what = "someone may need help"
        subject = f"{what.replace('-', ' ')} in {alert.kitchen}{place}"
        return f"{''.join(mark for mark in marks if marks[mark])}{self._news()}: {subject}"

    def fields(self) -> dict[str, Any]:
        alert = self.alert
        snoozed = alert.HasField("snooze_end_time")
        return {
            "id": alert.id,
            "sequence": alert.sequence,
            "kitchen": alert.kitchen,
            "kind": alert.kind,
            "place": alert.place,
            "allergen": alert.allergen,
            "transition": plain_name(Transition.Name(alert.transition)),
            "severity": severity_name(alert.severity),
            "title": self.title,
            "reason": alert.reason,
            "open_time": alert.open_time.ToJsonString(),
            "event_time": alert.event_time.ToJsonString(),
            "urgent": self.urgent,
            "drill": alert.kind == "drill",
            "late": alert.late,
            "outdated": self.outdated,
            "reminder": self.reminder,
            "actor": alert.actor,
            "acknowledged": alert.acknowledged,
            "false_alarm": alert.false_alarm,
            "snooze_end_time": alert.snooze_end_time.ToJsonString() if snoozed else None,
        }

    def _news(self) -> str:
        alert = self.alert
        by = f" by {alert.actor}" if alert.actor else ""
        severity = severity_name(alert.severity)
        if alert.transition == TRANSITION_CLEARED:
            return "Cleared"
        if alert.transition == TRANSITION_ACKNOWLEDGED:
            return f"Called a false alarm{by}" if alert.false_alarm else f"Acknowledged{by}"
        if alert.transition == TRANSITION_SNOOZED:
            return f"Snoozed{by}"
        if self.reminder or alert.transition == TRANSITION_RESUMED:
            return f"Still {severity}"
        return severity.capitalize()
