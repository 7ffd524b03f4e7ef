"""The guard's limits."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mirepoix.options import Options

PAN_CEILING_C = 320
"""Stove guards cut the power by here, and oil ignites from about 370 °C. No setting lifts it."""


class Limit(Options):
    level: float = Field(gt=0, description="In the quantity's standard unit.")
    hold_s: float = Field(
        0, ge=0, le=3600, description="How long readings must stay at or over it."
    )
    severity: Literal["notice", "warning", "critical"]


class Limits(Options):
    limits: tuple[Limit, ...] = Field(min_length=1)
    clear_below: float = Field(gt=0, description="An alert clears once readings stay under this.")

    @model_validator(mode="after")
    def _clears_under_every_limit(self) -> Self:
        if self.clear_below > min(limit.level for limit in self.limits):
            raise ValueError("clear_below must not be above the lowest limit")
        return self


class PanLimits(Limits):
    limits: tuple[Limit, ...] = Field(
        (
            # Searing runs at 250 °C, and a wok touches 280 °C for less than a minute.
            Limit(level=275, hold_s=60, severity="warning"),
            Limit(level=295, hold_s=2, severity="warning"),
        ),
        min_length=1,
    )
    clear_below: float = Field(260, gt=0, lt=PAN_CEILING_C)


class SmokeLimits(Limits):
    limits: tuple[Limit, ...] = Field(
        (
            # A smouldering fire is faint but lasts; cooking smoke passes.
            Limit(level=0.05, hold_s=300, severity="warning"),
            Limit(level=0.10, hold_s=20, severity="warning"),
            Limit(level=0.10, hold_s=300, severity="critical"),
            Limit(level=0.15, hold_s=30, severity="critical"),
            Limit(level=0.30, hold_s=2, severity="critical"),
        ),
        min_length=1,
    )
    clear_below: float = Field(0.04, gt=0)
    frying_allowance: float = Field(
        0.15, ge=0, le=0.3, description="Added to each level while someone fries at a safe heat."
    )


class AirLimits(Limits):
    limits: tuple[Limit, ...] = Field(
        (
            Limit(level=50, hold_s=10, severity="warning"),
            Limit(level=57, hold_s=2, severity="critical"),
        ),
        min_length=1,
    )
    clear_below: float = Field(45, gt=0)


class AirRiseLimits(Limits):
    limits: tuple[Limit, ...] = Field(
        (
            Limit(level=8.3, hold_s=2, severity="warning"),
            Limit(level=20, hold_s=2, severity="critical"),
        ),
        min_length=1,
    )
    clear_below: float = Field(4, gt=0)


class GasLimits(Limits):
    limits: tuple[Limit, ...] = Field(
        (
            # Lighting a burner lets a whiff go.
            Limit(level=5, hold_s=60, severity="warning"),
            Limit(level=10, hold_s=15, severity="critical"),
            Limit(level=25, hold_s=2, severity="critical"),
        ),
        min_length=1,
    )
    clear_below: float = Field(3, gt=0)


class Timer(Options):
    """How long heat may be on with no sign of anyone."""

    notice_s: float | None = Field(None, ge=60)
    warning_s: float = Field(ge=60, le=2 * 86_400)
    critical_s: float = Field(ge=60, le=2 * 86_400)

    @model_validator(mode="after")
    def _warns_first(self) -> Self:
        if self.critical_s < self.warning_s:
            raise ValueError("critical_s must not be less than warning_s")
        return self


def _minutes(warning: int, critical: int, notice: int | None = None) -> Timer:
    return Timer(notice_s=notice and 60 * notice, warning_s=60 * warning, critical_s=60 * critical)


class WatchedTimers(Options):
    """Where a camera or an occupancy sensor can tell that nobody is there."""

    frying: Timer = _minutes(10, 20)
    simmering: Timer = _minutes(60, 90)
    oven: Timer = _minutes(120, 240)
    hob_full: Timer = _minutes(25, 40, notice=15)
    hob_cycling: Timer = _minutes(45, 90)


class UnwatchedTimers(WatchedTimers):
    """Elsewhere, the cook may be right there. A meter alone has no pan limit to back it up."""

    frying: Timer = _minutes(45, 75)
    simmering: Timer = _minutes(180, 240)
    oven: Timer = _minutes(240, 360)
    hob_full: Timer = _minutes(35, 50, notice=20)
    hob_cycling: Timer = _minutes(135, 170, notice=45)


class Unattended(Options):
    watched: WatchedTimers = Field(WatchedTimers(), description="With a camera or occupancy.")
    unwatched: UnwatchedTimers = Field(UnwatchedTimers(), description="With neither.")
    heating_w: float = Field(150, gt=0, description="A hob or oven that draws this much is on.")
    person_score: float = Field(0.7, gt=0, lt=1, description="Score that counts as a person.")


class GuardSettings(Options):
    pan: PanLimits = Field(PanLimits(), description="In °C. 320 is critical whatever is set here.")
    smoke: SmokeLimits = Field(SmokeLimits(), description="In 1/m.")
    air: AirLimits = Field(AirLimits(), description="In °C.")
    air_rise: AirRiseLimits = Field(AirRiseLimits(), description="In °C a minute.")
    gas: GasLimits = Field(GasLimits(), description="In % of the lower explosive limit.")
    unattended: Unattended = Unattended()
    low_battery: float = Field(15, ge=0, le=80, description="In %.")
    fire_belief: float = Field(0.5, gt=0, lt=1, description="Combined belief that counts as fire.")
    fusion: Literal["adds", "decides", "off"] = Field(
        "adds", description="Whether learned fusion adds to the senses' fire beliefs, or decides."
    )
    fused_fire_score: float = Field(0.9, gt=0, lt=1, description="Fused score that counts as fire.")
    smoke_alarm_score: float = Field(0.6, gt=0, lt=1, description="Score that counts as an alarm.")
    clear_after_s: float = Field(60, ge=0, le=3600, description="Calm needed to clear an alert.")
