"""Short names for files' contents."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from mirepoix.errors import PreconditionError


def weights_beside(onnx_file: Path) -> list[Path]:
    """Exporters put large weights beside the file, under one of these names."""
    beside = (Path(f"{onnx_file}{ending}") for ending in (".data", "_data"))
    return list(filter(Path.exists, beside))


def digest_of(files: Iterable[Path], *, start: bytes = b"", named: bool = False) -> str:
    digest = hashlib.sha256(start)
    for path in files:
        digest.update(path.name.encode() if named else b"")
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise PreconditionError(f"cannot read {path}: {error.strerror}") from error
    return digest.hexdigest()[:12]
