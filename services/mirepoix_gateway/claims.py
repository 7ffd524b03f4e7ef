"""Keeps a token of some kitchens from taking, silencing or contesting other kitchens' sensors."""

from collections.abc import Iterable

from mirepoix.errors import DeniedError
from mirepoix.kitchens.index import key_of
from mirepoix.v1.kitchen_pb2 import FieldMapping, Kitchen


class Claims:
    """Who maps what now. Its verdicts hold however each topic is bound, which it cannot see."""

    def __init__(self, kitchens: Iterable[Kitchen]) -> None:
        self._devices: dict[tuple[str, bool], dict[str, dict[str, FieldMapping]]] = {}
        for kitchen in kitchens:
            for mapping in kitchen.mappings:
                name, pattern, field = key_of(mapping)
                fields = self._devices.setdefault((name, pattern), {})
                fields.setdefault(field, {})[kitchen.name] = mapping

    def check_covered(self, kitchen: Kitchen) -> None:
        for mapping in kitchen.mappings:
            if not self._gains_nothing(kitchen.name, mapping):
                raise DeniedError(
                    f"kitchen {kitchen.name!r}: device {mapping.device!r} is not yet its own "
                    "alone, and only a token for every kitchen may claim a device"
                )

    def _gains_nothing(self, kitchen: str, mapping: FieldMapping) -> bool:
        """Whether a wider mapping of the kitchen covers this, with nobody else's in between."""
        name, pattern, field = key_of(mapping)
        device = name, pattern
        held = self._devices.get(device, {}).get(field, {}).get(kitchen)
        if held is not None and (mapping.ignore or not held.ignore):
            return True
        wider = [(name[:length], True) for length in range(len(name), -1, -1)]
        won: set[str] = set()
        for each in dict.fromkeys([device, *wider]):
            fields = self._devices.get(each, {})
            parts = [field, ""] if field else [*(fields.keys() - won - {""}), ""]
            if any(owner != kitchen for part in parts for owner in fields.get(part, ())):
                return False
            for part in parts:
                owners = fields.get(part, {})
                # To ignore a device is not to have it: it goes on to its topic's kitchen.
                if kitchen in owners and not owners[kitchen].ignore:
                    if part in (field, ""):
                        return True
                    won.add(part)
        return False
