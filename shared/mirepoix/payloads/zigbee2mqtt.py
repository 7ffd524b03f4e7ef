"""Zigbee2MQTT's JSON states. The topic names the device."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pydantic import Field

from mirepoix.options import Options
from mirepoix.payloads import Payload
from mirepoix.payloads.fields import (
    BATTERY,
    CELSIUS,
    HUMIDITY,
    SWITCH,
    UNKNOWN,
    WATTS,
    Fields,
    Kind,
)
from mirepoix.payloads.format import Faults, Format
from mirepoix.payloads.values import object_of, part, word
from mirepoix.v1.device_pb2 import DeviceReport

if TYPE_CHECKING:
    from mirepoix.host import Host

# Only what is the same for every model: `voltage` is in V or mV, and `voc` in ppb or µg/m³.
_MEASURES = {
    "temperature": CELSIUS,
    "local_temperature": CELSIUS,
    "device_temperature": CELSIUS,
    "humidity": HUMIDITY,
    "power": WATTS,
    "battery": BATTERY,
    "co": Kind("ppm", "carbon_monoxide"),
    "co2": Kind("ppm", "carbon_dioxide"),
    "eco2": Kind("ppm", "carbon_dioxide"),
    "pm25": Kind("µg/m³", "pm25"),
    "pm10": Kind("µg/m³", "pm10"),
    "energy": Kind("kWh", "energy"),
    "current": Kind("A", "current"),
}
_STATES = {
    "smoke": Kind("", "smoke"),
    "gas": Kind("", "gas"),
    "carbon_monoxide": Kind("", "carbon_monoxide"),
    "water_leak": Kind("", "moisture"),
    "occupancy": Kind("", "occupancy"),
    "presence": Kind("", "presence"),
    "battery_low": Kind("", "battery"),
}
_ON_OFF = {"ON": True, "OFF": False}
_BOOKKEEPING = {"last_seen", "elapsed", "linkquality"}
_ENDPOINT = re.compile(r"_(?:l?[0-9]{1,2}|left|right|center|top|bottom|(?:phase_)?[abc])$")
_NOT_A_STATE = re.compile(
    r"^bridge(?:/|$)"
    r"|/bridge/(?:state|info|devices|groups|definitions|event|logging|health|request|response)\b"
    r"|/(?:set|get)(?:/[^/]*)?$"
    r"|/(?:availability|action|click)$"
)


class Zigbee2MqttSettings(Options):
    base_topic: str = Field("zigbee2mqtt", description="Left out of devices' names.")


class Zigbee2Mqtt(Format):
    Settings = Zigbee2MqttSettings

    def __init__(self, settings: Zigbee2MqttSettings, host: "Host") -> None:
        self._prefix = settings.base_topic.rstrip("/") + "/"

    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport | None]:
        device = payload.topic.removeprefix(self._prefix)
        if not payload.data or _NOT_A_STATE.search(device):
            return
        state = object_of(payload)
        device = device or word(part(state, "device"), "friendlyName") or "zigbee2mqtt"
        fields = Fields(device, faults)
        for field, value in state.items():
            if field in _BOOKKEEPING:
                continue
            plain = _ENDPOINT.sub("", field)
            if isinstance(value, str):
                # What can be set is written so, where what is sensed is true or false.
                fields.add(field, _ON_OFF.get(value), _STATES.get(plain, SWITCH))
            elif isinstance(value, bool):
                unnamed = SWITCH if plain in ("state", "value") else UNKNOWN
                fields.add(field, value, _STATES.get(plain, unnamed))
            else:
                fields.add(field, value, _MEASURES.get(plain, UNKNOWN))
        fields.set_time(state.get("last_seen"), per_second=1000)
        yield fields.report()
