"""Shelly over MQTT: the notifications and statuses of Gen2 and later, and Gen1's bare values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from mirepoix.payloads import Payload
from mirepoix.payloads.fields import (
    BATTERY,
    CELSIUS,
    HUMIDITY,
    NO_VALUE,
    SWITCH,
    UNKNOWN,
    WATTS,
    Fields,
    Kind,
)
from mirepoix.payloads.format import Faults, Format, text_of
from mirepoix.payloads.values import number, object_of, part, shown, word
from mirepoix.v1.device_pb2 import DeviceReport

_SMOKE = Kind("", "smoke")
_FLOOD = Kind("", "moisture")

# By type of component: the key that is named after the component itself.
_MAIN_KEYS = {
    "humidity": ("rh", HUMIDITY),
    "smoke": ("alarm", _SMOKE),
    "flood": ("alarm", _FLOOD),
    "presencezone": ("value", Kind("", "occupancy")),
    "input": ("state", UNKNOWN),
    "voltmeter": ("voltage", Kind("V", "voltage")),
    "bthomesensor": ("value", UNKNOWN),
    "number": ("value", UNKNOWN),
    "boolean": ("value", UNKNOWN),
}
# A relay's own temperature is left out: on a plug called "fryer" it would pass for the oil's.
_OTHER_KEYS = {
    "apower": WATTS,
    "act_power": WATTS,
    "a_act_power": WATTS,
    "b_act_power": WATTS,
    "c_act_power": WATTS,
    "total_act_power": WATTS,
    "output": SWITCH,
}
_GEN2 = re.compile(r"(?:shellies/)?(.+)/(?:events/rpc|(status)|status/([a-z0-9]+:[0-9]+))")

_GEN1_KINDS = {
    "relay": SWITCH,
    "relay/power": WATTS,
    "emeter/power": WATTS,
    "ext_temperature": CELSIUS,
    "ext_humidity": HUMIDITY,
    # In °C or °F, as the device is set.
    "sensor/temperature": Kind("", "temperature"),
    "sensor/humidity": HUMIDITY,
    "sensor/battery": BATTERY,
    "sensor/smoke": _SMOKE,
    "sensor/flood": _FLOOD,
    "sensor/gas": Kind("", "gas"),
    "sensor/concentration": Kind("ppm"),
    "sensor/motion": Kind("", "motion"),
}
_GEN1 = re.compile(r"shellies/(.+?)/((?:relay|emeter|ext_[a-z]+|sensor)/.+)")
_GEN1_WORDS = {
    **dict.fromkeys(["true", "on", "mild", "heavy"], True),
    **dict.fromkeys(["false", "off", "overpower", "none"], False),
    **dict.fromkeys(["unknown", "test"], NO_VALUE),
}
_GEN1_NO_PROBE = 999


class Shelly(Format):
    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport | None]:
        if not payload.data:
            return
        if topic := _GEN2.fullmatch(payload.topic):
            device, whole, component = topic.groups()
            document = object_of(payload)
            if component or whole:
                yield _report(device, {component: document} if component else document, faults)
            else:
                yield _notified(device, document, faults)
        elif topic := _GEN1.fullmatch(payload.topic):
            yield _gen1(topic[1], topic[2], payload, faults)
        elif "/" not in payload.topic:
            document = object_of(payload)
            yield _notified(word(document, "src") or payload.topic or "shelly", document, faults)


def _notified(device: str, frame: Mapping[str, Any], faults: Faults) -> DeviceReport | None:
    if not word(frame, "method"):
        faults.add(f"device {shown(device)}: a notification needs a method, such as NotifyStatus")
    elif frame["method"] in ("NotifyStatus", "NotifyFullStatus"):
        return _report(device, part(frame, "params"), faults)
    return None


def _report(device: str, components: Mapping[str, Any], faults: Faults) -> DeviceReport | None:
    """A key that is left out has not changed, so it is no reading."""
    fields = Fields(device, faults)
    for component, status in components.items():
        if not isinstance(status, dict) or ":" not in component:
            continue
        family = component.partition(":")[0]
        if family == "temperature":
            _add_temperature(fields, component, status)
        elif family == "devicepower":
            # On USB power, with no cells in it, a device reports 0%.
            if not part(status, "external").get("present"):
                fields.add(f"{component}.battery", part(status, "battery").get("percent"), BATTERY)
        elif family in _MAIN_KEYS:
            key, kind = _MAIN_KEYS[family]
            fields.add(component, status.get(key), kind)
        else:
            for key, value in status.items():
                if key in _OTHER_KEYS:
                    fields.add(f"{component}.{key}", value, _OTHER_KEYS[key])
    fields.set_time(components.get("ts"))
    return fields.report()


def _add_temperature(fields: Fields, component: str, status: Mapping[str, Any]) -> None:
    for key, kind in (("tC", CELSIUS), ("tF", Kind("°F", "temperature"))):
        if key in status:
            fields.add(component, NO_VALUE if status[key] is None else status[key], kind)
            return


def _gen1(device: str, field: str, payload: Payload, faults: Faults) -> DeviceReport | None:
    kind = _GEN1_KINDS.get(re.sub(r"/[0-9]+", "", field))
    if kind is None:
        return None
    fields, text = Fields(device, faults), text_of(payload).strip()
    value = _GEN1_WORDS.get(text, number(text))
    if value is None:
        fields.fault(f"{shown(field)} is {shown(text)}, which is no value")
    # Passed on as it is, an unplugged probe would be a pan on fire.
    unplugged = value == _GEN1_NO_PROBE and field.startswith("ext_")
    fields.add(field, NO_VALUE if unplugged else value, kind)
    return fields.report()
