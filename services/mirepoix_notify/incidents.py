"""Follows a kitchen's incidents through transitions that may come more than once."""

from mirepoix.errors import InvalidInputError
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix_notify.notification import Notification
from mirepoix_notify.state import Incident, KitchenState

MAX_FINISHED = 50


def follow(state: KitchenState, alert: Alert, *, backlog: bool) -> Incident | None:
    """The incident as this transition leaves it, or None if the transition is no news."""
    known = state.incidents.get(alert.id)
    if alert.sequence <= (known.alert.sequence if known else state.finished.get(alert.id, 0)):
        return None
    try:
        Notification(alert).fields()
    except ValueError as error:
        raise InvalidInputError(f"the alert cannot be put into words: {error}") from error
    # A detection holds embeddings of what was seen and heard.
    alert.ClearField("cause")
    incident = known or Incident(alert, held=backlog)
    incident.alert = alert
    incident.held = incident.held and backlog
    if alert.transition == TRANSITION_CLEARED:
        _finish(state, alert)
    else:
        if not known:
            _finish_forerunners(state, alert)
        state.incidents[alert.id] = incident
    return incident


def _finish_forerunners(state: KitchenState, alert: Alert) -> None:
    """A subject has one incident at a time. An earlier one must have cleared while we were off."""
    for other in [each.alert for each in state.incidents.values()]:
        if _subject(other) == _subject(alert) and other.open_time.seconds < alert.open_time.seconds:
            _finish(state, other)


def _subject(alert: Alert) -> tuple[str, str, bool, str]:
    return alert.kind, alert.place, alert.late, alert.allergen


def _finish(state: KitchenState, alert: Alert) -> None:
    state.incidents.pop(alert.id, None)
    state.finished[alert.id] = alert.sequence
    if len(state.finished) > MAX_FINISHED:
        del state.finished[next(iter(state.finished))]
