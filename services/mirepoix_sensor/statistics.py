"""Window statistics, in a vector whose width does not depend on the number of sensors."""

from collections.abc import Sequence

import numpy as np

from mirepoix.host import Host
from mirepoix.options import Options
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.vectors import Floats
from mirepoix_sensor.windows import Series

# The order of the vector's blocks, with the size of a notable value of each quantity.
SCALES = {
    pb.QUANTITY_PAN_TEMPERATURE: 100,
    pb.QUANTITY_AIR_TEMPERATURE: 20,
    pb.QUANTITY_OTHER_TEMPERATURE: 100,
    pb.QUANTITY_SMOKE: 0.1,
    pb.QUANTITY_HUMIDITY: 50,
    pb.QUANTITY_CARBON_DIOXIDE: 1000,
    pb.QUANTITY_CARBON_MONOXIDE: 50,
    pb.QUANTITY_VOLATILE_ORGANICS: 500,
    pb.QUANTITY_PARTICULATES: 50,
    pb.QUANTITY_POWER: 1000,
    pb.QUANTITY_OTHER: 1,
}
_SHARED_BLOCKS = {
    pb.QUANTITY_OVEN_TEMPERATURE: pb.QUANTITY_OTHER_TEMPERATURE,
    pb.QUANTITY_HOB_POWER: pb.QUANTITY_POWER,
    pb.QUANTITY_OVEN_POWER: pb.QUANTITY_POWER,
}
BLOCK = 13


class StatisticsEncoder:
    """For each quantity: how many sensors, then the mean and the maximum over those sensors of
    the last value, mean, standard deviation, minimum, maximum and slope a minute.

    Each is divided by the quantity's scale, and passed through asinh so that a fire stays in range.
    """

    Settings = Options
    version = "1"

    def __init__(self, settings: Options, host: Host) -> None:
        pass

    def load(self) -> None:
        pass

    def encode(self, inputs: Sequence[Sequence[Series]]) -> Floats:
        vectors = np.zeros((len(inputs), len(SCALES), BLOCK), np.float32)
        for vector, window in zip(vectors, inputs, strict=True):
            for block, (quantity, scale) in zip(vector, SCALES.items(), strict=True):
                if rows := [_statistics(each) for each in window if _block(each) == quantity]:
                    scaled = np.array(rows) / scale
                    block[:] = np.arcsinh([len(rows), *scaled.mean(0), *scaled.max(0)])
        return vectors.reshape(len(inputs), -1)


def _block(series: Series) -> pb.Quantity.ValueType:
    if series.quantity in SCALES:
        return series.quantity
    return _SHARED_BLOCKS.get(series.quantity, pb.QUANTITY_OTHER)


def _statistics(series: Series) -> list[float]:
    values = np.array(series.values)
    minutes = (np.array(series.times) - series.times[0]) / 60
    minutes -= minutes.mean()
    mean, spread = values.mean(), minutes @ minutes
    slope = minutes @ (values - mean) / spread if spread else 0.0
    return [values[-1], mean, values.std(), values.min(), values.max(), slope]
