"""`--column OLD=NEW`"""

from collections.abc import Mapping

from mirepoix.errors import InvalidInputError
from mirepoix.readings.units import plain_characters
from mirepoix_lab.replay.headings import Heading


def _folded(name: str) -> str:
    return plain_characters(name).strip().casefold()


class Renames:
    """Old names match in any letter case."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self._new = {_folded(old): new for old, new in given.items()}
        self._unused = {_folded(old): old for old in given}

    def find(self, *names: str) -> str | None:
        """The new heading, under the first of a sensor's names that has one."""
        for name in map(_folded, names if self._new else ()):
            if name in self._new:
                self._unused.pop(name, None)
                return self._new[name]
        return None

    def heading(self, old: str) -> str:
        if (new := self.find(old)) is None:
            return old
        only_a_unit = new and not Heading.of(new).name
        return f"{Heading.of(old).name} {new}" if only_a_unit else new

    def check_all_used(self) -> None:
        if self._unused:
            name = min(self._unused.values())
            raise InvalidInputError(f"it has no column or sensor named '{name}'")
