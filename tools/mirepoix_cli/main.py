"""The entry point."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from mirepoix.errors import MirepoixError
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
    try:
        app()
    except MirepoixError as error:
        complain(str(error))
        sys.exit(1)
