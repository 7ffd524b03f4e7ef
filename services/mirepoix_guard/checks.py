"""Which limits apply to which quantity, and how a breach is put into words."""

from collections.abc import Callable
from dataclasses import dataclass

from mirepoix.v1 import observation_pb2 as pb
from mirepoix_guard.settings import GuardSettings, Limit, Limits


@dataclass(frozen=True)
class Check:
    kind: str
    quantity: pb.Quantity.ValueType
    limits: Callable[[GuardSettings], Limits]
    statement: str
    unit: str
    decimals: int
    warning: str
    critical: str

    def reason(self, level: float, limit: Limit, place: str) -> str:
        where = f" ({place})" if place else ""
        reason = f"{self.statement.format(where=where)} {level:.{self.decimals}f} {self.unit}"
        if limit.hold_s >= 10:
            reason += f", and has been over {limit.level:g} for {_duration(limit.hold_s)}."
        else:
            reason += f"; the limit is {limit.level:g}."
        return f"{reason} {self.critical if limit.severity == 'critical' else self.warning}"


def _duration(length_s: float) -> str:
    return f"{length_s / 60:g} minutes" if length_s >= 120 else f"{length_s:g} seconds"


_LEAVE = "Treat it as a fire: get everyone out and call for help."

CHECKS = {
    "pan": Check(
        "pan-overheating",
        pb.QUANTITY_PAN_TEMPERATURE,
        lambda settings: settings.pan,
        "The pan{where} is at",
        "°C",
        0,
        "Turn the heat down.",
        "Oil can ignite from about 370 °C. Turn the heat off now, and use no water.",
    ),
    "smoke": Check(
        "smoke",
        pb.QUANTITY_SMOKE,
        lambda settings: settings.smoke,
        "Smoke{where} is at",
        "per metre",
        2,
        "Something may be burning: go and look.",
        "Something is burning. If you cannot stop it at once, get everyone out.",
    ),
    "air": Check(
        "air-temperature",
        pb.QUANTITY_AIR_TEMPERATURE,
        lambda settings: settings.air,
        "The air{where} is at",
        "°C",
        0,
        "That is too hot for a room: go and look.",
        _LEAVE,
    ),
    "air-rise": Check(
        "air-temperature",
        pb.QUANTITY_AIR_TEMPERATURE,
        lambda settings: settings.air_rise,
        "The air{where} is heating by",
        "°C a minute",
        1,
        "A fire heats a room this fast: go and look.",
        _LEAVE,
    ),
}

BY_QUANTITY = {
    check.quantity: [name for name, other in CHECKS.items() if other.quantity == check.quantity]
    for check in CHECKS.values()
}
