"""A pan as one lump of heat, which loses it by convection and radiation."""

import math
from dataclasses import dataclass, fields

from mirepoix_lab.simulation.figures import FIGURES

KELVIN = 273.15


@dataclass(frozen=True)
class PanModel:
    """Rates are those of the fitted pan. Divide by the relative mass of any other."""

    heating_c_per_s: float
    convection_per_s: float
    radiation_per_s_k3: float
    ignition_c: float
    smoke_at_300_c_per_m: float
    smoke_e_fold_c: float
    air_rise_c: float
    air_lag_s: float

    def loss_c_per_s(self, pan_c: float, room_c: float) -> float:
        radiated = (pan_c + KELVIN) ** 4 - (room_c + KELVIN) ** 4
        return self.convection_per_s * (pan_c - room_c) + self.radiation_per_s_k3 * radiated

    def smoke_per_m(self, pan_c: float, room_c: float) -> float:
        """At the ceiling, over hot oil."""
        hot, cold = (math.exp((each - 300) / self.smoke_e_fold_c) for each in (pan_c, room_c))
        return self.smoke_at_300_c_per_m * max(0, hot - cold)


PAN = PanModel(**{each.name: FIGURES[f"pan.{each.name}"] for each in fields(PanModel)})
