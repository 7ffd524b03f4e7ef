"""What each quantity is measured in, and which one a sensor's name and unit point to."""

import re
import unicodedata
from dataclasses import dataclass

from mirepoix.messages import plain_name
from mirepoix.readings.units import SMOKE_UNITS, TEMPERATURE_UNITS, is_like, spelled
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Quantity


@dataclass(frozen=True)
class Measure:
    unit: str | None
    lowest: float = -1e12
    highest: float = 1e12


# Generous above, as a fire reads high. Below -100 °C is an unplugged probe.
MEASURES = {
    pb.QUANTITY_PAN_TEMPERATURE: Measure("°C", -100, 2000),
    pb.QUANTITY_AIR_TEMPERATURE: Measure("°C", -100, 2000),
    pb.QUANTITY_OTHER_TEMPERATURE: Measure("°C", -273.15, 2000),
    pb.QUANTITY_SMOKE: Measure("1/m", -1, 1000),
    pb.QUANTITY_HUMIDITY: Measure("%"),
    pb.QUANTITY_CARBON_DIOXIDE: Measure("ppm"),
    pb.QUANTITY_CARBON_MONOXIDE: Measure("ppm"),
    pb.QUANTITY_VOLATILE_ORGANICS: Measure("ppb"),
    pb.QUANTITY_PARTICULATES: Measure("µg/m³"),
    pb.QUANTITY_POWER: Measure("W"),
    pb.QUANTITY_OTHER: Measure(None),
}

_TEMPERATURE = {"t", "temp", "temperature", "temperatur", "temperatura"}
_PAN = {"pan", "pot", "wok", "skillet", "saucepan", "frypan", "oil", "fryer"}
_AIR = {"air", "room", "ambient", "ceiling", "indoor"}
# Words that add no role: "kitchen temperature 2" is still the air's.
_FILLER = {"kitchen", "sensor", "value", "reading", "current", "c", "f", "k", "deg", "degc", "degf"}
# These are hot by design, or are not a measurement of the kitchen.
_ELSEWHERE = {"oven", "outdoor", "outside", "target", "setpoint", "set", "cpu", "device", "battery"}
_BY_NAME = (
    (pb.QUANTITY_HUMIDITY, r"humidity|rh"),
    (pb.QUANTITY_CARBON_DIOXIDE, r"e?co 2|carbon dioxide"),
    (pb.QUANTITY_CARBON_MONOXIDE, r"co|carbon monoxide"),
    (pb.QUANTITY_VOLATILE_ORGANICS, r"t?vocs?"),
    (pb.QUANTITY_PARTICULATES, r"pm|particulates?|dust"),
)


def describe(quantity: Quantity.ValueType) -> str:
    return plain_name(Quantity.Name(quantity)).replace("-", " ")


def infer(sensor: str, unit: str) -> Quantity.ValueType:
    """A temperature is a pan's only when its name says so."""
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z]|temp(?:erature)?\b)", " ", unicodedata.normalize("NFKC", sensor)
    )
    tokens = re.findall(r"[^\W\d_]+|\d+", spaced.lower())
    words = {token for token in tokens if not token.isdigit()}
    given = spelled(unit)
    if given in SMOKE_UNITS:
        return pb.QUANTITY_SMOKE
    if given in TEMPERATURE_UNITS or words & _TEMPERATURE:
        return _temperature(words)
    # What may be a guarded sensor with a missing or wrong unit must be an error, not unguarded.
    if "smoke" in words and not words & _ELSEWHERE:
        return pb.QUANTITY_SMOKE
    names_the_air = words & _AIR and words <= _AIR | _FILLER
    suspect = (words & _PAN or names_the_air) and not words & _ELSEWHERE
    if suspect and (given.lower() in ("", "°", "deg", "degrees") or not is_like(given, None)):
        return _temperature(words)
    for quantity, pattern in _BY_NAME:
        named = re.search(rf"\b(?:{pattern})\b", " ".join(tokens))
        if named and is_like(unit, MEASURES[quantity].unit or ""):
            return quantity
    return pb.QUANTITY_POWER if given in ("W", "kW", "mW") else pb.QUANTITY_OTHER


def _temperature(words: set[str]) -> Quantity.ValueType:
    pan, air = words & _PAN, words & _AIR
    if words & _ELSEWHERE or (pan and air):
        return pb.QUANTITY_OTHER_TEMPERATURE
    if pan:
        return pb.QUANTITY_PAN_TEMPERATURE
    if air or (words <= _TEMPERATURE | _FILLER and words & (_TEMPERATURE | {"kitchen"})):
        return pb.QUANTITY_AIR_TEMPERATURE
    return pb.QUANTITY_OTHER_TEMPERATURE
