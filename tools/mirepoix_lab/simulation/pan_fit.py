"""Fits the pan to NIST's two oil fires: `python -m mirepoix_lab.simulation.pan_fit DATA`."""

import argparse
import csv
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from mirepoix_lab.simulation.pan import PanModel

Series = NDArray[np.float64]

FLAMES_BEFORE_S = 60
"""Both traces bend upwards shortly before their listed ignition, so the fit stops here."""
HORIZON_S = 2400
SMOKE_FLOOR_PER_M = 0.01
FIRST_GUESS = PanModel(1, 1e-3, 1e-12, 385, 0.15, 80, 7, 300)


@dataclass(frozen=True)
class OilFire:
    name: str
    ignition_s: int
    time_s: NDArray[np.int64]
    pan_c: Series
    air_c: Series
    smoke_per_m: Series

    @property
    def room_c(self) -> float:
        return float(self.air_c[0])


def oil_fires(data: Path) -> list[OilFire]:
    folder = data / "house-fires"
    with (folder / "tests.csv").open(encoding="utf-8") as file:
        tests = [row for row in csv.DictReader(file) if row["oil_ignition_s"]]
    fires = []
    for test in tests:
        name, ignition_s = test["test"], int(test["oil_ignition_s"])
        rows = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1, encoding="utf-8")
        time_s, *measured = rows[rows[:, 0] < ignition_s - FLAMES_BEFORE_S].T
        fires.append(OilFire(name, ignition_s, time_s.astype(np.int64), *measured))
    return fires


def on_full_heat(model: PanModel, room_c: float) -> Series:
    """The pan's temperature at each second."""
    pan_c, curve = room_c, []
    for _ in range(HORIZON_S):
        curve.append(pan_c)
        pan_c += model.heating_c_per_s - model.loss_c_per_s(pan_c, room_c)
    return np.array(curve)


def pan_errors(model: PanModel, fire: OilFire) -> Series:
    return on_full_heat(model, fire.room_c)[fire.time_s] - fire.pan_c


def smoke_errors(model: PanModel, fire: OilFire) -> Series:
    """As logarithms of ratios, so that thin smoke counts as much as thick."""
    smoke = np.array([model.smoke_per_m(pan_c, fire.room_c) for pan_c in fire.pan_c])
    ratios: Series = (smoke + SMOKE_FLOOR_PER_M) / (fire.smoke_per_m + SMOKE_FLOOR_PER_M)
    return np.log(ratios)


def air_errors(model: PanModel, fire: OilFire) -> Series:
    return fire.room_c + model.air_rise_c * -np.expm1(-fire.time_s / model.air_lag_s) - fire.air_c


def ignition_s(model: PanModel, fire: OilFire) -> int | None:
    alight = np.flatnonzero(on_full_heat(model, fire.room_c) >= model.ignition_c)
    return int(alight[0]) if len(alight) else None


def fit(fires: Sequence[OilFire]) -> PanModel:
    model = FIRST_GUESS
    for errors, names in (
        (pan_errors, "heating_c_per_s convection_per_s radiation_per_s_k3"),
        (smoke_errors, "smoke_at_300_c_per_m smoke_e_fold_c"),
        (air_errors, "air_rise_c air_lag_s"),
    ):
        model = _fit_some(model, names.split(), errors, fires)
    at_ignition = [on_full_heat(model, fire.room_c)[fire.ignition_s] for fire in fires]
    return replace(model, ignition_c=float(np.mean(at_ignition)))


def _fit_some(
    start: PanModel,
    names: list[str],
    errors: Callable[[PanModel, OilFire], Series],
    fires: Sequence[OilFire],
) -> PanModel:
    def scaled(factors: Series) -> PanModel:
        pairs = zip(names, factors.tolist(), strict=True)
        return replace(start, **{name: getattr(start, name) * factor for name, factor in pairs})

    best = least_squares(
        lambda factors: np.concatenate([errors(scaled(factors), fire) for fire in fires]),
        np.ones(len(names)),
        bounds=(0, 20),
    )
    return scaled(best.x)


def rms(errors: Series) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds house-fires")
    data = parser.parse_args().data
    if not (data / "house-fires/tests.csv").is_file():
        parser.error(f"{data} has no house-fires/tests.csv")
    fires = oil_fires(data)
    both = fit(fires)
    for name, value in asdict(both).items():
        print(f'{name} = {{ fitted = {value:.5g}, from = "house-fires" }}')
    print("\nRoot mean square errors, and ignition times")
    for fire in fires:
        other = fit([each for each in fires if each is not fire])
        for fitted_to, model in (("both", both), ("the other", other)):
            print(
                f"{fire.name}, fitted to {fitted_to + ':':11}"
                f"pan {rms(pan_errors(model, fire)):4.1f} °C, "
                f"air {rms(air_errors(model, fire)):.1f} °C, "
                f"smoke ×{np.exp(rms(smoke_errors(model, fire))):.2f}, "
                f"ignition at {ignition_s(model, fire)} s (real: {fire.ignition_s} s)"
            )


if __name__ == "__main__":
    main()
