"""The connector's section of the settings."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from mirepoix.connections import EntityId, split_address
from mirepoix.kitchens.binding import Binding
from mirepoix.options import Name, Options

OURS = "mirepoix"
"""Starts the topics, discovery ids and entities through which our own alerts go out."""
MAX_TOPICS = 1000

_FILTER = re.compile(r"(?:(?:\+|[^/+#]*)/)*(?:[+#]|[^/+#]*)")


class MqttTopic(Binding):
    topic: str = Field(min_length=1, max_length=512, description="It may hold + and #.")
    format: str = Field(description="A payload plugin, such as zigbee2mqtt.")
    options: dict[str, Any] = Field({}, description="The plugin's own settings.")

    @field_validator("topic")
    @classmethod
    def _is_a_filter(cls, topic: str) -> str:
        if not _FILTER.fullmatch(topic) or not topic.isprintable():
            raise ValueError("+ and # must each stand alone between slashes, and # must come last")
        if topic.startswith("$share/"):
            raise ValueError("a shared subscription would split a device's messages")
        if topic.startswith(f"{OURS}/"):
            raise ValueError(f"topics under {OURS}/ carry our own alerts, and are never read")
        return topic


class Entities(Binding):
    include: tuple[str, ...] = Field(
        ("sensor.*", "binary_sensor.*"), description="Patterns of entity ids. Empty for none."
    )
    exclude: tuple[str, ...] = Field((), description="Patterns to leave out of those.")
    resend_s: float = Field(30, ge=0.1, le=300, description="An unchanged state is sent again.")
    timeout_s: float = Field(15, ge=0.1, le=120, description="For the answer to a ping.")


class Stream(Options):
    kitchen: Name
    address: SecretStr = Field(SecretStr(""), description="rtsp://, rtsps://, http:// or https://.")
    ca_file: Path | None = Field(None, description="Who to trust. Left out, the system's list.")
    timeout_s: float = Field(10, ge=0.1, le=120, description="Silence after which it reconnects.")

    @field_validator("address")
    @classmethod
    def _is_a_stream(cls, address: SecretStr) -> SecretStr:
        split_address(address.get_secret_value(), ("rtsp", "rtsps", "http", "https"))
        return address

    @model_validator(mode="after")
    def _ca_file_is_used(self) -> Self:
        if self.ca_file and not self.address.get_secret_value().startswith(("rtsps:", "https:")):
            raise ValueError("ca_file needs an rtsps:// or https:// address")
        return self


class Microphone(Stream):
    address: SecretStr = Field(description="rtsp://, rtsps://, http:// or https://.")


class Camera(Stream):
    entity: EntityId | None = Field(None, description="Home Assistant's, in place of an address.")
    interval_s: float = Field(1, ge=0.05, le=60, description="Between frames.")
    max_side: int = Field(640, ge=224, le=4096, description="Frames are shrunk to fit, in pixels.")
    sound: bool = Field(False, description="Whether its sound track is a microphone too.")

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.address) == bool(self.entity):
            raise ValueError("give either an address or an entity")
        if self.entity and not self.entity.startswith("camera."):
            raise ValueError("the entity must be a camera, such as camera.kitchen")
        if self.entity and self.sound:
            raise ValueError("an entity gives pictures only; sound needs the camera's own address")
        return self


class ConnectorSettings(Options):
    mqtt: tuple[MqttTopic, ...] = Field(
        (), max_length=MAX_TOPICS, description="A message is read by the first that matches."
    )
    mqtt_session_s: int = Field(
        3600, ge=0, le=7 * 86_400, description="How long the broker keeps messages for us."
    )
    discovery_prefix: str = Field(
        "homeassistant", pattern=r"^[\w/-]{1,128}$", description="Where ESPHome gives its units."
    )
    home_assistant: Entities = Entities()
    cameras: dict[Name, Camera] = Field({}, description="By the name that alerts will use.")
    microphones: dict[Name, Microphone] = Field({}, description="Likewise.")

    @field_validator("mqtt")
    @classmethod
    def _lists_each_once(cls, entries: tuple[MqttTopic, ...]) -> tuple[MqttTopic, ...]:
        seen = set()
        for entry in entries:
            if entry.topic in seen:
                raise ValueError(f"'{entry.topic}' is listed twice")
            seen.add(entry.topic)
        return entries
