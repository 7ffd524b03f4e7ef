"""`python -m benchmarks.beside.sizing [PART...]` prints what readings cost in CPU and memory."""

import os
import sys
import time
from collections.abc import Iterator
from functools import partial
from unittest.mock import Mock

import psutil

from benchmarks.beside.figures import shown
from benchmarks.beside.readings import courses, mirepoix, usage
from benchmarks.beside.servers import serving
from benchmarks.beside.traffic import EVERY_S, Traffic, paced
from mirepoix import client
from mirepoix.bus import Record, topics
from mirepoix.host import Host
from mirepoix.messages import MIB
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_gateway.intake import Intake
from mirepoix_gateway.settings import GatewaySettings
from mirepoix_guard.service import ROUND_S, GuardService
from mirepoix_guard.settings import GuardSettings
from tests.support.commands import personal_variables

SERVICES = "gateway", "guard"
VALUES = {"pan": (22, "°C"), "hob power": (0, "W"), "air": (21, "°C"), "smoke": (0, "1/m")}


def on_kafka(*traffics: Traffic, live: bool) -> Iterator[str]:
    with courses() as course:
        for traffic in traffics:
            run = course(traffic).run([partial(mirepoix, each) for each in SERVICES], live=live)
            for name, cpu_s, grown in zip(SERVICES, run.cpu_s, run.grown_bytes, strict=True):
                cost = f"{shown(traffic.readings / cpu_s)} readings for a second of CPU"
                if live:
                    cost = f"{cpu_s / (traffic.length_s + run.taken_s):.0%} of a core"
                yield f"{name}, {traffic.kitchens:,} kitchens: {cost}; grew {grown / MIB:.0f} MiB"
            if live:
                yield f"the last alert came {run.taken_s:.2f} s after the last reading"


def embedded(kitchens: int = 100, moments: int = 5) -> Iterator[str]:
    """Each reading in a call of its own."""
    sent = _readings(kitchens) * moments
    for services in (SERVICES, ()):
        with serving(*services) as (served, address), client.Client(address) as connection:
            server = psutil.Process(served.process.pid)
            start, ([before_s], _) = time.monotonic(), usage([server])
            for observation in paced(sent, moments * EVERY_S):
                connection.ingest(observation)
            taken_s, ([after_s], [held]) = time.monotonic() - start, usage([server])
        yield (
            f"{' and '.join(services) or 'every service'}: {len(sent) / taken_s:.0f} readings a "
            f"second take {(after_s - before_s) / taken_s:.0%} of a core, in {held / MIB:.0f} MiB"
        )


def ticks() -> Iterator[str]:
    for kitchens in (1000, 10_000):
        now = time.time()
        host = Host(Mock(), Mock())
        intake = Intake(GatewaySettings(), host)
        guard = GuardService(GuardSettings(), host).handlers["guard"]
        for observation in _readings(kitchens):
            for output in intake.admit(observation, "", now):
                guard.handle(output.message, Record(topics.OBSERVATIONS_SENSOR, output.key, b"", 0))
        guard.tick(now)  # The first also publishes each kitchen's status.
        start = time.process_time()
        guard.tick(now + ROUND_S + 1)
        yield f"a round of {kitchens:,} kitchens: {1000 * (time.process_time() - start):.0f} ms"


def _readings(kitchens: int) -> list[Observation]:
    return [
        client.readings(f"flat {number}", {sensor: value}, source="hub")
        for sensor, value in VALUES.items()
        for number in range(kitchens)
    ]


PARTS = {
    "backlog": partial(on_kafka, Traffic(1000, 30), Traffic(10_000, 3), live=False),
    "live": partial(on_kafka, Traffic(100, 5), Traffic(1000, 5), live=True),
    "embedded": embedded,
    "ticks": ticks,
}

if __name__ == "__main__":
    for name in personal_variables():
        del os.environ[name]
    for part in sys.argv[1:] or PARTS:
        for line in PARTS[part]():
            print(f"{part}: {line}", flush=True)
