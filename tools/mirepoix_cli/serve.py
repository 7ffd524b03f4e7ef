"""`mirepoix serve`"""

import signal
import threading
from contextlib import ExitStack
from typing import Annotated

import typer

from mirepoix.errors import MissingExtraError
from mirepoix_cli.common import Model, SettingsFile, settings_with_model

_WITH_MODELS = {"vision", "audio", "text", "sensor", "fusion", "classification", "explain"}
_URGENT = {"gateway", "guard", "notify"}


def serve(
    services: Annotated[
        list[str] | None, typer.Argument(help="Such as gateway or guard. By default, all.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="The IP address. Beyond loopback, it needs a token.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="For gRPC. 0 picks one.")] = None,
    metrics_port: Annotated[int | None, typer.Option(help="For Prometheus. 0 picks one.")] = None,
    http_port: Annotated[int | None, typer.Option(help="For the page. 0 picks one.")] = None,
    browser: Annotated[bool, typer.Option(help="On a desktop, open the page.")] = True,
    model: Model = None,
    settings_file: SettingsFile = None,
) -> None:
    """Run services until interrupted."""
    import structlog

    from mirepoix.logs import configure_logging
    from mirepoix.memory import Tidying
    from mirepoix.priority import tune_process
    from mirepoix.runner.server import Server
    from mirepoix.settings import SERVICES
    from mirepoix_cli.browser import show_page
    from mirepoix_cli.gateways import announced
    from mirepoix_lab.census import checked

    given = {"host": host, "port": port, "metrics_port": metrics_port, "http_port": http_port}
    overrides = {f"server.{key}": value for key, value in given.items()}
    settings = settings_with_model(settings_file, model, overrides)
    configure_logging(settings.log)
    if services and not settings.kafka.servers and not {"gateway", "guard"} <= set(services):
        structlog.get_logger().warning(
            "without the setting kafka.servers, services reach only those in the same process, "
            "so this one guards nothing"
        )
    names = services or SERVICES.names()
    for each in checked(settings, names) if _WITH_MODELS & set(names) else ():
        structlog.get_logger().warning(
            "left out", model=each.name, loses=each.purpose, cause=each.left_out
        )
    shared = bool(_WITH_MODELS & set(names) and _URGENT & set(names))
    tune_process(alerts_first=shared, dedicated=settings.server.dedicated)
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    try:
        with ExitStack() as announcement, Server(names, settings, stopping) as server:
            if "gateway" in names:
                announcement.enter_context(announced(server.address, settings.server))
            if server.url:
                show_page(server.url, launch=browser)
            tidying = Tidying()
            while not stopping.wait(1):  # With no timeout, Windows would not deliver Ctrl+C.
                tidying.each_second()
    except MissingExtraError as error:
        raise MissingExtraError(
            f"{error}. Or guard with sensors alone: mirepoix serve gateway guard connector notify"
        ) from error
    if server.failure:
        raise server.failure
