"""The typed sentences of composed episodes."""

import tomllib
from importlib.resources import files

import numpy as np

from mirepoix import client
from mirepoix.vectors import unpack
from mirepoix_lab.composer.draws import SETTINGS, Piece, Pools
from mirepoix_lab.episodes.embeddings import Embeddings
from mirepoix_lab.episodes.splits import TRAIN
from mirepoix_lab.fitting import near_duplicates
from mirepoix_lab.tasks.words import DUPLICATE_COSINE


def sentences(embeddings: Embeddings) -> Pools[str]:
    """Its kinds are `fire`, `near-miss`, each activity, and patterns: `dish`, `ingredient`."""
    words = SETTINGS["words"]
    told = tomllib.loads(
        (files("mirepoix_lab") / "catalogue/fire-sentences.toml").read_text("utf-8")
    )
    kinds = {"fire": told["fire"], "near-miss": told["other"], **words["activities"]}
    kinds |= {kind: words[kind] for kind in ("dish", "ingredient")}
    more = tomllib.loads((files(__package__) / "training-sentences.toml").read_text("utf-8"))
    rows, more_rows = (
        [(kind, text) for kind, texts in each.items() for text in texts] for each in (kinds, more)
    )
    vectors, more_vectors = (
        np.array(
            [unpack(embeddings.of(client.text("", text)).embeddings[0].vector) for _, text in each]
        )
        for each in (rows, more_rows)
    )
    groups = near_duplicates(vectors, DUPLICATE_COSINE)
    pools = Pools[str]()
    pools.add_split(
        [
            (kind, Piece(text, f"sentences/{group}"))
            for (kind, text), group in zip(rows, groups, strict=True)
        ]
    )
    for (kind, text), vector in zip(more_rows, more_vectors, strict=True):
        if (vectors @ vector).max() < DUPLICATE_COSINE:
            pools.add(TRAIN, kind, Piece(text, f"sentences/{text}"))
    return pools
