"""`mirepoix see` and `mirepoix hear`"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix_cli.common import (
    Json,
    Model,
    Server,
    SettingsFile,
    complain,
    emit,
    models_for,
    settings_for_command,
    warn,
)
from mirepoix_lab.media_files import read

if TYPE_CHECKING:
    from mirepoix_lab.perception import Label

Top = Annotated[int, typer.Option(min=1, max=50, help="How many labels to give.")]
_Answer = tuple[dict[str, Any], str]


def see(
    files: Annotated[list[str], typer.Argument(help="Photos or videos.")],
    labels: Annotated[
        str | None, typer.Option(metavar="A,B", help="Choose among these names.")
    ] = None,
    top: Top = 5,
    model: Model = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Name the food in each picture, estimate its calories, and say whether it shows a fire."""
    from mirepoix import client
    from mirepoix_lab import perception

    names = [name.strip() for name in (labels or "").replace("，", ",").split(",") if name.strip()]
    if labels is not None and not names:
        raise InvalidInputError("--labels needs names, such as --labels 'soup,salad'")
    with models_for(settings_for_command(settings_file, model, server), server) as models:

        def answer(data: bytes) -> _Answer:
            seen = perception.see(models, models.encode([client.picture("", data)])[0], names)
            fields = {
                "labels": _listed(seen.labels[:top]),
                "hazard": seen.hazard,
                "fire_belief": None if seen.fire_belief is None else round(seen.fire_belief, 4),
                "kcal": None if seen.kcal is None else round(seen.kcal),
            }
            lines = [_spoken(seen.labels[:top]), f"hazard: {seen.hazard or 'not checked'}"]
            if seen.kcal is not None:
                lines.append(f"about {seen.kcal:,.0f} kcal (a rough estimate)")
            return fields, "\n  ".join(lines)

        _answer_each(files, answer, as_json)


def hear(
    files: Annotated[list[str], typer.Argument(help="Sounds, or videos with sound.")],
    top: Top = 5,
    model: Model = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Name each sound, and write down any speech."""
    from mirepoix import client
    from mirepoix_lab import perception
    from mirepoix_policy.words import understand

    settings = settings_for_command(settings_file, model, server)
    warn_once = functools.cache(warn)
    with models_for(settings, server) as models:

        def answer(data: bytes) -> _Answer:
            encoding = models.encode([client.sound("", data)])[0]
            try:
                heard = perception.hear(models, encoding)[:top]
            except PreconditionError as error:
                # Licences may leave out every head on sound, and yet not the transcript.
                if settings.models.non_commercial and not server:
                    raise
                warn_once(f"Sounds are not named: {error}")
                heard = []
            name = understand(encoding.transcript).name
            intent = None if name == "none" else name
            fields = {"labels": _listed(heard), "transcript": encoding.transcript, "intent": intent}
            words = f'\n  "{encoding.transcript}"' if encoding.transcript else ""
            return fields, _spoken(heard) + words + (f" ({intent})" if intent else "")

        _answer_each(files, answer, as_json)


def _answer_each(files: Sequence[str], answer: Callable[[bytes], _Answer], as_json: bool) -> None:
    """A bad file is reported, and the rest are still answered."""
    failed = False
    for file in files:
        try:
            fields, text = answer(read(Path(file)))
        except InvalidInputError as error:
            failed = True
            complain(f"{file}: {error}")
        else:
            emit(as_json, {"file": file, **fields}, f"{file}\n  {text}")
    if failed:
        raise typer.Exit(1)


def _listed(labels: Sequence["Label"]) -> list[dict[str, Any]]:
    return [
        {"name": each.name, "score": round(each.score, 4), "kind": each.kind} for each in labels
    ]


def _spoken(labels: Sequence["Label"]) -> str:
    return ", ".join(f"{label.name} {label.score:.0%}" for label in labels) or "not named"
