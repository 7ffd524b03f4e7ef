"""The vision service over gRPC, beside stock transformers in fp32, on the same photos and cores.

Both start from the files' bytes and end with an embedding. Rounds alternate, so that a change in
the machine's speed hits both. Accuracy is top-1 from the dishes' names, with one set of fp32 text
vectors for both.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor
from transformers.utils import logging

from mirepoix import client
from mirepoix.inference.catalogue import SIGLIP
from mirepoix.vectors import Floats, unpack
from mirepoix_classification.zero_shot import TEMPLATES

DATA = Path(os.environ.get("MIREPOIX_DATA", Path(__file__).parents[2] / "shared" / "data"))
ROUNDS = 5
BATCH = 8
CALLERS = 2

Encode = Callable[[Sequence[bytes]], Floats]


def batches(photos: Sequence[bytes], size: int) -> list[Sequence[bytes]]:
    return [photos[start : start + size] for start in range(0, len(photos), size)]


class Stock:
    def __init__(self) -> None:
        logging.set_verbosity_error()
        self.model = AutoModel.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision).eval()
        self.processor = AutoProcessor.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision)

    @torch.inference_mode()
    def encode(self, photos: Sequence[bytes]) -> Floats:
        vectors = []
        for batch in batches(photos, BATCH):
            images = [Image.open(BytesIO(photo)).convert("RGB") for photo in batch]
            inputs = self.processor(images=images, return_tensors="pt")
            vectors.append(self.model.vision_model(**inputs).pooler_output)
        return torch.nn.functional.normalize(torch.cat(vectors)).numpy()

    @torch.inference_mode()
    def name_vector(self, names: Sequence[str]) -> Floats:
        texts = [template.format(name).lower() for name in names for template in TEMPLATES]
        inputs = self.processor(
            text=texts, padding="max_length", max_length=64, return_tensors="pt"
        )
        vectors = torch.nn.functional.normalize(self.model.text_model(**inputs).pooler_output)
        return torch.nn.functional.normalize(vectors.mean(0), dim=0).numpy()


@contextmanager
def vision_server() -> Iterator[client.Client]:
    command = ["serve", "vision", "--port", "0", "--metrics-port", "0"]
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            [sys.executable, "-m", "mirepoix_cli", *command],
            env=os.environ | {"MIREPOIX_HOME": home},
            stderr=subprocess.PIPE,
        ) as server,
    ):
        try:
            address = next(
                line["grpc"] for line in map(json.loads, server.stderr) if "grpc" in line
            )
            with client.Client(address) as connection:
                connection.wait_until_ready(timeout_s=1800)
                yield connection
        finally:
            server.terminate()


def over_grpc(connection: client.Client, batch_size: int, callers: int) -> Encode:
    def call(batch: Sequence[bytes]) -> list[Floats]:
        # With no source named, no photo is skipped as an unchanged scene.
        encodings = connection.encode([client.picture("", photo) for photo in batch])
        return [unpack(encoding.embeddings[0].vector) for encoding in encodings]

    def encode(photos: Sequence[bytes]) -> Floats:
        with ThreadPoolExecutor(callers) as pool:
            return np.concatenate(list(pool.map(call, batches(photos, batch_size))))

    return encode


def compare_speed(title: str, photos: list[bytes], contenders: dict[str, Encode]) -> None:
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for encode in contenders.values():
        encode(photos[: 2 * BATCH])
    for _ in range(ROUNDS):
        for name, encode in contenders.items():
            time.sleep(0.5)  # Until the last contender's threads stop spinning.
            start = time.perf_counter()
            encode(photos)
            rates[name].append(len(photos) / (time.perf_counter() - start))
    print(f"\n{title}: photos a second, median (range) of {ROUNDS} rounds of {len(photos)}")
    stock = statistics.median(next(iter(rates.values())))
    for name, each in rates.items():
        median = statistics.median(each)
        print(
            f"  {name:44}{median:5.1f} ({min(each):.1f} to {max(each):.1f})  {median / stock:.1f}x"
        )


def still_camera(connection: client.Client, photo: bytes) -> None:
    frames = [client.picture("bench", photo, source="camera")] * 500
    start = time.perf_counter()
    count = sum(1 for _ in connection.encode_stream(frames))
    rate = count / (time.perf_counter() - start)
    print(f"\nAn unchanged 1280x720 scene: {rate:.0f} frames a second")


def compare_accuracy(stock: Stock, ours: Encode) -> None:
    with (DATA / "dishes-chinese/classes.csv").open(encoding="utf-8") as file:
        chinese = {row["folder"]: [row["english"], row["chinese"]] for row in csv.DictReader(file)}
    western = {
        each.name: [each.name.replace("-", " ")] for each in DATA.glob("dishes-western/val/*")
    }
    hits, cosines = [], []
    for folder, names in (("dishes-chinese", chinese), ("dishes-western", western)):
        files = sorted((DATA / folder).glob("*/*/*.jpg"))
        print(f"\nEncoding all {len(files):,} photos of {folder} both ways", file=sys.stderr)
        photos = [file.read_bytes() for file in files]
        truth = [list(names).index(file.parent.name) for file in files]
        texts = np.array([stock.name_vector(each) for each in names.values()])
        pair = stock.encode(photos), ours(photos)
        hits.append([(vectors @ texts.T).argmax(1) == truth for vectors in pair])
        cosines.append((pair[0] * pair[1]).sum(1))
    theirs, mine = 100.0 * np.concatenate(hits, 1)
    margin = 1.96 * (mine - theirs).std() / len(mine) ** 0.5
    print(f"\nDish top-1 from names, {len(mine):,} photos that the calibration never saw")
    print(f"  stock {theirs.mean():.1f}, Mirepoix {mine.mean():.1f}")
    print(f"  difference {mine.mean() - theirs.mean():+.2f} ± {margin:.2f} points (95%, paired)")
    print(f"  mean cosine to stock {np.concatenate(cosines).mean():.4f}")


def main() -> None:
    if not (DATA / "photos-full-size").is_dir():
        sys.exit(f"The benchmark needs the photos in {DATA}; set MIREPOIX_DATA.")
    stock = Stock()
    full_size = [file.read_bytes() for file in sorted(DATA.glob("photos-full-size/*.jpg"))] * 4
    small = [file.read_bytes() for file in sorted(DATA.glob("dishes-western/val/*/*.jpg"))[:48]]
    print(f"{os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}")
    with vision_server() as connection:
        batched = over_grpc(connection, BATCH, CALLERS)
        contenders = {
            f"stock transformers fp32, batches of {BATCH}": stock.encode,
            f"Mirepoix over gRPC, {CALLERS} callers, batches of {BATCH}": batched,
            "Mirepoix over gRPC, one photo at a time": over_grpc(connection, 1, 1),
        }
        compare_speed("0.7 to 2.8 megapixels", full_size, contenders)
        compare_speed("224 pixels", small, contenders)
        still_camera(connection, (DATA / "photos-full-size/06_000862.jpg").read_bytes())
        compare_accuracy(stock, batched)


if __name__ == "__main__":
    main()
