"""Notifications as MQTT messages."""

import asyncio
import json
import uuid
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode
from pydantic import Field

from mirepoix.host import Host
from mirepoix.mqtt import MqttConnection
from mirepoix.options import Options
from mirepoix_notify.api import UndeliveredError
from mirepoix_notify.layout import EVENT_TOPIC, Topic, slug
from mirepoix_notify.notification import Notification

MAX_UNANSWERED = 1000


class MqttNotifierSettings(Options):
    topic: Topic = Field(description=f"It may hold {{kitchen}}, as in {EVENT_TOPIC}.")


class Mqtt:
    Settings = MqttNotifierSettings

    def __init__(self, settings: MqttNotifierSettings, host: Host) -> None:
        self._topic = settings.topic
        self._answers: dict[int, asyncio.Future[ReasonCode]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._connection = MqttConnection(host.mqtt, f"notify-{uuid.uuid4().hex[:8]}")
        self._connection.client.max_queued_messages_set(MAX_UNANSWERED)
        self._connection.client.on_publish = self._answered
        self._connection.start()

    async def send(self, notification: Notification) -> None:
        self._loop = asyncio.get_running_loop()
        client = self._connection.client
        # In paho's own queue it could be neither superseded nor given up.
        while not client.is_connected():
            await asyncio.sleep(0.1)
        fields = notification.fields()
        topic = self._topic.replace("{kitchen}", slug(notification.alert.kitchen))
        # Home Assistant's event entity needs `event_type`.
        sent = client.publish(topic, json.dumps({"event_type": fields["transition"], **fields}), 1)
        if sent.rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
            raise UndeliveredError("the MQTT broker has stopped answering")
        self._answers[sent.mid] = self._loop.create_future()
        try:
            answer = await self._answers[sent.mid]
        finally:
            del self._answers[sent.mid]
        if answer.is_failure:
            raise UndeliveredError(f"the MQTT broker refused it: {answer}")

    async def close(self) -> None:
        await asyncio.to_thread(self._connection.stop)

    def _answered(
        self, _client: Client, _data: object, mid: int, answer: ReasonCode, _: object
    ) -> None:
        def settle() -> None:
            with suppress(KeyError, asyncio.InvalidStateError):  # Its sender has stopped waiting.
                self._answers[mid].set_result(answer)

        if self._loop:
            self._loop.call_soon_threadsafe(settle)
