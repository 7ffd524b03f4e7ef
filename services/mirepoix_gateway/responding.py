"""People's answers to alerts: checked against the history, recorded, and passed to the guard."""

import textwrap
import uuid
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any

from mirepoix.access import Caller
from mirepoix.alerts import RAISING
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError, NotFoundError, PreconditionError, UnavailableError
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.names import MAX_NAME, check_name, folded
from mirepoix.v1 import gateway_service_pb2 as rpc
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix.v1.command_pb2 import Acknowledgement, Command, Drill, Forgetting, Snooze
from mirepoix_gateway.audit import Action, Audit
from mirepoix_gateway.database import Scope
from mirepoix_gateway.history import AlertHistory

MAX_LISTED = 600
"""Characters. Escaped, they must fit a gRPC status."""


class Responses:
    def __init__(
        self, host: Host, history: AlertHistory, audit: Audit, max_snooze_s: float
    ) -> None:
        self._host = host
        self._history = history
        self._audit = audit
        self._max_snooze_s = max_snooze_s

    def acknowledge(self, request: rpc.AcknowledgeRequest, caller: Caller) -> list[str]:
        actor = caller.actor(request.actor)
        scope = caller.scope(request.kitchen)
        if request.alert_id:
            alerts = [self._latest(request.alert_id, request.sequence, scope)]
        elif request.kitchen and not request.sequence:
            alerts = self._open_in(scope)
        else:
            raise InvalidInputError("give an alert_id, or else a kitchen and no sequence")
        for alert in alerts:
            if not request.false_alarm:
                _check_open(alert)
                self._command(actor, Action("acknowledge", alert.kitchen, alert.id), request)
                continue
            action = Action("false-alarm", alert.kitchen, alert.id)
            if not _is_open(alert):
                with self._audit.recording(actor, [action]):
                    self._history.label(alert, actor, self._host.clock())
            else:
                self._command(actor, action, request)
                with suppress(UnavailableError):  # Otherwise when the guard's answer is stored.
                    if self._history.settled([(alert.id, alert.sequence)]):
                        self._history.label(alert, actor, self._host.clock())
        return [alert.id for alert in alerts]

    def snooze(self, request: rpc.SnoozeRequest, caller: Caller) -> None:
        if not 1 <= request.duration_s <= self._max_snooze_s:
            raise InvalidInputError(
                f"a snooze lasts from 1 to {self._max_snooze_s:g} s, which is gateway.max_snooze_s"
            )
        alert = self._latest(request.alert_id, request.sequence, caller.kitchens)
        _check_open(alert)
        action = Action("snooze", alert.kitchen, alert.id, new={"duration_s": request.duration_s})
        snooze = Snooze(alert_id=alert.id, duration_s=request.duration_s, sequence=request.sequence)
        self._answer(caller.actor(request.actor), action, snooze=snooze)

    def drill(self, request: rpc.StartDrillRequest, caller: Caller) -> None:
        check_name("kitchen", request.kitchen, required=True)
        caller.check_kitchens(request.kitchen)
        actor = caller.actor(request.actor)
        self._audit.intend(actor, [Action("drill", request.kitchen)])
        self._send(actor, request.kitchen, drill=Drill())

    def forget(self, request: rpc.ForgetSensorsRequest, caller: Caller) -> list[str]:
        check_name("kitchen", request.kitchen, required=True)
        caller.check_kitchens(request.kitchen)
        actor = caller.actor(request.actor)
        if not request.sensors:
            raise InvalidInputError("name a sensor")
        status = self._host.bus.table(topics.KITCHEN_STATUS).rows().get(request.kitchen)
        known = sorted({each.name for each in status.sensors}) if status else []
        meant = _meant(request.sensors, known)
        sensors = sorted({name for names in meant.values() for name in names})
        actions = [Action("forget", request.kitchen, name) for name in sensors]
        with self._audit.recording(actor, actions):
            # A device's own name also covers its battery, which the status does not list.
            for name in dict.fromkeys([*map(folded, sensors), *meant]):
                self._send(actor, request.kitchen, forget=Forgetting(sensor=name))
        return sensors

    def _open_in(self, scope: Scope) -> list[Alert]:
        heard = self._history.heard.open_incidents(scope)
        try:
            stored = {alert.id: alert for _, alert in self._history.open_incidents(scope)}
        except UnavailableError:
            if not heard:
                raise
            return heard
        others = (self._transitions(each.id)[-1:] for each in heard if each.id not in stored)
        return [*stored.values(), *filter(_is_open, chain(*others))]

    def _transitions(self, alert_id: str) -> list[Alert]:
        """A siren must be stoppable while the history is down or behind."""
        heard = self._history.heard.incident(alert_id)
        try:
            stored = self._history.incident(alert_id)
        except UnavailableError:
            if not heard:
                raise
            return heard
        last = stored[-1].sequence if stored else -1
        return [*stored, *(each for each in heard if each.sequence > last)]

    def _latest(self, alert_id: str, seen: int, scope: Scope) -> Alert:
        transitions = self._transitions(alert_id)
        if not transitions or (scope is not None and transitions[0].kitchen not in scope):
            raise NotFoundError(f"there is no alert {alert_id[:MAX_NAME]!r}")
        for each in reversed(transitions):
            if seen and each.sequence > seen and each.transition in RAISING:
                raise PreconditionError(f"the alert has got worse since: {each.reason}")
        return transitions[-1]

    def _command(self, actor: str, action: Action, request: rpc.AcknowledgeRequest) -> None:
        acknowledgement = Acknowledgement(
            alert_id=action.subject, false_alarm=request.false_alarm, sequence=request.sequence
        )
        self._answer(actor, action, acknowledge=acknowledgement)

    def _answer(self, actor: str, action: Action, **what: Any) -> None:
        with suppress(UnavailableError):  # `Audit.witness` records it once the guard has obeyed.
            self._audit.intend(actor, [action])
        self._send(actor, action.kitchen, **what)

    def _send(self, actor: str, kitchen: str, **what: Any) -> None:
        now = timestamp(self._host.clock())
        command = Command(
            id=str(uuid.uuid4()), kitchen=kitchen, actor=actor, issue_time=now, **what
        )
        self._host.bus.publish([Outgoing(topics.COMMANDS, kitchen, command)])


def _meant(asked: Iterable[str], known: list[str]) -> dict[str, list[str]]:
    """The sensors that each name stands for, by its folded form."""
    choices: dict[str, list[str]] = {}
    for name in known:
        for key in {folded(name), folded(name.rpartition(" ")[0] or name)}:
            choices.setdefault(key, []).append(name)
    meant = {}
    for name in asked:
        if (key := folded(name[: 3 * MAX_NAME])) not in choices:
            listed = textwrap.shorten(", ".join(map(repr, known)), MAX_LISTED) or "none"
            raise NotFoundError(f"that kitchen has no sensor {name[:MAX_NAME]!r}. It has {listed}")
        meant[key] = choices[key]
    return meant


def _is_open(alert: Alert) -> bool:
    return alert.transition != TRANSITION_CLEARED


def _check_open(alert: Alert) -> None:
    if not _is_open(alert):
        raise PreconditionError("the alert has cleared")
