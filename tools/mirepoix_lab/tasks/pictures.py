"""Encodes folders of photos and videos for the tasks on pictures."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from mirepoix import client
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.senses.frames import frames
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.vectors import Floats, unpack
from mirepoix_lab.datasets import Example, readable, thinned
from mirepoix_lab.fitting import Table, directions, near_duplicates
from mirepoix_lab.local import Models

FRAMES_PER_VIDEO = 2

Encoded = list[tuple[Example, bytes, Encoding]]


def encode(models: Models, examples: Sequence[Example]) -> Encoded:
    return list(
        readable(examples, lambda data: models.encode([client.picture("", data)])[0], "Looking")
    )


def table_of(encoded: Encoded, duplicate_cosine: float, encoder: Model = SIGLIP_ENCODER) -> Table:
    """Near-duplicates share a group."""
    return grouped_table(encoded, file_groups(encoded, duplicate_cosine), encoder)


def grouped_table(
    encoded: Encoded, group_of_each: Sequence[str], encoder: Model = SIGLIP_ENCODER
) -> Table:
    """A row for each photo, and a few for each video."""
    vectors, labels, groups = [], [], []
    for (example, _, encoding), group in zip(encoded, group_of_each, strict=True):
        parts = [each for each in encoding.embeddings if each.encoder == encoder]
        for frame in thinned(parts, FRAMES_PER_VIDEO):
            vectors.append(unpack(frame.vector))
            labels.append(example.label)
            groups.append(group)
    return Table.of(vectors, labels, groups)


def file_groups(encoded: Encoded, duplicate_cosine: float) -> list[str]:
    """By SigLIP if it runs, or else by looks: another encoder may see a whole class as one."""
    firsts = [encoding.embeddings[0] for _, _, encoding in encoded]
    if firsts[0].encoder == SIGLIP_ENCODER:
        vectors = np.array([unpack(each.vector) for each in firsts])
    else:
        photos = (next(frames(data, 224, 1))[1] for _, data, _ in encoded)
        vectors = directions(np.array([thumbnail(each) for each in photos]))
    return list(near_duplicates(vectors, duplicate_cosine))


def thumbnail(photo: Image.Image) -> Floats:
    pixels = np.asarray(photo.resize((16, 16)), np.float32)
    shapes: Floats = pixels - pixels.mean((0, 1))
    return shapes.ravel()
