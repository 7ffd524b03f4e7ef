"""What a breakdown is made with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mirepoix.host import Host


@dataclass(frozen=True)
class Means:
    host: Host
    folders: Mapping[Any, Path]
    """The setting `models.folders`."""
    check: Callable[[], None] = lambda: None
    """Called between steps. It raises if the work must make way for an alert's."""
