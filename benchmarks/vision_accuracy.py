"""Dish top-1 from names, by the vision service and by stock transformers in fp32.

Both start from the files' bytes, and share one set of fp32 text vectors.
"""

import csv
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor
from transformers.utils import logging

from benchmarks.beside.inputs import DATA, files
from benchmarks.beside.servers import serving
from mirepoix import client
from mirepoix.inference.catalogue import SIGLIP
from mirepoix.vectors import Floats, unpack
from mirepoix_classification.zero_shot import TEMPLATES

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


def over_grpc(connection: client.Client) -> Encode:
    def call(batch: Sequence[bytes]) -> list[Floats]:
        # With no source named, no photo is skipped as an unchanged scene.
        encodings = connection.encode([client.picture("", photo) for photo in batch])
        return [unpack(encoding.embeddings[0].vector) for encoding in encodings]

    def encode(photos: Sequence[bytes]) -> Floats:
        with ThreadPoolExecutor(CALLERS) as pool:
            return np.concatenate(list(pool.map(call, batches(photos, BATCH))))

    return encode


def compare_accuracy(stock: Stock, ours: Encode) -> None:
    with (DATA / "dishes-chinese/classes.csv").open(encoding="utf-8") as file:
        chinese = {row["folder"]: [row["english"], row["chinese"]] for row in csv.DictReader(file)}
    western = {
        each.name: [each.name.replace("-", " ")] for each in DATA.glob("dishes-western/val/*")
    }
    hits, cosines = [], []
    for folder, names in (("dishes-chinese", chinese), ("dishes-western", western)):
        found = files(f"{folder}/*/*/*.jpg")
        print(f"\nEncoding all {len(found):,} photos of {folder} both ways", file=sys.stderr)
        photos = [file.read_bytes() for file in found]
        truth = [list(names).index(file.parent.name) for file in found]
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


if __name__ == "__main__":
    files("dishes-chinese/classes.csv")
    with serving("vision") as (_, address), client.Client(address) as connection:
        compare_accuracy(Stock(), over_grpc(connection))
