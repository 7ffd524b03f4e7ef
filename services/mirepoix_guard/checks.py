"""Which limits apply to which quantity, and how a breach is put into words."""

from collections.abc import Callable
from dataclasses import dataclass

from mirepoix.v1 import observation_pb2 as pb
from mirepoix_guard.settings import GuardSettings, Limit, Limits
from mirepoix_guard.wording import (
    GAS_ADVICE,
    LEAVE,
    MONOXIDE_ADVICE,
    duration,
    exact_duration,
    where,
)


@dataclass(frozen=True)
class Check:
    kind: str
    quantity: pb.Quantity.ValueType
    limits: Callable[[GuardSettings], Limits | None]
    setting: str
    watches: str
    statement: str
    unit: str
    decimals: int
    warning: str
    critical: str

    def stated(self, level: float, place: str) -> str:
        return f"{self.statement.format(where=where(place))} {level:.{self.decimals}f} {self.unit}"

    def rule(self, limit: Limit) -> str:
        held = f" for {exact_duration(limit.hold_s)}" if limit.hold_s else ""
        return f"{self.watches} {limit.level:g} {self.unit} or more{held}"

    def reason(self, level: float, limit: Limit, place: str) -> str:
        reason = self.stated(level, place)
        if limit.hold_s >= 10:
            reason += f", and has been over {limit.level:g} for {duration(limit.hold_s)}."
        else:
            reason += f"; the limit is {limit.level:g}."
        return f"{reason} {self.critical if limit.severity == 'critical' else self.warning}"


CHECKS = {
    "pan": Check(
        "pan-overheating",
        pb.QUANTITY_PAN_TEMPERATURE,
        lambda settings: settings.pan,
        "guard.pan.limits",
        "a pan at",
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
        "guard.smoke.limits",
        "smoke at",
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
        "guard.air.limits",
        "air at",
        "The air{where} is at",
        "°C",
        0,
        "That is too hot for a room: go and look.",
        LEAVE,
    ),
    "air-rise": Check(
        "air-temperature",
        pb.QUANTITY_AIR_TEMPERATURE,
        lambda settings: settings.air_rise,
        "guard.air_rise.limits",
        "air heating by",
        "The air{where} is heating by",
        "°C a minute",
        1,
        "A fire heats a room this fast: go and look.",
        LEAVE,
    ),
    "gas": Check(
        "fuel-gas",
        pb.QUANTITY_FUEL_GAS,
        lambda settings: settings.gas,
        "guard.gas.limits",
        "fuel gas at",
        "Fuel gas{where} is at",
        "% of its explosive limit",
        1,
        "Check that no burner is open and unlit, and air the room.",
        GAS_ADVICE,
    ),
    "monoxide": Check(
        "carbon-monoxide",
        pb.QUANTITY_CARBON_MONOXIDE,
        lambda settings: None,  # It is judged by its dose.
        "",
        "carbon monoxide at",
        "Carbon monoxide{where} is at",
        "ppm",
        0,
        MONOXIDE_ADVICE,
        MONOXIDE_ADVICE,
    ),
}

BY_QUANTITY = {
    check.quantity: [name for name, other in CHECKS.items() if other.quantity == check.quantity]
    for check in CHECKS.values()
}
