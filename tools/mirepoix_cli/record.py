"""`mirepoix record`"""

import math
import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mirepoix.errors import InvalidInputError, MirepoixError
from mirepoix_cli.common import Actor, Gateway, Json, SettingsFile, complain, emit, warn
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.client import Client
    from mirepoix_lab.episodes.format import Span
    from mirepoix_lab.episodes.recorder import Recorder

NOTE_EVERY_S = 10
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_COUNTED = {"sensor": "readings", "vision": "pictures", "audio": "sounds", "text": "texts"}


def record(
    kitchen: Annotated[str, typer.Argument(help="As in `mirepoix status`.")] = "",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder.")] = None,
    duration: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Such as 90s, 20m or 1h. By default, until Ctrl+C."),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="SENSES", help="Leave out some of vision, audio, text and sensor."),
    ] = None,
    hazard: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="none, controlled-flame, overheating, smoke or fire."),
    ] = None,
    activity: Annotated[str | None, typer.Option(metavar="NAME", help="Such as frying.")] = None,
    dish: Annotated[
        str | None, typer.Option(metavar="NAME", help="Any name; none is no food.")
    ] = None,
    ingredients: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="All that are present.")
    ] = None,
    kcal: Annotated[float | None, typer.Option(help="Of the meal in view.")] = None,
    refresh: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Record nothing: add later false alarms to its episodes."),
    ] = None,
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Record a live kitchen as an episode. Labels given here hold for the whole of it."""
    from mirepoix.v1.embedding_pb2 import Modality
    from mirepoix_cli.gateways import any_gateway, running_gateway
    from mirepoix_lab.episodes.recorder import Recorder
    from mirepoix_lab.episodes.writer import check_vacant

    named = ingredients and _names(ingredients)
    label = _label(hazard=hazard, activity=activity, dish=dish, ingredients=named, kcal=kcal)
    if refresh:
        if kitchen or out or duration or without or label:
            raise InvalidInputError("--refresh takes no kitchen, --out, duration, senses or labels")
        with any_gateway(server, settings_file) as client:
            whole = _refresh(refresh, client, as_json)
    elif not kitchen or not out:
        raise InvalidInputError("give a kitchen and --out DIR, or else --refresh DIR")
    else:
        duration_s, senses = _duration_s(duration), _senses(without or [])
        modalities = [Modality.Value(f"MODALITY_{each.upper()}") for each in senses]
        check_vacant(out)
        with (
            running_gateway(server) as client,
            closing(client.record(kitchen, modalities, actor=by)) as responses,
        ):
            recorder = Recorder(responses, out, kitchen, label, duration_s)
            with _interrupting(recorder.stop):
                note(f"Recording {', '.join(senses)} of {kitchen!r}. Ctrl+C ends it.")
                whole = _follow(recorder)
            responses.close()
            whole &= _conclude(recorder, client, as_json)
    if not whole:
        raise typer.Exit(1)


def _follow(recorder: "Recorder") -> bool:
    """Whether it ran to its end."""
    from mirepoix_cli.alerts import clock

    writer, noted, behind = recorder.writer, time.monotonic(), False
    try:
        for _ in recorder.follow():
            if writer.gaps and not behind:
                warn("The recorder has fallen behind, and is missing observations.")
                behind = True
            if time.monotonic() > noted + NOTE_EVERY_S:
                note(f"Recording: {clock(writer.length_s)}, {writer.counts.total():,} events")
                noted = time.monotonic()
    except (MirepoixError, KeyboardInterrupt) as error:
        cause = str(error) or "what was still on its way was not awaited"
        complain(f"the recording was cut short at {clock(writer.length_s)}: {cause}")
        return False
    return True


def _conclude(recorder: "Recorder", client: "Client", as_json: bool) -> bool:
    """Whether nothing is missing."""
    from mirepoix_cli.alerts import clock
    from mirepoix_lab.episodes.false_alarms import add_false_alarms
    from mirepoix_lab.episodes.format import MANIFEST, Episode

    writer, labels = recorder.writer, None
    episode = Episode.at(writer.folder)
    kitchen = episode.manifest.kitchen
    try:
        labels = len(add_false_alarms(episode, client.false_alarms(kitchen), writer.end_s))
    except MirepoixError as error:
        complain(f"its false alarms are missing until you run `mirepoix record --refresh`: {error}")
    if missed := sum(each.missed for each in writer.gaps):
        complain(f"up to {missed:,} observations were missed; see `gaps` in its {MANIFEST}")
    elif not writer.counts:
        warn(f"Nothing came from {kitchen!r}. Is it spelt as in `mirepoix status`?")
    counts = {name: writer.counts[each] for each, name in _COUNTED.items()}
    length_s = episode.manifest.length_s
    fields = {"episode": str(writer.folder), "kitchen": kitchen, "length_s": length_s, **counts}
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    emit(
        as_json,
        fields | {"false_alarms": labels, "missed": missed},
        f"Recorded {clock(length_s)} in {writer.folder}: {listed}, false alarms {labels or 0:,}.",
    )
    return labels is not None and not missed


def _refresh(folder: Path, client: "Client", as_json: bool) -> bool:
    """Whether every episode could be read and written."""
    from mirepoix_lab.episodes.false_alarms import add_false_alarms
    from mirepoix_lab.episodes.format import MANIFEST, Episode, episode_folders

    folders, whole = list(episode_folders(folder)), True
    if not folders:
        raise InvalidInputError(f"{folder} holds no episode, which is a folder with {MANIFEST}")
    stored = cache(lambda kitchen: list(client.false_alarms(kitchen)))
    for each in folders:
        try:
            episode = Episode.at(each)
            manifest = episode.manifest
            if manifest.composed or not (manifest.kitchen and manifest.start_time):
                note(f"Skipped, as it was not recorded from a live kitchen: {str(each)!r}.")
                continue
            end_s = max([manifest.length_s, *(event.offset_s for event in episode.events([]))])
            added = len(add_false_alarms(episode, stored(manifest.kitchen), end_s))
        except (InvalidInputError, OSError) as error:
            complain(str(error))
            whole = False
            continue
        total = len(manifest.false_alarms) + added
        fields = {"episode": str(each), "false_alarms": total, "added": added}
        emit(as_json, fields, f"{each}: false alarms {total:,}, new {added:,}")
    return whole


@contextmanager
def _interrupting(stop: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `stop`, and the next raises KeyboardInterrupt."""

    def first(*_: object) -> None:
        stop()
        for number in before:
            signal.signal(number, signal.default_int_handler)

    before: dict[int, Any] = {}
    for number in (signal.SIGINT, signal.SIGTERM):
        before[number] = signal.signal(number, first)
    try:
        yield
    finally:
        for each in before.items():
            signal.signal(*each)


def _label(**given: object) -> "Span | None":
    from pydantic import ValidationError

    from mirepoix_lab.episodes.format import Span, cause_of

    if all(each is None for each in given.values()):
        return None
    try:
        return Span.model_validate({"start_s": 0, "end_s": 0, **given})
    except ValidationError as error:
        raise InvalidInputError(f"--{cause_of(error)}") from error


def _names(options: list[str]) -> list[str]:
    return [name for option in options for part in option.split(",") if (name := part.strip())]


def _senses(without: list[str]) -> list[str]:
    from mirepoix.fused import SENSES
    from mirepoix.options import suggestion

    left_out = [name.lower() for name in _names(without)]
    if unknown := [name for name in left_out if name not in SENSES]:
        raise InvalidInputError(f"--without: no sense is '{unknown[0]}'. {suggestion('', SENSES)}")
    if senses := [str(each) for each in SENSES if each not in left_out]:
        return senses
    raise InvalidInputError("--without leaves no sense to record")


def _duration_s(text: str | None) -> float:
    if text is None:
        return math.inf
    found = re.fullmatch(r"(\d{1,8}(?:\.\d+)?|\.\d+) ?(s|m|min|h|)", text.strip().lower())
    if not found or not float(found[1]):
        raise InvalidInputError(f"--duration takes a time such as 90s, 20m or 1h, not '{text}'")
    return float(found[1]) * _SECONDS[found[2]]
