"""`mirepoix teach`: a kitchen's own dishes and ingredients."""

import copy
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mirepoix import paths
from mirepoix.errors import InvalidInputError, needs_extra
from mirepoix_cli.common import (
    SERVER_TIMEOUT_S,
    Json,
    Model,
    Server,
    SettingsFile,
    check_models,
    emit,
    inference_for,
    models_for,
    printable,
    settings_for_command,
)
from mirepoix_cli.policies import FIRST_KITCHEN
from mirepoix_lab.datasets import class_folders, other_names
from mirepoix_lab.media_files import PICTURES, files_under, read
from mirepoix_lab.progress import note, track

if TYPE_CHECKING:
    from mirepoix.client import Client
    from mirepoix.settings import Settings
    from mirepoix.v1.classification_service_pb2 import DishLesson, TaughtLabel
    from mirepoix_lab.local import LocalModels, Models

app = typer.Typer(no_args_is_help=True, help="Teach a kitchen its own dishes and ingredients.")

Kitchen = Annotated[str, typer.Option(metavar="NAME", help="Whose dishes they are.")]
Kind = Annotated[
    str, typer.Option(metavar="KIND", help="dish, ingredient or scene. By default, by the name.")
]
PHOTOS_A_CALL = 100
BYTES_A_CALL = 15 * 1024 * 1024

_Lessons = Sequence[tuple["DishLesson", Sequence[Path]]]


@app.command()
def add(
    name: Annotated[str, typer.Argument(help="The label, such as 'Gran's dumplings'.")],
    photos: Annotated[
        list[Path] | None, typer.Argument(exists=True, help="Photos, or folders of them.")
    ] = None,
    also: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name, in English or Chinese. May be repeated."),
    ] = None,
    kind: Kind = "",
    kitchen: Kitchen = FIRST_KITCHEN,
    model: Model = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Teach one thing, from its names and about five photos. Small copies of them are stored."""
    from mirepoix.v1.classification_service_pb2 import DishLesson

    if not photos and Path(name).is_dir():
        raise InvalidInputError(f"give a name before the photos, or use `teach folder {name}`")
    files = [
        file
        for each in photos or ()
        for file in (files_under(each, PICTURES) if each.is_dir() else [each])
    ]
    if photos and not files:
        raise InvalidInputError(f"{photos[0]} holds no photo")
    with teacher(server, settings_file, model) as client:
        lesson = DishLesson(name=name, other_names=also, kind=kind)
        _teach(client, kitchen, [(lesson, files)], as_json)


@app.command()
def folder(
    data: Annotated[Path, typer.Argument(metavar="FOLDER", help="One subfolder for each label.")],
    kind: Kind = "",
    kitchen: Kitchen = FIRST_KITCHEN,
    model: Model = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Teach each subfolder's photos under its name. Small copies of them are stored."""
    from mirepoix.v1.classification_service_pb2 import DishLesson

    files = defaultdict(list)
    for example in class_folders(data, PICTURES, "train"):
        files[example.label].append(example.file)
    more = other_names(data)
    lessons = [
        (DishLesson(name=name, other_names=more.get(name), kind=kind), each)
        for name, each in files.items()
    ]
    with teacher(server, settings_file, model) as client:
        _teach(client, kitchen, lessons, as_json)


@app.command("list")
def list_(
    kitchen: Kitchen = FIRST_KITCHEN,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Say what the kitchen has taught."""
    with teacher(server, settings_file) as client:
        _show(labels := client.taught(kitchen), as_json)
    if not labels:
        note(printable(f"The kitchen '{kitchen}' has taught nothing."))


@app.command()
def export(
    out: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty one.")],
    kitchen: Kitchen = FIRST_KITCHEN,
    server: Server = None,
    settings_file: SettingsFile = None,
) -> None:
    """Write the stored photos, a subfolder for each label, and the rest into taught.jsonl."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InvalidInputError(f"{out} is not an empty folder")
    with teacher(server, settings_file) as client:
        try:
            out.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name, content in exported_files(client, kitchen):
                (out / name).parent.mkdir(exist_ok=True)
                (out / name).write_bytes(content)
        except OSError as error:
            raise InvalidInputError(f"cannot write into {out}: {error.strerror}") from error
    note(printable(f"Wrote what '{kitchen}' has taught into {out}"))


@app.command()
def forget(
    names: Annotated[list[str] | None, typer.Argument(help="Labels.", show_default=False)] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every label.")] = False,
    kitchen: Kitchen = FIRST_KITCHEN,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Erase labels, with their photos and all that was learnt from them."""
    if bool(names) == everything:
        raise InvalidInputError("name the labels to forget, or give --all")
    with teacher(server, settings_file) as client:
        _show(client.forget_taught(kitchen, names or ()), as_json, "Forgot ")


def exported_files(client: "Client", kitchen: str) -> Iterator[tuple[str, bytes]]:
    """Each file's path within an export, and its bytes."""
    from mirepoix.vectors import unpack

    folders: dict[str, str] = {}
    lines: list[str] = []
    for stored in client.export_taught(kitchen):
        lesson = stored.lesson
        if lesson.name not in folders:
            # A label is a user's text, and must not choose the path.
            safe = re.sub(r'[\\/:*?"<>|]', "_", lesson.name).strip(". ")[:60] or "_"
            taken = safe.casefold() in map(str.casefold, [*folders.values(), "taught.jsonl"])
            folders[lesson.name] = f"{safe} {len(lines)}" if taken else safe
        line: dict[str, Any] = {"name": lesson.name}
        if lesson.photos:
            line["photo"] = f"{folders[lesson.name]}/{len(lines)}.jpg"
            yield line["photo"], lesson.photos[0]
        else:
            line |= {"other_names": list(lesson.other_names), "kind": lesson.kind}
        line |= {"encoder": stored.encoder.name, "vectors": unpack(stored.vectors).tolist()}
        lines.append(json.dumps(line, ensure_ascii=False) + "\n")
    yield "taught.jsonl", "".join(lines).encode()


@contextmanager
def teacher(
    server: str | None, settings_file: Path | None, model: Path | None = None
) -> Iterator["Client"]:
    """A named server, or else this process, on the home's stored data.

    A server that runs in that home follows at once, as another replica would.
    """
    from mirepoix.client import Client
    from mirepoix_cli.gateways import Direct

    settings = settings_for_command(settings_file, model, server)
    if server:
        with Client(server, timeout_s=SERVER_TIMEOUT_S) as client:
            yield client
        return

    class Here(Client):
        def __init__(self, models: "LocalModels") -> None:
            self._timeout_s = 0
            self._classification: Any = Direct(models.service("classification"))

    with _local(settings, paths.made_home()) as models:
        yield Here(models)


@contextmanager
def models_with_lessons(
    settings: "Settings", server: str | None, kitchen: str
) -> Iterator["Models"]:
    """As `models_for`. With a kitchen, and a home that has a database, they use what it taught."""
    has_database = settings.database.url or any(paths.home().glob("mirepoix.sqlite3"))
    stored = kitchen and not server and has_database
    with _local(settings, paths.home()) if stored else models_for(settings, server) as models:
        yield models


def _local(settings: "Settings", storage: Path) -> "closing[LocalModels]":
    with needs_extra("models", "this command"):
        from mirepoix_lab.local import LocalModels

    check_models(settings)
    return closing(LocalModels(settings, inference_for(settings), storage))


def _teach(client: "Client", kitchen: str, lessons: _Lessons, as_json: bool) -> None:
    response, sent = None, set()
    for batch, files in _batches(lessons):
        response = client.teach(kitchen, batch)
        sent |= {each.name.strip() for each in batch}
        for each in response.skipped:
            note(printable(f"Skipping {files[each.lesson_index][each.photo_index]}: {each.cause}"))
    if response is None:
        raise InvalidInputError("none of the files could be read")
    _show((each for each in response.labels if each.name in sent), as_json, "Taught ")
    if any(files for _, files in lessons):
        note(response.notice)


def _batches(lessons: _Lessons) -> Iterator[tuple[list["DishLesson"], list[list[Path]]]]:
    """As many photos as fit in a call, with the file that each came from."""
    batch: dict[int, tuple[DishLesson, list[Path]]] = {}
    count = size = 0
    alone: Sequence[Path | None] = [None]
    each_file = [(at, file) for at, (_, files) in enumerate(lessons) for file in files or alone]
    for at, file in track(each_file, "Teaching"):
        if (data := _photo(file) if file else b"") is None:
            continue
        if count == PHOTOS_A_CALL or size + len(data) > BYTES_A_CALL:
            yield [each for each, _ in batch.values()], [each for _, each in batch.values()]
            batch, count, size = {}, 0, 0
        lesson, files = batch.setdefault(at, (copy.copy(lessons[at][0]), []))
        if file:
            lesson.photos.append(data)
            files.append(file)
        count, size = count + 1, size + len(data)
    if batch:
        yield [each for each, _ in batch.values()], [each for _, each in batch.values()]


def _photo(file: Path) -> bytes | None:
    """One that is too large for a call is shrunk here."""
    try:
        if len(data := read(file)) <= BYTES_A_CALL:
            return data
        with needs_extra("models", "a photo of this size"):
            from mirepoix_classification.photos import small_copy
        return small_copy(data)
    except InvalidInputError as error:
        note(printable(f"Skipping {file}: {error}"))
        return None


def _show(labels: Iterable["TaughtLabel"], as_json: bool, done: str = "") -> None:
    for each in labels:
        others = list(each.other_names)
        fields = {"name": each.name, "other_names": others, "kind": each.kind}
        also = f" ({', '.join(others)})" if others else ""
        photos = f"{each.photos:,} photo{'s' * (each.photos != 1)}"
        text = f"{done}{each.name}{also}: {each.kind}, {photos}"
        emit(as_json, fields | {"photos": each.photos}, text)
