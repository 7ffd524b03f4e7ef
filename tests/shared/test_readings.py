import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.readings import standardise
from mirepoix.readings.quantities import describe
from mirepoix.v1.observation_pb2 import Reading


def standard(sensor, value, unit, **more):
    return standardise([Reading(sensor=sensor, value=value, unit=unit, **more)])


@pytest.mark.parametrize(
    ("sensor", "value", "unit", "quantity", "expected"),
    [
        ("pan temperature", 608, "°F", "pan temperature", 320),
        ("hob/PanTemp", 593.15, "K", "pan temperature", 320),
        ("pantemp", 100, "C", "pan temperature", 100),
        ("pan weight", 900, "g", "other", 0.9),
        ("smoke alarm battery", 80, "%", "battery", 80),
        ("oil", 180, "Cel", "pan temperature", 180),
        ("wok_temp", 212, "deg F", "pan temperature", 100),
        ("T", 20, "℃", "air temperature", 20),
        ("kitchen temperature 2", 68, "f", "air temperature", 20),
        ("oven air", 220, "ºC", "oven temperature", 220),
        ("pan setpoint", 330, "C", "other temperature", 330),
        ("probe", 330, "C", "other temperature", 330),
        ("panel temperature", 60, "C", "other temperature", 60),
        ("smoke", 0.1, "m⁻¹", "smoke", 0.1),
        ("ceiling", 4, "%/ft", "smoke", -math.log(0.96) / 0.3048),
        ("smoke", 1, "dB/m", "smoke", 0.230259),
        ("RH", 40, "%", "humidity", 40),
        ("eCO2", 0.1, "%", "carbon dioxide", 1000),
        ("co", 50, "PPM", "carbon monoxide", 50),
        ("CO", 114.56, "mg/m3", "carbon monoxide", 100),
        ("TVOC", 0.2, "ppm", "volatile organics", 200),
        ("PM2.5", 0.03, "mg/m3", "particulates", 30),
        ("hob", 1.8, "kW", "hob power", 1800),
        ("plug power", 900, "W", "hob power", 900),
        ("kettle", 2, "kW", "power", 2000),
        ("microwave oven power", 900, "W", "power", 900),
        ("oven power", 2, "kW", "oven power", 2000),
        ("gas", 10, "% LEL", "fuel gas", 10),
        ("methane", 5000, "ppm", "fuel gas", 10),
        ("CH4", 0.5, "%", "fuel gas", 10),
        ("gas", 2100, "ppm", "fuel gas", 10),
        ("gas resistance", 2, "kohm", "other", 2000),
        ("smoke alarm", 1, "", "smoke alarm", 1),
        ("occupancy", 3, "", "occupancy", 1),
        ("bedroom motion", 1, "", "other", 1),
        ("scale", 2, "lb", "other", 0.907185),
        ("battery", 80, "%", "battery", 80),
        ("link quality", 80, "", "other", 80),
    ],
)
def test_usual_names_and_units_are_understood(sensor, value, unit, quantity, expected):
    [reading], faults = standard(sensor, value, unit)
    assert not faults
    assert describe(reading.quantity) == quantity
    assert reading.value == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("sensor", "value", "unit", "cause"),
    [
        ("pan", math.nan, "°C", "nan"),
        ("pan", math.inf, "°C", "inf"),
        ("pan", None, "°C", "value is required"),
        ("smoke alarm", None, "on/off", "value is required"),
        ("pan", 200, "", "needs a unit"),
        ("left pan", 400, "", "needs a unit"),
        ("room", 70, "", "needs a unit"),
        ("pan probe", 400, "deg", "does not measure pan temperature"),
        ("hall smoke", 50, "%", "does not measure smoke"),
        ("pan", 200, "blorps", "'blorps' is unknown"),
        ("pan temperature", 200, "W", "does not measure pan temperature"),
        ("air", -127, "°C", "not possible"),
        ("co", 50, "", "needs a unit"),
        ("methane", 50, "", "needs a unit"),
        ("gas alarm", 7, "", "on or off"),
        ("thing", 1, "m**9**9**9", "unknown"),
        ("", 1, "°C", "sensor is required"),
        ("pan\n", 1, "°C", "control character"),
    ],
)
def test_a_bad_reading_names_its_cause(sensor, value, unit, cause):
    readings, [fault] = standard(sensor, value, unit)
    assert not readings
    assert cause in fault


units = st.text("°CFKWkm/%ftpb13^-· ", max_size=8) | st.sampled_from(
    ["°F", "lux", "kPa", "m/s", "L/min", "%/m", "mV", "rpm", "delta_degC", "dB", "degR", "1/s"]
)


@given(
    st.sampled_from(["pan", "smoke", "co", "gas", "leak", "thing"]) | st.text(), st.floats(), units
)
def test_any_reading_is_refused_or_is_standard_for_good(sensor, value, unit):
    readings, faults = standard(sensor, value, unit)
    assert len(readings) + len(faults) == 1
    if readings:
        assert standardise(readings) == (readings, [])
