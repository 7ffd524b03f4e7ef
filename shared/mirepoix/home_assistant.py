"""Home Assistant's REST API."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import httpx

from mirepoix.connections import HomeAssistantSettings, tls_context
from mirepoix.errors import InvalidInputError, PreconditionError, UnavailableError

TOKEN_REFUSED = (
    "Home Assistant refused the token. Make a long-lived access token on your profile's "
    "Security tab, and put it in home_assistant.token"
)


def http_client(settings: HomeAssistantSettings, timeout_s: float = 10) -> httpx.Client:
    """Takes paths such as `/api/states`."""
    if not settings.address:
        raise PreconditionError("setting home_assistant.address: it is needed, with the token")
    return httpx.Client(
        base_url=settings.address,
        headers={"Authorization": f"Bearer {settings.token.get_secret_value()}"},
        verify=tls_context(settings.ca_file),
        timeout=timeout_s,
        # A proxy meant for the internet must not be handed the token.
        trust_env=False,
    )


class HomeAssistant:
    """Safe to share between threads.

    An outage raises `UnavailableError`, a refused token `PreconditionError`, and an unknown entity
    or service `InvalidInputError`.
    """

    def __init__(self, settings: HomeAssistantSettings, timeout_s: float = 10) -> None:
        self._client = http_client(settings, timeout_s)

    def state(self, entity_id: str) -> dict[str, Any]:
        """Its `state`, `attributes`, `last_changed` and so on."""
        state = self._request("GET", ("states", entity_id))
        if not isinstance(state, dict) or "state" not in state:
            raise UnavailableError(f"Home Assistant's answer for {entity_id} is not a state")
        return state

    def call_service(self, domain: str, service: str, data: Mapping[str, Any]) -> None:
        """It succeeds even if `data` names an unknown or unavailable entity: check the state."""
        self._request("POST", ("services", domain, service), dict(data))

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, parts: tuple[str, ...], body: object = None) -> object:
        path = "/api/" + "/".join(quote(part, safe="") for part in parts)
        try:
            response = self._client.request(method, path, json=body)
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise UnavailableError(f"cannot reach Home Assistant: {cause}") from error
        answer = f"Home Assistant answered {path} with {response.status_code}"
        if response.status_code == httpx.codes.UNAUTHORIZED:
            raise PreconditionError(TOKEN_REFUSED)
        if response.status_code in (httpx.codes.BAD_REQUEST, httpx.codes.NOT_FOUND):
            raise InvalidInputError(f"{answer}: it does not know {'.'.join(parts[1:])}")
        if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise UnavailableError(answer)
        if not response.is_success:
            raise PreconditionError(f"{answer}; check home_assistant.address, and its IP bans")
        try:
            return response.json()
        except ValueError as error:
            raise UnavailableError(f"{answer}, but not in JSON") from error
