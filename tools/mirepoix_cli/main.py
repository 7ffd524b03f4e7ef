"""The entry point."""

import gc
import os
import sys
import threading
from importlib.metadata import version
from typing import Annotated

import typer

from mirepoix.errors import MirepoixError
from mirepoix.runner import LOADER_THREAD
from mirepoix_cli import (
    compose,
    dead_letters,
    demo,
    explain,
    feel,
    health,
    household,
    incidents,
    kitchens,
    lab,
    models,
    pantry,
    perceive,
    recipes,
    record,
    replay,
    serve,
    settings,
    status,
    storage,
    suggest,
    teach,
    tokens,
    topics,
    triton,
    tune,
)
from mirepoix_cli.common import complain

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serve.serve,
    status.status,
    incidents.alerts,
    incidents.acknowledge,
    incidents.snooze,
    incidents.drill,
    incidents.forget,
    incidents.audit,
    demo.demo,
    replay.replay,
    record.record,
    explain.explain,
    perceive.see,
    perceive.hear,
    suggest.suggest,
    suggest.ask,
    suggest.feedback,
    suggest.plan,
    suggest.retrain,
    compose.compose,
    lab.train,
    lab.evaluate,
    health.health,
    settings.settings,
    feel.feel,
    storage.migrate,
    storage.backup,
    storage.restore,
    tune.tune,
):
    app.command()(command)
app.add_typer(household.app, name="household")
app.add_typer(pantry.app, name="pantry")
app.add_typer(kitchens.app, name="kitchens")
app.add_typer(models.app, name="models")
app.add_typer(recipes.app, name="recipes")
app.add_typer(teach.app, name="teach")
app.add_typer(tokens.app, name="tokens")
app.add_typer(dead_letters.app, name="dead-letters")
app.add_typer(topics.app, name="topics")
app.add_typer(triton.app, name="triton")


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
    # gRPC would write each failed handshake to standard error, in a format of its own.
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    # Imports and inputs are many objects that all live on. Collecting took a fifth of the time.
    gc.set_threshold(50_000)
    code: object = 0
    try:
        app()
    except MirepoixError as error:
        complain(str(error))
        code = 1
    except UnicodeEncodeError as error:
        complain(f"{error.object[:64]!a} cannot be written as {error.encoding}")
        code = 1
    except SystemExit as stop:
        code = stop.code or 0
    if any(thread.name == LOADER_THREAD for thread in threading.enumerate()):
        # All is saved. An ordinary exit would abort, on a thread that is inside OpenVINO.
        sys.stdout.flush()
        os._exit(code if isinstance(code, int) else 1)
    gc.freeze()  # Or Python would look through them all as it exits.
    raise SystemExit(code)
