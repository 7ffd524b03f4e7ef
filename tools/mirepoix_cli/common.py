"""Options and output that the commands share."""

import getpass
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from mirepoix.errors import InvalidInputError, needs_extra
from mirepoix_lab.progress import NOTES, note

if TYPE_CHECKING:
    from mirepoix.inference import Inference
    from mirepoix.settings import Settings
    from mirepoix_lab.local import Models

_CREDENTIALS = "MIREPOIX_TOKEN and MIREPOIX_CA_FILE give its token and its authority."


def _or_login_name(name: str) -> str:
    try:
        return name or getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return ""


SettingsFile = Annotated[
    Path | None,
    typer.Option(
        "--settings",
        envvar="MIREPOIX_SETTINGS",
        help="The settings file. By default, mirepoix.yaml in MIREPOIX_HOME.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Server = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help=f"Use a running server's models. {_CREDENTIALS}"),
]
Gateway = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        envvar="MIREPOIX_SERVER",
        help=f"By default, the server of MIREPOIX_HOME. {_CREDENTIALS}",
    ),
]
OneKitchen = Annotated[str, typer.Option(metavar="NAME", help="Only this kitchen.")]
Actor = Annotated[
    str,
    typer.Option(
        metavar="NAME", callback=_or_login_name, help="Who asks. By default, your login name."
    ),
]
Model = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", exists=True, file_okay=False, help="A folder from `train` or `models add`."
    ),
]

SERVER_TIMEOUT_S = 600

# Users' text must never be read as markup.
RESULTS = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def emit(as_json: bool, fields: Mapping[str, Any], for_people: str, style: str = "") -> None:
    if as_json:
        print(json.dumps(fields), flush=True)
    elif style:
        RESULTS.print(printable(for_people), style=style)
    else:  # Many times quicker than rich.
        print(printable(for_people), flush=True)


def complain(text: str) -> None:
    NOTES.print(f"error: {printable(text)}", style="red")


def warn(text: str) -> None:
    NOTES.print(printable(text), style="bold yellow")


def printable(text: str) -> str:
    """A file's name or contents must not steer the terminal."""
    return text.translate(dict.fromkeys(map(ord, unprintable_in(text)), "?"))


def unprintable_in(text: str) -> set[str]:
    return set(filterfalse(str.isprintable, set(text))) - {"\n"}


def settings_for_command(
    file: Path | None,
    model: Path | None = None,
    server: str | None = None,
    overrides: Mapping[str, object] = {},
) -> "Settings":
    from mirepoix.logs import configure_logging
    from mirepoix.settings import LogSettings

    if model and server:
        raise InvalidInputError("a server uses its own model, so --model cannot go with --server")
    settings = settings_with_model(file, model, overrides)
    level = settings.log.level if "level" in settings.log.model_fields_set else "error"
    configure_logging(LogSettings(level=level, format="console"))
    return settings


def settings_with_model(
    file: Path | None, model: Path | None, overrides: Mapping[str, object]
) -> "Settings":
    """`--model` replaces both settings that name a folder, and either stands for the other."""
    from mirepoix.settings import load_settings

    settings = load_settings(file, {"models.trained": model, **overrides})
    section = settings.services.get("classification") or {}
    if not (heads := section.get("model")):
        return settings
    if model:
        services = settings.services | {"classification": section | {"model": None}}
        return settings.model_copy(update={"services": services})
    # In a cluster, only classification may have the folder.
    if settings.models.trained or not any(Path(heads).expanduser().glob("*.json")):
        return settings
    models = settings.models.model_copy(update={"trained": Path(heads)})
    return settings.model_copy(update={"models": models})


def check_models(settings: "Settings") -> None:
    """Refuses a model folder that does not fit the encoders, and says what is left out."""
    from mirepoix_lab.census import checked

    lost: dict[str, list[str]] = {}
    for each in checked(settings):
        lost.setdefault(each.left_out, []).append(each.purpose or each.name)
    for cause, purposes in lost.items():
        warn(f"Left out, as {cause}: {'; '.join(purposes)}.")


def inference_for(settings: "Settings") -> "Inference":
    """Never Triton, which lacks what a command trains or adds."""
    from mirepoix.inference.local import LocalInference

    return LocalInference(settings.models.folders, note, settings.models.device)


@contextmanager
def models_for(settings: "Settings", server: str | None) -> Iterator["Models"]:
    if server:
        from mirepoix.client import Client

        with Client(server, timeout_s=SERVER_TIMEOUT_S) as client:
            yield client
    else:
        with needs_extra("models", "this command"):
            from mirepoix_lab.local import LocalModels

        check_models(settings)
        yield LocalModels(settings, inference_for(settings))
