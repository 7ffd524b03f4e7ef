"""Spares the heads an unchanged scene, and media that one context after another carries."""

import hashlib
from collections.abc import Callable, Hashable, Sequence

from cachetools import TTLCache

from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import NOVELTY_UNCHANGED
from mirepoix_classification.api import Head

MAX_KITCHENS = 10_000
KEPT_S = 60

Heads = Sequence[tuple[str, Head]]


class LastFindings:
    """Of each kitchen, by heads that never change. For one thread."""

    def __init__(self, find: Callable[[Context, Heads], Detection]) -> None:
        self._find = find
        self._last: TTLCache[str, tuple[Hashable, bytes]] = TTLCache(MAX_KITCHENS, KEPT_S)

    def __call__(self, context: Context, heads: Heads) -> Detection:
        basis = _inputs_read(context, heads)
        if (last := self._last.get(context.kitchen)) and last[0] == basis:
            return Detection.FromString(last[1])
        found = self._find(context, heads)
        self._last[context.kitchen] = basis, found.SerializeToString()
        return found


def _inputs_read(context: Context, heads: Heads) -> Hashable:
    read = {head.encoder.name for _, head in heads}
    embeddings = enumerate(each.embedding for each in context.inputs)
    return tuple(
        (
            index,
            each.source,
            each.encoder.name,
            each.encoder.version,
            each.novelty,
            # Each frame of an unchanged scene is as good as the last.
            each.novelty == NOVELTY_UNCHANGED or (each.observation_id, each.offset_s),
            each.late,
            hashlib.blake2b(each.vector).digest(),
        )
        for index, each in embeddings
        if each.encoder.name in read
    )
