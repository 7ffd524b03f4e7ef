"""A connection to the MQTT broker that keeps itself up."""

import sys
from collections.abc import Callable
from urllib.parse import urlsplit

import structlog
from paho.mqtt.client import Client, ConnectFlags, DisconnectFlags
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from mirepoix.connections import MqttSettings, tls_context
from mirepoix.errors import PreconditionError

log = structlog.get_logger()

KEEPALIVE_S = 15
"""A dead link is noticed within twice this."""
MAX_PAUSE_S = 4
"""paho's own pause grows to two minutes, in which a pan can catch fire."""


class MqttConnection:
    """Speaks MQTT 5. Before `start`, give `client` its will and its other callbacks.

    `on_up` is called after each login, and `on_down` after each loss, on the client's thread. The
    client's own `on_connect`, `on_connect_fail` and `on_disconnect` are taken.
    """

    def __init__(
        self,
        settings: MqttSettings,
        role: str,
        on_up: Callable[[], object] = lambda: None,
        on_down: Callable[[], object] = lambda: None,
    ) -> None:
        """`role` ends the client's id. A broker allows one connection for each id."""
        if not settings.address:
            raise PreconditionError(f"setting mqtt.address: {role} needs it")
        client_id = f"{settings.client_id}-{role}"
        self.client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5
        )
        self._address = urlsplit(settings.address)
        self._log = log.bind(broker=settings.address, client=client_id)
        self._on_up, self._on_down = on_up, on_down
        self._up = self._refused = self._stopping = False
        self._trouble = ""
        if self._address.scheme == "mqtts":
            self.client.tls_set_context(
                tls_context(settings.ca_file, settings.certificate_file, settings.key_file)
            )
        if settings.username:
            self.client.username_pw_set(settings.username, settings.password.get_secret_value())
        self.client.reconnect_delay_set(1, MAX_PAUSE_S)
        self.client.on_connect = self._answered
        self.client.on_connect_fail = self._unreachable
        self.client.on_disconnect = self._ended

    def start(self, properties: Properties | None = None) -> None:
        """Return at once. With a `SessionExpiryInterval`, the broker's session is resumed."""
        self.client.connect_async(
            self._address.hostname or "",
            self._address.port or (8883 if self._address.scheme == "mqtts" else 1883),
            KEEPALIVE_S,
            clean_start=not getattr(properties, "SessionExpiryInterval", 0),
            properties=properties,
        )
        self.client.loop_start()

    def stop(self) -> None:
        """Leave politely, so the broker does not send the will."""
        self._stopping = True
        self.client.disconnect()
        self.client.loop_stop()

    def _answered(
        self, _client: Client, _data: object, _flags: ConnectFlags, reason: ReasonCode, _: object
    ) -> None:
        if reason.is_failure:
            self._refused = True
            self._complain("the MQTT broker refused the login", f"{reason}. {_advice(reason)}")
            return
        self._up, self._trouble = True, ""
        self._log.info("connected to the MQTT broker")
        self._on_up()

    def _unreachable(self, _client: Client, _data: object) -> None:
        # paho passes no error, but calls this while it handles one.
        self._complain("cannot reach the MQTT broker", str(sys.exception()))

    def _ended(
        self, _client: Client, _data: object, _flags: DisconnectFlags, reason: ReasonCode, _: object
    ) -> None:
        was_up, was_refused, self._up, self._refused = self._up, self._refused, False, False
        if was_up:
            self._complain("lost the MQTT broker", f"{reason}. {_advice(reason)}".strip())
            self._on_down()
        elif not was_refused:
            self._complain(
                "the MQTT broker hung up before the login",
                "it may want TLS (mqtts://) or a client certificate",
            )

    def _complain(self, event: str, cause: str) -> None:
        """Once for each trouble, however often it is tried again."""
        if not self._stopping and self._trouble != event + cause:
            self._trouble = event + cause
            self._log.error(event, cause=cause)


def _advice(reason: ReasonCode) -> str:
    return {
        "Bad user name or password": "Check mqtt.username and mqtt.password",
        "Not authorized": "Check mqtt.username and mqtt.password",
        "Unsupported protocol version": "The broker must speak MQTT 5",
        "Session taken over": "Another process has this mqtt.client_id",
        "Unspecified error": "The connection broke",
    }.get(str(reason), "")
