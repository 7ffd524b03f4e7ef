"""Subscribes to the MQTT broker, and acknowledges a message once the bus holds it."""

import hashlib
import threading
from functools import partial

import structlog
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from mirepoix.host import Host
from mirepoix.messages import MAX_MESSAGE_BYTES
from mirepoix.mqtt import MqttConnection
from mirepoix_connector import metrics, subscription_ids
from mirepoix_connector.mqtt_reader import MqttReader
from mirepoix_connector.outlet import Outlet
from mirepoix_connector.settings import ConnectorSettings
from mirepoix_connector.source import join

log = structlog.get_logger()

IN_FLIGHT = 1000
"""Mosquitto's default of 20 unacknowledged messages would keep batches small."""
LOOK_S = 0.5


class MqttSource:
    def __init__(self, settings: ConnectorSettings, host: Host, stopping: threading.Event) -> None:
        self._clock, self._stopping = host.clock, stopping
        self._session_s = settings.mqtt_session_s
        self._reader = MqttReader(settings, host)
        self._outlet = Outlet(host, stopping)
        self._gauges = [metrics.CONNECTED.labels("mqtt", each) for each in self._reader.filters]
        # Other filters get another session, or the broker would keep the old subscriptions too.
        digest = hashlib.sha256("\n".join(self._reader.filters).encode()).hexdigest()[:8]
        self._connection = MqttConnection(host.mqtt, f"connector-{digest}", self._up, self._down)
        self._client = self._connection.client
        self._client.manual_ack_set(True)
        self._client.on_message = self._received
        self._client.on_subscribe = self._subscribed
        self._link: object = None
        """Stands for the present connection, if there is one."""
        self._asked: dict[int | None, int] = {}
        self._lock = threading.Lock()
        self._renewer = threading.Thread(target=self._renew, name="mqtt", daemon=True)

    def start(self) -> None:
        self._outlet.start()
        self._renewer.start()
        self._connection.start(
            _properties(
                PacketTypes.CONNECT,
                SessionExpiryInterval=self._session_s,
                ReceiveMaximum=IN_FLIGHT,
                MaximumPacketSize=MAX_MESSAGE_BYTES,
            )
        )

    def close(self, deadline: float) -> None:
        self._outlet.close(deadline)
        leaving = threading.Thread(target=self._connection.stop, daemon=True)
        leaving.start()
        join(leaving, deadline)

    def _up(self) -> None:
        # Even in a resumed session: what was sent at QoS 0 meanwhile survives only if retained.
        with self._lock:
            self._link = object()
            self._asked = {
                self._subscribe(index, SubscribeOptions.RETAIN_SEND_ON_SUBSCRIBE): index
                for index in range(len(self._gauges))
            }

    def _down(self) -> None:
        with self._lock:
            self._link = None
        for gauge in self._gauges:
            gauge.set(0)

    def _renew(self) -> None:
        tick = subscription_ids.tick_at(self._clock())
        while not self._stopping.wait(LOOK_S):
            last, tick = tick, subscription_ids.tick_at(self._clock())
            if tick != last and self._link:
                for index in range(len(self._gauges)):
                    self._subscribe(index, SubscribeOptions.RETAIN_DO_NOT_SEND)

    def _subscribe(self, index: int, retained: int) -> int | None:
        identifier = subscription_ids.encode(index, self._clock())
        return self._client.subscribe(
            self._reader.filters[index],
            options=SubscribeOptions(qos=1, retainHandling=retained),
            properties=_properties(PacketTypes.SUBSCRIBE, SubscriptionIdentifier=identifier),
        )[1]

    def _subscribed(
        self, _client: Client, _data: object, mid: int, reasons: list[ReasonCode], _: object
    ) -> None:
        if (index := self._asked.pop(mid, None)) is None:
            return
        if reasons[0].is_failure:
            topic = self._reader.filters[index]
            log.error("the MQTT broker refused a topic", topic=topic, cause=str(reasons[0]))
        else:
            self._gauges[index].set(1)

    def _received(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if self._stopping.is_set():
            return  # Not acknowledged, so it comes again.
        identifiers = getattr(message.properties, "SubscriptionIdentifier", ())
        data = bytes(message.payload)
        reports = self._reader.read(message.topic, data, message.retain, identifiers)
        # Even with no reports, as acknowledgements must keep their order.
        if reports or message.qos:
            done = partial(self._acknowledge, self._link, message.mid, message.qos)
            self._outlet.put(reports, done)

    def _acknowledge(self, link: object, mid: int, qos: int) -> None:
        with self._lock:
            # On a later connection, the number may be another message's.
            if link is self._link:
                self._client.ack(mid, qos)


def _properties(packet: int, **values: int) -> Properties:
    properties = Properties(packet)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties
