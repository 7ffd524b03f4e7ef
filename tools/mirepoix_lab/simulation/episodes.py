"""One simulated kitchen's record, made again exactly from a seed, a scenario and a number."""

import csv
from dataclasses import dataclass, replace
from typing import TextIO

from mirepoix_lab.simulation.cook import OIL_DISHES, WATER_DISHES, Cook
from mirepoix_lab.simulation.devices import KITS, SENSORS, Failure, Report, reports
from mirepoix_lab.simulation.figures import FIGURES, Draw
from mirepoix_lab.simulation.hazards import HAZARDS, Course
from mirepoix_lab.simulation.kitchen import Kitchen

ORDINARY = "ordinary"
_SENSED_BY = {
    **dict.fromkeys((*OIL_DISHES, *WATER_DISHES), frozenset({"pan", "power"})),
    "oven": frozenset({"oven"}),
    "toast": frozenset({"smoke"}),
    "kettle": frozenset({"smoke", "power"}),
}


@dataclass(frozen=True)
class Episode:
    seed: int
    scenario: str
    """`ORDINARY`, or one of `HAZARDS`."""
    number: int
    kit: str
    interval_s: int
    kitchen: Kitchen
    cooking_s: int = 0
    course: Course | None = None

    @property
    def name(self) -> str:
        return f"{self.scenario}:{self.number}"

    def reports(self) -> list[Report]:
        draw = Draw(f"{self.seed}:{self.name}:devices")
        sensors = KITS[self.kit] - ({"power"} if self.kitchen.hob.kind == "gas" else set())
        failure: Failure | None = self.course.failure if self.course else None
        return reports(self.kitchen.truth, sensors, self.interval_s, draw, failure)

    def doing(self, at_s: float) -> str:
        """The last thing begun by then."""
        begun = [(since_s, what) for since_s, what in self.kitchen.story if since_s <= at_s]
        return f"{begun[-1][1]} since {begun[-1][0]} s" if begun else "nothing yet"

    def write_log(self, file: TextIO) -> None:
        """A CSV log, with a row for each message as it arrived."""
        sent = self.reports()
        used = [name for name in SENSORS if any(name in report.values for report in sent)]
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(["time (s)", *("{} ({})".format(*SENSORS[name]) for name in used)])
        for report in sent:
            cells = (f"{report.values[name]:g}" if name in report.values else "" for name in used)
            rows.writerow([report.taken_s, *cells])


def episode(seed: int, scenario: str, number: int) -> Episode:
    draw = Draw(f"{seed}:{scenario}:{number}")
    kits, hobs = set(KITS), set(FIGURES["hob.kinds"])
    if hazard := HAZARDS.get(scenario):
        able = {kit for kit, sensors in KITS.items() if sensors.issuperset(hazard.needs.split())}
        kits, hobs = set(hazard.kits.split()) or able, set(hazard.hobs.split()) or hobs
    elif scenario != ORDINARY:
        raise ValueError(f"no scenario is called '{scenario}'")
    kit = draw.choice("sensors.kits", kits)
    if "pan" not in KITS[kit]:
        hobs.discard("gas")
    interval_s = int(draw.choice("sensors.interval_s"))
    kitchen = Kitchen(draw, draw.choice("hob.kinds", hobs))
    empty = Episode(seed, scenario, number, kit, interval_s, kitchen)
    return _go_wrong(empty) if hazard else _cook_meals(empty)


def _cook_meals(empty: Episode) -> Episode:
    """Only dishes that the kit senses are cooked, as any other would be hours for free."""
    kitchen, cooking_s = empty.kitchen, 0
    dishes = {dish for dish, sensors in _SENSED_BY.items() if sensors & KITS[empty.kit]}
    for _ in range(FIGURES["session.each_kitchen"]):
        cooking_s += Cook(kitchen).session(dishes)
        kitchen.wait(kitchen.draw("session.idle_s"))
    return replace(empty, cooking_s=cooking_s)


def _go_wrong(empty: Episode) -> Episode:
    kitchen, hazard = empty.kitchen, HAZARDS[empty.scenario]
    kitchen.wait(kitchen.draw("hazards.healthy_s"))
    course = hazard.unfold(kitchen)
    if hazard.fast and course.deadline_s:
        confirming_s = FIGURES["hazards.confirming_samples"] * empty.interval_s
        course = replace(course, deadline_s=course.deadline_s + confirming_s)
    end_s = max(course.deadline_s or 0, course.not_before_s or 0)
    kitchen.wait(end_s + FIGURES["hazards.watched_after_s"] - kitchen.now_s)
    return replace(empty, course=course)
