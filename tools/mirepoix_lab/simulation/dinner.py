"""A simulated dinner that ends with a pan of oil left on full heat."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mirepoix import client
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_lab.replay.player import Cue
from mirepoix_lab.simulation.frames import hob
from mirepoix_lab.simulation.sounds import as_wav, smoke_alarm

STEP_S = 10
IGNITION_C = 385


@dataclass(frozen=True)
class _Phase:
    story: str
    length_s: int
    target_c: float
    time_constant_s: float


_PHASES = (
    _Phase("Onions go into a warm pan.", 360, 150, 80),
    _Phase("The heat goes up to sear a steak. This is normal cooking.", 360, 252, 35),
    _Phase("The heat is off, and dinner is served.", 600, 30, 200),
    _Phase(
        "Oil goes on full heat for doughnuts. The cook leaves to answer the door.", 3600, 400, 380
    ),
)


@dataclass(frozen=True)
class Story:
    offset_s: float
    text: str


def cooking() -> Iterator[Story | Cue]:
    """Readings, until the oil ignites."""
    random = np.random.default_rng(0)
    time, pan, smoke = 0, 22.0, 0.0
    for phase in _PHASES:
        yield Story(time, phase.story)
        for _ in range(phase.length_s // STEP_S):
            pan += (phase.target_c - pan) * (1 - np.exp(-STEP_S / phase.time_constant_s))
            smoke += 0.1 * (0.5 * max(0, (pan - 230) / 150) ** 2 - smoke)
            values = {
                "pan": (pan + random.normal(0, 1), "°C"),
                "air": (21 + pan / 40 + random.normal(0, 0.1), "°C"),
                "smoke": (smoke, "1/m"),
            }
            yield Cue(time, client.readings("", values, source="hob"), "readings")
            time += STEP_S
            if pan >= IGNITION_C:
                return


def fire(start_s: float) -> Iterator[Story | Cue]:
    """What a camera, a microphone and a person make of it."""
    random = np.random.default_rng(0)

    def cue(after_s: float, observation: Observation) -> Cue:
        return Cue(start_s + after_s, observation, "media")

    yield Story(start_s + 2, "The camera looks at the hob (a drawn picture).")
    yield cue(2, client.picture("", hob(random, flames=False), source="camera"))
    yield Story(start_s + 5, "The oil ignites (drawn pictures).")
    for after_s in (5, 6, 7):
        yield cue(after_s, client.picture("", hob(random, flames=True), source="camera"))
    yield Story(start_s + 10, "The smoke alarm goes off (a synthesised sound).")
    for after_s in (10, 15):
        yield cue(after_s, client.sound("", as_wav(smoke_alarm(random)), source="microphone"))
    words = "Help, the doughnut oil has gone up in flames!"
    yield Story(start_s + 20, f'The cook is back, and types: "{words}"')
    yield cue(20, client.text("", words, source="tablet"))
