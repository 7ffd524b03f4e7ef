"""What a process lends to the plugins that it runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mirepoix.bus import Bus
from mirepoix.inference import Inference


@dataclass(frozen=True)
class Host:
    bus: Bus
    inference: Inference
    storage: Path | None = None
    """The folder for stored data. None in a replay, which must leave no trace."""
    clock: Callable[[], float] = time.time
    """Unix time. A replay sets its own, so never read the wall clock directly."""
