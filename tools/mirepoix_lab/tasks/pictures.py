"""Encodes folders of photos and videos for the tasks on pictures."""

from collections.abc import Sequence

import numpy as np

from mirepoix import client
from mirepoix.inference.catalogue import SIGLIP_ENCODER
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.vectors import unpack
from mirepoix_lab.datasets import Example, readable
from mirepoix_lab.fitting import Table, near_duplicates
from mirepoix_lab.local import Models

FRAMES_PER_VIDEO = 2

Encoded = list[tuple[Example, bytes, Encoding]]


def encode(models: Models, examples: Sequence[Example]) -> Encoded:
    return list(
        readable(examples, lambda data: models.encode([client.picture("", data)])[0], "Looking")
    )


def table_of(encoded: Encoded, duplicate_cosine: float) -> Table:
    """A row for each photo, and a few for each video. Near-duplicates share a group."""
    vectors, labels, firsts, files = [], [], [], []
    for index, (example, _, encoding) in enumerate(encoded):
        frames = [each for each in encoding.embeddings if each.encoder == SIGLIP_ENCODER]
        firsts.append(unpack(frames[0].vector))
        for frame in frames[:: -(-len(frames) // FRAMES_PER_VIDEO)]:
            vectors.append(unpack(frame.vector))
            labels.append(example.label)
            files.append(index)
    return Table.of(vectors, labels, near_duplicates(np.array(firsts), duplicate_cosine)[files])


def file_groups(encoded: Encoded, duplicate_cosine: float) -> list[str]:
    firsts = np.array([unpack(encoding.embeddings[0].vector) for _, _, encoding in encoded])
    return list(near_duplicates(firsts, duplicate_cosine))
