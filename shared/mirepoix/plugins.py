"""Plugins: classes found by entry point, and imported only when chosen.

A plugin is a class with a nested `Settings` class, built as `Plugin(settings, host)`. Its entry
point's group says which Protocol it follows, and the entry point's name is its name. The built-in
services, encoders, heads and fusion methods register the same way.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from mirepoix.errors import PreconditionError, needs_extra
from mirepoix.options import Options, suggestion, validate

if TYPE_CHECKING:
    from mirepoix.host import Host

PluginT = TypeVar("PluginT")

Choices = Mapping[str, Mapping[str, Any] | bool | None]
"""A setting that chooses plugins: each one's name, with its own settings or `false`."""


@dataclass(frozen=True)
class PluginGroup(Generic[PluginT]):
    """The plugins of one entry point group, all of which follow the Protocol `PluginT`."""

    group: str

    def names(self) -> list[str]:
        return sorted(entry_points(group=self.group).names)

    def settings(self, name: str, given: object, path: str) -> Options:
        """Check a plugin's section of the settings, which lies at `path`."""
        kind: type[Options] = self.load(name).Settings
        return validate(kind, given, path)

    def create(self, name: str, given: object, path: str, host: "Host") -> PluginT:
        return cast(PluginT, self.load(name)(self.settings(name, given, path), host))

    def package(self, name: str) -> tuple[str, str]:
        """The distribution that brings a plugin, and the licence that it states."""
        if (dist := self._find(name).dist) is None:
            return "", ""
        about = dist.metadata
        stated = about.get_all("License-Expression") or about.get_all("License") or [""]
        # Some packages give the licence's whole text.
        return dist.name, stated[0].strip().partition("\n")[0]

    def _find(self, name: str) -> EntryPoint:
        found = entry_points(group=self.group, name=name)
        if not found:
            raise PreconditionError(
                f"'{name}' is not installed in {self.group}. {suggestion(name, self.names())}"
            )
        return found[name]

    def load(self, name: str) -> Any:
        """The plugin's class."""
        entry = self._find(name)
        if entry.dist and entry.dist.name == "mirepoix":
            with needs_extra("models", f"'{name}'"):
                return entry.load()
        return entry.load()
