"""What things are called in Triton's repository.

Each version of a network is a model of its own. Triton's numbered versions share one config, so
they could not differ in shape, and adding one would touch what running services use.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from mirepoix.errors import PreconditionError
from mirepoix.inference import Network

ASSETS = "assets"
"""The parameter of a model's config that names the model whose outputs are its files."""
ASSETS_INPUT = "unused"
"""Triton has no models without an input."""


def network_name(network: Network) -> str:
    name = f"{network.name}-{network.version}"
    if not is_plain(name):
        raise PreconditionError(
            f"'{name}' cannot be served: a network's name and version may hold only letters, "
            "digits, and . _ + -"
        )
    return name


def file_name(file: Path) -> str:
    """From its contents, as it lies elsewhere for whoever wrote the repository."""
    # Exporters put large weights beside the file, under one of these names.
    beside = (Path(f"{file}{ending}") for ending in (".data", "_data"))
    return f"onnx-{_digest([file, *filter(Path.exists, beside)])}"


def assets_name(files: Iterable[Path]) -> str:
    return f"{ASSETS}-{_digest(sorted(files), named=True)}"


def is_plain(name: str) -> bool:
    """Whether it can name nothing but a file in a folder."""
    return bool(re.fullmatch(r"\w[\w.+-]*", name))


def _digest(files: Iterable[Path], named: bool = False) -> str:
    digest = hashlib.sha256()
    for path in files:
        digest.update(path.name.encode() if named else b"")
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise PreconditionError(f"cannot read {path}: {error.strerror}") from error
    return digest.hexdigest()[:12]
