"""Fixed cameras followed at a frame a second, from `Ingest` to a `fire` alert.

The scenes are composed: real photos at 1280×720, with new sensor noise in each frame. Frames are
sent as fast as the whole server works them off, so frames a second are cameras followed.
"""

import itertools
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image, ImageOps
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.beside import inputs, servers
from benchmarks.beside.figures import Row, say
from mirepoix import client
from mirepoix.v1.embedding_pb2 import NOVELTY_FRESH

SIZE, QUALITY, NOISE = (1280, 720), 80, 3
ROUND_S = 8
MOST_WAITING = 300
"""Frames. The embedded bus would shed some beyond 64 MiB."""
FIRES_A_ROUND, FIRE_FRAMES = 2, 2
SMALLEST_FLAME = 16
"""Pixels a side."""


def frame(scene: Image.Image, seed: int) -> bytes:
    noise = np.random.default_rng(seed).standard_normal((*SIZE[::-1], 3), np.float32) * NOISE
    noisy = (np.asarray(scene) + noise).clip(0, 255).astype(np.uint8)
    return inputs.jpeg(Image.fromarray(noisy), QUALITY)


def pasted(scene: Image.Image, picture: Image.Image, corner: tuple[int, int]) -> Image.Image:
    both = scene.copy()
    both.paste(picture, corner)
    return both


class Footage:
    def __init__(self) -> None:
        photos = inputs.files("photos-full-size/*.jpg")
        self.scenes = [ImageOps.fit(Image.open(each).convert("RGB"), SIZE) for each in photos]
        self.fires = [Image.open(each).convert("RGB") for each in inputs.files("fire/dangerous*/*")]
        self.still = [[frame(scene, seed) for seed in range(4)] for scene in self.scenes]
        self.burning = [
            frame(pasted(self.scenes[0], fire.resize((960, 720)), (160, 0)), 0)
            for fire in self.fires[:FIRE_FRAMES]
        ]


class Cameras:
    """Each is a kitchen's own. `moving` of them show another scene in every frame."""

    def __init__(self, served, connection, footage: Footage, count: int, moving: int) -> None:
        self._served, self._connection, self._footage = served, connection, footage
        self._count, self._moving = count, moving
        self._turns = itertools.count()
        self._sent = self._pace = 0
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
        samples = {
            (each.name, each.labels.get("handler")): each.value
            for family in text_string_to_metric_families(
                "\n".join(
                    line
                    for line in self._served.metrics().splitlines()
                    if line.startswith(
                        ("mirepoix_messages_total", "mirepoix_shed_total", "mirepoix_lag_messages")
                    )
                )
            )
            for each in family.samples
        }
        assert not any(count for (name, _), count in samples.items() if "shed" in name), samples
        waiting = sum(
            count
            for (name, handler), count in samples.items()
            if "lag" in name and handler in ("fusion", "classification", "guard")
        )
        return int(samples.get(("mirepoix_messages_total", "vision"), 0) - waiting)

    def send(self, until) -> float:
        """Frames a second. About a second's worth is kept waiting."""
        start, first = time.perf_counter(), self._worked_off()
        while not until(done := self._worked_off(), now := time.perf_counter() - start):
            due = max(0, min(MOST_WAITING, 64 + self._pace) - (self._sent - done))
            self._calls += [
                self._senders.submit(self._connection.ingest, self._next()) for _ in range(due)
            ]
            self._sent += due
            time.sleep(0.3)
            if now > 1:
                self._pace = round((done - first) / now)
        return (done - first) / now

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
        self.send(lambda done, now: done > sent + 32)
        assert all(each.result() for each in self._calls)
        alerted = {each.kitchen for each in self._connection.alerts() if each.kind == "fire"}
        assert alerted == self.lit, f"fires in {self.lit}, but alerts in {alerted}"
        # Each camera's key frame is refreshed by the clock, so more cameras would cost more.
        return [min(each, self._count) for each in rates]


def followed(footage, rounds, count, moving=0, **settings) -> list[float]:
    with servers.serving(**settings) as (served, address), client.Client(address) as connection:
        return Cameras(served, connection, footage, count, moving).followed(rounds)


def small_flames_seen(footage: Footage) -> tuple[int, int]:
    """How many flames make a key frame at once, of how many. Each is a real one, shrunk."""
    chance, seen, count = random.Random(0), 0, 0
    with servers.serving("vision") as (_, address), client.Client(address) as connection:
        for scene, takes in zip(footage.scenes, footage.still, strict=True):
            for side in (SMALLEST_FLAME, 2 * SMALLEST_FLAME, 4 * SMALLEST_FLAME) * 3:
                flame = chance.choice(footage.fires).resize((side, side))
                corner = tuple(chance.randrange(each - side) for each in SIZE)
                pair = takes[0], frame(pasted(scene, flame, corner), 9)
                sent = [
                    client.picture(f"k{count}", each, source="camera", time=1e9) for each in pair
                ]
                seen += connection.encode(sent)[1].embeddings[0].novelty == NOVELTY_FRESH
                count += 1
    return seen, count


def rows(rounds: int) -> Iterator[Row]:
    footage = Footage()
    every = followed(footage, rounds, 24 * servers.CORES, MIREPOIX_VISION__CHANGE="0")
    for times, share, target in ((13, 0, 10), (7, 0.1, None)):
        count = round(times * max(every))
        gated = followed(footage, rounds, count, round(share * count))
        title = (
            f"Fixed cameras followed, {'a tenth with movement' if share else 'still but for fires'}"
        )
        yield Row(title, gated, "Encoding every frame", every, at_least=target)
    seen, count = small_flames_seen(footage)
    title = f"Flames of {SMALLEST_FLAME} to {4 * SMALLEST_FLAME} pixels encoded at once"
    yield Row(title, [seen], "Encoding every frame", [count], at_least=1)
