"""Fixed cameras followed at a frame a second, from `Ingest` to a `fire` alert.

The scenes are composed: real photos, with new sensor noise in each frame. Frames are
sent as fast as the whole server works them off, so frames a second are cameras followed.
"""

import itertools
import random
import re
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image, ImageOps

from benchmarks.beside import inputs, servers
from benchmarks.beside.figures import Row, say
from mirepoix import client
from mirepoix.v1.embedding_pb2 import NOVELTY_FRESH

WHOLE, SHRUNK = (1280, 720), (640, 360)
"""As a camera sends frames, and as the connector passes them on."""
QUALITY, NOISE = 80, 3
ROUND_S = 7
MOST_LAG_S = 3
MOST_WAITING = 360
"""Frames. The embedded bus would shed some beyond 64 MiB."""
FIRES_A_ROUND, FIRE_FRAMES = 2, 2
SMALLEST_FLAME = 16
"""Pixels a side."""
_METRIC = re.compile(r'^mirepoix_(\w+)\{handler="([^"]+)"\} (.+)$', re.MULTILINE)


def frame(scene: Image.Image, seed: int) -> bytes:
    noise = np.random.default_rng(seed).standard_normal((*scene.size[::-1], 3), np.float32) * NOISE
    noisy = (np.asarray(scene) + noise).clip(0, 255).astype(np.uint8)
    return inputs.jpeg(Image.fromarray(noisy), QUALITY)


def pasted(scene: Image.Image, picture: Image.Image, corner: tuple[int, int]) -> Image.Image:
    both = scene.copy()
    both.paste(picture, corner)
    return both


class Footage:
    def __init__(self, size: tuple[int, int]) -> None:
        self.size = width, height = size
        photos = inputs.files("photos-full-size/*.jpg")
        self.scenes = [ImageOps.fit(Image.open(each).convert("RGB"), size) for each in photos]
        self.fires = [Image.open(each).convert("RGB") for each in inputs.files("fire/dangerous*/*")]
        self.still = [[frame(scene, seed) for seed in range(4)] for scene in self.scenes]
        self.burning = [
            frame(pasted(self.scenes[0], fire.resize((width * 3 // 4, height)), (width // 8, 0)), 0)
            for fire in self.fires[:FIRE_FRAMES]
        ]


class Cameras:
    """Each is a kitchen's own. `moving` of them show another scene in every frame."""

    def __init__(self, served, connection, footage: Footage, count: int, moving: int) -> None:
        self._served, self._connection, self._footage = served, connection, footage
        self._count, self._moving = count, moving
        self._turns = itertools.count()
        self._sent = 0
        self._senders, self._calls = ThreadPoolExecutor(4), []
        self._burning: dict[int, list[bytes]] = {}
        self.lit: set[str] = set()

    def _next(self):
        lap, camera = divmod(next(self._turns), self._count)
        moves = camera * self._moving % self._count < self._moving
        takes = self._footage.still[(camera + lap * moves) % len(self._footage.still)]
        data = fire.pop() if (fire := self._burning.get(camera)) else takes[lap % len(takes)]
        return client.picture(f"kitchen-{camera}", data, source="camera")

    def _worked_off(self) -> int:
        """By vision. Nothing may be shed, and the services after it must keep up."""
        found = {
            (name, handler): float(value)
            for name, handler, value in _METRIC.findall(self._served.metrics())
        }
        for (name, handler), value in found.items():
            assert name != "shed_total" or not value, f"{handler} shed frames"
            is_after = name == "lag_seconds" and handler in ("fusion", "classification", "guard")
            assert not is_after or value < MOST_LAG_S, f"{handler} fell behind"
        return int(found.get(("messages_total", "vision"), 0))

    def send(self, until) -> float:
        """Frames a second, from the end of one batch to the end of another."""
        start, ends = time.perf_counter(), {}
        while True:
            done, now = self._worked_off(), time.perf_counter() - start
            ends.setdefault(done, now)
            if until(done, now) and len(ends) > 2:
                _, first, *_ = ends
                return (done - first) / (ends[done] - ends[first])
            for _ in range(min(MOST_WAITING, 2 * self._count) - (self._sent - done)):
                self._calls.append(self._senders.submit(self._connection.ingest, self._next()))
                self._sent += 1
            time.sleep(0.2)

    def round(self) -> float:
        unlit = [each for each in range(self._count) if f"kitchen-{each}" not in self.lit]
        for camera in random.Random(len(self.lit)).sample(unlit, FIRES_A_ROUND):
            self._burning[camera] = list(self._footage.burning)
            self.lit.add(f"kitchen-{camera}")
        rate = self.send(lambda done, now: now > ROUND_S and not any(self._burning.values()))
        say(f"  {self._count} cameras, {self._moving} moving: {rate:.1f} frames a second")
        return rate

    def followed(self, rounds: int) -> list[float]:
        self.send(lambda done, now: done > 2 * self._count)
        rates = [self.round() for _ in range(rounds)]
        sent = self._sent
        self.send(lambda done, now: done > sent + self._count)
        assert all(each.result() for each in self._calls)
        alerted = {each.kitchen for each in self._connection.alerts() if each.kind == "fire"}
        assert alerted == self.lit, f"fires in {self.lit}, but alerts in {alerted}"
        return rates


def followed(footage, rounds, count, moving=0, **settings) -> list[float]:
    # With a fire every few seconds, the cores would go to drawing why.
    settings["MIREPOIX_EXPLAIN__DETAIL"] = "false"
    with servers.serving(**settings) as (served, address), client.Client(address) as connection:
        return Cameras(served, connection, footage, count, moving).followed(rounds)


def small_flames_seen(footage: Footage) -> tuple[int, int]:
    """How many flames make a key frame at once, of how many. Each is a real one, shrunk."""
    chance, seen, count = random.Random(0), 0, 0
    with servers.serving("vision") as (_, address), client.Client(address) as connection:
        for scene, takes in zip(footage.scenes, footage.still, strict=True):
            for side in (SMALLEST_FLAME, 2 * SMALLEST_FLAME, 4 * SMALLEST_FLAME) * 3:
                flame = chance.choice(footage.fires).resize((side, side))
                corner = tuple(chance.randrange(each - side) for each in footage.size)
                pair = takes[0], frame(pasted(scene, flame, corner), 9)
                sent = [
                    client.picture(f"k{count}", each, source="camera", time=1e9) for each in pair
                ]
                seen += connection.encode(sent)[1].embeddings[0].novelty == NOVELTY_FRESH
                count += 1
    return seen, count


def rows(rounds: int) -> Iterator[Row]:
    beside = "Encoding every frame"
    for size, shares in ((WHOLE, [0]), (SHRUNK, [0, 0.1])):
        footage = Footage(size)
        every = followed(footage, rounds, 24 * servers.CORES, MIREPOIX_VISION__CHANGE="0")
        for share in shares:
            # Somewhat more than can be followed.
            count = round((6 if share else 11) * statistics.median(every))
            rates = followed(footage, rounds, count, round(share * count))
            # Key frames are refreshed by the clock, so more cameras would cost more.
            gated = [min(each, count) for each in rates]
            scenes = "a tenth with movement" if share else "still but for fires"
            title = f"Fixed cameras at {size[0]}×{size[1]}, {scenes}"
            yield Row(title, gated, beside, every, at_least=None if share else 10)
    seen, count = small_flames_seen(Footage(WHOLE))
    title = (
        f"Flames of {SMALLEST_FLAME} to {4 * SMALLEST_FLAME} pixels at 1280×720, encoded at once"
    )
    yield Row(title, [seen], beside, [count], at_least=1)
