"""`mirepoix triton`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from mirepoix.errors import InvalidInputError, needs_extra
from mirepoix_cli.common import Json, Model, SettingsFile, check_models, emit, settings_for_command
from mirepoix_lab.progress import note

app = typer.Typer(rich_markup_mode=None, help="Write the model repository that Triton serves.")

_KEEP = "Remove the models that none of the last N different writes has."


class Backend(StrEnum):
    ONNXRUNTIME = "onnxruntime"
    PYTHON = "python"


@app.command()
def write(
    folder: Annotated[Path, typer.Argument(metavar="DIR", file_okay=False)],
    backend: Annotated[
        Backend, typer.Option(help="'python' runs the same files on the CPU.")
    ] = Backend.ONNXRUNTIME,
    cpu: Annotated[bool, typer.Option("--cpu", help="For a Triton with no GPU.")] = False,
    max_batch: Annotated[int, typer.Option(min=1, max=1024, help="Inputs run at once.")] = 32,
    engine_cache: Annotated[
        str, typer.Option(metavar="PATH", help="Where Triton may keep TensorRT's engines.")
    ] = "/var/cache/mirepoix-engines",
    keep: Annotated[int | None, typer.Option(metavar="N", min=1, help=_KEEP)] = None,
    model: Model = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Add every network that the settings choose to a repository, which Triton may be serving."""
    settings = settings_for_command(settings_file, model)
    with needs_extra("cluster", "this command"):
        import tritonclient  # noqa: F401
    with needs_extra("models", "this command"):
        from mirepoix_lab.triton.configs import Target
        from mirepoix_lab.triton.models import models_of
        from mirepoix_lab.triton.needs import needed
        from mirepoix_lab.triton.repository import opened

    check_models(settings)
    target = Target(backend.value, not cpu and backend != Backend.PYTHON, max_batch, engine_cache)
    with opened(folder) as repository:
        models = models_of(needed(settings, note), settings.models.folders, target)
        for each, change in repository.write(models):
            name = each.config.name
            fields = {"model": name, "change": change, "source": each.source}
            emit(as_json, fields, f"{change:9}  {name}  ({each.source})")
        if keep:
            _show_removed(repository.prune(keep), as_json)


@app.command()
def prune(
    folder: Annotated[Path, typer.Argument(metavar="DIR", exists=True, file_okay=False)],
    keep: Annotated[int, typer.Option(metavar="N", min=1, help=_KEEP)] = 2,
    as_json: Json = False,
) -> None:
    """Remove old versions, once no running service asks for them."""
    with needs_extra("models", "this command"):
        from mirepoix_lab.triton.repository import RECORD, opened

    if not (folder / RECORD).exists():
        raise InvalidInputError(f"`mirepoix triton write` has written nothing into {folder}")
    with opened(folder) as repository:
        removed = repository.prune(keep)
    _show_removed(removed, as_json)
    if not removed:
        note("There is nothing to remove.")


def _show_removed(names: list[str], as_json: bool) -> None:
    for name in names:
        emit(as_json, {"model": name, "change": "removed"}, f"removed    {name}")
