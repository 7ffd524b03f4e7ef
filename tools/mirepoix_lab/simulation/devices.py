"""What a kitchen's devices report of the truth: noisy, quantised, and at times glitched."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from mirepoix.readings.units import LEL, ON_OFF
from mirepoix_lab.simulation.figures import FIGURES, Draw

SENSORS = {
    "pan": ("pan temperature", "°C"),
    "air": ("air temperature", "°C"),
    "oven": ("oven temperature", "°C"),
    "smoke": ("smoke", "1/m"),
    "power": ("hob power", "W"),
    "carbon_monoxide": ("carbon monoxide", "ppm"),
    "gas": ("fuel gas", LEL),
    "occupancy": ("occupancy", ON_OFF),
    "leak": ("water leak", ON_OFF),
    "smoke_alarm": ("smoke alarm", ON_OFF),
    "heat_alarm": ("heat alarm", ON_OFF),
    "carbon_monoxide_alarm": ("carbon monoxide alarm", ON_OFF),
    "gas_alarm": ("gas alarm", ON_OFF),
}
"""The name and unit under which each is reported."""
KITS = {
    "full": frozenset(SENSORS),
    "no-presence": frozenset({"pan", "air", "smoke"}),
    "pan": frozenset({"pan"}),
    "plug-occupancy": frozenset({"power", "occupancy"}),
    "plug": frozenset({"power"}),
}
_SAMPLERS = {
    "probe": ("pan",),
    "ceiling": ("air", "smoke"),
    "thermometer": ("oven",),
    "plug": ("power",),
    "monitor": ("carbon_monoxide", "gas"),
}

How = Literal["silent", "stuck", "impossible"]
Truth = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Report:
    arrival_s: float
    taken_s: int
    device: str
    values: Mapping[str, float]
    """By the keys of `SENSORS`."""


@dataclass(frozen=True)
class Failure:
    """A sensor breaks for good."""

    sensor: str
    how: How
    from_s: int


@dataclass
class _Sensor:
    name: str
    draw: Draw
    interval_s: int
    failure: Failure | None
    _last: float = field(default=0, init=False)
    _glitched: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._noise = self.draw(f"noise.{self.name}")
        share = f"noise.{self.name}_share"
        self._noise_share = self.draw(share) if share in FIGURES else 0
        self._step = float(self.draw.choice(f"step.{self.name}"))
        self._thermometer = SENSORS[self.name][1] == "°C"
        if self.failure and self.failure.how == "stuck":
            # A sensor that reads the same for long by nature cannot be told from a stuck one.
            self._noise = max(self._noise, self._step / 2)

    def read(self, true: float, now_s: int) -> float | None:
        if self.failure and now_s >= self.failure.from_s:
            broken = {"stuck": self._last, "impossible": FIGURES["glitches.unplugged_c"]}
            return broken.get(self.failure.how)
        noisy = self.draw.random.gauss(true, self._noise + self._noise_share * true)
        self._last = self._quantised(noisy)
        glitch = None if self._glitched else self._glitch()
        self._glitched = glitch is not None
        return self._last if glitch is None else glitch

    def _glitch(self) -> float | None:
        if _happens(self.draw, "glitches.spikes_per_h", self.interval_s):
            return self._quantised(self._last + self.draw(f"spike.{self.name}"))
        if self._thermometer and _happens(self.draw, "glitches.sentinels_per_h", self.interval_s):
            return self.draw(f"glitches.{self.draw.random.choice(('power_on_c', 'unplugged_c'))}")
        return None

    def _quantised(self, value: float) -> float:
        value = round(round(value / self._step) * self._step, 4)
        return value if self._thermometer else max(0.0, value)


def reports(
    truth: Truth, sensors: frozenset[str], interval_s: int, draw: Draw, failure: Failure | None
) -> list[Report]:
    """In the order of their arrival."""
    sent: list[Report] = []
    for device, names in _SAMPLERS.items():
        fitted = [
            _Sensor(name, draw, interval_s, failure if failure and failure.sensor == name else None)
            for name in names
            if name in sensors
        ]
        if fitted:
            sent += _delivered(_sampled(device, fitted, truth, interval_s, draw), interval_s, draw)
    for name, (_, unit) in SENSORS.items():
        if name in sensors and unit == ON_OFF:
            states = truth[name]
            sent += _changes(name, _sensed(states, draw) if name == "occupancy" else states, draw)
    return sorted(sent, key=lambda report: report.arrival_s)


def _happens(draw: Draw, per_hour: str, within_s: float) -> bool:
    return bool(draw.random.random() < FIGURES[per_hour] * within_s / 3600)


def _sampled(
    device: str, sensors: list[_Sensor], truth: Truth, interval_s: int, draw: Draw
) -> Iterator[Report]:
    back_s = 0.0
    for now_s in range(draw.random.randrange(interval_s), len(truth["pan"]), interval_s):
        if now_s > back_s and _happens(draw, "glitches.dropouts_per_h", interval_s):
            back_s = now_s + draw("glitches.dropout_s")
        if now_s < back_s:
            continue
        read = {each.name: each.read(truth[each.name][now_s], now_s) for each in sensors}
        if values := {name: value for name, value in read.items() if value is not None}:
            yield Report(now_s + draw("sensors.latency_s"), now_s, device, values)


def _delivered(sent: Iterator[Report], interval_s: int, draw: Draw) -> Iterator[Report]:
    for report in sent:
        if draw.chance("glitches.reordered"):
            delay_s = interval_s * draw("glitches.reordered_by_intervals")
            yield replace(report, arrival_s=report.arrival_s + delay_s)
            continue
        yield report
        if draw.chance("glitches.duplicated"):
            yield replace(report, arrival_s=report.arrival_s + draw("glitches.duplicate_after_s"))


def _sensed(present: Sequence[float], draw: Draw) -> list[float]:
    """An occupancy sensor stays on after the last movement, and loses a cook who stands still."""
    hold_s = draw("sensors.occupancy_hold_s")
    moved_s, still_until_s = -math.inf, 0.0
    sensed = []
    for now_s, there in enumerate(present):
        if not there:
            still_until_s = 0
        elif now_s >= still_until_s:
            moved_s = now_s
            if _happens(draw, "sensors.occupancy_lapses_per_h", 1):
                still_until_s = now_s + draw("sensors.occupancy_lapse_s")
        sensed.append(float(now_s - moved_s <= hold_s))
    return sensed


def _changes(name: str, states: Sequence[float], draw: Draw) -> Iterator[Report]:
    heartbeat_s = draw("sensors.heartbeat_s")
    told, told_s = None, 0
    for now_s, state in enumerate(states):
        if state != told or now_s - told_s >= heartbeat_s:
            told, told_s = state, now_s
            yield Report(now_s + draw("sensors.latency_s"), now_s, name, {name: state})
