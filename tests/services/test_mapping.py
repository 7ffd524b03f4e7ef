"""How a device's fields find their kitchen, place, quantity and unit."""

import pytest
from hypothesis import example, given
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


def unmapped(door):
    return [field for part in door.unmapped.parted() for field in part]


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
        # A word with other meanings counts only among kitchen words.
        ("sensor.kitchen_range_power", "state", (2, "kW"), "power", "hob-power"),
        ("Electric stove plug", "power", (2, "kW"), "", "hob-power"),
        ("Left burner", "power", (2, "kW"), "", "hob-power"),
        ("Deep fryer probe", "oil_temp", (180, "°C"), "", "pan-temperature"),
        ("Cast iron pan", "temperature", (180, "°C"), "", "pan-temperature"),
        ("sensor.range_rover_charging_power", "state", (7, "kW"), "power", None),
        ("Range Rover charger", "power", (7, "kW"), "", None),
        ("sensor.wood_burner_power", "state", (4, "kW"), "power", None),
        ("Living room stove", "power", (4, "kW"), "", None),
        ("Pellet stove", "power", (400, "W"), "", None),
        ("Oil burner", "power", (400, "W"), "", None),
        ("Induction charger", "power", (15, "W"), "", None),
        ("Reflow hotplate", "power", (400, "W"), "", None),
        ("Egg cooker", "power", (400, "W"), "", None),
        ("sensor.oil_radiator_temperature", "state", (75, "°C"), "temperature", None),
        ("Oil burner flue", "temperature", (340, "°C"), "", None),
        ("Generator", "oil_temperature", (120, "°C"), "", None),
        ("Chimney pot", "temperature", (340, "°C"), "", None),
        ("Instant Pot", "temperature", (120, "°C"), "", None),
        ("Camera pan tilt", "temperature", (60, "°C"), "", None),
        ("3D printer", "ambient_temperature", (70, "°C"), "", None),
        ("Reflow oven", "temperature", (250, "°C"), "", None),
        ("binary_sensor.weather_station_moisture", "state", True, "moisture", None),
        ("binary_sensor.lawn_moisture", "state", True, "moisture", None),
        ("Soil sensor", "moisture", True, "", None),
        ("binary_sensor.pool_pump_leak", "state", True, "moisture", "water-leak"),
    ],
)
def test_known_names_map_themselves(device, field, value, device_class, quantity):
    door = intake()
    found = admitted(door, report(device, {field: value}, field_classes={field: device_class}))
    assert [each[2] for each in found] == ([quantity] if quantity else [])
    assert len(unmapped(door)) == (quantity is None)


def test_a_battery_counts_only_if_its_device_guards_something():
    door = intake()
    assert admitted(door, report("phone", {"battery": (5, "%")})) == []
    assert len(admitted(door, report("0x01", {"battery": (5, "%"), "water_leak": False}))) == 2


@pytest.mark.parametrize("mappings", [[], [{"device": "*", "kitchen": "home"}]])
@pytest.mark.parametrize("device", ["Bathroom climate", "Range Rover", "Pan tilt camera"])
def test_a_battery_beside_gauges_that_guard_nothing_does_not_count(device, mappings):
    sent = report(device, {"temperature": (21, "°C"), "humidity": (60, "%"), "battery": (5, "%")})
    assert [each[2] for each in admitted(intake(*mappings), sent)] == ["humidity"]


def test_gauges_that_guard_nothing_leave_room_for_a_pan():
    door = intake(max_sensors=2)
    assert len(admitted(door, report("air", {"humidity": (50, "%"), "co2": (500, "ppm")}))) == 2
    assert admitted(door, report("pan", {"temperature": (20, "°C")}))


def test_our_own_observations_keep_the_weak_words():
    sent = client.readings("home", {"rapeseed oil": (180, "°C"), "Rangemaster range": (2, "kW")})
    [output] = intake().admit(sent, "id", NOW)
    quantities = [name_of(each.quantity) for each in output.message.readings.readings]
    assert quantities == ["pan-temperature", "hob-power"]


def test_our_own_unclear_readings_are_listed_and_go_on():
    door = intake({"device": "hub", "field": "ignored", "kitchen": "home", "ignore": True})
    values = dict.fromkeys(["stated", "hob probe", "pan", "ignored"], (400, "°C"))
    sent = client.readings("home", values, source="hub")
    sent.readings.readings[0].quantity = "QUANTITY_OTHER_TEMPERATURE"
    [output] = door.admit(sent, "id", NOW)
    assert len(output.message.readings.readings) == 4
    list(door.admit(client.readings("nameless", {"probe": (400, "°C")}), "id", NOW))
    named, nameless = unmapped(door)
    assert named.line == "- {device: hub, field: hob probe, kitchen: home, quantity: QUANTITY}"
    assert (nameless.line, "Send its `quantity`" in nameless.cause) == ("", True)


@pytest.mark.parametrize(
    ("quantity", "value", "offered"),
    [
        ("smoke", True, "smoke-alarm"),
        ("carbon-monoxide-alarm", (30, "ppm"), "carbon-monoxide"),
        ("pan-temperature", True, "QUANTITY"),
    ],
)
def test_a_wrong_mapping_is_not_offered_back(quantity, value, offered):
    door = intake({"device": "det", "field": "x", "kitchen": "home", "quantity": quantity})
    assert admitted(door, report("det", {"x": value})) == []
    assert unmapped(door)[0].line.endswith(f"quantity: {offered}}}")


def test_fields_of_no_use_to_the_guard_are_listed_apart():
    door = intake()
    useful = {"alarm": False, "power": (5, "W"), "t1": (182, ""), "temperature": (80, "°C")}
    noise = {"voltage": (230, "V"), "tamper": False, "test": False, "linkquality": (90, "")}
    admitted(door, report("thing", useful | noise | {"device_temperature": (40, "°C")}))
    major, minor = door.unmapped.parted()
    assert ([each.reading.sensor for each in major], len(minor)) == (list(useful), 5)


names = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=20) | st.text(
    "*\\＊1"
)


@given(names, names)
@example("Probe *1*", "t")
def test_the_listed_line_maps_the_field_whatever_it_is_called(device, field):
    sent = report(f"x{device}", {f"x{field}": (356, "")}, kitchen="")
    door = intake()
    assert admitted(door, sent) == []
    [listed] = unmapped(door)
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
    assert unmapped(door) == []


def test_an_escaped_star_is_no_pattern():
    door = intake({"device": r"pan\*", "kitchen": "flat"})
    sent = [report(name, {"temperature": (20, "°C")}) for name in ("pan*", "pan 2")]
    assert [admitted(door, each)[0][0] for each in sent] == ["flat", "home"]


def test_place_quantity_and_unit_each_come_from_the_closest_mapping_that_sets_them():
    door = intake(
        {"device": "probe-*", "field": "t1", "kitchen": "home", "quantity": "pan-temperature"},
        {"device": "*", "field": "t1", "kitchen": "home", "unit": "°F", "place": "far"},
        {"device": "probe-1*", "field": "t1", "kitchen": "other", "unit": "K"},
        {"device": "probe-1", "kitchen": "home", "place": "left hob"},
    )
    found = admitted(door, report("probe-1", {"t1": (356, "")}))
    assert found == [("home", "left hob", "pan-temperature", 180)]


def test_two_kitchens_may_map_one_name_and_a_tie_is_listed():
    line = {"device": "probe", "field": "t1", "quantity": "pan-temperature"}
    door = intake(*(line | {"kitchen": name, "place": name} for name in "ab"))

    def reaches(default, *allowed):
        sent = report("probe", {"t1": (200, "°C")}, default, allowed_kitchens=allowed)
        return [each[:2] for each in admitted(door, sent)]

    assert reaches("a") == reaches("", "a", "c") == reaches("c", "a", "c") == [("a", "a")]
    assert reaches("b") == reaches("b", "a", "b") == [("b", "b")]
    [own] = door.admit(client.readings("b", {"t1": (200, "°C")}, source="probe"), "id", NOW)
    assert own.message.readings.readings[0].place == "b"
    assert unmapped(door) == []
    assert reaches("") == reaches("c") == reaches("", "a", "b") == []
    listed = [(each.kitchen, "several kitchens" in each.cause) for each in unmapped(door)]
    assert listed == [("", True), ("c", True)]


def test_a_topics_kitchen_keeps_a_device_that_next_door_maps_in_more_detail():
    door = intake(
        {"device": "alarm", "kitchen": "home"},
        {"device": "alarm", "field": "smoke", "kitchen": "other"},
    )
    assert admitted(door, report("alarm", {"smoke": True})) == [("home", "", "smoke-alarm", 1)]


def test_a_kitchen_ignores_only_what_would_be_its_own():
    door = intake(
        {"device": "Kitchen*", "kitchen": "other", "ignore": True},
        {"device": "theirs", "kitchen": "other"},
        {"device": "theirs", "field": "smoke", "kitchen": "other", "ignore": True},
    )
    smoke = {"smoke": True}
    assert admitted(door, report("Kitchen alarm", smoke)) == [("home", "", "smoke-alarm", 1)]
    for device, default in (("Kitchen alarm", "other"), ("Kitchen alarm", ""), ("theirs", "home")):
        assert admitted(door, report(device, smoke, default)) == []
    assert unmapped(door) == []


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
        ([{}, {"device": "PROBE"}], "mapped twice"),
        ([{"kitchen": "KITCHEN"}], "in place of KITCHEN"),
    ],
)
def test_a_wrong_mapping_names_its_cause(mappings, cause):
    with pytest.raises(MirepoixError, match=cause):
        intake(*({"device": "probe", "kitchen": "home"} | each for each in mappings))
