"""A careful cook, who works the hob, and comes and goes."""

import math
from collections.abc import Callable

from mirepoix_lab.simulation.figures import FIGURES
from mirepoix_lab.simulation.kitchen import Kitchen, Pan
from mirepoix_lab.simulation.pan import PAN

WATER_DISHES = ("boil", "simmer", "steam")
OIL_DISHES = ("fry", "sear", "wok", "deep_fry")


class Cook:
    def __init__(self, kitchen: Kitchen) -> None:
        self.kitchen = kitchen
        self._draw = kitchen.draw
        self._dish = ""
        self._moves_s = 0.0

    def session(self, dishes: set[str]) -> int:
        """Cook a meal of one or two of these dishes. Returns its length in seconds."""
        kitchen, draw = self.kitchen, self._draw
        start_s = kitchen.now_s
        kitchen.cook_present = True
        kitchen.wait(draw("session.lead_in_s"))
        first = draw.choice("session.dishes", dishes)
        self.make(first)
        if draw.chance("session.second_dish"):
            kitchen.wait(draw("session.between_dishes_s"))
            self.make(draw.choice("session.dishes", dishes - {first}))
        kitchen.wait(draw("session.cool_down_s"))
        if draw.chance("session.pan_washed"):
            kitchen.pan = Pan(kitchen.room_c)
        kitchen.cook_present = False
        return kitchen.now_s - start_s

    def begin(self, dish: str) -> None:
        self.kitchen.tell(dish)
        self._dish = dish
        self._come_back()

    def heat_oil(self, dish: str, target_c: float) -> None:
        """Full power until the pan is at its target, which the heat left in the hob overshoots."""
        kitchen, hob = self.kitchen, self.kitchen.hob
        if not kitchen.pan.oily or not hob.setting:
            kitchen.pan = Pan(kitchen.room_c, self._draw(f"{dish}.mass"), oily=True)
            kitchen.light_hob()
        pan = kitchen.pan
        pan.lifted_at_c = max(target_c + self._draw(f"{dish}.overshoot_c"), pan.temperature_c)
        hob.setting = 1
        while pan.temperature_c < target_c:
            # A slow pan need not be watched until it is half way there.
            self._pass_second(may_leave=pan.temperature_c < target_c / 2 and pan.mass > 1)

    def hold(self, target_c: float, seconds: float) -> None:
        """Keep the pan near a temperature, by turning the knob at each glance."""
        kitchen, draw, pan = self.kitchen, self._draw, self.kitchen.pan
        aim_c, glance_s = target_c + draw("cook.misjudges_c"), 0.0
        full = PAN.heating_c_per_s * kitchen.hob.strength
        for _ in range(round(seconds)):
            if kitchen.cook_present and kitchen.now_s >= glance_s:
                glance_s = kitchen.now_s + draw("cook.glance_s")
                wanted = pan.mass * (aim_c - pan.temperature_c) / draw("cook.corrects_over_s")
                setting = (PAN.loss_c_per_s(aim_c, kitchen.room_c) + wanted) / full
                kitchen.hob.setting = round(min(1, max(0.1, setting)), 1)
            settled = abs(aim_c - pan.temperature_c) < FIGURES["cook.settled_within_c"]
            self._pass_second(may_leave=settled and kitchen.hob.setting < 1)

    def bring_to_boil(self, mass: float, litres: float) -> None:
        kitchen = self.kitchen
        boils_at_c = 100 + self._draw("pan.above_boiling_c")
        pan = kitchen.pan = Pan(kitchen.room_c, mass, litres, boils_at_c=boils_at_c)
        kitchen.light_hob()
        self._until(lambda: pan.temperature_c >= boils_at_c)
        kitchen.food_smoke_per_m = self._draw("room.steam_per_m")

    def turn_down_to_simmer(self) -> None:
        self.kitchen.hob.setting = self._draw("hob.simmer_setting")
        self.kitchen.hob.thermostat = True

    def heat_oven(self) -> None:
        """Preheat it, and put the food in."""
        oven, draw = self.kitchen.oven, self._draw
        hottest = draw.chance("oven.hottest_share")
        oven.target_c = FIGURES["oven.target_c"][1] if hottest else draw("oven.target_c")
        self._until(lambda: oven.temperature_c >= oven.target_c)
        self._open_oven()
        self.kitchen.food_smoke_per_m = draw("oven.smoke_per_m")

    def make(self, dish: str) -> None:
        kitchen = self.kitchen
        self.begin(dish)
        if dish in OIL_DISHES:
            self._in_oil(dish)
        elif dish in WATER_DISHES:
            self._in_water(dish)
        else:
            {"oven": self._roast, "toast": self._toast, "kettle": self._kettle}[dish]()
        kitchen.hob.setting = kitchen.oven.target_c = kitchen.food_smoke_per_m = 0
        kitchen.cook_present = True
        kitchen.tell("off")

    def _in_oil(self, dish: str) -> None:
        kitchen, draw = self.kitchen, self._draw
        target_c = draw(f"{dish}.target_c")
        for _ in range(draw.count(f"{dish}.batches")):
            self.heat_oil(dish, target_c)
            self.hold(target_c, draw(f"{dish}.waits_s"))
            self._come_back()
            kitchen.pan.food_cools_c = draw(f"{dish}.food_cools_c")
            kitchen.food_smoke_per_m = draw(f"{dish}.smoke_per_m")
            self.hold(draw("wok.then_c") if dish == "wok" else target_c, draw(f"{dish}.length_s"))
            self._come_back()
            kitchen.food_smoke_per_m = 0

    def _in_water(self, dish: str) -> None:
        kitchen, draw = self.kitchen, self._draw
        self.bring_to_boil(draw(f"{dish}.mass"), draw(f"{dish}.litres"))
        kitchen.pan.food_cools_c = draw("pan.food_cools_water_c")
        if dish == "simmer":
            self.turn_down_to_simmer()
        else:
            kitchen.hob.setting = draw(f"{dish}.setting")
        end_s = kitchen.now_s + draw(f"{dish}.length_s")
        self._until(lambda: kitchen.now_s >= end_s or kitchen.pan.litres < draw("cook.low_litres"))
        kitchen.puff_steam()

    def _roast(self) -> None:
        self.heat_oven()
        self._for(self._draw("oven.length_s"))
        self._open_oven()

    def _toast(self) -> None:
        length_s = self._draw("toast.length_s")
        self._for(length_s * 2 / 3)
        self.kitchen.food_smoke_per_m = self._draw("toast.smoke_per_m")
        self._for(length_s / 3)

    def _kettle(self) -> None:
        """It turns itself off, so the cook may leave at once."""
        self._moves_s = self.kitchen.now_s
        self.kitchen.kettle_w = self._draw("kettle.watts")
        self._for(self._draw("kettle.length_s"))
        self.kitchen.kettle_w = 0
        self.kitchen.puff_steam()

    def _open_oven(self) -> None:
        self.kitchen.oven.temperature_c -= self._draw("oven.door_cools_c")
        self.kitchen.puff_steam()

    def _for(self, seconds: float) -> None:
        end_s = self.kitchen.now_s + seconds
        self._until(lambda: self.kitchen.now_s >= end_s)

    def _until(self, done: Callable[[], bool]) -> None:
        """The cook comes and goes, and is back in time."""
        while not done():
            self._pass_second(may_leave=True)
        self._come_back()

    def _come_back(self) -> None:
        self.kitchen.cook_present = True
        self._moves_s = self.kitchen.now_s + self._draw("cook.stays_s")

    def _pass_second(self, may_leave: bool) -> None:
        kitchen = self.kitchen
        if not kitchen.cook_present and (kitchen.now_s >= self._moves_s or not may_leave):
            self._come_back()
        elif may_leave and kitchen.now_s >= self._moves_s:
            away_s = math.floor(self._draw(f"{self._dish}.away_s"))
            kitchen.cook_present, self._moves_s = not away_s, kitchen.now_s + away_s
        kitchen.step()
