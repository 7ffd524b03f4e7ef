"""The typed sentences of composed episodes."""

import tomllib
from importlib.resources import files

import numpy as np

from mirepoix import client
from mirepoix.vectors import unpack
from mirepoix_lab.composer.draws import SETTINGS, Piece, Pools
from mirepoix_lab.episodes.embeddings import Embeddings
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
    rows = [(kind, text) for kind, texts in kinds.items() for text in texts]
    vectors = [
        unpack(embeddings.of(client.text("", text)).embeddings[0].vector) for _, text in rows
    ]
    groups = near_duplicates(np.array(vectors), DUPLICATE_COSINE)
    pools = Pools[str]()
    pools.add_split(
        [
            (kind, Piece(text, f"sentences/{group}"))
            for (kind, text), group in zip(rows, groups, strict=True)
        ]
    )
    return pools
