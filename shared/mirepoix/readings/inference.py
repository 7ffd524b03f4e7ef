"""Which quantity a sensor's name and unit point to. An unclear role is never guessed."""

import re
import unicodedata

from mirepoix.readings.quantities import MEASURES
from mirepoix.readings.units import LEL, ON_OFF, SMOKE_UNITS, TEMPERATURE_UNITS, is_like, spelled
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.observation_pb2 import Quantity


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_TEMPERATURE = _set("t temp temperature temperatur temperatura")
_PAN = _set("pan pot wok skillet saucepan frypan oil fryer")
_AIR = _set("air room ambient ceiling indoor")
_HOB = _set("hob stove stovetop cookingstove cooker cooktop hotplate burner induction range")
# Words that add no role: "kitchen temperature 2" is still the air's.
_FILLER = _set("kitchen sensor value state reading current c f k deg degc degf")
# Things that are hot by design, or are not in the kitchen.
_OTHER_THINGS = _set("""
    oven outdoor outside cpu fridge freezer grill bbq smoker meater sauna tank boiler engine car
    plant printer microwave
""")
_NOT_MEASURED = _set(
    "target setpoint set threshold device battery chip mcu esp dew dewpoint internal reference"
)
_ELSEWHERE = _OTHER_THINGS | _NOT_MEASURED
_NOT_A_HOB = _set("hood fan light extractor rice slow pressure microwave pellet extender limit max")
_PLUG = _set("power watts watt w kw plug smart smartplug socket meter active apower appliance")
_OTHER_ROOMS = _set("bed bedroom bath bathroom hall hallway living lounge office garage garden")
_GUARDS_SOMETHING = _PAN | _HOB | _set("kitchen smoke co monoxide gas leak flood heat")
# A whole house has a Range Rover, a wood burner and an oil radiator.
_WEAK = _set("oil pot range burner stove fryer")
_KITCHEN_WORDS = (
    _PAN
    | _HOB
    | _PLUG
    | _FILLER
    | _TEMPERATURE
    | _set("""
    oven cooking frying fry deep fat chip stock soup sauce electric ceramic left right front back
    rear middle centre center big large small main top zone ring probe thermometer thermocouple
    energy consumption total switch outlet channel battery level low binary home flat my the
    shelly tasmota esphome zigbee
""")
)
_NOT_COOKING = _set("""
    camera cam tilt ptz drain drip sump shower condensate charger charging car wood pellet
    flue furnace radiator printer reflow solder soldering kiln
""")
_NOT_A_HOB_EITHER = _set("egg multi sous water led lights lamp vent heater")
_WET_BY_DESIGN = _set("""
    weather raining rainfall precipitation snow dew wetness leaf lawn irrigation sprinkler
    greenhouse flower plants planter pool pond outdoor outside
""")
METHANE = r"methane|ch 4|natural gas"
_FUEL = rf"{METHANE}|propane|lpg|butane|lel"

_BY_NAME = (
    (pb.QUANTITY_HUMIDITY, r"humidity|rh"),
    (pb.QUANTITY_CARBON_DIOXIDE, r"e?co 2|carbon dioxide"),
    (pb.QUANTITY_CARBON_MONOXIDE, r"co|carbon monoxide"),
    (pb.QUANTITY_VOLATILE_ORGANICS, r"t?vocs?|volatile organic"),
    (pb.QUANTITY_PARTICULATES, r"pm|particulates?|dust"),
)
# The name must end so: "smoke alarm test" and "gas valve" are no alarms.
_STATES = (
    (pb.QUANTITY_BATTERY_LOW, r"battery low|low battery|battery"),
    (pb.QUANTITY_SMOKE_ALARM, r"smoke|fire alarm"),
    (pb.QUANTITY_HEAT_ALARM, r"heat (?:alarm|detector|detected)"),
    (pb.QUANTITY_CARBON_MONOXIDE_ALARM, r"co(?! 2)|carbon monoxide"),
    (pb.QUANTITY_GAS_ALARM, rf"(?:(?<!hob )(?<!stove )(?<!oven )gas|{_FUEL})(?: leak)?"),
    (
        pb.QUANTITY_WATER_LEAK,
        r"leak|leakage|flood|moisture|water (?:alarm|detector|detected|sensor)",
    ),
    (pb.QUANTITY_OCCUPANCY, r"occupancy|occupied|motion|presence|pir|(?:person|someone) present"),
)
_STATE_ENDING = r"(?: (?:alarm|detector|detected|sensor|state|status|value|kitchen|\d+))*"
_ONLY_STATES = r"alarm|detected|occupancy|occupied|motion|presence|present|pir|leak|flood|low"
_STATE_CLASSES = {
    "smoke": pb.QUANTITY_SMOKE_ALARM,
    "carbon_monoxide": pb.QUANTITY_CARBON_MONOXIDE_ALARM,
    "gas": pb.QUANTITY_GAS_ALARM,
    "moisture": pb.QUANTITY_WATER_LEAK,
    "battery": pb.QUANTITY_BATTERY_LOW,
    "occupancy": pb.QUANTITY_OCCUPANCY,
    "motion": pb.QUANTITY_OCCUPANCY,
    "presence": pb.QUANTITY_OCCUPANCY,
}


class Words:
    """A name such as `hob/PanTemp2`, as "hob pan temp 2"."""

    def __init__(self, name: str) -> None:
        spaced = re.sub(
            r"(?<=[a-z])(?=[A-Z]|temp(?:erature)?\b)", " ", unicodedata.normalize("NFKC", name)
        )
        tokens = re.findall(r"[^\W\d_]+|\d+", spaced.lower())
        self.text = " ".join(tokens)
        self.set = frozenset(token for token in tokens if not token.isdigit())

    def has(self, pattern: str) -> bool:
        return bool(re.search(rf"\b(?:{pattern})\b", self.text))


def infer(
    sensor: str, unit: str, device: str = "", device_class: str = "", *, in_kitchen: bool = False
) -> Quantity.ValueType:
    """Give `device` when the sensor may be anywhere in a house, as on a shared MQTT broker.

    Its words then supply the role that the sensor's own name lacks, and a role needs more proof.
    With `in_kitchen`, a word such as "oil" or "range" is taken at face value all the same.
    """
    # Of a tag such as "room=kitchen", only the value describes the device.
    owner, name, given = Words(re.sub(r"\w+=", " ", device)), Words(sensor), spelled(unit)
    if device and name.set <= {"state", "value"}:
        name = owner  # The device is a single entity.
    quantity = _named(name, owner, given, device_class)
    return _in_a_house(quantity, name.set | owner.set) if owner.set and not in_kitchen else quantity


def _named(name: Words, owner: Words, given: str, device_class: str) -> Quantity.ValueType:
    if given == ON_OFF:
        return _state(name, owner, device_class)
    if not given and name.has(_ONLY_STATES) and not device_class:
        state = _state(name, owner, "")
        if state != pb.QUANTITY_OTHER:
            return state
    return _measured(name, owner, given, device_class)


def suggests_a_guard(device: str) -> bool:
    """Whether a device's name is that of one whose battery matters to a kitchen."""
    words = Words(device).set
    cooking = words & (_PAN | _HOB)
    return bool(words & _GUARDS_SOMETHING - cooking) or _is_cooking(cooking, words)


def _in_a_house(quantity: Quantity.ValueType, words: frozenset[str]) -> Quantity.ValueType:
    """Unclear, if the words that gave the role may well mean something else."""
    match quantity:
        case pb.QUANTITY_PAN_TEMPERATURE if not _is_cooking(words & _PAN, words):
            return pb.QUANTITY_OTHER_TEMPERATURE
        case pb.QUANTITY_OVEN_TEMPERATURE if words & _NOT_COOKING:
            return pb.QUANTITY_OTHER_TEMPERATURE
        case pb.QUANTITY_HOB_POWER | pb.QUANTITY_OVEN_POWER:
            if words & _NOT_A_HOB_EITHER or not _is_cooking(words & (_HOB | {"oven"}), words):
                return pb.QUANTITY_POWER
        case pb.QUANTITY_WATER_LEAK if words & _WET_BY_DESIGN and not words & {"leak", "flood"}:
            return pb.QUANTITY_OTHER
    return quantity


def _is_cooking(telling: frozenset[str], words: frozenset[str]) -> bool:
    """Whether the `telling` words mean cooking, among all those of a device in a house."""
    if not telling or words & _NOT_COOKING or {"oil", "burner"} <= words:
        return False
    return bool(telling - _WEAK) or all(len(word) == 1 for word in words - _KITCHEN_WORDS)


def _state(name: Words, owner: Words, device_class: str) -> Quantity.ValueType:
    if device_class == "heat" and name.has("alarm|detector|smoke|protect"):
        return pb.QUANTITY_HEAT_ALARM
    named = (each for each, end in _STATES if re.search(rf"\b(?:{end}){_STATE_ENDING}$", name.text))
    quantity = _STATE_CLASSES.get(device_class) if device_class else next(named, None)
    words = name.set | owner.set
    if quantity == pb.QUANTITY_OCCUPANCY:
        # Someone in the bedroom is not watching the hob.
        in_kitchen = not owner.set or words & (_HOB | {"kitchen"})
        return quantity if in_kitchen and not words & _OTHER_ROOMS else pb.QUANTITY_OTHER
    if quantity == pb.QUANTITY_WATER_LEAK and words & {"rain", "soil", "plant", "garden"}:
        return pb.QUANTITY_OTHER
    return quantity or pb.QUANTITY_OTHER


def _measured(name: Words, owner: Words, unit: str, device_class: str) -> Quantity.ValueType:
    words = name.set
    if unit in SMOKE_UNITS:
        return pb.QUANTITY_SMOKE
    if unit in TEMPERATURE_UNITS or device_class == "temperature":
        return _temperature(words, owner.set)
    if unit == "%" and (device_class == "battery" or "battery" in words):
        return pb.QUANTITY_BATTERY
    if words & _TEMPERATURE and not device_class:
        return _temperature(words, owner.set)
    if _is_fuel_gas(name, unit):
        return pb.QUANTITY_FUEL_GAS
    if not device_class and not words & _ELSEWHERE:
        # What may be a guarded sensor with a missing or wrong unit must be an error, not unguarded.
        if "smoke" in words and not (name.has("co|monoxide") and unit == "ppm"):
            return pb.QUANTITY_SMOKE
        suspect = words & _PAN or (words & _AIR and words <= _AIR | _FILLER)
        if suspect and (unit.lower() in ("", "°", "deg", "degrees") or not is_like(unit, None)):
            return _temperature(words, owner.set)
        if unit in ("", "mg/m³") and re.fullmatch(r"co|(?:.* )?carbon monoxide", name.text):
            return pb.QUANTITY_CARBON_MONOXIDE
    for candidate in (Words(device_class), name):
        for quantity, pattern in _BY_NAME:
            if candidate.has(pattern) and is_like(unit, MEASURES[quantity].unit or ""):
                return quantity if not words & {"threshold", "limit"} else pb.QUANTITY_OTHER
    return _power(words, owner.set) if unit in ("W", "kW", "mW") else pb.QUANTITY_OTHER


def _is_fuel_gas(name: Words, unit: str) -> bool:
    """A meter's cubic metres, or a bottle's percentage, is not gas in the air."""
    if name.set & {"threshold", "limit", "bottle", "tank", "cylinder", "price", "meter"}:
        return False
    if name.has(_FUEL) and unit in ("ppm", "%", ""):
        return True
    return (
        unit == LEL
        or ("gas" in name.set and unit in ("ppm", "%vol"))
        or (name.has(_FUEL) and unit == "%vol")
    )


def _temperature(words: frozenset[str], owner: frozenset[str]) -> Quantity.ValueType:
    if not words & (_PAN | _AIR):
        words |= owner
    elsewhere = (words & _ELSEWHERE) | (owner & _OTHER_THINGS)
    pan, air = words & _PAN, words & _AIR
    if elsewhere == {"oven"} and not pan:
        return pb.QUANTITY_OVEN_TEMPERATURE
    if elsewhere or (pan and air) or (pan and words & {"instant", "coffee", "tea", "flower"}):
        return pb.QUANTITY_OTHER_TEMPERATURE
    if pan:
        return pb.QUANTITY_PAN_TEMPERATURE
    plain = words <= _TEMPERATURE | _FILLER | _AIR | {"climate", "thermometer"}
    # A device's name alone must be plain: "hob,room=kitchen" is not the room's air.
    if (air and (plain or not owner & air)) or (plain and words & (_TEMPERATURE | {"kitchen"})):
        bare_device = owner and not words & (_AIR | {"kitchen"})
        return pb.QUANTITY_OTHER_TEMPERATURE if bare_device else pb.QUANTITY_AIR_TEMPERATURE
    return pb.QUANTITY_OTHER_TEMPERATURE


def _power(words: frozenset[str], owner: frozenset[str]) -> Quantity.ValueType:
    both = words | owner
    if both & _NOT_A_HOB:
        return pb.QUANTITY_POWER
    if both & _HOB or (not owner and words <= _PLUG | _FILLER - {"kitchen"}):
        return pb.QUANTITY_HOB_POWER
    return pb.QUANTITY_OVEN_POWER if "oven" in both else pb.QUANTITY_POWER
