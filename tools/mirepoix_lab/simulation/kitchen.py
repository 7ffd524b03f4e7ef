"""A kitchen's physics, a second at a time. Dishes and hazards work its controls."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from mirepoix_lab.simulation.figures import FIGURES, Draw
from mirepoix_lab.simulation.pan import PAN

DETECTORS = ("leak", "smoke_alarm", "heat_alarm", "carbon_monoxide_alarm", "gas_alarm")
_WATER_MASS = FIGURES["water.capacity_j_per_kg_c"] / FIGURES["pan.capacity_j_per_c"]
_C_TO_BOIL_A_LITRE = FIGURES["water.evaporation_j_per_kg"] / FIGURES["pan.capacity_j_per_c"]


class Hob:
    def __init__(self, draw: Draw, kind: str) -> None:
        self.kind = kind
        self.strength = draw("hob.strength")
        self.setting = 0.0
        """From 0 to 1."""
        self.thermostat = False
        """Whether a hotplate cycles slowly, by its thermostat, whatever the setting."""
        self.heat = 0.0
        """What reaches the pan, where the fitted hob on full is 1."""
        self.lag_s = draw(f"hob.{kind}_lag_s")
        self._draw = draw
        self._watts = self.strength * draw("hob.watts")
        self._period_s = draw("hob.regulator_period_s")
        self._closed, self._switch_s = True, 0.0

    def step(self, now_s: int) -> float:
        """Returns the power drawn, in W."""
        level = self.setting
        if self.kind == "hotplate" and level:
            if not self.thermostat:
                level = float(now_s % self._period_s < level * self._period_s)
            else:
                if now_s >= self._switch_s:
                    self._closed = not self._closed
                    phase = "on" if self._closed else "off"
                    self._switch_s = now_s + self._draw(f"hob.thermostat_{phase}_s")
                level = float(self._closed)
        self.heat += (level * self.strength - self.heat) / self.lag_s
        return level * self._watts


@dataclass
class Pan:
    temperature_c: float
    mass: float = 1
    litres: float = 0
    oily: bool = False
    boils_at_c: float = 100
    lifted_at_c: float = float("inf")
    """The cook takes it off the heat for as long as it is this hot."""
    food_cools_c: float = 0
    """What cold food has yet to take from it."""

    def step(self, heat: float, room_c: float) -> None:
        gained = heat * PAN.heating_c_per_s - PAN.loss_c_per_s(self.temperature_c, room_c)
        if self.litres > 0 and self.temperature_c >= self.boils_at_c and gained > 0:
            self.litres = max(0, self.litres - gained / _C_TO_BOIL_A_LITRE)
            return
        cooled = self.food_cools_c / FIGURES["pan.food_lag_s"]
        self.food_cools_c -= cooled
        change = gained / (self.mass + self.litres * _WATER_MASS) - cooled
        self.temperature_c = min(self.temperature_c + change, self.lifted_at_c)


@dataclass
class Oven:
    temperature_c: float
    heating_c_per_s: float
    swing_c: float
    target_c: float = 0
    _closed: bool = False

    def step(self, room_c: float) -> None:
        if abs(self.temperature_c - self.target_c) >= self.swing_c:
            self._closed = self.temperature_c < self.target_c
        loss = FIGURES["oven.loss_per_s"] * (self.temperature_c - room_c)
        self.temperature_c += self._closed * self.heating_c_per_s - loss


class Kitchen:
    """`truth` holds each quantity's true value at every second so far."""

    def __init__(self, draw: Draw, hob: str) -> None:
        self.draw = draw
        self.now_s = 0
        self.room_c = draw("room.air_c")
        self.hob = Hob(draw, hob)
        self.pan = Pan(self.room_c)
        self.oven = Oven(self.room_c, draw("oven.heating_c_per_s"), draw("oven.swing_c"))
        self.cook_present = False
        self.kettle_w = 0.0
        self.food_smoke_per_m = 0.0
        self.truth: dict[str, list[float]] = defaultdict(list)
        self.story: list[tuple[int, str]] = []

        self._added: dict[str, tuple[int, Callable[[int], float]]] = {}
        self._reach = draw("room.reach")
        self._smoke_lag_s, self._puff_lag_s = draw("room.smoke_lag_s"), draw("room.puff_lag_s")
        self._oven_rise = draw("oven.air_rise_c") / (FIGURES["oven.target_c"][1] - self.room_c)
        self._clean_ppm = self._ppm = draw("room.carbon_monoxide_ppm")
        burning_ppm = draw("room.gas_hob_carbon_monoxide_ppm") - self._clean_ppm
        self._ppm_per_heat = burning_ppm / self.hob.strength if hob == "gas" else 0
        self._rise_c = self._smoke = self._puff = self._puff_c = self._gas = 0.0

    def tell(self, what: str) -> None:
        self.story.append((self.now_s, what))

    def add(self, quantity: str, amount: Callable[[int], float]) -> None:
        """From now on, raise a quantity by a function of the seconds since now."""
        self._added[quantity] = self.now_s, amount

    def light_hob(self) -> None:
        """Turn it to full power."""
        self.hob.setting, self.hob.thermostat = 1, False
        if self.hob.kind == "gas":
            self._gas += self.draw("room.whiff_lel")

    def puff_steam(self) -> None:
        self._puff = self.draw("room.steam_puff_per_m") * self._reach
        self._puff_c = self.draw("room.steam_puff_c") * self._reach

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds)):
            self.step()

    def step(self) -> None:
        hob, pan, truth = self.hob, self.pan, self.truth
        watts = hob.step(self.now_s)
        pan.step(hob.heat, self.room_c)
        self.oven.step(self.room_c)
        self.now_s += 1

        oil_smoke = PAN.smoke_per_m(pan.temperature_c, self.room_c) if pan.oily else 0
        smoke = oil_smoke * self._reach + self.food_smoke_per_m
        self._smoke += (smoke - self._smoke) / self._smoke_lag_s
        rise_c = PAN.air_rise_c * hob.heat * self._reach
        rise_c += self._oven_rise * (self.oven.temperature_c - self.room_c)
        self._rise_c += (rise_c - self._rise_c) / PAN.air_lag_s
        ppm = self._clean_ppm + self._ppm_per_heat * hob.heat
        self._ppm += (ppm - self._ppm) / FIGURES["room.carbon_monoxide_lag_s"]

        truth["pan"].append(pan.temperature_c)
        truth["oven"].append(self.oven.temperature_c)
        truth["power"].append(watts + self.kettle_w)
        truth["air"].append(self.room_c + self._rise_c + self._puff_c)
        truth["smoke"].append(self._smoke + self._puff)
        truth["carbon_monoxide"].append(self._ppm)
        truth["gas"].append(self._gas)
        truth["occupancy"].append(self.cook_present)
        for detector in DETECTORS:
            truth[detector].append(0)
        for quantity, (since_s, amount) in self._added.items():
            truth[quantity][-1] += amount(self.now_s - since_s)

        remains = 1 - 1 / self._puff_lag_s
        self._puff *= remains
        self._puff_c *= remains
        self._gas *= remains
