"""Encodes folders of photos and videos for the tasks on pictures."""

from collections.abc import Sequence

import numpy as np

from mirepoix import client
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.vectors import unpack
from mirepoix_lab.datasets import Example, readable, thinned
from mirepoix_lab.fitting import Table, near_duplicates
from mirepoix_lab.local import Models

FRAMES_PER_VIDEO = 2

Encoded = list[tuple[Example, bytes, Encoding]]


def encode(models: Models, examples: Sequence[Example]) -> Encoded:
    return list(
        readable(examples, lambda data: models.encode([client.picture("", data)])[0], "Looking")
    )


def table_of(encoded: Encoded, duplicate_cosine: float) -> Table:
    """Near-duplicates share a group."""
    return grouped_table(encoded, file_groups(encoded, duplicate_cosine))


def grouped_table(encoded: Encoded, group_of_each: Sequence[str]) -> Table:
    """A row for each photo, and a few for each video."""
    vectors, labels, groups = [], [], []
    for (example, _, encoding), group in zip(encoded, group_of_each, strict=True):
        frames = [each for each in encoding.embeddings if each.encoder == SIGLIP_ENCODER]
        for frame in thinned(frames, FRAMES_PER_VIDEO):
            vectors.append(unpack(frame.vector))
            labels.append(example.label)
            groups.append(group)
    return Table.of(vectors, labels, groups)


def file_groups(encoded: Encoded, duplicate_cosine: float) -> list[str]:
    firsts = np.array([unpack(encoding.embeddings[0].vector) for _, _, encoding in encoded])
    return list(near_duplicates(firsts, duplicate_cosine))
