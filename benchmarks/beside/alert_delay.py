"""From sending a reading to receiving its alert, with vision saturated and with nothing to do.

One `mirepoix serve` runs every service, at its defaults but for LIMITS. With those, one reading
opens an incident and the next clears it, so that open incidents add nothing to either figure.
"""

import itertools
import multiprocessing
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.beside import inputs
from benchmarks.beside.figures import Row, alternate, say
from benchmarks.beside.servers import serving
from mirepoix import client
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, TRANSITION_OPENED
from tests.support import eventually
from tests.support.commands import Served

ALERTS = 300
"""In each round."""
PAUSE_S = 0.01, 0.03
KITCHENS, CAMERAS = 20, 7
OVERLOAD = 1.5
"""Photos come so many times as fast as vision can take them."""
LIMITS = {
    "MIREPOIX_GUARD__PAN__LIMITS": "[{level: 300, severity: critical}]",
    "MIREPOIX_GUARD__CLEAR_AFTER_S": "0",
}


def film(address: str, photos: Sequence[bytes], per_s: float) -> None:
    """In a process of its own, where it cannot hold up the one with the stopwatch."""
    with client.Client(address) as connection:
        start = time.monotonic()
        for number, photo in enumerate(itertools.cycle(photos)):
            time.sleep(max(0, start + number / per_s - time.monotonic()))
            connection.ingest(_shot(number, photo))


def _shot(number: int, photo: bytes):
    return client.picture(f"filmed {number % CAMERAS}", photo, source="camera")


class Trial:
    def __init__(self, served: Served, address: str, connection: client.Client) -> None:
        self._served = served
        self._address = address
        self._connection = connection
        self._alerts = (each.alert for each in connection.watch())
        self._chance = random.Random(0)
        self._sent = 0
        self.delays_ms(50)
        self._photos_a_second = self._capacity()

    def idle(self) -> float:
        eventually(self._has_rested, pause_s=0)
        return _p99(self.delays_ms(ALERTS))

    def saturated(self) -> float:
        with self._filming():
            start, encoded = time.monotonic(), self._vision("messages_total")
            psutil.cpu_percent()
            delays_ms = self.delays_ms(ALERTS)
            busy, waiting = psutil.cpu_percent(), self._vision("lag_messages")
            rate = (self._vision("messages_total") - encoded) / (time.monotonic() - start)
        say(f"  {rate:.0f} photos a second, with {waiting:.0f} waiting; the CPU {busy:.0f}% busy")
        if waiting < 2 * CAMERAS:
            raise RuntimeError("vision kept up, so it was not saturated")
        return _p99(delays_ms)

    def delays_ms(self, count: int) -> list[float]:
        delays_ms = []
        for _ in range(count):
            self._sent += 1
            kitchen = f"flat {self._sent % KITCHENS}"
            reading = client.readings(kitchen, {"pan": (310, "°C")}, source="hob")
            time.sleep(self._chance.uniform(*PAUSE_S))
            start = time.perf_counter()
            self._connection.ingest(reading)
            self._await(kitchen, TRANSITION_OPENED)
            delays_ms.append(1000 * (time.perf_counter() - start))
            self._connection.ingest(client.readings(kitchen, {"pan": (40, "°C")}, source="hob"))
            self._await(kitchen, TRANSITION_CLEARED)
        say(f"  the median alert took {statistics.median(delays_ms):.1f} ms")
        return delays_ms

    def _await(self, kitchen: str, transition: int) -> None:
        next(
            each
            for each in self._alerts
            if (each.kitchen, each.transition) == (kitchen, transition)
        )

    def _capacity(self) -> float:
        """The second of two tries, as the first warms the model up."""
        photos = inputs.photos()[:40]
        for _ in range(2):
            start, goal = time.monotonic(), self._vision("messages_total") + len(photos)
            for number, photo in enumerate(photos):
                self._connection.ingest(_shot(number, photo))
            eventually(lambda goal=goal: self._vision("messages_total") >= goal)
        return len(photos) / (time.monotonic() - start)

    @contextmanager
    def _filming(self) -> Iterator[None]:
        arguments = self._address, inputs.photos(), OVERLOAD * self._photos_a_second
        cameras = multiprocessing.get_context("spawn").Process(target=film, args=arguments)
        cameras.start()
        try:
            eventually(lambda: self._vision("lag_messages") >= 2 * CAMERAS, pause_s=0.25)
            yield
        finally:
            cameras.kill()
            cameras.join()

    def _has_rested(self) -> bool:
        return psutil.Process(self._served.process.pid).cpu_percent(0.5) < 20

    def _vision(self, name: str) -> float:
        families = text_string_to_metric_families(self._served.metrics())
        wanted = f"mirepoix_{name}", {"handler": "vision"}
        return next(
            each.value for family in families for each in family.samples if each[:2] == wanted
        )


def _p99(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[-1]


def rows(rounds: int) -> Iterator[Row]:
    for work, settings, count in (
        ("p99 from a reading to its alert with vision saturated, in ms", {}, rounds),
        (
            "The same, with `server.dedicated`",
            {"MIREPOIX_SERVER__DEDICATED": "true"},
            min(rounds, 3),
        ),
    ):
        with (
            serving(**LIMITS, **settings) as (served, address),
            client.Client(address) as connection,
        ):
            trial = Trial(served, address, connection)
            p99 = alternate({"idle": trial.idle, "saturated": trial.saturated}, count)
        yield Row(work, p99["saturated"], "Mirepoix, idle", p99["idle"], at_most=2)
