"""Stores each alert, with what people did about it, and drops what is past its retention."""

from collections.abc import Iterable

import structlog

from mirepoix.alerts import severity_name
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import UnavailableError
from mirepoix.host import Host
from mirepoix.messages import plain_name
from mirepoix.runner.service import Handler
from mirepoix.v1.alert_pb2 import TRANSITION_ACKNOWLEDGED, Alert, Transition
from mirepoix_gateway.audit import Audit
from mirepoix_gateway.erasing import Eraser
from mirepoix_gateway.explanations import Explanations
from mirepoix_gateway.history import AlertHistory
from mirepoix_gateway.settings import GatewaySettings

log = structlog.get_logger()

PRUNE_EVERY_S = 600


class Storing(Handler[Alert]):
    subscription = Subscription((topics.ALERTS,))

    def __init__(
        self,
        settings: GatewaySettings,
        host: Host,
        history: AlertHistory,
        explanations: Explanations,
        audit: Audit,
        eraser: Eraser,
    ) -> None:
        self._settings = settings
        self._clock = host.clock
        self._history = history
        self._explanations = explanations
        self._audit = audit
        self._eraser = eraser
        self._pruned_time = 0.0

    def handle(self, message: Alert, record: Record) -> Iterable[Outgoing]:
        with self._eraser.admitting_alert(message) as admitted:
            if admitted:
                self._store(message)
        return ()

    def _store(self, message: Alert) -> None:
        log.warning(
            f"alert {plain_name(Transition.Name(message.transition))}",
            kitchen=message.kitchen,
            kind=message.kind,
            severity=severity_name(message.severity),
            reason=message.reason,
        )
        # The transition goes last, so that whoever sees it finds the rest.
        self._audit.witness(message)
        if message.transition == TRANSITION_ACKNOWLEDGED and message.false_alarm:
            self._history.label(message, message.actor, self._clock())
        self._history.add(message, self._clock())

    def tick(self, now: float) -> Iterable[Outgoing]:
        """A little at a time, so that no alert waits long."""
        if abs(now - self._pruned_time) >= PRUNE_EVERY_S and not self._prune(now):
            self._pruned_time = now
        return ()

    def _prune(self, now: float) -> bool:
        settings, more = self._settings, False
        try:
            if days := settings.history_days:
                # What was stored when history lasted for ever goes only when someone asks.
                asked = "history_days" in settings.model_fields_set
                more |= self._history.prune(now - days * topics.DAY, inherited=asked)
                more |= self._explanations.prune(now - days * topics.DAY)
            if days := settings.recommendation_days:
                more |= self._explanations.prune_recipes(now - days * topics.DAY)
            if days := settings.audit_days:
                more |= self._audit.prune(now - days * topics.DAY)
        except UnavailableError as error:
            log.warning("cannot drop old history", cause=str(error))
        return more
