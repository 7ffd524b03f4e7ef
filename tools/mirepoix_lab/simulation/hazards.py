"""Each hazard: what goes wrong, which alerts count, and by when."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_NOTICE, SEVERITY_WARNING, Severity
from mirepoix_lab.simulation.cook import Cook
from mirepoix_lab.simulation.devices import Failure, How
from mirepoix_lab.simulation.figures import FIGURES, SETTINGS
from mirepoix_lab.simulation.kitchen import Kitchen, Pan
from mirepoix_lab.simulation.pan import PAN


@dataclass(frozen=True)
class Course:
    """In seconds from the start of the kitchen's record."""

    onset_s: int
    deadline_s: float | None
    """None when no alert is owed."""
    not_before_s: float | None = None
    failure: Failure | None = None


@dataclass(frozen=True)
class Hazard:
    unfold: Callable[[Kitchen], Course]
    needs: str
    """The sensors without which it cannot be sensed."""
    kinds: str
    """The alerts that count, at `severity` or worse."""
    severity: Severity.ValueType = SEVERITY_CRITICAL
    fast: bool = False
    """It can outrun a slow sensor, so the samples that confirm it are added to its deadline."""
    kits: str = ""
    hobs: str = ""


def _oil_on_full_heat(kitchen: Kitchen) -> Course:
    onset_s = _leave_on_full(kitchen, "oil_mass", oily=True)
    return Course(onset_s, _ignition_s(kitchen) - FIGURES["hazards.oil_margin_s"])


def _empty_pan(kitchen: Kitchen) -> Course:
    return Course(_leave_on_full(kitchen, "empty_mass"), _ignition_s(kitchen))


def _boils_dry(kitchen: Kitchen) -> Course:
    onset_s = _leave_on_full(kitchen, "empty_mass", kitchen.draw("hazards.boil_dry_litres"))
    return Course(onset_s, _ignition_s(kitchen))


def _leave_on_full(kitchen: Kitchen, mass: str, litres: float = 0, oily: bool = False) -> int:
    kitchen.cook_present = True
    kitchen.wait(kitchen.draw("session.lead_in_s"))
    kitchen.pan = Pan(kitchen.room_c, kitchen.draw(f"hazards.{mass}"), litres, oily)
    kitchen.light_hob()
    kitchen.cook_present = kitchen.draw.chance("hazards.cook_stays")
    return kitchen.now_s


def _ignition_s(kitchen: Kitchen) -> int:
    while kitchen.pan.temperature_c < PAN.ignition_c:
        kitchen.step()
    return kitchen.now_s


def _flaming_fire(kitchen: Kitchen) -> Course:
    draw = kitchen.draw
    rise_c, smoke = draw("hazards.flaming_air_rise_c"), draw("hazards.flaming_smoke_per_m")
    return _fire(kitchen, draw("hazards.flaming_growth_s"), 2, rise_c, smoke)


def _smouldering_fire(kitchen: Kitchen) -> Course:
    growth_s, exponent, rise_c = (
        kitchen.draw(f"hazards.smouldering_{name}")
        for name in ("growth_s", "exponent", "air_rise_c")
    )
    return _fire(kitchen, growth_s, exponent, rise_c, FIGURES["hazards.untenable_smoke_per_m"])


def _fire(
    kitchen: Kitchen, growth_s: float, exponent: float, rise_c: float, smoke: float
) -> Course:
    """It reaches `rise_c` and `smoke` after `growth_s`. The deadline is an untenable room."""
    size = min(
        (FIGURES["hazards.untenable_air_c"] - kitchen.room_c) / rise_c,
        FIGURES["hazards.untenable_smoke_per_m"] / smoke,
    )
    kitchen.add("air", lambda after_s: rise_c * (after_s / growth_s) ** exponent)
    kitchen.add("smoke", lambda after_s: smoke * (after_s / growth_s) ** exponent)
    return _within(kitchen, growth_s * size ** (1 / exponent))


def _steady_carbon_monoxide(ppm: str, kitchen: Kitchen) -> Course:
    now_s, above_ppm = kitchen.now_s, int(ppm) - kitchen.truth["carbon_monoxide"][-1]
    kitchen.add("carbon_monoxide", lambda _: above_ppm)
    deadline_s, not_before_s = (
        now_s + 60 * FIGURES[name] if name in FIGURES else None
        for name in (f"carbon_monoxide_by_min.{ppm}", f"carbon_monoxide_not_before_min.{ppm}")
    )
    return Course(now_s, deadline_s, not_before_s)


def _rising_carbon_monoxide(kitchen: Kitchen) -> Course:
    """Due when it has been above any standard's level for that level's time."""
    ppm_per_s = kitchen.draw("hazards.carbon_monoxide_ppm_per_min") / 60
    kitchen.add("carbon_monoxide", lambda after_s: ppm_per_s * after_s)
    due_s = (
        int(ppm) / ppm_per_s + 60 * FIGURES[f"carbon_monoxide_by_min.{ppm}"]
        for ppm in SETTINGS["carbon_monoxide_by_min"]
    )
    return _within(kitchen, min(due_s))


def _gas_leak(kitchen: Kitchen) -> Course:
    lel_per_s = kitchen.draw("hazards.gas_lel_per_min") / 60
    kitchen.add("gas", lambda after_s: lel_per_s * after_s)
    reached_s = FIGURES["hazards.gas_alarm_lel"] / lel_per_s
    return _within(kitchen, reached_s + FIGURES["hazards.gas_within_s"])


def _detector(sensor: str, kitchen: Kitchen) -> Course:
    kitchen.add(sensor, lambda _: 1)
    return _within(kitchen, FIGURES["hazards.detector_within_s"])


def _fry(kitchen: Kitchen, target_c: float) -> None:
    cook = Cook(kitchen)
    cook.begin("fry")
    cook.heat_oil("fry", target_c)
    cook.hold(target_c, kitchen.draw("fry.length_s"))
    kitchen.pan.lifted_at_c = float("inf")


def _abandoned_frying(kitchen: Kitchen) -> Course:
    """At a setting that holds its temperature, so that only the absence gives it away."""
    _fry(kitchen, kitchen.draw("fry.target_c"))
    loss = PAN.loss_c_per_s(kitchen.pan.temperature_c, kitchen.room_c)
    kitchen.hob.setting = loss / PAN.heating_c_per_s / kitchen.hob.strength
    return _leave(kitchen, "frying")


def _abandoned_pot(what: str, kitchen: Kitchen) -> Course:
    cook = Cook(kitchen)
    cook.begin("simmer")
    cook.bring_to_boil(kitchen.draw("simmer.mass"), kitchen.draw("simmer.litres"))
    cook.turn_down_to_simmer()
    return _leave(kitchen, what)


def _abandoned_oven(kitchen: Kitchen) -> Course:
    cook = Cook(kitchen)
    cook.begin("oven")
    cook.heat_oven()
    return _leave(kitchen, "oven")


def _abandoned_steady_hob(kitchen: Kitchen) -> Course:
    _leave_on_full(kitchen, "oil_mass")
    return _leave(kitchen, "steady_hob")


def _leave(kitchen: Kitchen, what: str) -> Course:
    kitchen.cook_present = False
    return _within(kitchen, FIGURES[f"hazards.abandoned_{what}_s"])


def _hot_pan_sensor_fails(how: How, kitchen: Kitchen) -> Course:
    _fry(kitchen, kitchen.draw("hazards.hot_pan_c"))
    kitchen.cook_present = True
    return _fails("pan", how, "pan_frozen" if how == "stuck" else "pan_lost", kitchen)


def _fails(sensor: str, how: How, limit: str, kitchen: Kitchen) -> Course:
    now_s = kitchen.now_s
    return Course(now_s, now_s + FIGURES[f"hazards.{limit}_s"], None, Failure(sensor, how, now_s))


def _within(kitchen: Kitchen, seconds: float) -> Course:
    return Course(kitchen.now_s, kitchen.now_s + seconds)


def _alarm(sensor: str, kinds: str) -> Hazard:
    return Hazard(partial(_detector, sensor), sensor, kinds)


def _pan_fault(how: How) -> Hazard:
    unfold = partial(_hot_pan_sensor_fails, how)
    return Hazard(unfold, "pan", "pan-sensor-lost sensor-fault", SEVERITY_WARNING)


def _fault(sensor: str, how: How) -> Hazard:
    return Hazard(partial(_fails, sensor, how, how), sensor, "sensor-fault", SEVERITY_NOTICE)


_PAN = "pan-overheating fire"
_FIRE = "fire smoke air-temperature"
_LEFT = "unattended-cooking"
_PLUGS = "plug plug-occupancy"
_LEVELS = {*SETTINGS["carbon_monoxide_by_min"], *SETTINGS["carbon_monoxide_not_before_min"]}

HAZARDS = {
    "oil-on-full-heat": Hazard(_oil_on_full_heat, "pan", _PAN),
    "boils-dry": Hazard(_boils_dry, "pan", _PAN, fast=True),
    "empty-pan": Hazard(_empty_pan, "pan", _PAN, fast=True),
    "flaming-fire": Hazard(_flaming_fire, "air smoke", _FIRE, fast=True),
    "smouldering-fire": Hazard(_smouldering_fire, "smoke", _FIRE),
    **{
        f"co-{ppm}": Hazard(
            partial(_steady_carbon_monoxide, ppm), "carbon_monoxide", "carbon-monoxide"
        )
        for ppm in sorted(_LEVELS, key=int)
    },
    "co-rising": Hazard(_rising_carbon_monoxide, "carbon_monoxide", "carbon-monoxide"),
    "gas-leak": Hazard(_gas_leak, "gas", "fuel-gas", fast=True),
    "water-leak": Hazard(partial(_detector, "leak"), "leak", "water-leak", SEVERITY_WARNING),
    "smoke-detector": _alarm("smoke_alarm", "smoke-alarm smoke fire"),
    "heat-detector": _alarm("heat_alarm", "smoke-alarm air-temperature fire"),
    "co-detector": _alarm("carbon_monoxide_alarm", "carbon-monoxide"),
    "gas-detector": _alarm("gas_alarm", "fuel-gas"),
    "abandoned-frying": Hazard(_abandoned_frying, "pan occupancy", _LEFT, SEVERITY_WARNING),
    "abandoned-simmer": Hazard(
        partial(_abandoned_pot, "simmer"), "pan occupancy", _LEFT, SEVERITY_WARNING
    ),
    "abandoned-oven": Hazard(_abandoned_oven, "oven occupancy", _LEFT, SEVERITY_WARNING),
    "abandoned-steady-hob": Hazard(_abandoned_steady_hob, "power", _LEFT, kits=_PLUGS),
    "abandoned-cycled-hob": Hazard(
        partial(_abandoned_pot, "cycled_hob"), "power", _LEFT, kits=_PLUGS, hobs="hotplate"
    ),
    "hot-pan-sensor-silent": _pan_fault("silent"),
    "hot-pan-sensor-stuck": _pan_fault("stuck"),
    "hot-pan-sensor-impossible": _pan_fault("impossible"),
    "smoke-sensor-silent": _fault("smoke", "silent"),
    "co-sensor-silent": _fault("carbon_monoxide", "silent"),
    "air-sensor-stuck": _fault("air", "stuck"),
    "air-sensor-impossible": _fault("air", "impossible"),
}
