"""Forgets sensors that were removed, or that a mapping now ignores or takes for something else."""

from collections.abc import Callable

from msgspec.structs import replace

from mirepoix.kitchens.index import MappingIndex
from mirepoix.names import folded
from mirepoix.readings.quantities import name_of
from mirepoix_guard.state import KitchenState, sensor_key
from mirepoix_guard.wording import sensor_name

IsGone = Callable[[str, str, str, str], bool]
"""Takes a sensor's source, name, place and kind. The kind is empty where it is not known."""


def named(name: str) -> IsGone:
    def is_gone(source: str, sensor: str, place: str, kind: str) -> bool:
        names = source, sensor_name(source, sensor) or kind
        return bool(name) and folded(name) in map(folded, names)

    return is_gone


def remapped(index: MappingIndex) -> IsGone:
    def is_gone(source: str, sensor: str, place: str, kind: str) -> bool:
        if not sensor or (claim := index.find(source, sensor)) is None:
            return False
        mapping = claim.mapping
        changed = bool(mapping.quantity and kind) and name_of(mapping.quantity) != kind
        return mapping.ignore or changed or mapping.place not in ("", place)

    return is_gone


def retire(state: KitchenState, is_gone: IsGone) -> KitchenState:
    """Their incidents clear at the next step, as nothing then holds them open."""
    gone = {
        key
        for key, each in state.pulses.items()
        if is_gone(each.source, each.sensor, each.place, each.kind)
    }
    for key in state.switches.keys() - state.pulses.keys():  # Batteries have no pulse.
        source, place, sensor, *_ = key.split("\n")
        if is_gone(source, sensor, place, ""):
            gone.add(key)
    if not gone:
        return state
    return replace(
        state,
        tracks={
            key: each
            for key, each in state.tracks.items()
            if sensor_key(each.source, each.place, each.sensor) not in gone
        },
        switches={key: each for key, each in state.switches.items() if key not in gone},
        pulses={key: each for key, each in state.pulses.items() if key not in gone},
        heats={key: each for key, each in state.heats.items() if key not in gone},
    )
