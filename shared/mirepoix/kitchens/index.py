"""Finds the mapping of a device's field."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from mirepoix.names import folded
from mirepoix.v1.kitchen_pb2 import FieldMapping, Kitchen

LITERAL_STAR = r"\*"
MAX_REMEMBERED, MAX_REMEMBERED_BYTES = 100_000, 100

Key = tuple[str, bool, str]
"""A device's name, whether any ending may follow it, and a field. Folded."""
_Level = dict[str, FieldMapping]
"""The mappings of one key, by kitchen."""


class Claim(NamedTuple):
    kitchen: str
    mapping: FieldMapping


def is_pattern(device: str) -> bool:
    return device.endswith("*") and not device.endswith(LITERAL_STAR)


def key_of(mapping: FieldMapping) -> Key:
    pattern = is_pattern(mapping.device)
    name = mapping.device[:-1] if pattern else mapping.device
    return folded(name.replace(LITERAL_STAR, "*")), pattern, folded(mapping.field)


class MappingIndex:
    """Mappings by device and field, in any letter case."""

    def __init__(self, kitchens: Iterable[Kitchen]) -> None:
        self._mappings: dict[Key, _Level] = {}
        for kitchen in kitchens:
            for mapping in kitchen.mappings:
                self._mappings.setdefault(key_of(mapping), {})[kitchen.name] = mapping
        self._stems = sorted({len(name) for name, pattern, _ in self._mappings if pattern})[::-1]
        self._remembered: dict[tuple[str, str, str, int], Sequence[Claim]] = {}

    def find(self, device: str, field: str) -> Claim | None:
        """For the index of one kitchen."""
        return next(iter(self.claims(device, field)), None)

    def claims(
        self, device: str, field: str, default: str = "", allowed: Sequence[str] = ()
    ) -> Sequence[Claim]:
        """The closest among the allowed kitchens. Two, if a tie is not settled by `default`."""
        question = device, field, default, hash(tuple(allowed))
        if (claims := self._remembered.get(question)) is None:
            claims = self._search(device, field, default, allowed)
            if len(self._remembered) >= MAX_REMEMBERED:
                self._remembered.clear()
            if (
                self._mappings
                and len(f"{device}{field}{default}".encode(errors="replace"))
                <= MAX_REMEMBERED_BYTES
            ):
                self._remembered[question] = claims
        return claims

    def _search(self, device: str, field: str, default: str, allowed: Sequence[str]) -> list[Claim]:
        device, field = folded(device), folded(field)
        names = [(device, False), *((device[:length], True) for length in self._stems)]
        if allowed and default not in allowed:
            default = ""
        levels: list[_Level] = []
        owners: list[str] = []
        for name, pattern in names:
            one, whole = (self._mappings.get((name, pattern, part), {}) for part in (field, ""))
            if not one and not whole:
                continue
            levels += one, whole
            if not owners and default in whole and not whole[default].ignore:
                owners = [default]  # Next door's device of this name may be mapped in more detail.
            owners = owners or _owners(one, default, allowed) or _owners(whole, default, allowed)
        return [Claim(owner, _merged(levels, owner)) for owner in owners]


def _owners(level: _Level, default: str, allowed: Sequence[str]) -> list[str]:
    if default in level:
        return [default]
    rivals = [name for name in dict.fromkeys(allowed) if name in level] if allowed else level
    wanting = list(islice((name for name in rivals if not level[name].ignore), 2))
    if default:  # No kitchen may silence what comes for another.
        return wanting
    return list(islice(rivals, 2 if wanting else 1))


def _merged(levels: list[_Level], kitchen: str) -> FieldMapping:
    """Each of place, quantity and unit is from the kitchen's closest mapping that sets it."""
    own = [level[kitchen] for level in levels if kitchen in level]
    if len(own) == 1:
        return own[0]
    merged = FieldMapping()
    for mapping in reversed(own):
        merged.MergeFrom(mapping)
    merged.field, merged.ignore = own[0].field, own[0].ignore
    return merged
