"""Keeps each kitchen's state and entities on the MQTT broker, and takes presses of its button.

It reads the handler's checkpoints from the bus. So every replica sees every kitchen and publishes
the same thing, and none can retain "ok" over a fire that another one is handling.
"""

import threading
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import structlog
from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.subscribeoptions import SubscribeOptions
from pydantic import ValidationError

from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError, UnavailableError
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.mqtt import MqttConnection
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.command_pb2 import Acknowledgement, Command
from mirepoix_notify import layout
from mirepoix_notify.settings import BoardSettings
from mirepoix_notify.state import STATE_JSON

log = structlog.get_logger()

LOOK_EVERY_S = 0.1


class Board:
    def __init__(self, settings: BoardSettings, host: Host) -> None:
        self._settings = settings
        self._host = host
        self._birth_topic = f"{settings.discovery_prefix}/status"
        self._connection = MqttConnection(host.mqtt, f"board-{uuid.uuid4().hex[:8]}", self._up)
        self._client = self._connection.client
        self._client.will_set(layout.AVAILABILITY_TOPIC, "offline", 1, retain=True)
        self._client.on_message = self._received
        self._checkpoints: Mapping[str, Any] = {}
        self._alerts: dict[str, list[Alert]] = {}
        """The open ones of each kitchen that is shown."""
        self._buttons: dict[str, str] = {}
        """Each kitchen, by its button's topic."""
        self._pressed: set[str] = set()
        self._resend = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="board", daemon=True)

    def start(self) -> None:
        self._states = self._host.bus.table(topics.NOTIFY_STATE)
        self._statuses = self._host.bus.table(topics.KITCHEN_STATUS)
        self._connection.start()
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(1)
            self._leave()

    def _leave(self) -> None:
        self._closing.set()
        with suppress(RuntimeError):  # Not connected, so the broker has sent the will.
            self._set_availability("offline").wait_for_publish(1)
        self._connection.stop()

    def _up(self) -> None:
        self._client.subscribe([(layout.AVAILABILITY_TOPIC, 1), (self._birth_topic, 1)])
        if self._settings.acknowledge_button:
            # Without retainAsPublished, only a press from before the subscription is marked.
            options = SubscribeOptions(qos=1, retainAsPublished=True)
            self._client.subscribe(layout.ACKNOWLEDGE_TOPIC.format(kitchen="+"), options=options)
        self._resend.set()

    def _received(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if message.retain or self._closing.is_set():
            return
        if message.topic == layout.AVAILABILITY_TOPIC:
            if message.payload == b"offline":  # Another replica has gone, but this one has not.
                self._set_availability("online")
        elif message.topic == self._birth_topic:
            if message.payload == b"online":
                self._resend.set()
        elif message.payload == layout.PRESS.encode() and message.topic in self._buttons:
            self._pressed.add(message.topic)

    def _run(self) -> None:
        try:
            self._keep_up()
        except Exception:
            # A state that has stopped following the alerts must not look current.
            log.exception("the MQTT state is no longer kept up")
            self._leave()

    def _keep_up(self) -> None:
        seen: tuple[object, ...] = None, None, None
        while not self._closing.wait(LOOK_EVERY_S):
            while self._pressed:
                self._acknowledge(self._buttons.get(self._pressed.pop(), ""))
            if not self._client.is_connected():
                continue
            resend = self._resend.is_set()
            if resend:
                self._resend.clear()
            tables = self._states.rows(), self._statuses.rows(), self._host.kitchens.all()
            if resend or any(now is not before for now, before in zip(tables, seen, strict=True)):
                seen = tables
                self._show(set[str]().union(*tables), tables[0], resend=resend)
            if resend:
                self._set_availability("online")

    def _show(self, kitchens: set[str], checkpoints: Mapping[str, Any], *, resend: bool) -> None:
        for kitchen in self._alerts.keys() - kitchens:
            del self._alerts[kitchen], self._buttons[_button_topic(kitchen)]
            gone = self._entities(kitchen) | layout.state_messages(kitchen, ())
            self._retain(dict.fromkeys(gone, ""))
        for kitchen in kitchens:
            new = resend or kitchen not in self._alerts
            checkpoint = checkpoints.get(kitchen)
            if new or checkpoint is not self._checkpoints.get(kitchen):
                alerts = _open_alerts(checkpoint.state) if checkpoint else []
                if new or alerts != self._alerts[kitchen]:
                    self._alerts[kitchen] = alerts
                    self._buttons[_button_topic(kitchen)] = kitchen
                    self._retain(layout.state_messages(kitchen, alerts))
            if new:
                self._retain(self._entities(kitchen))
        self._checkpoints = checkpoints

    def _entities(self, kitchen: str) -> dict[str, str]:
        prefix, button = self._settings.discovery_prefix, self._settings.acknowledge_button
        return layout.discovery_messages(kitchen, prefix, button=button)

    def _retain(self, messages: Mapping[str, str]) -> None:
        # At QoS 0 paho keeps no backlog. What a broken link loses is sent on reconnecting.
        for topic, payload in messages.items():
            self._client.publish(topic, payload, retain=True)

    def _set_availability(self, availability: str) -> MQTTMessageInfo:
        return self._client.publish(layout.AVAILABILITY_TOPIC, availability, retain=True)

    def _acknowledge(self, kitchen: str) -> None:
        """Only what was shown: a press must not answer a worse transition that nobody has seen."""
        commands = [
            Command(
                # Every replica gets the press.
                id=str(uuid.uuid5(uuid.NAMESPACE_OID, f"press\n{alert.id}\n{alert.sequence}")),
                kitchen=kitchen,
                actor="mqtt",
                issue_time=timestamp(self._host.clock()),
                acknowledge=Acknowledgement(alert_id=alert.id, sequence=alert.sequence),
            )
            for alert in self._alerts.get(kitchen, ())
            if not alert.acknowledged
        ]
        try:
            self._host.bus.publish([Outgoing(topics.COMMANDS, kitchen, each) for each in commands])
        except UnavailableError as error:
            log.error("cannot pass on an acknowledgement", kitchen=kitchen, cause=str(error))


def _button_topic(kitchen: str) -> str:
    return layout.ACKNOWLEDGE_TOPIC.format(kitchen=layout.slug(kitchen))


def _open_alerts(snapshot: bytes) -> list[Alert]:
    try:
        incidents = STATE_JSON.validate_json(snapshot).incidents
    except (ValidationError, InvalidInputError):
        return []  # The handler reports it.
    return [incident.alert for incident in incidents.values() if not incident.held]
