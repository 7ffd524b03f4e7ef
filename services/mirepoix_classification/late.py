"""Late fusion: the mean of the modalities' decisions."""

from collections import defaultdict
from collections.abc import Sequence

from mirepoix.host import Host
from mirepoix.options import Options
from mirepoix.v1.detection_pb2 import Hazard
from mirepoix_classification.api import Masses
from mirepoix_classification.dempster_shafer import combine


class Late:
    Settings = Options
    version = "1"

    def __init__(self, settings: Options, host: Host) -> None:
        pass

    def combine(self, evidence: Sequence[Masses]) -> tuple[Masses, float]:
        mean: defaultdict[frozenset[Hazard.ValueType], float] = defaultdict(float)
        for masses in evidence:
            for hazards, mass in masses.items():
                mean[hazards] += mass / len(evidence)
        return mean, combine(evidence)[1]
