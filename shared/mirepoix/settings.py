"""The one settings file, and its overrides from the environment."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from mirepoix import paths
from mirepoix.access.tokens import TokenName, TokenSettings
from mirepoix.connections import HomeAssistantSettings, MqttSettings
from mirepoix.database_settings import DatabaseSettings
from mirepoix.errors import PreconditionError
from mirepoix.inference.catalogue import BackboneName
from mirepoix.inference.choice import TritonSettings
from mirepoix.kitchens.settings import KitchenSettings, MappingSettings
from mirepoix.options import Name, Options, overlaid, suggestion, validate
from mirepoix.plugins import PluginGroup
from mirepoix.runner.service import Service
from mirepoix.tracing import TracingSettings
from mirepoix.weights import Weights
from mirepoix.yaml_files import parse_yaml, read_sections

SERVICES = PluginGroup[Service]("mirepoix.services")
_PREFIX = "MIREPOIX_"


class ServerSettings(Options):
    host: str = Field("127.0.0.1", description="The IP address to listen on. 0.0.0.0 is all.")
    port: int = Field(50051, ge=0, le=65535, description="gRPC's port. 0 picks one.")
    metrics_port: int = Field(9464, ge=0, le=65535, description="Prometheus's port.")
    http_port: int = Field(8642, ge=0, le=65535, description="For the page and the HTTP API.")
    peers: dict[str, str] = Field(
        {}, description="The gRPC addresses of services in other processes, by name, for HTTP."
    )
    certificate_file: Path | None = Field(None, description="PEM. It puts TLS on every port.")
    key_file: Path | None = Field(None, description="Its key, unless that is in the same file.")
    tokens: dict[TokenName, TokenSettings] = Field({}, description="Besides those of the API.")
    open_on_loopback: bool = Field(False, description="Need no token, although some were made.")
    max_requests_per_s: float = Field(500, gt=0, description="For each token.")
    max_streams_per_token: int = Field(16, ge=1, description="Of the `max_streams`.")
    deadline_s: float = Field(120, gt=0, description="For a unary call that sets no deadline.")
    max_streams: int = Field(64, ge=1, le=10_000, description="Streaming calls open at once.")
    stop_grace_s: float = Field(10, ge=0, description="How long work may take to finish on a stop.")
    dedicated: bool = Field(
        False, description="No other program needs the CPU, so models may wait for an idle core."
    )

    @field_validator("host")
    @classmethod
    def _is_an_address(cls, host: str) -> str:
        return str(ip_address("127.0.0.1" if host == "localhost" else host))

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        if self.open_on_loopback and not self.on_loopback:
            raise ValueError("open_on_loopback needs a host on loopback")
        return self

    @property
    def on_loopback(self) -> bool:
        return ip_address(self.host).is_loopback

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"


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
    tls: bool = Field(False, description="Any of the three files below turns it on too.")
    ca_file: Path | None = Field(None, description="Who to trust. Left out, the system's list.")
    certificate_file: Path | None = Field(None, description="Ours, if the broker asks for one.")
    key_file: Path | None = Field(None, description="Its key, unless that is in the same file.")
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        None, description="How to log in."
    )
    username: str = Field("", description="For `sasl`.")
    password: SecretStr = Field(SecretStr(""), description="For `sasl`.")

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        if len({bool(self.sasl), bool(self.username), bool(self.password)}) > 1:
            raise ValueError("sasl, username and password go together")
        return self


class ModelSettings(Options):
    folders: dict[BackboneName, Path] = Field(
        {}, description="Copies of pretrained models to use in place of the model hub."
    )
    trained: Path | None = Field(None, description="A folder that `mirepoix train` wrote.")
    non_commercial: bool = Field(True, description="Load weights trained on non-commercial data.")
    device: Literal["auto", "cpu"] = Field(
        "auto", description="'auto' is an NVIDIA GPU, if there is one and the `gpu` extra."
    )

    def weights(self) -> Weights:
        folder = self.trained and self.trained.expanduser()
        if folder and not any(folder.glob("*.json")):
            raise PreconditionError(
                f"{folder} holds no head or other weights from `mirepoix train`"
            )
        return Weights(folder, self.non_commercial)


class LogSettings(Options):
    level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least.")
    format: Literal["auto", "json", "console"] = Field(
        "auto", description="'auto' is console on a terminal, and JSON elsewhere."
    )


class KitchenSections(Options):
    kitchens: dict[Name, KitchenSettings] = Field({}, description="Each one's set-up, by name.")
    mappings: tuple[MappingSettings, ...] = Field((), description="What devices' fields measure.")

    @field_validator("kitchens", "mappings", mode="before")
    @classmethod
    def _may_be_left_empty(cls, given: Any, info: ValidationInfo) -> Any:
        return cls.model_fields[info.field_name or ""].default if given is None else given


class Settings(KitchenSections):
    server: ServerSettings = ServerSettings()
    kafka: KafkaSettings = KafkaSettings()
    database: DatabaseSettings = DatabaseSettings()
    triton: TritonSettings = TritonSettings()
    tracing: TracingSettings = TracingSettings()
    mqtt: MqttSettings = MqttSettings()
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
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
        for name in settings.server.peers.keys() - SERVICES.names():
            hint = suggestion(name, SERVICES.names())
            raise PreconditionError(f"setting server.peers.{name}: no such service. {hint}")
        for name, kitchen in settings.kitchens.items():
            check_limits(kitchen.limits, services.get("guard"), f"kitchens.{name}.limits")
        return settings

    def weights(self) -> Weights:
        """With RGBNet in SigLIP's place, RGBNet's own head names dishes."""
        encoders = (self.services.get("vision") or {}).get("encoders") or {}
        replaced = encoders.get("siglip2") is False and encoders.get("rgbnet", False) is not False
        return replace(self.models.weights(), stand_in="rgbnet" if replaced else "")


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
    sections = read_sections(file or default) if file or default.exists() else {}
    for variable, text in sorted(os.environ.items()):
        if variable.startswith(_PREFIX) and "__" in variable:
            keys = variable.removeprefix(_PREFIX).lower().split("__")
            nested = text.startswith(("{", "[")) and keys[-1] not in ("password", "secret")
            _set(sections, keys, parse_yaml(text, variable) if nested else text)
    for key, value in (overrides or {}).items():
        if value is not None:
            _set(sections, key.split("."), value)
    return Settings.from_sections(sections)


def _set(sections: dict[str, Any], keys: list[str], value: object) -> None:
    *parents, last = keys
    for key in parents:
        if sections.get(key) is None:
            sections[key] = {}
        sections = sections[key]
        if not isinstance(sections, dict):
            raise PreconditionError(f"setting {'.'.join(keys)}: '{key}' is not a section")
    sections[last] = value
