"""The switches that can cut a hob's power, and the only things that can be said to them."""

import json
import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mirepoix.options import AS_WRITTEN, Name, Options
from mirepoix_notify.layout import Topic

_SHAPES = {
    "zigbee2mqtt": (r".+/.+(?<!/set)(?<!/get)", "zigbee2mqtt/FRIENDLY_NAME"),
    "tasmota": (r"(.+/)?cmnd/[^/]+|.+/cmnd", "cmnd/TOPIC"),
    "esphome": (r".+/switch/[^/]+", "NODE/switch/NAME"),
    "shelly": (r".+(?<!/rpc)(?<!:\d)", "the device's topic prefix alone"),
    "home-assistant": (r"switch\.[a-z0-9_]+", "switch.NAME"),
}


class SwitchSettings(Options):
    kitchen: Name
    place: Name | None = Field(None, description="The hob's. Left out, the whole kitchen's.")
    via: Literal["zigbee2mqtt", "tasmota", "esphome", "shelly", "home-assistant"]
    switch: Annotated[Topic, AS_WRITTEN] = Field(
        description="The stem of its MQTT topics, or its entity's id."
    )
    relay: int | None = Field(None, ge=0, le=32, description="On a device that has several.")
    confirm_within_s: float = Field(30, ge=1, le=600, description="For the meter to show the cut.")

    @model_validator(mode="after")
    def _can_be_told(self) -> Self:
        # A slip here would otherwise come to light in a fire.
        pattern, example = _SHAPES[self.via]
        if not re.fullmatch(pattern, self.switch):
            raise ValueError(f"for {self.via}, write the switch as {example}")
        if self.relay is not None and self.via in ("esphome", "home-assistant"):
            raise ValueError(f"for {self.via}, the switch names the relay; leave relay out")
        return self

    @property
    def key(self) -> str:
        return json.dumps([self.via, self.switch, self.relay, self.place])

    def off_message(self) -> tuple[str, str]:
        """The MQTT topic and payload that turn it off."""
        relay = "" if self.relay is None else self.relay
        match self.via:
            case "zigbee2mqtt":
                state = "state" if self.relay is None else f"state_l{relay}"
                return f"{self.switch}/set", json.dumps({state: "OFF"})
            case "tasmota":
                return f"{self.switch}/POWER{relay}", "OFF"
            case "shelly":
                call = {"method": "Switch.Set", "params": {"id": self.relay or 0, "on": False}}
                return f"{self.switch}/rpc", json.dumps({"id": 1, "src": "mirepoix", **call})
            case _:
                return f"{self.switch}/command", "OFF"

    def reading_request(self) -> tuple[str, str] | None:
        """The same, to make a device that reports slowly send its meter's reading now."""
        match self.via:
            case "zigbee2mqtt":
                return f"{self.switch}/get", json.dumps({"power": ""})
            case "tasmota":
                # With no value, it keeps its period and sends its usual SENSOR message at once.
                return f"{self.switch}/TelePeriod", ""
            case _:
                return None
