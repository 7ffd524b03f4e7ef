"""RGBNet beside SigLIP in int8, each as the vision service's only encoder, on the same photos.

Rounds alternate, so that a change in the machine's speed hits both. Rates are also given for a
second of processor time, which other work on the machine disturbs less.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mirepoix import client
from mirepoix.inference.local import LocalInference
from mirepoix.senses.frames import frames
from mirepoix.settings import Settings
from mirepoix_lab.local import LocalModels

DATA = Path(os.environ.get("MIREPOIX_DATA", Path(__file__).parents[2] / "shared" / "data"))
ROUNDS = 7
PHOTOS = 24
BATCH = 8
ENCODERS = {"siglip2": {}, "rgbnet": {"siglip2": False, "rgbnet": True}}


def compare(title: str, inputs: list, contenders: dict[str, Callable[[list], object]]) -> None:
    seconds = {name: [] for name in contenders}
    for _ in range(ROUNDS + 1):
        for name, encode in contenders.items():
            clock, processor = time.perf_counter(), time.process_time()
            for start in range(0, len(inputs), BATCH):
                encode(inputs[start : start + BATCH])
            seconds[name].append((time.perf_counter() - clock, time.process_time() - processor))
    print(f"\n{title}: photos a second, median of {ROUNDS} rounds of {len(inputs)}")
    for column, kind in enumerate(("by the clock", "of processor time")):
        siglip, rgbnet = ([each[column] for each in seconds[name][1:]] for name in ENCODERS)
        ratios = [theirs / ours for theirs, ours in zip(siglip, rgbnet, strict=True)]
        print(
            f"  {kind:18} SigLIP {len(inputs) / statistics.median(siglip):5.1f}"
            f"  RGBNet {len(inputs) / statistics.median(rgbnet):5.1f}"
            f"  {statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})"
        )


def from_files(models: LocalModels, photos: list[bytes]) -> object:
    # With no source named, no photo is skipped as an unchanged scene.
    return models.encode([client.picture("", photo) for photo in photos])


def services_with(inference: LocalInference, **vision: object) -> dict[str, LocalModels]:
    return {
        name: LocalModels(
            Settings.from_sections({"vision": {"encoders": each, **vision}}), inference
        )
        for name, each in ENCODERS.items()
    }


def main() -> None:
    if not (DATA / "photos-full-size").is_dir():
        sys.exit(f"The benchmark needs the photos in {DATA}; set MIREPOIX_DATA.")
    inference = LocalInference()
    if not inference.has_exact_int8():
        print("This processor has no exact int8, so SigLIP runs in floats.")
    models = services_with(inference)
    small = [each.read_bytes() for each in sorted(DATA.glob("dishes-western/val/*/*.jpg"))[:PHOTOS]]
    full_size = [each.read_bytes() for each in sorted(DATA.glob("photos-full-size/*.jpg"))] * 2
    decoded = [next(frames(photo, 224, 1))[1] for photo in small]
    services = {name: partial(from_files, each) for name, each in models.items()}
    plugins = {name: each.encoder("vision").encode for name, each in models.items()}
    compare("Decoded frames", decoded, plugins)
    compare("JPEG files of 224 pixels", small, services)
    compare("JPEG files of 0.7 to 2.8 megapixels", full_size, services)
    smaller = services_with(inference, frame_side=224)
    services = {name: partial(from_files, each) for name, each in smaller.items()}
    compare("The same with vision.frame_side at 224", full_size, services)


if __name__ == "__main__":
    main()
