"""`mirepoix replay`"""

import heapq
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from mirepoix.errors import InvalidInputError
from mirepoix_cli.common import (
    SERVER_TIMEOUT_S,
    Json,
    Model,
    Server,
    SettingsFile,
    complain,
    inference_for,
    settings_for_command,
)
from mirepoix_lab.progress import note, track
from mirepoix_lab.replay.times import DateOrder

MAX_FAULTS_SHOWN = 10


def replay(
    path: Annotated[Path, typer.Argument(help="A sensor log, or a folder with media.")],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Read a column under another heading."),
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
    from mirepoix_lab.media_files import read
    from mirepoix_lab.replay.folder import Recording
    from mirepoix_lab.replay.player import Fault, Outcome, Player
    from mirepoix_lab.replay.sensor_log import SensorLog

    settings = settings_for_command(settings_file, model, server)
    renames = _renames(column or [])
    with _about(path):
        recording = Recording.at(path)
    cues, count, log = recording.cues(), len(recording.media), None
    if recording.log:
        with _about(recording.log):
            log = SensorLog(read(recording.log), renames, dates)
        note(log.summary())
        cues = heapq.merge(log.cues(), cues, key=lambda cue: cue.offset_s)
        count += len(log)

    player = Player(settings, inference_for(settings))
    faults: list[str] = []
    alerts, length_s = 0, 0.0

    def show(outcomes: Iterator[Outcome]) -> None:
        nonlocal alerts
        for outcome in outcomes:
            if isinstance(outcome, Fault):
                faults.append(outcome.text)
            elif isinstance(outcome, Alert) and outcome.transition != TRANSITION_CLEARED:
                print_alert(outcome, as_json)
                alerts += 1

    with ExitStack() as cleanup:
        if recording.media and server:
            from mirepoix_lab.replay.remote import RemoteClassification, RemoteEncoders

            client = cleanup.enter_context(Client(server, timeout_s=SERVER_TIMEOUT_S))
            player.add(
                [RemoteEncoders(client), player.load("fusion"), RemoteClassification(client)]
            )
        elif recording.media:
            player.add(map(player.load, [*recording.services(), "fusion", "classification"]))
        for cue in track(cues, "Replaying", count):
            show(player.play(cue))
            length_s = cue.offset_s
        show(player.finish())

    faults = [*(log.faults if log else ()), *recording.faults, *faults]
    for fault in faults[:MAX_FAULTS_SHOWN]:
        complain(f"{path}: {fault}")
    skipped = f" Faults in the input: {len(faults):,}." if faults else ""
    note(f"Played {clock(length_s)}. Alerts: {alerts:,}.{skipped}")
    if faults:
        raise typer.Exit(1)


def _renames(options: list[str]) -> dict[str, str]:
    if wrong := [option for option in options if "=" not in option]:
        raise InvalidInputError(f"--column takes OLD=NEW, not '{wrong[0]}'")
    return {old: new.strip() for old, _, new in (option.rpartition("=") for option in options)}


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from error
