"""Sensors' traces as the nodes of a graph."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.embedding_pb2 import SensorTrace

MOMENTS_S = np.arange(-120, 1, 10)
"""When each of a trace's values was read, from its last reading."""
KINDS = 32
"""Room for every `Quantity`. Kind 0 is padding."""

REST_AND_SCALE = np.tile(np.array([0, 1], np.float32), (KINDS, 1))
"""For each kind, what it reads in an idle kitchen, and the size of a notable change."""
for _quantity, _pair in {
    pb.QUANTITY_PAN_TEMPERATURE: (22, 100),
    pb.QUANTITY_AIR_TEMPERATURE: (22, 15),
    pb.QUANTITY_OVEN_TEMPERATURE: (22, 100),
    pb.QUANTITY_OTHER_TEMPERATURE: (22, 100),
    pb.QUANTITY_SMOKE: (0, 0.1),
    pb.QUANTITY_HUMIDITY: (50, 25),
    pb.QUANTITY_CARBON_DIOXIDE: (500, 1000),
    pb.QUANTITY_CARBON_MONOXIDE: (0, 50),
    pb.QUANTITY_VOLATILE_ORGANICS: (50, 500),
    pb.QUANTITY_PARTICULATES: (5, 50),
    pb.QUANTITY_POWER: (0, 1000),
    pb.QUANTITY_HOB_POWER: (0, 1000),
    pb.QUANTITY_OVEN_POWER: (0, 1000),
    pb.QUANTITY_FUEL_GAS: (0, 10),
    pb.QUANTITY_BATTERY: (100, 100),
}.items():
    REST_AND_SCALE[_quantity] = _pair


def graph_inputs(kitchens: Sequence[Sequence[SensorTrace]]) -> dict[str, NDArray[np.generic]]:
    """The arguments of `networks.sensor_graph.SensorGraph`, padded to the largest kitchen.

    A value of 0 is a sensor at rest. Places are numbered within each kitchen.
    """
    shape = len(kitchens), max(1, *map(len, kitchens))
    values = np.zeros((*shape, len(MOMENTS_S)), np.float32)
    kinds, places = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for row, traces in enumerate(kitchens):
        numbers: dict[str, int] = {}
        for node, trace in enumerate(traces):
            values[row, node] = np.frombuffer(trace.values, "<f4")
            kinds[row, node] = trace.quantity
            places[row, node] = numbers.setdefault(trace.place, len(numbers))
    rest, scale = REST_AND_SCALE[kinds, :1], REST_AND_SCALE[kinds, 1:]
    return {"values": (values - rest) / scale, "kinds": kinds, "places": places}
