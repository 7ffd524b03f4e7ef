"""The default sensor encoder: graph convolutions over a kitchen's sensors."""

from collections.abc import Sequence

import numpy as np

from mirepoix.host import Host
from mirepoix.inference.catalogue import sensor_graph
from mirepoix.options import Options
from mirepoix.senses.traces import graph_inputs
from mirepoix.vectors import Floats
from mirepoix_sensor.windows import Series

_PADDED_NODES = 32
"""A larger kitchen runs by itself, as a batch costs the square of its largest."""


class GraphEncoder:
    Settings = Options

    def __init__(self, settings: Options, host: Host) -> None:
        self._inference = host.inference
        self._network = sensor_graph(host.weights.require("sensor-graph"))
        self.version = self._network.version

    def load(self) -> None:
        self._session = self._inference.load(self._network)

    def encode(self, inputs: Sequence[Sequence[Series]]) -> Floats:
        small = [at for at, window in enumerate(inputs) if len(window) <= _PADDED_NODES]
        large = [[at] for at, window in enumerate(inputs) if len(window) > _PADDED_NODES]
        rows: dict[int, Floats] = {}
        for batch in filter(None, [small, *large]):
            arrays = graph_inputs([[each.trace for each in inputs[at]] for at in batch])
            rows.update(zip(batch, self._session.run(arrays)[0], strict=True))
        return np.stack([rows[at] for at in range(len(inputs))])
