"""Made-up media: a fixed camera with some activity, a kitchen's noise, photos and sentences."""

import io
import random
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

SIZE, FRAMES_A_SECOND, RATE = (640, 360), 10, 16_000
BUSY_S = 6
"""Of each minute."""


def scene(seed: int) -> Image.Image:
    draw = random.Random(seed)
    picture = Image.new("RGB", SIZE, (150, 140, 130))
    pen = ImageDraw.Draw(picture)
    for _ in range(60):
        x, y = draw.randrange(SIZE[0]), draw.randrange(SIZE[1])
        box = x, y, x + draw.randint(10, 160), y + draw.randint(10, 90)
        draw.choice((pen.ellipse, pen.rectangle))(box, tuple(draw.randbytes(3)))
    return picture


def photo(seed: int) -> bytes:
    scene(seed).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def video(file: Path, minutes: int) -> Path:
    """H.264. One minute is encoded and repeated, as nothing remembers a frame for longer."""
    still, rng = np.asarray(scene(0)), np.random.default_rng(0)
    grainy = [(still + rng.normal(0, 2, still.shape)).clip(0, 255).astype("u1") for _ in range(7)]
    with av.open(minute := io.BytesIO(), "w", "mp4") as container:
        stream = container.add_stream("h264", FRAMES_A_SECOND, {"preset": "veryfast", "g": "50"})
        stream.width, stream.height = SIZE
        for number in range(60 * FRAMES_A_SECOND):
            pixels = grainy[number % len(grainy)].copy()
            if number < BUSY_S * FRAMES_A_SECOND:
                pixels[80:, 9 * number : 9 * number + 90] = 40, 50, 90
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode(None))
    return _repeated(minute.getvalue(), file, minutes)


def noise(seconds: int, seed: int = 0) -> bytes:
    """FLAC, of bursts with quiet between them."""
    rng = np.random.default_rng(seed)
    loudness = np.where(np.arange(seconds) % 60 < 30, rng.uniform(0.02, 0.2, seconds), 0.0001)
    wave = rng.normal(0, 1, seconds * RATE) * loudness.repeat(RATE)
    with av.open(file := io.BytesIO(), "w", "flac") as container:
        stream = container.add_stream("flac", RATE, layout="mono")
        samples = av.AudioFrame.from_ndarray(wave[None].astype("f4"), "fltp", "mono")
        samples.rate = RATE
        container.mux([*stream.encode(samples), *stream.encode(None)])
    return file.getvalue()


def _repeated(minute: bytes, file: Path, times: int) -> Path:
    with av.open(file, "w") as whole:
        for number in range(times):
            with av.open(io.BytesIO(minute)) as part:
                if not number:
                    stream = whole.add_stream_from_template(part.streams[0])
                for packet in part.demux():
                    if packet.size:
                        shift = round(60 * number / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        whole.mux(packet)
    return file


def sentences(count: int) -> list[str]:
    """From 3 to about 40 words, most of them short."""
    draw = random.Random(0)
    clauses = (
        "I {} the {}",
        "did you say that you {} the {}",
        "nobody here will ever {} this {}",
        "well, we always {} a little {} on Sundays",
    )
    verbs = ("love", "hate", "burn", "miss", "want", "fear", "forget", "enjoy", "spill", "share")
    things = ("soup", "toast", "rice", "oven", "curry", "smell", "noise", "cake", "mess", "tea")
    return [
        " and ".join(
            draw.choice(clauses).format(draw.choice(verbs), draw.choice(things))
            for _ in range(draw.choice((1, 1, 1, 2, 2, 3, 5)))
        )
        + f" at {draw.randint(1, 12)}{draw.choice('.!?')}"
        for _ in range(count)
    ]
