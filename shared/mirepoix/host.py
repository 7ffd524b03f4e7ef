"""What a process lends to the plugins that it runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from mirepoix.bus import Bus
from mirepoix.connections import HomeAssistantSettings, MqttSettings
from mirepoix.database_settings import DatabaseSettings
from mirepoix.inference import Inference
from mirepoix.kitchens import Kitchens
from mirepoix.weights import Weights


@dataclass(frozen=True)
class Host:
    bus: Bus
    inference: Inference
    storage: Path | None = None
    """The folder for stored data. None in a replay, which must leave no trace."""
    clock: Callable[[], float] = time.time
    """Unix time. A replay sets its own, so never read the wall clock directly."""
    kitchens: Kitchens = field(default_factory=Kitchens)
    mqtt: MqttSettings = field(default_factory=MqttSettings)
    home_assistant: HomeAssistantSettings = field(default_factory=HomeAssistantSettings)
    """A replay has neither connection, so it can operate nothing."""
    weights: Weights = field(default_factory=Weights)
    database: DatabaseSettings = field(default_factory=DatabaseSettings)
