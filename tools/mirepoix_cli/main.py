"""The entry point."""

import os
import sys
import threading
from importlib.metadata import version
from typing import Annotated

import typer

from mirepoix.errors import MirepoixError
from mirepoix.runner import LOADER_THREAD
from mirepoix_cli import demo, lab, perceive, replay, serve
from mirepoix_cli.common import complain

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serve.serve,
    demo.demo,
    replay.replay,
    perceive.see,
    perceive.hear,
    lab.train,
    lab.evaluate,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(version("mirepoix"))
        raise typer.Exit


@app.callback()
def _mirepoix(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Self-hosted kitchen intelligence."""


def main() -> None:
    status: object = 0
    try:
        app()
    except MirepoixError as error:
        complain(str(error))
        status = 1
    except SystemExit as stop:
        status = stop.code or 0
    if any(thread.name == LOADER_THREAD for thread in threading.enumerate()):
        # All is saved. An ordinary exit would abort, on a thread that is inside OpenVINO.
        sys.stdout.flush()
        os._exit(status if isinstance(status, int) else 1)
    raise SystemExit(status)
