"""Tells a switch to turn off: now, or never."""

import queue
import socket
import struct
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from mirepoix.errors import PreconditionError, UnavailableError
from mirepoix.home_assistant import HomeAssistant
from mirepoix.host import Host
from mirepoix.mqtt import MqttConnection
from mirepoix_notify.switches import SwitchSettings

TRY_FOR_S = 5
PAUSE_S = 0.5
_NO_SUBSCRIBERS = 0x10


class Actuator:
    """Its methods block, and are safe to call from many threads. They raise `MirepoixError`."""

    def __init__(self, switches: Iterable[SwitchSettings], host: Host) -> None:
        ways = {switch.via for switch in switches}
        if ways - {"home-assistant"} and not host.mqtt.address:
            raise PreconditionError("setting mqtt.address: notify.power_cuts needs it")
        self._host = host
        self._home_assistant = None
        if "home-assistant" in ways:
            self._home_assistant = HomeAssistant(host.home_assistant, TRY_FOR_S)

    def turn_off(self, switch: SwitchSettings, check: Callable[[], int]) -> None:
        """`check` is called just before each sending. It gives the seconds left, or raises."""
        deadline = time.monotonic() + TRY_FOR_S
        while True:
            try:
                if self._home_assistant and switch.via == "home-assistant":
                    return _call(self._home_assistant, switch.switch, check)
                return self._publish(*switch.off_message(), check, deadline)
            except UnavailableError:
                if time.monotonic() + 2 * PAUSE_S > deadline:
                    raise
                time.sleep(PAUSE_S)

    def request_reading(self, topic: str, payload: str) -> None:
        self._publish(topic, payload, lambda: TRY_FOR_S, time.monotonic() + TRY_FOR_S)

    def close(self) -> None:
        if self._home_assistant:
            self._home_assistant.close()

    def _publish(self, topic: str, payload: str, check: Callable[[], int], deadline: float) -> None:
        """On a connection of its own, which ends with the attempt.

        A lasting one would send an unanswered message again on reconnecting, however much later,
        and with its expiry started afresh.
        """
        up = threading.Event()
        answers = queue.SimpleQueue[ReasonCode | None]()

        def lost() -> None:
            connection.client.disconnect()
            answers.put(None)

        connection = MqttConnection(self._host.mqtt, f"cut-{uuid.uuid4().hex[:8]}", up.set, lost)
        client = connection.client
        client.on_publish = lambda _client, _data, _mid, answer, _: answers.put(answer)
        connection.start()
        answer = None
        try:
            if not up.wait(deadline - time.monotonic()):
                raise UnavailableError("the MQTT broker cannot be reached, or refuses the login")
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = check()
            client.publish(topic, payload, qos=1, retain=False, properties=properties)
            with suppress(queue.Empty):
                answer = answers.get(timeout=max(deadline - time.monotonic(), PAUSE_S))
        finally:
            if answer is None and isinstance(link := client.socket(), socket.socket):
                # Or the kernel would go on trying to send it for minutes after the close.
                with suppress(OSError):
                    link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            # Stopping waits for a connect that hangs, and the failure must be told now.
            threading.Thread(target=connection.stop, daemon=True).start()
        if answer is None:
            raise UnavailableError("the MQTT broker did not answer")
        if answer.is_failure:
            raise PreconditionError(f"the MQTT broker refused the command: {answer}")
        if answer.value == _NO_SUBSCRIBERS:
            raise UnavailableError(f"nothing listens to {topic}; the switch may be offline")


def _call(home_assistant: HomeAssistant, entity_id: str, check: Callable[[], int]) -> None:
    check()
    home_assistant.call_service("switch", "turn_off", {"entity_id": entity_id})
    # The call succeeds even for a switch that Home Assistant cannot reach, or has never had.
    if home_assistant.state(entity_id)["state"] == "unavailable":
        raise UnavailableError(f"Home Assistant says that {entity_id} is unavailable")
