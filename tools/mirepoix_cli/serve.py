"""`mirepoix serve`"""

import signal
import threading
from typing import Annotated

import typer

from mirepoix.errors import MissingExtraError
from mirepoix_cli.common import SettingsFile


def serve(
    services: Annotated[
        list[str] | None, typer.Argument(help="Such as gateway or guard. By default, all.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="For gRPC. 0 picks one.")] = None,
    metrics_port: Annotated[int | None, typer.Option(help="For Prometheus. 0 picks one.")] = None,
    settings_file: SettingsFile = None,
) -> None:
    """Run services until interrupted."""
    import structlog

    from mirepoix.logs import configure_logging
    from mirepoix.runner.server import Server
    from mirepoix.settings import SERVICES, load_settings

    settings = load_settings(
        settings_file, {"server.port": port, "server.metrics_port": metrics_port}
    )
    configure_logging(settings.log)
    if services and not settings.kafka.servers and not {"gateway", "guard"} <= set(services):
        structlog.get_logger().warning(
            "without the setting kafka.servers, services reach only those in the same process, "
            "so this one guards nothing"
        )
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        with Server(services or SERVICES.names(), settings, stopping) as server:
            while not stopping.wait(1):  # With no timeout, Windows would not deliver Ctrl+C.
                pass
    except MissingExtraError as error:
        raise MissingExtraError(
            f"{error}. Or guard with sensors alone: mirepoix serve gateway guard"
        ) from error
    if server.failure:
        raise server.failure
