"""Notifications by HTTP POST, signed as the Standard Webhooks specification says."""

import functools
import hmac
import json
import logging
import math
import re
from base64 import b64decode, b64encode
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Annotated, Literal

import httpx
from pydantic import Field, SecretStr, StringConstraints, field_validator

from mirepoix.connections import split_address, tls_context
from mirepoix.host import Host
from mirepoix.options import Options
from mirepoix.v1.alert_pb2 import SEVERITY_WARNING
from mirepoix_notify.api import UndeliveredError
from mirepoix_notify.notification import RINGING, Notification

MIN_SECRET_BYTES = 24
MAX_RETRY_AFTER_S = 3600

# Loading the system's authorities takes tens of milliseconds, and there may be many contacts.
_shared_tls_context = functools.cache(tls_context)


class WebhookSettings(Options):
    url: SecretStr = Field(description="It may hold a user and a password. It is never logged.")
    secret: SecretStr | None = Field(None, description="whsec_ and base64. Left out, unsigned.")
    format: Literal["json", "ntfy"] = Field("json", description="'ntfy' posts to an ntfy topic.")
    headers: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$")], SecretStr] = (
        Field({}, description="Such as Authorization.")
    )
    ca_file: Path | None = Field(None, description="Who to trust. Left out, the system's list.")

    @field_validator("url")
    @classmethod
    def _is_a_url(cls, url: SecretStr) -> SecretStr:
        split_address(url.get_secret_value(), ("http", "https"))
        try:
            httpx.URL(url.get_secret_value())
        except httpx.InvalidURL:
            raise ValueError("it is not a valid address") from None
        return url

    @field_validator("secret")
    @classmethod
    def _is_a_key(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and len(_key(secret)) < MIN_SECRET_BYTES:
            raise ValueError(
                f"it must be whsec_ and {MIN_SECRET_BYTES} or more random bytes in base64. "
                'Make one with: echo "whsec_$(openssl rand -base64 32)"'
            )
        return secret

    @field_validator("headers")
    @classmethod
    def _fit_a_request(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value.get_secret_value()):
                raise ValueError(f"{name} must be one line of ASCII, with no space at either end")
        return headers


class Webhook:
    Settings = WebhookSettings

    def __init__(self, settings: WebhookSettings, host: Host) -> None:
        # It logs each request's whole address, whose path is often the only password.
        logging.getLogger("httpx").setLevel(logging.WARNING)
        self._settings = settings
        self._clock = host.clock
        self._url = httpx.URL(settings.url.get_secret_value())
        self._client = httpx.AsyncClient(
            headers={name: value.get_secret_value() for name, value in settings.headers.items()},
            verify=_shared_tls_context(settings.ca_file),
            timeout=None,  # The service's limit covers the whole attempt; httpx's, each read.
            # As for Home Assistant: a proxy meant for the internet cannot reach the home's hosts.
            trust_env=False,
        )

    async def send(self, notification: Notification) -> None:
        request = self._ntfy if self._settings.format == "ntfy" else self._json
        url, content_type, body = request(notification)
        headers = {"content-type": content_type, **self._signature(notification.id, body)}
        try:
            # Streamed, so that the answer's body is never read, however long it is.
            async with self._client.stream("POST", url, content=body, headers=headers) as response:
                self._check(response)
        except httpx.ConnectError as error:
            raise UndeliveredError(f"cannot connect to {self._url.host}: {error}") from None

    async def close(self) -> None:
        await self._client.aclose()

    def _json(self, notification: Notification) -> tuple[httpx.URL, str, bytes]:
        fields = notification.fields()
        event = {
            "type": f"alert.{fields['transition']}",
            "timestamp": fields["event_time"],
            "data": fields,
        }
        return self._url, "application/json", json.dumps(event).encode()

    def _ntfy(self, notification: Notification) -> tuple[httpx.URL, str, bytes]:
        alert = notification.alert
        ringing = alert.transition in RINGING and not notification.outdated
        priority = 4 if ringing and alert.severity == SEVERITY_WARNING else 3
        url = self._url.copy_merge_params(
            {"title": notification.title, "priority": 5 if notification.urgent else priority}
        )
        return url, "text/plain; charset=utf-8", (alert.reason or notification.title).encode()

    def _signature(self, message_id: str, body: bytes) -> dict[str, str]:
        sent_time = str(int(self._clock()))
        headers = {"webhook-id": message_id, "webhook-timestamp": sent_time}
        if secret := self._settings.secret:
            digest = hmac.digest(
                _key(secret), f"{message_id}.{sent_time}.".encode() + body, "sha256"
            )
            headers["webhook-signature"] = f"v1,{b64encode(digest).decode()}"
        return headers

    def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        answer = f"{self._url.host} answered {response.status_code}"
        if response.status_code == httpx.codes.GONE:
            raise UndeliveredError(answer, math.inf)
        if response.is_redirect:
            answer += "; redirects are not followed, so give the final address"
        asked = response.headers.get("retry-after", "")
        raise UndeliveredError(answer, retry_after_s(asked, self._clock()))


def retry_after_s(header: str, now: float) -> float:
    """The header holds seconds or a date. Anything else asks for no wait."""
    wait_s = 0.0
    with suppress(ValueError, OverflowError):
        if header.isdecimal():
            wait_s = float(header)
        elif date := parsedate_tz(header):
            wait_s = mktime_tz(date) - now
    return min(max(wait_s, 0), MAX_RETRY_AFTER_S)


def _key(secret: SecretStr) -> bytes:
    """Empty if the secret is not base64."""
    text = secret.get_secret_value().removeprefix("whsec_")
    try:
        return b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return b""
