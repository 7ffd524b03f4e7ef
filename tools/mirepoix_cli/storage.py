"""`mirepoix migrate`, `mirepoix backup` and `mirepoix restore`"""

import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from mirepoix import paths
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix_cli.common import Json, SettingsFile, emit, settings_for_command, warn
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.bus import Bus
    from mirepoix.settings import Settings
    from mirepoix.storage import Storage

_PIPE = Path("-")


def migrate(
    wait_s: Annotated[
        float, typer.Option(min=0, max=86_400, help="How long to wait for the database.")
    ] = 0,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Bring every service's tables up to date. Several may run at once, and beside servers."""
    from mirepoix.runner.retry import persist
    from mirepoix.storage import Storage
    from mirepoix_cli.backups.tables import installed_schemas

    settings, given_up = settings_for_command(settings_file), threading.Event()
    timer = threading.Timer(wait_s, given_up.set)
    timer.daemon = True
    timer.start()
    folder = paths.home() if settings.database.url else paths.made_home()
    with closing(Storage(folder, settings.database)) as storage:
        for name, schema in installed_schemas().items():
            before, after = persist(partial(storage.migrate, schema), given_up)
            said = f"{name}: migrated from {before or 'nothing'} to {after}"
            if before == after:
                known = after in schema.revisions
                state = "up to date" if known else "a later release's, which this one can use"
                said = f"{name}: {after}, {state}"
            emit(as_json, {"service": name, "before": before, "revision": after}, said)


def backup(
    file: Annotated[Path, typer.Argument(help="The file to write. - is standard output.")],
    replace: Annotated[bool, typer.Option("--replace", help="Write over that file.")] = False,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Copy all stored data into one private file. Servers may keep running."""
    from mirepoix.storage import FILE_NAME
    from mirepoix_cli.backups.archive import write_backup

    settings = settings_for_command(settings_file)
    if file == _PIPE and (as_json or sys.stdout.isatty()):
        raise InvalidInputError("with -, send standard output to a file, and leave out --json")
    if file != _PIPE and file.exists() and not file.is_file():
        raise InvalidInputError(f"{file} is not a file. Give a name such as kitchen.zip")
    if file != _PIPE and os.path.lexists(file) and not replace:
        raise InvalidInputError(f"{file} exists. To write over it, add --replace")
    if not (settings.database.url or (paths.home() / FILE_NAME).exists()):
        raise PreconditionError(f"nothing is stored in {paths.home()}, and database.url is not set")
    own_settings = settings_file or paths.home() / "mirepoix.yaml"
    with _stored(settings) as (storage, bus), _written(file) as stream:
        counts = write_backup(stream, storage, bus, own_settings)
    if file == _PIPE:
        note(f"Backed up. {_summary(counts)}.")
    else:
        fields = {"file": str(file), "size_bytes": file.stat().st_size, "rows": counts}
        emit(as_json, fields, f"Backed up to {file}. {_summary(counts)}.")
    if settings.models.trained:
        warn(f"Your models, in {settings.models.trained}, are not in it. Copy that folder too.")


def restore(
    file: Annotated[Path, typer.Argument(help="From `mirepoix backup`. - is standard input.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Delete whatever is stored here now.")
    ] = False,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Put a backup's data into this home, or this database and Kafka. Stop the servers first."""
    from mirepoix_cli.backups.archive import Backup
    from mirepoix_cli.gateways import running_server

    settings = settings_for_command(settings_file)
    if client := running_server(None):
        with client:
            raise PreconditionError(f"a server is running in {paths.home()}. Stop it first")
    with _read(file) as stream:
        found = Backup(stream, str(file))
        with _stored(settings) as (storage, bus):
            counts = found.restore(storage, bus, replace=replace)
        placed = found.restore_settings(paths.home(), as_own=not settings_file)
    said = f"Restored as of {found.time:%Y-%m-%d %H:%M} UTC. {_summary(counts)}."
    if placed:
        unused = "" if placed.name == "mirepoix.yaml" else ". Copy what you need from there"
        said += f"\nIts settings are in {placed}{unused}."
    fields = {"time": found.time.isoformat(), "rows": counts, "settings": placed and str(placed)}
    emit(as_json, fields, said)


@contextmanager
def _stored(settings: "Settings") -> Iterator[tuple["Storage", "Bus"]]:
    from mirepoix.runner.server import open_host
    from mirepoix.storage import Storage

    no_retries = threading.Event()
    no_retries.set()
    with (
        open_host(settings, no_retries) as host,
        closing(Storage(paths.home(), settings.database)) as storage,
    ):
        yield storage, host.bus


@contextmanager
def _written(file: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it takes its name only when it is whole."""
    try:
        if file == _PIPE:
            yield sys.stdout.buffer
            return
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
            unfinished = Path(folder, "unfinished")
            unfinished.touch(0o600)
            with unfinished.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            unfinished.replace(file)
    except OSError as error:
        raise PreconditionError(f"cannot write {file}: {error.strerror}") from error


@contextmanager
def _read(file: Path) -> Iterator[IO[bytes]]:
    """It is read twice, so a pipe is first copied into the home folder."""
    try:
        if file == _PIPE:
            with tempfile.TemporaryFile(dir=paths.made_home()) as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
                yield copy
        else:
            with file.open("rb") as stream:
                yield stream
    except OSError as error:
        raise PreconditionError(f"cannot restore {file}: {error.strerror}") from error


def _summary(counts: Mapping[str, int]) -> str:
    names = {
        "kitchens": "kitchens set up",
        "households": "households",
        "recipes": "recipes",
        "incidents": "incidents",
        "taught_photos": "taught photos",
    }
    parts = [f"{said}: {counts[name]:,}" for name, said in names.items() if counts.get(name)]
    return "; ".join([*parts, f"rows in all: {sum(counts.values()):,}"]).capitalize()
