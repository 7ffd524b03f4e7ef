"""`mirepoix dead-letters`"""

import time
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix_cli.common import Json, OneKitchen, SettingsFile, emit
from mirepoix_cli.topics import kafka_bus
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.bus.kafka import KafkaBus
    from mirepoix.runner.redriving import Letter

app = typer.Typer(no_args_is_help=True, help="List and re-drive the messages that failed.")

OneHandler = Annotated[str, typer.Option(metavar="GROUP", help="Only this one, such as guard.")]

AT_ONCE = 500
_EMBEDDED = "On the embedded bus, dead letters are only logged and counted."
_LEFT = {
    "not-kept": "their content was not kept, as it may be media or words",
    "partly-handled": "their sound part was accepted, and would count twice",
    "expired": "they are commands or judgements of a moment that has passed",
}


@app.command("list")
def list_letters(
    handler: OneHandler = "",
    kitchen: OneKitchen = "",
    everything: Annotated[bool, typer.Option("--all", help="Those re-driven, too.")] = False,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """List the last week's dead letters, oldest first."""
    with kafka_bus(settings_file, _EMBEDDED) as bus:
        letters = _chosen(bus, handler, kitchen)
    shown = [each for each in letters if everything or each.state != "redriven"]
    for each in shown:
        _show(as_json, each, each.state)
    if not shown:
        note("No dead letters.")


@app.command()
def redrive(
    handler: OneHandler = "",
    kitchen: OneKitchen = "",
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Send each waiting dead letter again, to the handler that it failed in."""
    from mirepoix.runner import redriving

    with kafka_bus(settings_file, _EMBEDDED) as bus:
        letters = _chosen(bus, handler, kitchen)
        waiting = [each for each in letters if each.state == "waiting"]
        for start in range(0, len(waiting), AT_ONCE):
            redriving.redrive(bus, some := waiting[start : start + AT_ONCE], time.time())
            for each in some:
                _show(as_json, each, "redriven")
    note(f"Re-drove {len(waiting):,}. Any that fails again comes back to the list.")
    for state, count in Counter(each.state for each in letters if each.state in _LEFT).items():
        note(f"Left {count:,}: {_LEFT[state]}.")


def _chosen(bus: "KafkaBus", handler: str, kitchen: str) -> list["Letter"]:
    from mirepoix.runner.redriving import read_letters

    return [
        each
        for each in read_letters(bus)
        if handler in ("", each.letter.service) and kitchen in ("", each.kitchen)
    ]


def _show(as_json: bool, given: "Letter", state: str) -> None:
    letter, failed = given.letter, given.letter.fail_time.ToJsonString()
    fields = {
        "fail_time": failed,
        "handler": letter.service,
        "topic": letter.topic,
        "position": letter.position,
        "kitchen": given.kitchen,
        "code": letter.code,
        "cause": letter.cause,
        "size_bytes": letter.size_bytes,
        "state": state,
    }
    line = f"{failed[:19]}Z  {state}  {letter.service}  {given.kitchen}  {letter.cause}"
    emit(as_json, fields, line)
