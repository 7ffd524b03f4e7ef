"""The handler: takes alerts, and drives routing, the outbox and power cuts."""

from collections.abc import Iterable, Iterator, Mapping

import structlog
from pydantic import ValidationError

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.messages import seconds
from mirepoix.runner.service import StatefulHandler
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix_notify.courier import Courier
from mirepoix_notify.incidents import follow
from mirepoix_notify.notification import needs_answer
from mirepoix_notify.outbox import Outbox
from mirepoix_notify.power_cuts import PowerCuts
from mirepoix_notify.routing import Routing
from mirepoix_notify.settings import MQTT_EVENTS, NotifySettings
from mirepoix_notify.state import STATE_JSON, Delivery, Incident, KitchenState

log = structlog.get_logger()

KITCHENS_A_SECOND = 2000
"""The most whose timers are looked at, so that a flood of alerts leaves time to send them."""
BACKLOG_AFTER_S = 60
HISTORY_AFTER_S = 3600
"""An incident that began and ended unseen is told only if it ended more lately than this."""


class Notifying(StatefulHandler[Alert]):
    subscription = Subscription((topics.ALERTS,))
    state_topic = topics.NOTIFY_STATE

    def __init__(
        self, settings: NotifySettings, host: Host, courier: Courier, cuts: PowerCuts
    ) -> None:
        self._clock = host.clock
        self._contacts = courier.contacts
        self._routed = bool(settings.routes)
        self._routing = Routing(settings, host.kitchens)
        self._outbox = Outbox(courier, settings.give_up_after_s)
        self._cuts = cuts
        self._states: dict[str, KitchenState] = {}
        self._busy: set[str] = set()
        """Kitchens in which time alone can change something."""
        self._changed: set[str] = set()
        self._round_time = 0.0

    def handle(self, message: Alert, record: Record) -> Iterable[Outgoing]:
        now = self._clock()
        age_s = now - record.append_time_ms / 1000
        if not message.late:
            age_s = max(age_s, now - seconds(message.event_time))
        state = self._states.setdefault(record.key, KitchenState())
        known = state.incidents.get(message.id)
        was_waiting = bool(known and needs_answer(known.alert))
        if incident := follow(state, message, backlog=age_s > BACKLOG_AFTER_S):
            self._busy.add(record.key)
            self._cuts.consider(state, message, now)
            missed = message.transition == TRANSITION_CLEARED and age_s <= HISTORY_AFTER_S
            if missed or not incident.held:
                self._announce(state, incident, now, was_waiting=was_waiting)
        return ()

    def flush(self) -> Iterable[Outgoing]:
        return self._advance(self._clock())

    def tick(self, now: float) -> Iterable[Outgoing]:
        # Ticks come only with no backlog, in which an answer or the clearing could be waiting.
        if abs(now - self._round_time) >= len(self._busy) / KITCHENS_A_SECOND:
            self._round_time = now
            self._go_round(now)
        self._cuts.request_readings(now)
        return list(self._advance(now))

    def changed(self) -> Iterable[str]:
        changed, self._changed = self._changed, set()
        return changed

    def snapshot(self, key: str) -> bytes:
        return STATE_JSON.dump_json(self._states.get(key) or KitchenState())

    def restore(self, snapshots: Mapping[str, bytes]) -> Iterable[Outgoing]:
        self._outbox.clear()
        self._states = {}
        for kitchen, snapshot in snapshots.items():
            try:
                self._states[kitchen] = state = STATE_JSON.validate_json(snapshot)
                self._forget_former_contacts(state)
            except (ValidationError, InvalidInputError):
                log.error("unreadable state; notifying afresh", kitchen=kitchen)
        self._cuts.keep_only(self._states)
        self._busy, self._changed = set(self._states), set()
        return ()

    def _announce(
        self, state: KitchenState, incident: Incident, now: float, *, was_waiting: bool = False
    ) -> None:
        alert, incident.held = incident.alert, False
        contacts = self._routing.announce(state, incident, now, was_waiting=was_waiting)
        if self._routed and not contacts and needs_answer(alert):
            log.error("no route for a critical alert", kitchen=alert.kitchen, kind=alert.kind)
        if MQTT_EVENTS in self._contacts:
            contacts.append(MQTT_EVENTS)
        for contact in contacts:
            self._outbox.add(state, contact, Delivery(alert, now))

    def _go_round(self, now: float) -> None:
        for kitchen in self._busy:
            state = self._states[kitchen]
            for incident in state.incidents.values():
                if self._let_time_pass(state, incident, now):
                    self._changed.add(kitchen)
        self._busy = {kitchen for kitchen in self._busy if _is_busy(self._states[kitchen])}

    def _let_time_pass(self, state: KitchenState, incident: Incident, now: float) -> bool:
        if incident.held:
            self._announce(state, incident, now)
            return True
        contacts = self._routing.pass_on(state, incident, now)
        reminder = 0
        if not contacts:
            contacts, reminder = self._routing.remind(incident, now), incident.reminders
        for contact in contacts:
            self._outbox.add(state, contact, Delivery(incident.alert, now, reminder))
        return bool(contacts)

    def _advance(self, now: float) -> Iterator[Outgoing]:
        for kitchen in self._busy:
            state = self._states[kitchen]
            for command in self._cuts.advance(kitchen, state, now):
                yield Outgoing(topics.COMMANDS, kitchen, command)
            if self._outbox.advance(state, now):
                self._changed.add(kitchen)

    def _forget_former_contacts(self, state: KitchenState) -> None:
        contacts = self._contacts
        state.cut_audience = {name for name in state.cut_audience if name in contacts}
        state.unsent = {name: lanes for name, lanes in state.unsent.items() if name in contacts}
        for incident in state.incidents.values():
            incident.told = {name: time for name, time in incident.told.items() if name in contacts}


def _is_busy(state: KitchenState) -> bool:
    waiting = any(needs_answer(incident.alert) for incident in state.incidents.values())
    return waiting or bool(state.unsent or state.cuts)
