"""The notify service: an alert reaches people and appliances."""

from contextlib import ExitStack, closing

import structlog

from mirepoix.bus import topics
from mirepoix.host import Host
from mirepoix.runner.service import Service
from mirepoix_notify.api import NOTIFIERS
from mirepoix_notify.board import Board
from mirepoix_notify.courier import Courier
from mirepoix_notify.layout import EVENT_TOPIC
from mirepoix_notify.notifying import Notifying
from mirepoix_notify.power_cuts import PowerCuts
from mirepoix_notify.settings import MQTT_EVENTS, NotifySettings

log = structlog.get_logger()


class NotifyService(Service):
    Settings = NotifySettings

    def __init__(self, settings: NotifySettings, host: Host) -> None:
        self._cleanup = ExitStack()
        self._board = None
        self._host = host
        self._switched = {switch.kitchen for switch in settings.power_cuts}
        contacts = dict(settings.contacts)
        if host.mqtt.address and settings.mqtt.enabled:
            contacts[MQTT_EVENTS] = {"mqtt": {"topic": EVENT_TOPIC}}
            self._board = self._cleanup.enter_context(closing(Board(settings.mqtt, host)))
        if not contacts and not settings.power_cuts:
            return
        cuts = self._cleanup.enter_context(closing(PowerCuts(settings.power_cuts, host)))
        notifiers = {
            contact: NOTIFIERS.create(name, given, f"notify.contacts.{contact}.{name}", host)
            for contact, chosen in contacts.items()
            for name, given in chosen.items()
        }
        courier = self._cleanup.enter_context(closing(Courier(notifiers, settings.timeout_s)))
        self.handlers = {"notify": Notifying(settings, host, courier, cuts)}

    def load(self) -> None:
        if self._board:
            self._board.start()
        # It may only be new. But a misspelt name would otherwise come to light in a fire.
        for kitchen in sorted(self._switched - self._host.kitchens.all().keys()):
            if kitchen not in self._host.bus.table(topics.KITCHEN_STATUS).rows():
                log.warning("notify.power_cuts names a kitchen not seen so far", kitchen=kitchen)

    def close(self) -> None:
        self._cleanup.close()
