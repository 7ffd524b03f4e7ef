"""`mirepoix see` and `mirepoix hear`"""

import functools
import re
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
_DOUBTS: dict[str | None, str] = {
    "unknown-dish": "a dish I don't know. Nearest: ",
    "not-food": "not food. Nearest: ",
}


def see(
    files: Annotated[list[str], typer.Argument(help="Photos or videos.")],
    labels: Annotated[
        str | None, typer.Option(metavar="A,B", help="Choose among these names.")
    ] = None,
    top: Top = 5,
    kitchen: Annotated[
        str, typer.Option(metavar="NAME", help="Use what this kitchen has taught.")
    ] = "",
    recipes: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Your recipes, to link to before the starter ones."),
    ] = None,
    model: Model = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Name the food in each picture, with its recipe and calories, and say if it shows a fire."""
    from mirepoix import client
    from mirepoix_cli import dish_links
    from mirepoix_cli.policies import FIRST_KITCHEN
    from mirepoix_cli.teach import models_with_lessons
    from mirepoix_lab import perception

    names = [name.strip() for name in re.split("[,，、]", labels or "") if name.strip()]
    if labels is not None and not names:
        raise InvalidInputError("--labels needs names, such as --labels 'soup,salad'")
    links = dish_links.Links(recipes or ())
    settings = settings_for_command(settings_file, model, server)
    # A model folder is judged as it is, and a token may not be for the first kitchen.
    kitchen = kitchen or ("" if model or server else FIRST_KITCHEN)
    with models_with_lessons(settings, server, kitchen) as models:

        def answer(data: bytes) -> _Answer:
            seen = perception.see(models, models.encode([client.picture(kitchen, data)])[0], names)
            linked = links.fields_of(seen)
            fields = {
                "labels": _listed(seen.labels[:top]),
                "hazard": seen.hazard,
                "fire_belief": None if seen.fire_belief is None else round(seen.fire_belief, 4),
                "kcal": None if seen.kcal is None else round(seen.kcal),
                "recognition": seen.recognition,
                "familiarity": None if seen.familiarity is None else round(seen.familiarity, 4),
                **linked,
            }
            named = _DOUBTS.get(seen.recognition, "") + _spoken(seen.labels[:top])
            lines = [named, f"hazard: {seen.hazard or 'not checked'}"]
            if seen.kcal is not None:
                lines.append(f"about {seen.kcal:,.0f} kcal (a rough estimate)")
            lines += dish_links.for_people(linked, seen.recognition == "recognised")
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
