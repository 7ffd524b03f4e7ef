"""Tokens: each is a row of a compacted topic, or lies in the settings, under its secret's hash."""

import hashlib
import re
import secrets
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, SecretStr, StringConstraints, field_validator

from mirepoix.access import RIGHTS, Caller
from mirepoix.bus import Table
from mirepoix.errors import DeniedError, UnauthenticatedError
from mirepoix.options import Name, Options
from mirepoix.v1.token_pb2 import Token

if TYPE_CHECKING:
    from mirepoix.settings import ServerSettings

NAME_PATTERN = r"[A-Za-z0-9.@_-]{1,64}"
MIN_SECRET = 32
CLOSED = "closed"
"""The key of a row that outlasts every token, so that revoking the last one opens nothing."""

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)

TokenName = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]


class TokenScope(Options):
    rights: tuple[Literal["read", "send", "administer"], ...] = Field(min_length=1)
    kitchens: tuple[Name, ...] = Field((), min_length=1, description="Left out, all.")

    def token(self, name: str) -> Token:
        rights = [RIGHTS[right] for right in self.rights]
        return Token(name=name, rights=rights, kitchens=self.kitchens)


class TokenSettings(TokenScope):
    secret: SecretStr = Field(description="Random, such as from `openssl rand -hex 32`.")

    @field_validator("secret")
    @classmethod
    def _is_hard_to_guess(cls, secret: SecretStr) -> SecretStr:
        text = secret.get_secret_value().strip()
        if len(text) < MIN_SECRET or not re.fullmatch("[!-~]*", text):
            raise ValueError(f"it needs {MIN_SECRET} or more ASCII characters, with no space")
        return SecretStr(text)


def new_secret() -> str:
    return f"mpx_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> str:
    """A secret is random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Keyring:
    """Tells who bears a secret. Safe to share between threads."""

    def __init__(self, settings: "ServerSettings", managed: Table) -> None:
        self._configured = {
            digest(each.secret.get_secret_value()): each.token(f"settings/{name}")
            for name, each in settings.tokens.items()
        }
        self._managed = managed
        self._settings = settings
        self._callers: tuple[object, dict[str, Caller]] = None, {}

    def has_tokens(self) -> bool:
        return bool(self._configured or self._managed.rows().keys() - {CLOSED})

    def is_open(self) -> bool:
        """Whether a call needs no token."""
        never_closed = not self._configured and not self._managed.rows()
        return self._settings.on_loopback and (never_closed or self._settings.open_on_loopback)

    def identify(self, authorization: str) -> Caller:
        """From the value of a header, which is empty if none was sent."""
        scheme, _, secret = authorization.partition(" ")
        if scheme.lower() == "bearer" and (caller := self._caller(digest(secret.strip()))):
            return caller
        # A revoked token stays refused where a call with none would pass.
        if self.is_open() and not (authorization and self._settings.open_on_loopback):
            return Caller(live=self.is_open)
        raise UnauthenticatedError(
            "the token is unknown, or has been revoked"
            if authorization
            else "this server needs a token: set MIREPOIX_TOKEN, or send "
            "'authorization: Bearer SECRET'"
        )

    def check_site(self, host: str, origin: str) -> None:
        """From HTTP's headers. Where no token is needed, other websites must be kept out."""
        if not self.is_open():
            return
        # A site can point its own name at loopback, and its requests then have no other origin.
        if host and not _LOOPBACK.fullmatch(host):
            raise DeniedError(
                "a server that needs no token answers only to localhost and its own address. "
                "To use another name, make a token: mirepoix tokens create NAME --right administer"
            )
        if origin and origin.partition("://")[2].lower() != host.lower():
            raise DeniedError("another website may not call a server that needs no token")

    def _caller(self, key: str) -> Caller | None:
        # Kept, as a token may name thousands of kitchens.
        rows, (seen, callers) = self._managed.rows(), self._callers
        if rows is not seen:
            self._callers = rows, (callers := {})
        if key not in callers and (token := self._configured.get(key) or rows.get(key)):
            callers[key] = Caller(
                token.name,
                frozenset(token.rights),
                frozenset(token.kitchens) or None,
                lambda: key in self._configured or key in self._managed.rows(),
            )
        return callers.get(key)
