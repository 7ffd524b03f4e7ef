"""The open incidents as the bus tells of them, for when the history is down or behind."""

import threading

from cachetools import LRUCache

from mirepoix.alerts import RAISING
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix_gateway.database import Scope

MAX_INCIDENTS = 10_000


class Heard:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._incidents = LRUCache[str, list[Alert]](MAX_INCIDENTS)

    def note(self, alert: Alert) -> None:
        with self._lock:
            known = self._incidents.get(alert.id, [])
            if alert.transition == TRANSITION_CLEARED:
                self._incidents.pop(alert.id, None)
            elif not known or alert.sequence > known[-1].sequence:
                raised = [each for each in known if each.transition in RAISING]
                self._incidents[alert.id] = [*raised[-1:], alert]

    def incident(self, alert_id: str) -> list[Alert]:
        """Its latest transition, after the last one before that which raised it."""
        with self._lock:
            return self._incidents.get(alert_id, [])

    def open_incidents(self, scope: Scope) -> list[Alert]:
        with self._lock:
            latest = [each[-1] for each in self._incidents.values()]
        return [each for each in latest if scope is None or each.kitchen in scope]
