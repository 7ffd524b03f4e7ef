"""`mirepoix replay`"""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix.errors import InvalidInputError
from mirepoix_cli.common import (
    SERVER_TIMEOUT_S,
    Json,
    Model,
    Server,
    SettingsFile,
    check_models,
    complain,
    inference_for,
    settings_for_command,
)
from mirepoix_lab.progress import NOTE_EVERY_S, note
from mirepoix_lab.replay.times import DateOrder

if TYPE_CHECKING:
    from mirepoix_lab.replay.player import Cue

MAX_FAULTS_SHOWN = 10


def replay(
    path: Annotated[Path, typer.Argument(help="A sensor log, an episode, or a folder with media.")],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Read a column or a sensor under another heading."),
    ] = None,
    header: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Name the columns of a log that has no header."),
    ] = None,
    kitchen: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Apply this kitchen's mappings and limits."),
    ] = None,
    dates: Annotated[DateOrder | None, typer.Option(help="For dates such as 01/02/2027.")] = None,
    model: Model = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Print the alerts that a recording would have raised. Nothing is stored or sent."""
    from mirepoix.client import Client
    from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
    from mirepoix_cli.alerts import clock, print_alert
    from mirepoix_lab.episodes.false_alarms import covers
    from mirepoix_lab.replay.player import Fault, offset_of
    from mirepoix_lab.replay.session import Replay

    settings = settings_for_command(settings_file, model, server)
    session = Replay(
        path,
        settings,
        inference_for(settings),
        kitchen=kitchen,
        always_models=model is not None,
        renames=renames_in(column or []),
        header=[name.strip() for name in header.split(",")] if header else [],
        dates=dates,
    )
    episode, length_s = session.recording.episode, session.length_s
    if episode and (column or header or dates):
        raise InvalidInputError("--column, --header and --dates are for a log, not an episode")
    labels = episode.manifest.false_alarms if episode else ()
    refused: list[str] = []
    alerts = 0
    with ExitStack() as cleanup:
        if session.uses_models and server:
            session.add_models(cleanup.enter_context(Client(server, timeout_s=SERVER_TIMEOUT_S)))
        elif session.uses_models:
            check_models(settings)
            session.add_models()
        for outcome in session.play(_with_progress(session.cues(), length_s)):
            if isinstance(outcome, Fault):
                refused.append(outcome.text)
            elif isinstance(outcome, Alert) and outcome.transition != TRANSITION_CLEARED:
                false = any(covers(each, outcome, offset_of(outcome)) for each in labels)
                if false and not as_json:
                    outcome.reason += " (It was called a false alarm.)"
                print_alert(outcome, as_json, false_alarm=false)
                alerts += 1

    faults = [*session.faults, *refused]
    for fault in faults[:MAX_FAULTS_SHOWN]:
        complain(f"{path}: {fault}")
    skipped = f" Faults in the input: {len(faults):,}." if faults else ""
    note(f"Played {clock(length_s)}. Alerts: {alerts:,}.{skipped}")
    if faults:
        raise typer.Exit(1)


def renames_in(options: list[str]) -> dict[str, str]:
    if wrong := [option for option in options if "=" not in option]:
        raise InvalidInputError(f"--column takes OLD=NEW, not '{wrong[0]}'")
    return {old: new.strip() for old, _, new in (option.rpartition("=") for option in options)}


def _with_progress(cues: Iterable["Cue"], length_s: float) -> Iterator["Cue"]:
    from mirepoix_cli.alerts import clock

    noted = time.monotonic()
    for cue in cues:
        yield cue
        if time.monotonic() > noted + NOTE_EVERY_S:
            note(f"Replaying: {clock(cue.offset_s)} of {clock(length_s)}")
            noted = time.monotonic()
