"""What a kitchen is protected against, and which missing sensor would add what."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from mirepoix.v1.status_pb2 import KitchenStatus, Protection, SensorStatus
from mirepoix_guard.pulses import CAMERA, MICROPHONE, is_installed
from mirepoix_guard.state import KitchenState
from mirepoix_guard.wording import sensor_name


class _Part(NamedTuple):
    kinds: tuple[str, ...]
    """Any one of these does."""
    advice: str
    protects: bool = True
    head: str = ""
    """The one without which its camera or microphone tells the guard nothing."""


_HAZARDS = {
    "pan-overheating": [
        _Part(("pan-temperature",), "A pan thermometer would warn minutes before oil ignites.")
    ],
    "unattended-cooking": [
        _Part(
            ("pan-temperature", "hob-power", "oven-temperature", "oven-power"),
            "A power meter on the hob, or a pan thermometer, would show that the heat is on.",
        ),
        _Part(
            ("occupancy", CAMERA),
            "An occupancy sensor or a camera would allow shorter timers, and fewer false alarms.",
            protects=False,
            head="person-seen",
        ),
    ],
    "fire": [_Part((CAMERA,), "A camera would see flames.", head="fire-seen")],
    "smoke": [
        _Part(
            ("smoke", "smoke-alarm", MICROPHONE),
            "A connected smoke detector would report smoke, and a microphone would hear any other.",
            head="fire-heard",
        )
    ],
    "air-temperature": [
        _Part(("air-temperature", "heat-alarm"), "An air thermometer would feel a fire's heat.")
    ],
    "carbon-monoxide": [
        _Part(
            ("carbon-monoxide", "carbon-monoxide-alarm"),
            "A carbon monoxide sensor or detector would catch fumes from burning fuel.",
        )
    ],
    "fuel-gas": [_Part(("fuel-gas", "gas-alarm"), "A gas detector would catch a leak.")],
    "water-leak": [_Part(("water-leak",), "A leak detector would catch water on the floor.")],
}

Sensors = tuple[tuple[str, str, str, str], ...]


def sensors_of(state: KitchenState) -> Sensors:
    """Each one's name, place, kind and fault. Quick to compare."""
    return tuple(
        (sensor_name(each.source, each.sensor) or each.kind, each.place, each.kind, each.fault)
        for each in state.pulses.values()
        if is_installed(each)
    )


def status_of(kitchen: str, sensors: Sensors) -> KitchenStatus:
    listed = [
        SensorStatus(name=name, place=place, kind=kind, fault=fault)
        for name, place, kind, fault in sorted(sensors)
    ]
    protections = [_protection(hazard, parts, listed) for hazard, parts in _HAZARDS.items()]
    return KitchenStatus(kitchen=kitchen, protections=protections, sensors=listed)


def with_heads(status: KitchenStatus, heads: Collection[str], why: str) -> KitchenStatus:
    """The cover when only `heads` work. The guard itself cannot know, as it holds no model."""
    narrowed = KitchenStatus()
    narrowed.CopyFrom(status)
    for each in narrowed.protections:
        parts = _HAZARDS.get(each.hazard, [])
        if any(part.head and part.head not in heads for part in parts):
            left = [part if part.head in ("", *heads) else _headless(part, why) for part in parts]
            each.CopyFrom(_protection(each.hazard, left, list(status.sensors)))
    return narrowed


def _headless(part: _Part, why: str) -> _Part:
    [media] = {CAMERA, MICROPHONE} & set(part.kinds)
    return part._replace(
        kinds=tuple(kind for kind in part.kinds if kind != media),
        advice=f"{part.advice} But a {media} needs the head '{part.head}', {why}.",
    )


def _protection(hazard: str, parts: Iterable[_Part], sensors: list[SensorStatus]) -> Protection:
    names: list[str] = []
    advice = []
    for part in parts:
        there = [each for each in sensors if each.kind in part.kinds]
        if working := [each.name for each in there if not each.fault]:
            names += working if part.protects or names else []
        else:
            advice.append(
                f"Fix '{there[0].name}': it is {there[0].fault}." if there else part.advice
            )
    return Protection(hazard=hazard, sensors=names, advice=" ".join(advice))
