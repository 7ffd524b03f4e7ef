"""Composed SenML from many kitchens, in some of which a pan is left on the heat."""

import json
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

EVERY_S = 2
OVERHEATS_ONE_IN = 20
SENSORS = (("pan", "Cel"), ("hob_power", "W"), ("air_temperature", "Cel"), ("smoke", "1/m"))


@dataclass(frozen=True)
class Traffic:
    kitchens: int
    moments: int
    """How often each sensor reports."""
    packed: int = 1
    """Readings in a message."""

    @property
    def readings(self) -> int:
        return self.kitchens * self.moments * len(SENSORS)

    @property
    def length_s(self) -> float:
        return self.moments * EVERY_S

    @property
    def overheating(self) -> range:
        """The last to report. They turn critical at the last moment, so behind all the rest."""
        return range(self.kitchens - self.kitchens // OVERHEATS_ONE_IN, self.kitchens)

    def mappings(self) -> list[dict[str, str]]:
        return [
            {"device": f"flat{number}-*", "kitchen": f"flat {number}"}
            for number in range(self.kitchens)
        ]

    def messages(self, end_time: float) -> Iterator[tuple[bytes, bytes]]:
        """Each with its device's name, as a key."""
        noise = random.Random(0)
        for left in reversed(range(self.moments)):
            for number in range(self.kitchens):
                values = zip(SENSORS, self._values(number, left, noise), strict=True)
                records = [{"n": name, "u": unit, "v": value} for (name, unit), value in values]
                for first in reversed(range(0, len(records), self.packed)):
                    pack = records[first : first + self.packed]
                    device = f"flat{number}-{'ceiling' if first >= 2 else 'hob'}"
                    pack[0] |= {"bn": f"{device}:", "bt": end_time - left * EVERY_S}
                    yield device.encode(), json.dumps(pack).encode()

    def _values(self, number: int, left: int, noise: random.Random) -> list[float]:
        """A fifth are frying and a fifth simmering."""
        pan_c, hob_w = {0: (180, 1400), 1: (97, 600)}.get(number % 5, (22, 0))
        if number in self.overheating:
            pan_c, hob_w = 321 - 1.5 * EVERY_S * left, 2000
        return [
            round(pan_c + noise.uniform(-0.4, 0.4), 1),
            round(hob_w * noise.uniform(0.98, 1.02)),
            round(22 + noise.uniform(-0.2, 0.2), 1),
            round(noise.uniform(0, 0.004), 4),
        ]


def paced(items: Sequence[Any], over_s: float) -> Iterator[Any]:
    start = time.monotonic()
    for index, item in enumerate(items):
        if (early_s := start + over_s * index / len(items) - time.monotonic()) > 0:
            time.sleep(early_s)
        yield item
