"""Photos, sounds and sentences a second: each caller sends one, and waits for its vector."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any

import psutil

from benchmarks.beside import inputs, servers
from benchmarks.beside.figures import Row, alternate, say, shown
from benchmarks.beside.peers.models import BATCH, Encode, load
from benchmarks.beside.servers import CORES, Running

ROUND_S = 3
WORKS = {
    "photos": ("Full-size photos a second", inputs.photos, 5, 1, 0.9),
    "sounds": ("5 s sounds a second", inputs.sounds, 10, 1, 0.9),
    "sentences": ("Sentences a second", inputs.sentences, 3, 2, 0.6),
}
"""With the targets beside the stock peer, the tuned peer and the bare loop."""


def callers(work: str) -> int:
    """Enough to fill a batch on every core and, of sentences, to have the next ones waiting."""
    return BATCH[work] * CORES * (2 if work == "sentences" else 1)


def served_s(server: Running, work: str, given: Sequence[Any]) -> float:
    async def call_all() -> float:
        async with server.connect() as ask:
            left = iter(given)

            async def call(number: int) -> None:
                for each in left:
                    assert len(await ask(work, each, number)) >= 4 * 384

            start = time.perf_counter()
            await asyncio.gather(*map(call, range(callers(work))))
            return time.perf_counter() - start

    return asyncio.run(call_all())


def thawed_s(server: Running, work: str, given: Sequence[Any]) -> float:
    """Servers are frozen between their turns, as an idle Ray takes a share of the cores."""
    server.signal(psutil.Process.resume)
    time.sleep(0.5)
    try:
        return served_s(server, work, given)
    finally:
        server.signal(psutil.Process.suspend)


def bare_s(encode: Encode, work: str, given: Sequence[Any]) -> float:
    """Full batches, with a loop on each core so that none is idle while another decodes."""
    batches = [given[start : start + BATCH[work]] for start in range(0, len(given), BATCH[work])]
    with ThreadPoolExecutor(CORES) as loops:
        start = time.perf_counter()
        list(loops.map(encode, batches))
        return time.perf_counter() - start


class Contender:
    """Each round, it takes as many of the inputs as last it about `ROUND_S`."""

    def __init__(self, name: str, work: str, seconds: Callable[[Sequence[Any]], float]) -> None:
        self.name = name
        self._seconds, self._inputs, self._step = seconds, WORKS[work][1](), callers(work)
        self._count = self._step
        seconds(self._inputs[:CORES])
        self.rate()
        self.rate()
        self.trial = self.rate() if self._count > self._step else self._last
        say(f"  trial of {work}, {name}: {shown(self.trial)}")

    def rate(self) -> float:
        given = self._inputs[: self._count]
        self._last = len(given) / self._seconds(given)
        self._count = self._step * max(1, round(self._last * ROUND_S / self._step))
        return self._last


def rows(rounds: int) -> Iterator[Row]:
    bare = load("tuned")
    with ExitStack() as stack:

        def started(server) -> Running:
            running = stack.enter_context(server)
            running.signal(psutil.Process.suspend)
            return running

        ours = started(servers.mirepoix("vision", "audio", "text"))
        peers = {
            models: [
                started(peer(models, workers))
                for peer in (servers.bentoml, servers.ray)
                for workers in sorted({1, CORES})
            ]
            for models in ("stock", "tuned")
        }
        for work, (title, _, *targets) in WORKS.items():

            def served(server: Running, work: str = work) -> Contender:
                return Contender(server.name, work, partial(thawed_s, server, work))

            rivals = {}
            for models, choices in peers.items():
                fastest = max(map(served, choices), key=lambda each: each.trial)
                rivals[f"{fastest.name}, {models} model"] = fastest
            rivals["Our bare loop"] = Contender("bare", work, partial(bare_s, bare[work], work))
            everyone = {"Mirepoix": served(ours), **rivals}
            rates = alternate({name: each.rate for name, each in everyone.items()}, rounds)
            for name, target in zip(rivals, targets, strict=True):
                yield Row(title, rates["Mirepoix"], name, rates[name], at_least=target)
