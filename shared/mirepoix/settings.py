"""The one settings file, and its overrides from the environment."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from mirepoix import paths
from mirepoix.connections import HomeAssistantSettings, MqttSettings
from mirepoix.errors import PreconditionError
from mirepoix.kitchens.settings import KitchenSettings, MappingSettings
from mirepoix.options import Name, Options, overlaid, suggestion, validate
from mirepoix.plugins import PluginGroup
from mirepoix.runner.service import Service

SERVICES = PluginGroup[Service]("mirepoix.services")
_PREFIX = "MIREPOIX_"


class ServerSettings(Options):
    port: int = Field(50051, ge=0, le=65535, description="gRPC's port on loopback. 0 picks one.")
    metrics_port: int = Field(9464, ge=0, le=65535, description="Prometheus's port on loopback.")
    deadline_s: float = Field(120, gt=0, description="For a unary call that sets no deadline.")
    max_streams: int = Field(64, ge=1, le=10_000, description="Streaming calls open at once.")
    stop_grace_s: float = Field(10, ge=0, description="How long work may take to finish on a stop.")


class KafkaSettings(Options):
    servers: str = Field("", description="host:port, with commas. Empty means the embedded bus.")
    prefix: str = Field(
        "", pattern=r"^[\w.-]*$", max_length=64, description="Put before topic and group names."
    )
    partitions: int = Field(6, ge=1, le=10_000, description="For each topic that is created.")
    replication: int | None = Field(None, ge=1, description="Left out, the broker's default.")
    session_timeout_s: float = Field(
        10, ge=6, le=300, description="How long a dead replica keeps its kitchens."
    )


class ModelSettings(Options):
    folders: dict[Literal["siglip2", "whisper", "minilm"], Path] = Field(
        {}, description="Copies of pretrained models to use in place of the model hub."
    )


class LogSettings(Options):
    level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least.")
    format: Literal["auto", "json", "console"] = Field(
        "auto", description="'auto' is console on a terminal, and JSON elsewhere."
    )


class Settings(Options):
    server: ServerSettings = ServerSettings()
    kafka: KafkaSettings = KafkaSettings()
    mqtt: MqttSettings = MqttSettings()
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    kitchens: dict[Name, KitchenSettings] = Field({}, description="Each one's set-up, by name.")
    mappings: tuple[MappingSettings, ...] = Field((), description="What devices' fields measure.")
    models: ModelSettings = ModelSettings()
    log: LogSettings = LogSettings()
    services: dict[str, Any] = Field({}, description="Each service's section, by its name.")

    @classmethod
    def from_sections(cls, sections: Mapping[str, Any]) -> "Settings":
        """Check every section. A service's section lies at the top level, under its name."""
        own = cls.model_fields.keys() - {"services"}
        services = {name: given for name, given in sections.items() if name not in own}
        for name, given in services.items():
            if name not in SERVICES.names():
                hint = suggestion(str(name), [*own, *SERVICES.names()])
                raise PreconditionError(f"setting {name}: unknown key. {hint}")
            SERVICES.settings(name, given, name)
        shared = {name: given for name, given in sections.items() if name in own}
        settings = validate(cls, {**shared, "services": services})
        for name, kitchen in settings.kitchens.items():
            check_limits(kitchen.limits, services.get("guard"), f"kitchens.{name}.limits")
        return settings


def check_limits(limits: Mapping[str, Any], guard_section: Any, path: str) -> None:
    """Check a kitchen's own limits, laid over the settings' `guard` section."""
    if limits:
        validate(_guard_settings(), overlaid(guard_section or {}, limits), path)


@cache
def _guard_settings() -> type[Options]:
    """Found once, as a look at the entry points takes milliseconds."""
    return type(SERVICES.settings("guard", None, "guard"))


def load_settings(
    file: Path | None = None, overrides: Mapping[str, object] | None = None
) -> Settings:
    """Read the file, then the environment, then `overrides`, whose keys are like `server.port`.

    With no `file`, `mirepoix.yaml` in the home folder is read if it is there.
    """
    default = paths.home() / "mirepoix.yaml"
    sections = _read(file or default) if file or default.exists() else {}
    for variable, text in sorted(os.environ.items()):
        if variable.startswith(_PREFIX) and "__" in variable:
            keys = variable.removeprefix(_PREFIX).lower().split("__")
            _set(sections, keys, _yaml(text, variable) if text.startswith(("{", "[")) else text)
    for key, value in (overrides or {}).items():
        if value is not None:
            _set(sections, key.split("."), value)
    return Settings.from_sections(sections)


def _read(file: Path) -> dict[str, Any]:
    try:
        sections = _yaml(file.read_bytes(), str(file))
    except OSError as error:
        raise PreconditionError(f"cannot read the settings {file}: {error.strerror}") from error
    if not isinstance(sections, dict | None):
        raise PreconditionError(f"{file} must hold 'key: value' lines")
    return sections or {}


def _yaml(text: str | bytes, origin: str) -> Any:
    try:
        # This reader, unlike PyYAML, refuses a key that is given twice.
        return YAML(typ="safe").load(text)
    except YAMLError as error:
        raise PreconditionError(f"{origin} is not valid YAML: {error}") from error


def _set(sections: dict[str, Any], keys: list[str], value: object) -> None:
    *parents, last = keys
    for key in parents:
        if sections.get(key) is None:
            sections[key] = {}
        sections = sections[key]
        if not isinstance(sections, dict):
            raise PreconditionError(f"setting {'.'.join(keys)}: '{key}' is not a section")
    sections[last] = value
