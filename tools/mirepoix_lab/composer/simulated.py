"""Simulated readings for composed episodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from mirepoix_lab.composer.draws import SETTINGS, Draws
from mirepoix_lab.episodes.format import Event, EventReading
from mirepoix_lab.simulation.cook import OIL_DISHES, WATER_DISHES, Cook
from mirepoix_lab.simulation.devices import SENSORS, reports
from mirepoix_lab.simulation.figures import Draw
from mirepoix_lab.simulation.hazards import HAZARDS
from mirepoix_lab.simulation.kitchen import Kitchen

_SETTINGS, _LENGTH_S = SETTINGS["sensors"], SETTINGS["length_s"]
_COOKED = {"frying": OIL_DISHES, "boiling": WATER_DISHES, "steam": WATER_DISHES, "lit": OIL_DISHES}
_AT_THE_HOB = ("probe", "plug")


@dataclass(frozen=True)
class Run:
    name: str
    truth: dict[str, list[float]]
    ends_s: Sequence[int]
    """The moments at which it is in the state that was asked for."""


def simulated(split: str, state: str, kit: str, draws: Draws, seed: int) -> tuple[list[Event], str]:
    """The readings, and their origin.

    `state` is a danger, `frying`, `boiling`, `steam`, `lit` (a flame under a cool pan) or `idle`.
    """
    sensors, interval_s = frozenset(kit.split()), draws.choice(_SETTINGS["interval_s"])
    more = draws.choice(_SETTINGS["more_places"])
    runs = [
        _run(f"{seed}:{split}:{each}:{draws.randrange(_SETTINGS['runs'][split])}", each)
        for each in [state] + ["idle"] * more
    ]
    placed = more or draws.chance(0.5)
    events = [
        event
        for number, run in enumerate(runs)
        for event in _events(run, sensors, interval_s, str(number + 1) if placed else "", draws)
    ]
    return events, f"simulator/{runs[0].name}"


def _events(
    run: Run, sensors: frozenset[str], interval_s: int, place: str, draws: Draws
) -> Iterator[Event]:
    # Far enough into the state that the last sample was taken in it.
    end_s = draws.choice(run.ends_s[interval_s:] or run.ends_s[-1:])
    truth = {name: values[end_s - _LENGTH_S : end_s + 1] for name, values in run.truth.items()}
    for report in reports(truth, sensors, interval_s, Draw(str(draws.random())), None):
        where = place and ("hob " if report.device in _AT_THE_HOB else "room ") + place
        readings = tuple(
            EventReading(sensor=SENSORS[name][0], value=value, unit=SENSORS[name][1], place=where)
            for name, value in report.values.items()
        )
        yield Event(offset_s=report.taken_s, source=report.device + place, readings=readings)


@cache
def _run(name: str, state: str) -> Run:
    draw = Draw(name)
    kitchen = Kitchen(draw, draw.choice("hob.kinds"))
    kitchen.cook_present = draw.random.random() < 0.5
    kitchen.wait(_LENGTH_S)
    ends_s = _cook(kitchen, state) if state in _COOKED else _unfold(kitchen, state)
    return Run(name, kitchen.truth, ends_s)


def _cook(kitchen: Kitchen, state: str) -> Sequence[int]:
    Cook(kitchen).make(kitchen.draw.random.choice(_COOKED[state]))
    off_s = kitchen.now_s
    kitchen.wait(30)
    spans = {"lit": (_LENGTH_S + 3, _LENGTH_S + 25), "steam": (off_s + 2, off_s + 25)}
    return range(*spans.get(state, (_LENGTH_S + 60, off_s)))


def _unfold(kitchen: Kitchen, state: str) -> Sequence[int]:
    random, cook = kitchen.draw.random, Cook(kitchen)
    if state == "idle":
        if random.random() < _SETTINGS["oven_on"]:
            cook.begin("oven")
            cook.heat_oven()
        kitchen.wait(300)
        return range(_LENGTH_S, kitchen.now_s)
    if state == "overheating":
        hazard, sensor = random.choice(["oil-on-full-heat", "empty-pan", "boils-dry"]), "pan"
    else:
        hazard, sensor = "flaming-fire" if state == "fire" else "smouldering-fire", "smoke"
        # Or a hot pan would say that nothing else is alight.
        if random.random() < 0.5:
            cook.begin("boil")
            cook.bring_to_boil(1, 2)
    HAZARDS[hazard].unfold(kitchen)
    least = _SETTINGS["overheating_c" if sensor == "pan" else "smoke_per_m"]
    values = kitchen.truth[sensor]
    while values[-1] < least * (1 if sensor == "pan" else 6):
        kitchen.step()
    return [at for at, value in enumerate(values) if value >= least]
