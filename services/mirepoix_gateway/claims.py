"""Keeps a token of some kitchens from taking other kitchens' sensors."""

from collections.abc import Iterable

from mirepoix.errors import DeniedError
from mirepoix.names import folded
from mirepoix.v1.kitchen_pb2 import FieldMapping, Kitchen


class Claims:
    """Which kitchen each device's field goes to now, by the mapper's order of precedence."""

    def __init__(self, kitchens: Iterable[Kitchen]) -> None:
        self._owners: dict[str, dict[str, str]] = {}
        for kitchen in kitchens:
            for mapping in kitchen.mappings:
                fields = self._owners.setdefault(folded(mapping.device), {})
                fields[folded(mapping.field)] = kitchen.name

    def check_covered(self, kitchen: Kitchen) -> None:
        for mapping in kitchen.mappings:
            if self._takes_from(mapping) != {kitchen.name}:
                raise DeniedError(
                    f"kitchen {kitchen.name!r}: device {mapping.device!r} is not yet its own, "
                    "and only a token for every kitchen may claim a device"
                )

    def _takes_from(self, mapping: FieldMapping) -> set[str | None]:
        """Who now gets the readings that this mapping would get. None stands for nobody."""
        device, field = folded(mapping.device), folded(mapping.field)
        stem = device.removesuffix("*")
        wider = [f"{stem[:length]}*" for length in range(len(stem), -1, -1)]
        # A closer mapping of one field keeps that field, whoever maps the rest of the device.
        decided = set() if field else self._owners.get(device, {}).keys() - {""}
        owners: set[str | None] = set()
        for pattern in dict.fromkeys([device, *wider]):
            fields = self._owners.get(pattern, {})
            if not field:
                owners |= {fields[name] for name in fields.keys() - decided}
                decided |= fields.keys()
            if owner := fields.get(field) or fields.get(""):
                return owners | {owner}
        return owners | {None}
