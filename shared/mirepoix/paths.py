"""Where stored data and cached models live."""

import os
from pathlib import Path

import platformdirs

from mirepoix.errors import PreconditionError


def home() -> Path:
    """Stored data and the settings file."""
    return Path(os.environ.get("MIREPOIX_HOME") or platformdirs.user_data_dir("mirepoix"))


def made_home() -> Path:
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise PreconditionError(f"cannot use {home()} as home: {error.strerror}") from error
    return home()


def cache() -> Path:
    """Exported models, which can always be made again."""
    return Path(os.environ.get("MIREPOIX_CACHE") or platformdirs.user_cache_dir("mirepoix"))
