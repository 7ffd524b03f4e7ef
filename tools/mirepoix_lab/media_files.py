"""Tells photos, videos and sounds apart in a folder, by their names."""

import os
from collections.abc import Collection
from pathlib import Path

from mirepoix.errors import InvalidInputError

PHOTOS = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif", ".bmp", ".gif"}
    | {".tif", ".tiff"}
)
VIDEOS = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp", ".ts", ".mpg"})
PICTURES = PHOTOS | VIDEOS
SOUNDS = frozenset(
    {".wav", ".ogg", ".oga", ".opus", ".mp3", ".flac", ".m4a", ".aac", ".aiff", ".aif", ".wma"}
)
MAX_FILE_BYTES = 1 << 30


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, in name order, without hidden files."""
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not is_hidden(name)]
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return sorted(file for file in found if file.suffix.lower() in suffixes)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def read(file: Path) -> bytes:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise InvalidInputError("the file is over the limit of 1 GiB")
        return file.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"cannot read it: {error.strerror}") from error
