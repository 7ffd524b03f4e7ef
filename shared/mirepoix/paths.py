"""Where stored data and cached models live."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """Stored data and the settings file."""
    return Path(os.environ.get("MIREPOIX_HOME") or platformdirs.user_data_dir("mirepoix"))


def cache() -> Path:
    """Exported models, which can always be made again."""
    return Path(os.environ.get("MIREPOIX_CACHE") or platformdirs.user_cache_dir("mirepoix"))
