"""Adds `z` to contexts, with a trained fusion network."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import structlog

from mirepoix.fused import FUSION, FusionCard
from mirepoix.inference import Inference
from mirepoix.inference.catalogue import fusion
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import pack
from mirepoix.weights import read_card

log = structlog.get_logger()

BATCH = 256


def rows_of(context: Context, card: FusionCard) -> list[list[int]]:
    """The inputs of each `z`: every source once at least, with the newest of each other sense."""
    newest_first = sorted(enumerate(context.inputs), key=lambda each: each[1].age_s)
    # What arrived late is of another time.
    live = [(at, each.embedding) for at, each in newest_first if not each.embedding.late]
    senses = [[at for at, each in live if wanted.takes(each)] for wanted in card.inputs]
    return [
        [each[row] if row < len(each) else each[0] for each in senses if each]
        for row in range(max(map(len, senses)))
    ]


class LearnedFusion:
    def __init__(self, folder: Path, inference: Inference) -> None:
        self._card = read_card(FusionCard, folder, FUSION)
        network = fusion(folder)
        self._method = Model(name=self._card.method, version=network.version)
        self._session = inference.load(network)
        self._versions = {each.encoder: each.encoder_version for each in self._card.inputs}
        self._reported: set[str] = set()

    def fill(self, contexts: Sequence[Context]) -> None:
        for context in contexts:
            self._report_other_versions(context)
        rows = ((context, row) for context in contexts for row in rows_of(context, self._card))
        while batch := list(islice(rows, BATCH)):
            embeddings = [[context.inputs[at].embedding for at in row] for context, row in batch]
            vectors = self._session.run(self._card.network_inputs(embeddings))[0]
            for (context, row), z in zip(batch, vectors, strict=True):
                context.fused.add(method=self._method, vector=pack(z), input_indexes=row)

    def _report_other_versions(self, context: Context) -> None:
        for each in context.inputs:
            name, version = each.embedding.encoder.name, each.embedding.encoder.version
            if self._versions.get(name, version) != version and name not in self._reported:
                self._reported.add(name)
                log.error(
                    "the fusion was trained on another version of this encoder, so leaves it out",
                    encoder=name,
                    version=version,
                    trained_on=self._versions[name],
                )
