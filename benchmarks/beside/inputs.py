"""Real photos, sounds and sentences, with no two alike."""

import functools
import gzip
import json
import os
import random
import sys
from io import BytesIO
from pathlib import Path

from PIL import Image

DATA = Path(os.environ.get("MIREPOIX_DATA", Path(__file__).parents[3] / "shared" / "data"))


def files(pattern: str) -> list[Path]:
    if not (found := sorted(DATA.glob(pattern))):
        sys.exit(f"The benchmark needs {DATA / pattern}; set MIREPOIX_DATA.")
    return found


def jpeg(image: Image.Image, quality: int) -> bytes:
    file = BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


@functools.cache
def photos() -> list[bytes]:
    """Sixteen crops of each of the full-size photos, with at least nine tenths of each side."""
    chance = random.Random(0)
    originals = [Image.open(each).convert("RGB") for each in files("photos-full-size/*.jpg")]
    made = []
    for image in originals * 16:
        left, top, right, bottom = (chance.uniform(0, 0.05) * each for each in image.size * 2)
        made.append(jpeg(image.crop((left, top, image.width - right, image.height - bottom)), 85))
    return made


@functools.cache
def sounds() -> list[bytes]:
    """The kitchen sounds that last 5 s, in Opus."""
    import soundfile

    found = [
        each for each in files("kitchen-sounds/*/*/*.ogg") if soundfile.info(each).duration == 5
    ]
    random.Random(0).shuffle(found)
    return [each.read_bytes() for each in found]


@functools.cache
def sentences() -> list[str]:
    """CLINC150's typed requests."""
    [file] = files("intents/clinc150.json.gz")
    texts = sorted({text for text, _ in json.loads(gzip.decompress(file.read_bytes()))["train"]})
    random.Random(0).shuffle(texts)
    return texts
