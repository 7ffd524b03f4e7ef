"""A folder that running Tritons poll. Every change to it is one rename."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from filelock import FileLock
from google.protobuf import text_format

from mirepoix.errors import PreconditionError

if TYPE_CHECKING:
    from mirepoix_lab.triton.models import Model

CONFIG = "config.pbtxt"
RECORD = ".mirepoix-writes.json"
PARTIAL = ".mirepoix-partial"
PYTHON_MODEL = Path(__file__).with_name("python_model.py")

Change = Literal["added", "updated", "unchanged"]


@contextmanager
def opened(folder: Path) -> Iterator["Repository"]:
    """Made if it is not there, and locked against other writers."""
    with ExitStack() as cleanup:
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            cleanup.enter_context(FileLock(folder / ".mirepoix-lock"))
            _tidy(folder)
        cleanup.callback(_tidy, folder)
        yield Repository(folder)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PreconditionError(f"cannot write into {folder}: {error.strerror}") from error


def _tidy(folder: Path) -> None:
    for each in folder.glob(f"{PARTIAL}*"):
        shutil.rmtree(each) if each.is_dir() else each.unlink()


class Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._record = folder / RECORD

    def write(self, models: Sequence["Model"]) -> Iterator[tuple["Model", Change]]:
        names = sorted(each.config.name for each in models)
        with _writing(self._folder):
            # First, so that what an interrupted write leaves can be pruned.
            self._remember([*(each for each in self._writes() if each != names), names])
            for model in models:
                yield model, self._put(model)

    def prune(self, keep: int) -> list[str]:
        """Remove the models that only writes before the last `keep` different ones had."""
        writes = self._writes()
        kept = writes[-keep:]
        old = {name for each in writes for name in each}.difference(*kept)
        removed = [each.name for each in sorted(self._folder.iterdir()) if each.name in old]
        with _writing(self._folder):
            for name in removed:
                shutil.rmtree((self._folder / name).rename(self._folder / PARTIAL))
            self._remember(kept)
        return removed

    def _put(self, model: "Model") -> Change:
        final = self._folder / model.config.name
        texts = {CONFIG: text_format.MessageToBytes(model.config)}
        if model.config.backend == "python":
            texts = {"1/model.py": PYTHON_MODEL.read_bytes(), **texts}
        if final.exists():
            # Its name fixes its weights. Triton reloads a model if any file of it is touched.
            replaced = [self._replace(final / name, text) for name, text in texts.items()]
            return "updated" if any(replaced) else "unchanged"
        # Triton takes any folder for a model, even a hidden one. So the slow copying is done
        # into loose files, and the folder that gathers them lasts only an instant.
        files = {f"1/{name}": each for name, each in model.files().items()} | texts
        loose = {name: self._loose(each, at) for at, (name, each) in enumerate(files.items())}
        partial = self._folder / PARTIAL
        (partial / "1").mkdir(parents=True)
        for name, file in loose.items():
            file.rename(partial / name)
        partial.rename(final)
        return "added"

    def _loose(self, content: Path | bytes, number: int = 0) -> Path:
        file = self._folder / f"{PARTIAL}-{number}"
        with file.open("wb") as out:
            with content.open("rb") if isinstance(content, Path) else BytesIO(content) as given:
                shutil.copyfileobj(given, out)
            out.flush()
            # Or a power cut could leave empty weights under a name that is never written again.
            os.fsync(out.fileno())
        return file

    def _replace(self, file: Path, content: bytes) -> bool:
        if file.exists() and file.read_bytes() == content:
            return False
        self._loose(content).replace(file)
        return True

    def _writes(self) -> list[list[str]]:
        """The models of each, the latest last."""
        return json.loads(self._record.read_bytes()) if self._record.exists() else []

    def _remember(self, writes: list[list[str]]) -> None:
        self._replace(self._record, json.dumps(writes, indent=1).encode())
