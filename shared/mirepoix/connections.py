"""Where the home's MQTT broker and Home Assistant are. The connector and notify both use them."""

import ssl
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import Field, SecretStr, StringConstraints, field_validator, model_validator

from mirepoix.errors import PreconditionError
from mirepoix.options import AS_WRITTEN, Options

EntityId = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]+\.[a-z0-9_]+$", max_length=255)]
"""A Home Assistant entity's, such as `switch.hob`."""


def split_address(address: str, schemes: Collection[str]) -> SplitResult:
    """Raises `ValueError`, in words that quote none of the address: it may hold a password."""
    if not address.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise ValueError(f"it must start with {' or '.join(f'{each}://' for each in schemes)}")
    try:
        parts = urlsplit(address)
        sound = parts.hostname and parts.hostname.encode("idna") and parts.port != 0
    except ValueError:
        sound = False
    if not sound or " " in address or "#" in address or not address.isprintable():
        raise ValueError(
            "its host or port is not valid, or it holds a space or a '#'. "
            "In a password, write / as %2F, ? as %3F, # as %23 and a space as %20"
        )
    return parts


def tls_context(
    ca_file: Path | None, certificate_file: Path | None = None, key_file: Path | None = None
) -> ssl.SSLContext:
    """Checks the server's certificate and name."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if certificate_file:
            # Or OpenSSL would stop to ask the terminal for an encrypted key's password.
            context.load_cert_chain(certificate_file, key_file, password="")
    except OSError as error:
        files = ", ".join(str(file) for file in (ca_file, certificate_file, key_file) if file)
        raise PreconditionError(f"cannot load {files} for TLS: {error.strerror}") from error
    return context


class MqttSettings(Options):
    address: str = Field("", description="mqtt://host:port, or mqtts:// for TLS. Empty for none.")
    username: Annotated[str, AS_WRITTEN] = Field("", description="Empty to log in as nobody.")
    password: Annotated[SecretStr, AS_WRITTEN] = Field(SecretStr(""), description="The user's.")
    ca_file: Path | None = Field(None, description="Who to trust. Left out, the system's list.")
    certificate_file: Path | None = Field(None, description="Ours, if the broker asks for one.")
    key_file: Path | None = Field(None, description="Its key, unless that is in the same file.")
    client_id: Annotated[str, AS_WRITTEN] = Field(
        "mirepoix",
        pattern=r"^[\w.-]{1,64}$",
        description="Starts our clients' ids. Each installation on one broker needs its own.",
    )

    @field_validator("address")
    @classmethod
    def _is_a_broker(cls, address: str) -> str:
        if address:
            parts = split_address(address, ("mqtt", "mqtts"))
            if "@" in address or parts.path.strip("/") or parts.query:
                raise ValueError("give only the host and port; the login has keys of its own")
        return address

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if (self.ca_file or self.certificate_file) and not self.address.startswith("mqtts:"):
            raise ValueError("ca_file and certificate_file need an mqtts:// address")
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        if self.password and not self.username:
            raise ValueError("password needs username")
        return self


class HomeAssistantSettings(Options):
    address: str = Field("", description="Such as http://homeassistant.local:8123.")
    token: SecretStr = Field(SecretStr(""), description="A long-lived access token.")
    ca_file: Path | None = Field(None, description="Who to trust. Left out, the system's list.")

    @field_validator("address")
    @classmethod
    def _is_a_server(cls, address: str) -> str:
        if address and (split_address(address, ("http", "https")).query or "@" in address):
            raise ValueError("give it with no login and no query; the token has a key of its own")
        return address.rstrip("/")

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr) -> SecretStr:
        # An HTTP library's own complaint would quote it.
        text = token.get_secret_value().strip()
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it holds a line break or another character that no token has")
        return SecretStr(text)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.address and not self.token:
            raise ValueError("address needs token")
        if self.ca_file and not self.address.startswith("https:"):
            raise ValueError("ca_file needs an https:// address")
        return self
