"""How a device's fields find their kitchen, place, quantity and unit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix import client
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import InvalidInputError, MirepoixError
from mirepoix.host import Host
from mirepoix.kitchens import Kitchens
from mirepoix.kitchens.settings import kitchens_in
from mirepoix.messages import seconds, timestamp
from mirepoix.readings.quantities import name_of
from mirepoix.settings import Settings
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.yaml_files import parse_yaml
from mirepoix_gateway.intake import Intake
from mirepoix_gateway.settings import GatewaySettings

NOW = 1_782_000_000  # In June.


def intake(*mappings, kitchens=None, **limits):
    settings = Settings.from_sections({"mappings": mappings, "kitchens": kitchens or {}})
    known = Kitchens(kitchens_in(settings.kitchens, settings.mappings))
    return Intake(GatewaySettings(**limits), Host(EmbeddedBus(), None, None, lambda: NOW, known))


def report(device, fields, kitchen="home", **more):
    observation = client.readings("", fields, source=device)
    return DeviceReport(observation=observation, default_kitchen=kitchen, **more)


def admitted(door, sent):
    return [
        (output.key, reading.place, name_of(reading.quantity), reading.value)
        for output in door.admit_report(sent, "id", NOW)
        for reading in output.message.readings.readings
    ]


@pytest.mark.parametrize(
    ("device", "field", "value", "device_class", "quantity"),
    [
        ("Pan probe", "temperature", (180, "°C"), "", "pan-temperature"),
        ("sensor.wok_temperature", "state", (180, "°C"), "temperature", "pan-temperature"),
        ("hob,room=kitchen", "pan_temp", (180, "°C"), "", "pan-temperature"),
        ("pan,room=kitchen", "temp_c", (180, "°C"), "", "pan-temperature"),
        ("Kitchen climate", "temperature", (21, "°C"), "", "air-temperature"),
        ("Oven probe", "temperature", (200, "°C"), "", "oven-temperature"),
        ("Hob plug", "power", (1800, "W"), "", "hob-power"),
        ("0x00158d0001", "smoke", True, "", "smoke-alarm"),
        ("binary_sensor.sink", "state", True, "moisture", "water-leak"),
        ("binary_sensor.kitchen_pir", "state", True, "motion", "occupancy"),
        ("sensor.boiler_room", "state", (12, "ppm"), "carbon_monoxide", "carbon-monoxide"),
        ("Sniffer", "methane", (500, "ppm"), "", "fuel-gas"),
        ("sensor.smoke_detector_battery", "state", (9, "%"), "battery", "battery"),
        # What is unclear, or elsewhere in the house, is listed and not guessed.
        ("Hob probe", "temperature", (180, "°C"), "", None),
        ("hob,room=kitchen", "temp", (180, "°C"), "", None),
        ("0x00158d0001", "temperature", (180, "°C"), "", None),
        ("kitchen", "DS18B20.Temperature", (180, "°C"), "", None),
        ("Pan probe", "device_temperature", (40, "°C"), "", None),
        ("Pan probe", "temperature", (180, ""), "", None),
        ("sensor.meater_probe_ambient", "state", (200, "°C"), "temperature", None),
        ("sensor.oil_tank_temperature", "state", (9, "°C"), "temperature", None),
        ("Kitchen plug", "power", (1800, "W"), "", None),
        ("Cooker hood", "power", (200, "W"), "", None),
        ("Bedroom sensor", "occupancy", True, "", None),
        ("binary_sensor.motion_2", "state", True, "motion", None),
        ("Smoke detector", "test", True, "", None),
        ("binary_sensor.smoke_detector_tamper", "state", True, "tamper", None),
        ("Cooker", "gas_valve", True, "", None),
        ("sensor.gas_meter", "state", (1200, "m³"), "gas", None),
        ("sensor.propane_tank", "state", (80, "%"), "", None),
    ],
)
def test_known_names_map_themselves(device, field, value, device_class, quantity):
    door = intake()
    found = admitted(door, report(device, {field: value}, field_classes={field: device_class}))
    assert [each[2] for each in found] == ([quantity] if quantity else [])
    assert len(door.unmapped.listed()) == (quantity is None)


def test_a_battery_counts_only_if_its_device_guards_something():
    door = intake()
    assert admitted(door, report("phone", {"battery": (5, "%")})) == []
    assert len(admitted(door, report("0x01", {"battery": (5, "%"), "water_leak": False}))) == 2


names = st.text(
    st.characters(categories=["L", "N", "P", "S", "Zs"], exclude_characters="*"), max_size=20
)


@given(names, names)
def test_the_listed_line_maps_the_field_whatever_it_is_called(device, field):
    sent = report(f"x{device}", {f"x{field}": (356, "")}, kitchen="")
    door = intake()
    assert admitted(door, sent) == []
    [listed] = door.unmapped.listed()
    [line] = parse_yaml(listed.line, "the line")
    assert (line["kitchen"], line["unit"], "\n" in listed.line) == ("KITCHEN", "UNIT", False)
    filled = line | {"kitchen": "flat", "quantity": "pan-temperature", "unit": "°F"}
    assert admitted(intake(filled), sent) == [("flat", "", "pan-temperature", 180)]


def test_the_closest_mapping_wins_and_one_device_may_feed_two_kitchens():
    door = intake(
        {"device": "flat1/*", "kitchen": "one", "place": "hob"},
        {"device": "Flat1/Meter", "field": "a", "kitchen": "one", "quantity": "Hob Power"},
        {"device": "flat1/meter", "field": "b", "kitchen": "two", "quantity": "oven_power"},
        {"device": "flat1/meter", "field": "c", "kitchen": "one", "ignore": True},
    )
    sent = report("flat1/meter", dict.fromkeys("abc", (1, "kW")) | {"smoke": False})
    assert admitted(door, sent) == [
        ("one", "hob", "hob-power", 1000),
        ("one", "hob", "smoke-alarm", 0),
        ("two", "", "oven-power", 1000),
    ]
    assert door.unmapped.listed() == []


def test_a_bound_topic_reaches_no_other_kitchen():
    door = intake({"device": "alarm", "kitchen": "other"})
    sent = report("alarm", {"smoke": True}, allowed_kitchens=["home"])
    assert admitted(door, sent) == [("home", "", "smoke-alarm", 1)]
    sent.observation.kitchen = "other"
    with pytest.raises(InvalidInputError, match="not bound to the kitchen 'other'"):
        admitted(door, sent)


def test_a_kitchens_mappings_apply_to_its_own_protobuf_too():
    door = intake({"device": "gw", "field": "t1", "kitchen": "home", "quantity": "pan-temperature"})
    for kitchen, quantity in (("home", "pan-temperature"), ("other", "air-temperature")):
        [output] = door.admit(client.readings(kitchen, {"t1": (30, "°C")}, source="gw"), "id", NOW)
        assert (output.key, name_of(output.message.readings.readings[0].quantity)) == (
            kitchen,
            quantity,
        )


@pytest.mark.parametrize(("zone", "expected"), [("Europe/Rome", NOW - 600), ("", NOW)])
def test_local_time_is_read_in_the_kitchens_zone_or_not_at_all(zone, expected):
    sent = report("pan", {"temperature": (20, "°C")}, local_time=True)
    sent.observation.source_time.CopyFrom(timestamp(NOW - 600 + 7200))
    [output] = intake(kitchens={"home": {"time_zone": zone}}).admit_report(sent, "id", NOW)
    assert seconds(output.message.event_time) == expected


def test_an_impossible_reading_is_refused_and_the_guard_is_told():
    outputs = intake().admit_report(report("pan", {"temperature": (-127, "°C")}), "id", NOW)
    told = next(outputs).message.readings
    assert (len(told.readings), len(told.impossible)) == (0, 1)
    with pytest.raises(InvalidInputError, match="not possible"):
        next(outputs)


def test_new_names_past_a_limit_are_refused_and_the_known_ones_go_on():
    door = intake(max_kitchens=1, max_sensors=1)
    pan = report("pan", {"temperature": (20, "°C")})
    assert admitted(door, pan)
    with pytest.raises(InvalidInputError, match="max_sensors"):
        admitted(door, report("wok", {"temperature": (20, "°C")}))
    with pytest.raises(InvalidInputError, match="max_kitchens"):
        admitted(door, report("pan", {"temperature": (20, "°C")}, kitchen="next door"))
    assert admitted(door, pan)


@pytest.mark.parametrize(
    ("mappings", "cause"),
    [
        ([{"field": "t", "quantity": "pan-temprature"}], "Did you mean 'pan-temperature'"),
        ([{"field": "t", "quantity": "QUANTITY"}], "is no quantity"),
        ([{"field": "t", "quantity": "pan-temperature", "unit": "UNIT"}], "'UNIT' is unknown"),
        ([{"quantity": "smoke"}], "needs a field"),
        ([{"device": "a*b"}], "only at the end"),
        ([{}, {"device": "PROBE", "kitchen": "other"}], "mapped twice"),
    ],
)
def test_a_wrong_mapping_names_its_cause(mappings, cause):
    with pytest.raises(MirepoixError, match=cause):
        intake(*({"device": "probe", "kitchen": "home"} | each for each in mappings))
