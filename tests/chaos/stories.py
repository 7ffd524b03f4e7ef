"""What each kitchen's sensors read: real house fires, and composed stories that repeat."""

import csv
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mirepoix import client

GUARD = {
    "clear_after_s": 20,
    "unattended": {"unwatched": {"hob_full": {"warning_s": 60, "critical_s": 86_400}}},
}
"""Short timers, so that many incidents open and clear in a few minutes."""
REAL_FIRES = {"SDC05": 0, "SDC07": 30, "SDC09": 40, "SDC38": 40, "SDC12": 520, "SDC13": 480}
"""Each with the second from which it is played, a little before its first alert."""


@dataclass(frozen=True)
class Kitchen:
    name: str
    story: str
    door: str
    """How its readings come in: grpc, kafka or mqtt."""
    values_at: Callable[[float], dict]

    def observation(self, number, start_time, time):
        values = self.values_at(time - start_time)
        made = client.readings(self.name, values, source="logger", time=time)
        made.id = f"reading-{number}"
        return made


def kitchens(count, data, span_s, seed):
    """Whatever happens only once begins within `span_s`."""
    generator = random.Random(seed)
    stories = [_pan, _smoke, _wok, _real_fire, _pan, _gas, _hob_left_on, _pan, _leak, _calm]
    made = []
    for number in range(count):
        story = stories[number % len(stories)]
        door = "mqtt" if number % len(stories) == 0 else ("grpc", "kafka")[generator.randrange(2)]
        values_at = story(random.Random(generator.random()), span_s, data)
        made.append(Kitchen(f"kitchen-{number:03}", story.__name__[1:], door, values_at))
    return made


def fire_log(data, name):
    """Each row's time, and its values as `client.readings` takes them."""
    with (data / f"house-fires/{name}.csv").open() as file:
        (_, *heads), *rows = csv.reader(file)
    sensors = [head.removesuffix(")").split(" (") for head in heads]
    return [
        (float(time), {n: (float(v), unit) for (n, unit), v in zip(sensors, row, strict=True) if v})
        for time, *row in rows
    ]


def _repeating(generator, sensor, unit, points, waver):
    times, values = zip(*points, strict=True)
    phase_s = generator.uniform(0, times[-1])

    def values_at(offset_s):
        value = np.interp((offset_s + phase_s) % times[-1], times, values)
        return {sensor: (round(float(value) + generator.uniform(0, waver), 4), unit)}

    return values_at


def _pan(generator, *_):
    points = [(0, 200), (20, 270), (50, 310), (70, 335), (85, 240), (130, 200)]
    return _repeating(generator, "pan temperature", "°C", points, 0.9)


def _wok(generator, *_):
    """It is over a limit for less than its hold, so it must raise nothing."""
    points = [(0, 200), (30, 278), (60, 280), (80, 220), (120, 200)]
    return _repeating(generator, "pan temperature", "°C", points, 0.9)


def _smoke(generator, *_):
    points = [(0, 0.01), (10, 0.12), (40, 0.14), (50, 0.4), (75, 0.5), (85, 0.02), (140, 0.01)]
    return _repeating(generator, "smoke", "1/m", points, 0.004)


def _gas(generator, *_):
    points = [(0, 0.5), (30, 0.5), (50, 14), (80, 30), (100, 1), (150, 0.5)]
    return _repeating(generator, "methane", "%LEL", points, 0.3)


def _calm(generator, *_):
    return _repeating(generator, "air temperature", "°C", [(0, 21), (300, 22), (600, 21)], 0.1)


def _real_fire(generator, span_s, data):
    name = generator.choice(list(REAL_FIRES))
    rows, shift_s = fire_log(data, name), REAL_FIRES[name] - generator.uniform(0, span_s)
    times = [time for time, _ in rows]
    return lambda offset_s: rows[int(np.searchsorted(times[1:], offset_s + shift_s))][1]


def _hob_left_on(generator, span_s, _):
    """A timer raises it, with no reading to date it by."""
    on_s = generator.uniform(0, span_s)
    return lambda offset_s: {"hob power": (generator.uniform(1790, 1810) * (offset_s > on_s), "W")}


def _leak(generator, span_s, _):
    wet_s = generator.uniform(0, span_s)
    return lambda offset_s: {"water leak": wet_s < offset_s < wet_s + 15}
