"""Keeps trying each unsent notification, in order for each contact and incident."""

import random
from dataclasses import dataclass

import structlog
from prometheus_client import Counter

from mirepoix import metrics
from mirepoix.messages import seconds
from mirepoix.v1.alert_pb2 import Alert
from mirepoix_notify.api import UndeliveredError
from mirepoix_notify.courier import Attempt, Courier
from mirepoix_notify.notification import RINGING, Notification, needs_answer
from mirepoix_notify.state import Delivery, KitchenState

log = structlog.get_logger()

OUTCOMES = Counter(
    "mirepoix_notifications",
    "Notifications sent, failed (each attempt), superseded or abandoned",
    ["contact", "outcome"],
)

MAX_INCIDENTS = 100
"""With something unsent, for one contact and kitchen."""
MAX_TRANSITIONS = 10
"""Unsent, for one contact and incident."""
MAX_PAUSE_S = 300
MAX_URGENT_PAUSE_S = 30
UNREACHABLE_AFTER_FAILURES = 3
OVERTAKE_AFTER_S = 2
"""How long a worse transition waits for the first attempts at earlier ones."""
OUTDATED_AFTER_S = 60


@dataclass(slots=True)
class _Effort:
    """The attempts at one delivery. It is not stored, so a restart tries everything at once."""

    delivery: Delivery
    attempt: Attempt | None = None
    failures: int = 0
    next_time: float = 0


class Outbox:
    """Works on a kitchen's `unsent`. Use it from one thread."""

    def __init__(self, courier: Courier, give_up_after_s: float) -> None:
        self._courier = courier
        self._give_up_after_s = give_up_after_s
        self._efforts: dict[tuple[str, str], _Effort] = {}

    def add(self, state: KitchenState, contact: str, delivery: Delivery) -> None:
        lanes = state.unsent.setdefault(contact, {})
        lane = lanes.setdefault(delivery.alert.id, [])
        if delivery.reminder and lane:
            return
        lane.append(delivery)
        if len(lane) > MAX_TRANSITIONS:
            self._abandon(contact, lane.pop(1).alert, "too much is waiting for this contact")
        if len(lanes) > MAX_INCIDENTS:
            least = min(lanes, key=lambda id: (id in state.incidents, lanes[id][-1].alert.severity))
            self._end_effort(contact, least)
            for dropped in lanes.pop(least):
                self._abandon(contact, dropped.alert, "too much is waiting for this contact")

    def advance(self, state: KitchenState, now: float) -> bool:
        """Take in finished attempts, and start those that are due. True if the state changed."""
        changed = False
        for contact, lanes in list(state.unsent.items()):
            for alert_id, lane in list(lanes.items()):
                length = len(lane)
                self._advance_lane(state, contact, lane, now)
                changed |= len(lane) != length
                if not lane:
                    del lanes[alert_id]
            if not lanes:
                del state.unsent[contact]
        return changed

    def clear(self) -> None:
        for contact, alert_id in list(self._efforts):
            self._end_effort(contact, alert_id)

    def _advance_lane(
        self, state: KitchenState, contact: str, lane: list[Delivery], now: float
    ) -> None:
        alert_id = lane[0].alert.id
        effort = self._efforts.get((contact, alert_id))
        if effort and effort.attempt and effort.attempt.done():
            error, effort.attempt = effort.attempt.result(), None
            if self._is_settled(state, contact, effort, error, now):
                self._end_effort(contact, lane.pop(0).alert.id)
                effort = None
        if overtaken := _overtaken(lane, now, failing=bool(effort and effort.failures)):
            OUTCOMES.labels(contact, "superseded").inc(overtaken)
            del lane[:overtaken]
            self._end_effort(contact, alert_id)
            effort = None
        if not lane:
            return
        effort = effort or self._efforts.setdefault((contact, alert_id), _Effort(lane[0]))
        if not effort.attempt and now >= effort.next_time:
            alert = lane[0].alert
            outdated = len(lane) > 1 and now - seconds(alert.event_time) > OUTDATED_AFTER_S
            notification = Notification(alert, lane[0].reminder, outdated)
            effort.attempt = self._courier.start(contact, notification)

    def _is_settled(
        self,
        state: KitchenState,
        contact: str,
        effort: _Effort,
        error: UndeliveredError | None,
        now: float,
    ) -> bool:
        alert = effort.delivery.alert
        incident = state.incidents.get(alert.id)
        if not error:
            OUTCOMES.labels(contact, "sent").inc()
            if not effort.delivery.reminder:
                metrics.time_alert("notified", alert, now)
            log.info("notified", **_about(contact, alert))
            if incident:
                incident.unreachable.discard(contact)
            return True
        OUTCOMES.labels(contact, "failed").inc()
        effort.failures += 1
        longest_s = MAX_URGENT_PAUSE_S if needs_answer(alert) else MAX_PAUSE_S
        pause_s = min(2 ** (effort.failures - 1), longest_s) * random.uniform(0.8, 1)
        pause_s = max(pause_s, error.retry_after_s)
        effort.next_time = now + pause_s
        hopeless = effort.next_time > effort.delivery.queue_time + self._give_up_after_s
        if incident and (
            hopeless or pause_s > longest_s or effort.failures >= UNREACHABLE_AFTER_FAILURES
        ):
            incident.unreachable.add(contact)
        if hopeless:
            self._abandon(contact, alert, str(error))
        elif effort.failures.bit_count() == 1:  # Ever more rarely, as an outage goes on.
            details = {"cause": str(error), "failures": effort.failures}
            log.warning("cannot notify; trying again", **_about(contact, alert), **details)
        return hopeless

    def _end_effort(self, contact: str, alert_id: str) -> None:
        effort = self._efforts.pop((contact, alert_id), None)
        if effort and effort.attempt:
            effort.attempt.cancel()

    def _abandon(self, contact: str, alert: Alert, cause: str) -> None:
        OUTCOMES.labels(contact, "abandoned").inc()
        log.error("gave up a notification", **_about(contact, alert), cause=cause)


def _overtaken(lane: list[Delivery], now: float, *, failing: bool) -> int:
    """How many deliveries stand in the way of a worse one, which says all that they would."""
    for index in range(len(lane) - 1, 0, -1):
        waited = failing or now - lane[index].queue_time > OVERTAKE_AFTER_S
        if waited and lane[index].alert.transition in RINGING:
            return index
    return 0


def _about(contact: str, alert: Alert) -> dict[str, object]:
    return {
        "contact": contact,
        "kitchen": alert.kitchen,
        "kind": alert.kind,
        "alert": alert.id,
        "sequence": alert.sequence,
    }
