"""Each sensor's first level, and each of its changes. A removed change never happened.

Putting one moment to rest would be a plunge and a leap that no kitchen makes.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from mirepoix.errors import PreconditionError
from mirepoix.networks import sensor_graph
from mirepoix.senses.traces import MOMENTS_S, REST_AND_SCALE, graph_inputs
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.explanation_pb2 import Attribution, Moment
from mirepoix.vectors import unpack
from mirepoix_explain.detail.backbones import trained
from mirepoix_explain.detail.parts import Parts
from mirepoix_explain.means import Means

MAX_SENSORS = 128
"""SHAP costs their cube."""

_graph = lru_cache(2)(sensor_graph.load)


class Moments(Parts):
    max_scores = 4096
    batch = 64

    def __init__(self, embedding: Embedding, means: Means) -> None:
        folder = trained(sensor_graph.NAME, embedding.encoder, means)
        if not 0 < len(embedding.traces) <= MAX_SENSORS:
            raise PreconditionError(f"it needs the traces of 1 to {MAX_SENSORS} sensors")
        self._graph = _graph(folder).requires_grad_(False)
        values, self._kinds, self._places = map(
            torch.tensor, graph_inputs([embedding.traces]).values()
        )
        self._changes = values[0].diff(prepend=torch.zeros(len(embedding.traces), 1))
        # What did not change has nothing to remove.
        self._changed = self._changes.flatten().nonzero()[:, 0]
        self.places = []
        for sensor, at in (divmod(each, len(MOMENTS_S)) for each in self._changed.tolist()):
            trace = embedding.traces[sensor]
            read = np.append(REST_AND_SCALE[trace.quantity, 0], unpack(trace.values))
            moment = Moment(
                source=trace.source,
                sensor=trace.sensor,
                place=trace.place,
                quantity=trace.quantity,
                start_s=MOMENTS_S[max(0, at - 1)],
                end_s=MOMENTS_S[at],
                start_value=read[at],
                end_value=read[at + 1],
            )
            self.places.append(Attribution(moment=moment))

    def encode(self, gates: Tensor) -> Tensor:
        rows = len(gates)
        kept = torch.zeros(rows, self._changes.numel()).index_copy(1, self._changed, gates)
        values = (kept.reshape(rows, *self._changes.shape) * self._changes).cumsum(2)
        kinds, places = self._kinds.expand(rows, -1), self._places.expand(rows, -1)
        return torch.as_tensor(self._graph(values, kinds, places))
