"""Each kitchen's set-up: from the settings file, or from the API, which takes precedence."""

from collections.abc import Iterable, Mapping
from typing import Any

from mirepoix.bus import Table
from mirepoix.v1.kitchen_pb2 import Kitchen


class Kitchens:
    """Safe to share between threads. Never change a `Kitchen` that it gives."""

    def __init__(
        self,
        configured: Iterable[Kitchen] = (),
        managed: Table | None = None,
        default_limits: Mapping[str, Any] | None = None,
    ) -> None:
        self.configured = {kitchen.name: kitchen for kitchen in configured}
        self.default_limits = default_limits or {}
        """The settings' `guard` section, over which each kitchen's limits are laid."""
        self._managed = managed
        self._merged: tuple[object, Mapping[str, Kitchen]] = None, self.configured

    def all(self) -> Mapping[str, Kitchen]:
        """The same object until something changes."""
        seen, merged = self._merged
        if self._managed and (rows := self._managed.rows()) is not seen:
            merged = {**self.configured, **rows}
            self._merged = rows, merged
        return merged

    def get(self, name: str) -> Kitchen:
        return self.all().get(name) or Kitchen(name=name)
