"""`mirepoix replay`"""

import heapq
import time
from collections.abc import Iterable, Iterator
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
from mirepoix_lab.progress import NOTE_EVERY_S, note
from mirepoix_lab.replay.times import DateOrder

MAX_FAULTS_SHOWN = 10


def replay(
    path: Annotated[Path, typer.Argument(help="A sensor log, or a folder with media.")],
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
    from mirepoix.kitchens.settings import kitchens_in
    from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
    from mirepoix_cli.alerts import clock, print_alert
    from mirepoix_lab.media_files import read
    from mirepoix_lab.replay.folder import Recording
    from mirepoix_lab.replay.player import Fault, Outcome, Player, is_about_silence
    from mirepoix_lab.replay.sensor_log import SensorLog, chosen_kitchen

    settings = settings_for_command(settings_file, model, server)
    renames = _renames(column or [])
    with _about(path):
        recording = Recording.at(path)
    kitchens = kitchens_in(settings.kitchens, settings.mappings)
    cues, log = recording.cues(), None
    length_s = recording.media[-1][0] if recording.media else 0
    if recording.log:
        with _about(recording.log):
            names = [name.strip() for name in header.split(",")] if header else []
            data = read(recording.log)
            log = SensorLog(data, renames, dates, header=names, kitchens=kitchens, kitchen=kitchen)
        note(log.summary())
        cues = heapq.merge(log.cues(not recording.media), cues, key=lambda cue: cue.offset_s)
        length_s = max(length_s, log.length_s)
    chosen = log.kitchen if log else chosen_kitchen(kitchen, [each.name for each in kitchens])
    if chosen:
        note(f"Using the mappings and limits of the kitchen '{chosen}'.")
    elif kitchens:
        note("No kitchen's mappings or limits apply. --kitchen chooses among the settings' own.")

    player = Player(settings, inference_for(settings), chosen)
    faults: list[str] = []
    alerts = 0

    def show(outcomes: Iterable[Outcome]) -> None:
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
        noted = time.monotonic()
        for cue in cues:
            log_ended = log is not None and cue.offset_s > log.length_s
            show(each for each in player.play(cue) if not (log_ended and is_about_silence(each)))
            if time.monotonic() > noted + NOTE_EVERY_S:
                note(f"Replaying: {clock(cue.offset_s)} of {clock(length_s)}")
                noted = time.monotonic()
        if log:
            # Its rows may go on after a guarded sensor has stopped.
            show(player.wait(log.length_s))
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
