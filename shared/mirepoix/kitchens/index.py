"""Finds the mapping of a device's field."""

from collections.abc import Iterable
from typing import NamedTuple

from mirepoix.names import folded
from mirepoix.v1.kitchen_pb2 import FieldMapping, Kitchen


class Claim(NamedTuple):
    kitchen: str
    mapping: FieldMapping


class MappingIndex:
    """Mappings by device and field, in any letter case."""

    def __init__(self, kitchens: Iterable[Kitchen]) -> None:
        self._claims = {
            (folded(mapping.device), folded(mapping.field)): Claim(kitchen.name, mapping)
            for kitchen in kitchens
            for mapping in kitchen.mappings
        }
        stems = {len(device) - 1 for device, _ in self._claims if device.endswith("*")}
        self._stems = sorted(stems, reverse=True)

    def find(self, device: str, field: str) -> Claim | None:
        """The closest wins. A field's mapping takes its place from the device's, if it has none."""
        device = folded(device)
        names = [device, *(f"{device[:length]}*" for length in self._stems)]
        keys = ((name, part) for name in names for part in (folded(field), ""))
        claims = [claim for key in keys if (claim := self._claims.get(key))]
        if len(claims) < 2 or claims[0].mapping.place:
            return claims[0] if claims else None
        kitchen, closest = claims[0]
        places = (each.place for owner, each in claims if owner == kitchen and each.place)
        merged = FieldMapping(place=next(places, ""))
        merged.MergeFrom(closest)
        return Claim(kitchen, merged)
