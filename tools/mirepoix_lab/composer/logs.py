"""Stretches of real sensor logs for composed episodes."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mirepoix_lab.composer.draws import SETTINGS, Draws, Piece, Pools, found
from mirepoix_lab.episodes.format import Event, EventReading
from mirepoix_lab.episodes.splits import TRAIN
from mirepoix_lab.media_files import read

_SETTINGS, _LENGTH_S = SETTINGS["sensors"], SETTINGS["length_s"]
_PAN, _AIR, _SMOKE = "pan temperature (°C)", "air temperature (°C)", "smoke (1/m)"
_COLUMNS = {
    _PAN: ("pan temperature", "°C"),
    _SMOKE: ("smoke", "1/m"),
    **dict.fromkeys((_AIR, "Temperature", "T (°C)"), ("air temperature", "°C")),
    **dict.fromkeys(("Humidity", "RH (%)"), ("humidity", "%")),
    **dict.fromkeys(("TVOC", "TVOC (ppb)"), ("TVOC", "ppb")),
    **dict.fromkeys(("eCO2", "CO2 (ppm)"), ("CO2", "ppm")),
    "PM2.5 (ugm3)": ("PM2.5", "µg/m³"),
}
_THINNED_S = 5

Row = Mapping[str, str]


@dataclass(frozen=True)
class Stretches:
    times: Sequence[float]
    rows: Sequence[Row]
    ends: Sequence[int]
    """The rows at which the log is in one state."""


class Logs:
    """A state is `calm` or a danger. Only the columns that a device would send are passed on."""

    def __init__(self, data: Path) -> None:
        self._pools = Pools[Stretches]()
        self._add(data / "house-fires", _house_states, lambda at, row: float(row["time (s)"]))
        self._add(data / "lab-fires", _lab_states, lambda at, row: at)
        self._add(data / "quiet-air", lambda rows: ["calm"] * len(rows), lambda at, row: 60 * at)

    def has(self, split: str, source: str, state: str) -> bool:
        return bool(self._pools.all(split, f"{source} {state}"))

    def take(self, split: str, source: str, state: str, draws: Draws) -> tuple[list[Event], str]:
        piece = self._pools.take(split, f"{source} {state}", draws)
        log, at = piece.item, draws.choice(piece.item.ends)
        start_s = log.times[at] - _LENGTH_S
        events: list[Event] = []
        while at >= 0 and (offset_s := log.times[at] - start_s) >= 0:
            readings = tuple(
                EventReading(sensor=_COLUMNS[name][0], value=float(cell), unit=_COLUMNS[name][1])
                for name, cell in log.rows[at].items()
                if name in _COLUMNS and cell
            )
            if readings and (not events or events[-1].offset_s - offset_s >= _THINNED_S):
                events.append(Event(offset_s=offset_s, source="logger", readings=readings))
            at -= 1
        return events[::-1], piece.origin

    def _add(
        self,
        folder: Path,
        states_of: Callable[[Sequence[Row]], Iterator[str] | list[str]],
        time_of: Callable[[int, Row], float],
    ) -> None:
        pieces, trained = [], {}
        for file in found(folder, {".csv"}):
            if file.stem == "tests":
                continue
            rows = list(csv.DictReader(io.StringIO(read(file).decode("utf-8-sig"))))
            times = [time_of(at, row) for at, row in enumerate(rows)]
            ends = defaultdict(list)
            for at, state in enumerate(states_of(rows)):
                if state and any(rows[at].get(name) for name in _COLUMNS):
                    ends[state].append(at)
            origin = f"{folder.name}/{file.stem}"
            for state, each in ends.items():
                pieces.append(
                    (f"{folder.name} {state}", Piece(Stretches(times, rows, each), origin))
                )
            if file.stem in _SETTINGS["only_train"]:
                trained[origin] = TRAIN
        self._pools.add_split(pieces, trained, stratum=lambda kind, item: "")


def _house_states(rows: Sequence[Row]) -> Iterator[str]:
    """Empty where it is between calm and danger."""
    calm, flaming, room_c = True, False, float(rows[0][_AIR])
    for row in rows:
        smoke, air_c, pan_c = (float(row.get(name) or "nan") for name in (_SMOKE, _AIR, _PAN))
        calm = calm and smoke < _SETTINGS["calm_per_m"] and air_c - room_c < 2
        flaming = flaming or air_c - room_c >= _SETTINGS["flaming_rise_c"]
        if calm:
            yield "calm"
        elif _PAN in row and not flaming:
            yield "overheating" if pan_c >= _SETTINGS["overheating_c"] else ""
        else:
            yield ("fire" if flaming else "smoke") if smoke >= _SETTINGS["smoke_per_m"] else ""


def _lab_states(rows: Sequence[Row]) -> list[str]:
    return [{"0": "calm", "2": "smoke"}.get(row["Status"], "") for row in rows]
