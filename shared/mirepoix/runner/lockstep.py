"""Runs services in one thread on a clock of their own, for replays, demos and tests."""

import threading
from collections.abc import Iterable, Sequence

from mirepoix.bus import Outgoing, Record, Subscription
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.bus.topics import Topic
from mirepoix.host import Host
from mirepoix.inference import Inference
from mirepoix.kitchens import Kitchens
from mirepoix.runner.service import Handler, Service
from mirepoix.runner.worker import Worker
from mirepoix.weights import Weights


class Lockstep:
    """Each message is followed to its end before the next, so nothing is shed or stored."""

    def __init__(
        self,
        inference: Inference,
        watched: Sequence[Topic],
        kitchens: Kitchens | None = None,
        weights: Weights | None = None,
    ) -> None:
        self.now = 0.0
        bus = EmbeddedBus(clock=lambda: self.now)
        self.host = Host(
            bus,
            inference,
            clock=lambda: self.now,
            kitchens=kitchens or Kitchens(),
            weights=weights or Weights(),
        )
        self._watcher = self.host.bus.subscribe("lockstep", Subscription(tuple(watched)))
        self._workers: list[Worker] = []
        self._timed: set[Worker] = set()
        # Nothing can come back while this thread waits, so an outage is raised at once.
        self._no_retries = threading.Event()
        self._no_retries.set()

    def add(self, service: Service) -> None:
        """Start a service that was built on `host`, and has been loaded."""
        for group, handler in service.handlers.items():
            worker = Worker(group, handler, self.host, self._no_retries, checkpointed=False)
            self._workers.append(worker)
            if type(handler).tick is not Handler.tick:
                self._timed.add(worker)

    def advance(self, now: float) -> list[Record]:
        """Move the clock and tick every service. Returns what reached the watched topics."""
        self.now = now
        return self._settle(each for each in self._workers if each in self._timed or not each.idle)

    def publish(self, outputs: Sequence[Outgoing]) -> list[Record]:
        """Returns what reached the watched topics."""
        self.host.bus.publish(outputs)
        return self._settle([])

    def _settle(self, first: Iterable[Worker]) -> list[Record]:
        for worker in first:
            worker.step(0)
        seen = []
        while True:
            while not self._watcher.caught_up():
                seen += self._watcher.poll(1000, 0)
            waiting = [worker for worker in self._workers if not worker.idle]
            if not waiting:
                return seen
            # The furthest downstream goes first, so that no queue fills.
            waiting[-1].step(0)
