"""Units as people write them, converted by pint."""

import functools
import math
import re
import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mirepoix.errors import InvalidInputError

if TYPE_CHECKING:
    import pint

ON_OFF = "on/off"
LEL = "%LEL"

# Spellings that pint lacks, or reads as something else: "C" would be coulombs and "F" farads.
_SPELLINGS = {
    "°C": "c °c c° degc deg_c degreec degreesc cel celsius degreecelsius degreescelsius centigrade",
    "°F": "f °f f° degf deg_f degreef degreesf fahrenheit degreefahrenheit degreesfahrenheit",
    "K": "k °k kelvin",
    "%": "% %rh rh% percent pct",
    LEL: "%lel lel lel% %oflel",
    "%vol": "%vol vol% %v/v",
    ON_OFF: "on/off bool boolean binary 0/1 1/0 true/false yes/no",
    "ppm": "ppm",
    "ppb": "ppb",
    "µg/m³": "μg/m3 ug/m3 ugm3 μgm3 ug/m^3 μg/m^3",
    "mg/m³": "mg/m3 mgm3",
    "W": "w watt watts",
    "kW": "kw",
    "kWh": "kwh",
    "hPa": "hpa",
    "1/m": "1/m /m m-1 m^-1 m−1",
    "%/m": "%/m %obs/m obs%/m",
    "%/ft": "%/ft %obs/ft obs%/ft",
    "dB/m": "db/m",
    "OD/m": "od/m",
}
_CANONICAL = {form: unit for unit, forms in _SPELLINGS.items() for form in forms.split()}
TEMPERATURE_UNITS = ("°C", "°F", "K")

# Gauges that devices report, and that convert to nothing.
_PLAIN = frozenset({"db", "dba", "db(a)", "dbm", "lqi", "aqi", "iaq", "index", "count", "raw"})

# Simple products and ratios only: pint evaluates arithmetic, such as a power of a power.
_TERM = r"(?:[^\W\d_]|[°%_])+(?:(?:\^|\*\*)?-?\d)?"
_SIMPLE = re.compile(rf"(?:1|{_TERM})?(?:[/*·. ]{_TERM}){{0,4}}")


def _obscuration(path_m: float) -> Callable[[float], float]:
    # Light falls off exponentially, so a percentage is not proportional to the extinction.
    return lambda percent: -math.log(max(1 - percent / 100, 1e-9)) / path_m


SMOKE_UNITS: dict[str, Callable[[float], float]] = {
    "1/m": float,
    "%/m": _obscuration(1),
    "%/ft": _obscuration(0.3048),
    "dB/m": lambda decibels: decibels * math.log(10) / 10,
    "OD/m": lambda density: density * math.log(10),
}


# For propane, whose lower explosive limit is 2.1% by volume.
_GAS_UNITS: dict[str, Callable[[float], float]] = {
    "ppm": lambda ppm: ppm / 210,
    "%vol": lambda percent: round(percent / 0.021, 8),
}


def plain_characters(text: str) -> str:
    """Full-width and raised characters as ordinary ones. NFKC alone would turn "º" into "o"."""
    return unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°"))


def spelled(unit: str) -> str:
    """A unit's usual spelling."""
    plain = plain_characters(unit).strip()
    return _CANONICAL.get(plain.lower().replace(" ", ""), plain)


def is_like(unit: str, standard: str | None) -> bool:
    """Whether a unit is known, and measures the same thing as any `standard`."""
    try:
        converter(unit, standard, "")
    except InvalidInputError:
        return False
    return True


def converter(unit: str, standard: str | None, what: str) -> tuple[str, Callable[[float], float]]:
    """The standard unit, and a function to it. With no `standard`, SI base units are used."""
    given = spelled(unit)
    if given == standard or (standard is None and (not given or given.lower() in _PLAIN)):
        return given, float
    if standard == ON_OFF:
        if given:
            raise InvalidInputError(f"{what} is on or off, so it has no unit '{unit}'")
        return ON_OFF, float
    if not given:
        raise InvalidInputError(f"{what} needs a unit, such as {standard}")
    if standard and given == ON_OFF:
        raise InvalidInputError(f"{what} is a number in {standard}, not on or off")
    if standard == LEL:
        if given not in _GAS_UNITS:
            raise InvalidInputError(f"{what} in '{unit}' is unclear; use {LEL}, ppm or %vol")
        return LEL, _GAS_UNITS[given]
    if standard == "1/m" and given in SMOKE_UNITS:
        return standard, SMOKE_UNITS[given]
    if given in _SPELLINGS and standard is None and given not in TEMPERATURE_UNITS:
        return given, float
    registry = _registry()
    try:
        if not _SIMPLE.fullmatch(given):
            raise ValueError(given)
        known = registry.Unit(re.sub(r"(?<=[a-zA-Z])(-?\d)", r"^\1", given))
        target = registry.Unit(standard) if standard else registry.get_base_units(known)[1]
    except Exception as error:  # pint's parser raises errors of many kinds.
        raise InvalidInputError(f"the unit '{unit}' is unknown") from error
    try:
        zero, one = (float(registry.convert(value, known, target)) for value in (0.0, 1.0))
    except (TypeError, ArithmeticError) as error:
        advice = f"; try {standard}" if standard else ""
        raise InvalidInputError(f"the unit '{unit}' does not measure {what}{advice}") from error
    # Rounded, so that 608 °F meets a limit of 320 °C.
    return standard or f"{target:~C}", lambda value: float(f"{zero + (one - zero) * value:.10g}")


@functools.cache
def _registry() -> "pint.UnitRegistry[Any]":
    import pint  # Slow to load, and not needed for standard units.

    registry: pint.UnitRegistry[Any] = pint.UnitRegistry()
    registry.define("ppb = 1e-9")
    return registry
