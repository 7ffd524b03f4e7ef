"""`mirepoix health`"""

import time
from typing import Annotated

import typer

from mirepoix.errors import DeadlineError, UnavailableError
from mirepoix_cli.common import Json, emit

READY = "ready"
RETRY_S = 0.5
TIMEOUT_S = 5


def health(
    services: Annotated[
        list[str] | None,
        typer.Argument(
            help="Such as guard. By default, all that the server runs. "
            "'live' asks only whether it answers."
        ),
    ] = None,
    servers: Annotated[
        list[str] | None,
        typer.Option(
            "--server",
            metavar="ADDRESS",
            envvar="MIREPOIX_SERVER",
            help="May be repeated. By default, the server of MIREPOIX_HOME. It needs no token; "
            "MIREPOIX_CA_FILE gives its authority.",
        ),
    ] = None,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Keep asking for this long.")
    ] = 0,
    as_json: Json = False,
) -> None:
    """Say whether services are ready, and exit with 1 unless all are."""
    deadline, states = time.monotonic() + wait, []
    for server in servers or [""]:
        for service in services or [""]:
            state, cause = _state(server, service)
            while state != READY and time.monotonic() < deadline:
                time.sleep(RETRY_S)
                state, cause = _state(server, service)
            states.append(state)
            emit(
                as_json,
                {"server": server or None, "service": service or None, "state": state},
                ": ".join(filter(None, [server, service, cause or state])),
                "" if state == READY else "red",
            )
    if set(states) != {READY}:
        raise typer.Exit(1)


def _state(server: str, service: str) -> tuple[str, str]:
    """`ready`, `not-ready` or `unreachable`, with words for a person."""
    from mirepoix.client import Client

    try:
        if server:
            client = Client(server, timeout_s=TIMEOUT_S, token="")
        else:
            # Imported late, as it doubles the cost of a probe.
            from mirepoix_cli.gateways import running_gateway

            client = running_gateway(None)
        with client:
            if client.runs(service):
                return READY, ""
    except (UnavailableError, DeadlineError) as error:
        return "unreachable", str(error).removeprefix(f"{server}: ")
    return "not-ready", "not ready, or not run by that server" if service else "not ready"
