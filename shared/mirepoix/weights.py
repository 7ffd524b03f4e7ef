"""Weights that we or the user trained, and which of them a process may load.

Those named `sounds` are `sounds.safetensors` with their card, `sounds.json`.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from mirepoix.errors import PreconditionError

if TYPE_CHECKING:
    from numpy.typing import NDArray

SHIPPED = Path(__file__).parent / "shipped"

Tensors = Mapping[str, "NDArray[Any]"]


class About(BaseModel):
    """The part of a card that all have: how the weights were made, and how far to trust them."""

    format: Literal[1] = 1
    command: str = ""
    data: str = ""
    licence: str = ""
    non_commercial: bool = False
    """Some of the data is not licensed for commercial use, or states no licence."""
    scores: dict[str, Any] = {}
    limits: str = ""
    tuning: dict[str, Any] = Field(default={}, exclude_if=lambda record: not record)
    """The settings that `mirepoix tune` chose, and each of its trials."""


CardT = TypeVar("CardT", bound=About)


@dataclass(frozen=True)
class Weights:
    folder: Path | None = None
    """The user's own, which take the place of shipped ones with the same name."""
    non_commercial: bool = True
    stand_in: str = ""
    """An encoder that runs in place of the default, so that its shipped heads come first."""

    def folders(self, name: str) -> list[Path]:
        """Where they may be, in order. A shipped encoder with its own heads has its own folder."""
        return list(filter(None, (self.folder, SHIPPED, SHIPPED / name)))

    def find(self, name: str) -> Path | None:
        """The folder that holds them. None if there are none, or their licence leaves them out."""
        for folder in self.folders(name):
            if (folder / f"{name}.json").exists() and self.allows(folder, name):
                return folder
        return None

    def require(self, name: str) -> Path:
        if folder := self.find(name):
            return folder
        if Weights(self.folder).find(name):
            raise PreconditionError(
                f"the {name} weights were trained on non-commercial data, which the setting "
                "models.non_commercial leaves out"
            )
        raise PreconditionError(f"there are no {name} weights; `mirepoix train` writes them")

    def allows(self, folder: Path, name: str) -> bool:
        return self.non_commercial or not read_card(About, folder, name).non_commercial


def read_card(kind: type[CardT], folder: Path, name: str) -> CardT:
    with _reading(folder, name, ValidationError):
        return kind.model_validate_json((folder / f"{name}.json").read_bytes())


def read_tensors(folder: Path, name: str) -> Tensors:
    from safetensors import SafetensorError
    from safetensors.numpy import load

    with _reading(folder, name, SafetensorError):
        return load((folder / f"{name}.safetensors").read_bytes())


def version_of(folder: Path, name: str) -> str:
    with _reading(folder, name):
        return _version((folder / f"{name}.safetensors").read_bytes())


def version_once_written(tensors: Tensors) -> str:
    return _version(_serialised(tensors))


def write(folder: Path, name: str, card: About, tensors: Tensors) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.safetensors").write_bytes(_serialised(tensors))
    (folder / f"{name}.json").write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")


def _serialised(tensors: Tensors) -> bytes:
    from safetensors.numpy import save

    # `save` writes an array's memory as it lies, whatever its strides.
    return save({key: each.copy("C") for key, each in tensors.items()})


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


@contextmanager
def _reading(folder: Path, name: str, *faults: type[Exception]) -> Iterator[None]:
    expected: tuple[type[Exception], ...] = (OSError, *faults)
    try:
        yield
    except expected as error:
        raise PreconditionError(f"cannot read the {name} weights in {folder}: {error}") from error
