"""Each format, on messages shaped as its project documents them."""

import json
import math
import re

import pytest

from mirepoix import client
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.messages import seconds
from mirepoix.payloads import Payload, esphome
from mirepoix.payloads.home_assistant import report_of
from mirepoix.readings import standardise
from mirepoix.readings.inference import infer
from mirepoix.readings.units import ON_OFF
from mirepoix.settings import load_settings
from mirepoix.v1 import observation_pb2 as pb
from tests.support import ROOT
from tests.support.payloads import parser

NOW = 1_798_891_200.0
BROKEN = pytest.approx(math.nan, nan_ok=True)


class Parsed:
    def __init__(self, plugin, message, topic="", time=NOW, **options):
        plugin = parser(plugin, **options) if isinstance(plugin, str) else plugin
        if not isinstance(message, str | bytes):
            message = json.dumps(message)
        data = message.encode() if isinstance(message, str) else message
        self.reports, self.fault = [], ""
        try:
            self.reports.extend(plugin.parse(Payload(data, topic, time)))
        except InvalidInputError as error:
            self.fault = str(error)

    @property
    def rows(self):
        """Device, field, value or state, and unit."""
        return [
            (
                report.observation.source,
                each.sensor,
                each.state if each.HasField("state") else each.value,
                ON_OFF if each.HasField("state") else each.unit,
            )
            for report in self.reports
            for each in report.observation.readings.readings
        ]

    @property
    def fields(self):
        return {field: (value, unit) for _, field, value, unit in self.rows}

    @property
    def classes(self):
        return {key: each.field_classes[key] for each in self.reports for key in each.field_classes}

    @property
    def times(self):
        observations = (report.observation for report in self.reports)
        return [seconds(o.source_time) if o.HasField("source_time") else None for o in observations]

    @property
    def nothing(self):
        return not self.reports and not self.fault


class TestProtobuf:
    def test_an_observation_keeps_its_kitchen_and_quantity(self):
        sent = client.readings("home", {"probe": (182, "°C")}, source="hob")
        sent.readings.readings[0].quantity = pb.QUANTITY_PAN_TEMPERATURE
        (report,) = Parsed("protobuf", sent.SerializeToString()).reports
        assert report.observation == sent

    def test_other_bytes_are_refused(self):
        assert "not a mirepoix.v1.Observation" in Parsed("protobuf", '{"pan": 182}').fault
        assert "needs readings" in Parsed("protobuf", b"\x12\x04home").fault


class TestSenml:
    def test_base_fields_carry_forward_until_replaced(self):
        parsed = Parsed(
            "senml",
            [
                {"bn": "hob1:", "bt": NOW, "bu": "Cel", "bv": 100, "n": "pan", "v": 82},
                {"n": "pan", "t": -10, "v": 75},
                {"bv": 0, "n": "power", "u": "kW", "v": 1.8},
                {"bn": "urn:dev:mac:0024be:", "n": "smoke", "vb": True},
            ],
        )
        assert parsed.rows == [
            ("hob1", "pan", 175, "°C"),
            ("hob1", "pan", 182, "°C"),
            ("hob1", "power", 1.8, "kW"),
            ("urn:dev:mac:0024be", "smoke", True, ON_OFF),
        ]
        assert (parsed.times, parsed.fault) == ([NOW - 10, NOW, NOW], "")

    @pytest.mark.parametrize(
        "names", [{"bn": "hob1:", "n": "pan"}, {"n": "hob1:pan"}, {"bn": "hob1/pan"}, {"n": "pan"}]
    )
    def test_a_sensor_has_one_name_however_it_is_split(self, names):
        assert Parsed("senml", [names | {"v": 1}], "hob1").rows == [("hob1", "pan", 1, "")]

    @pytest.mark.parametrize(
        ("given", "times"),
        [
            ([0], [None]),
            ([-20, -10], [NOW - 20, NOW - 10]),
            ([5000, 5010], [NOW - 10, NOW]),
            ([2**28 - 1], [NOW]),
            ([NOW - 0.5], [NOW - 0.5]),
        ],
    )
    def test_small_times_are_relative_and_never_in_the_future(self, given, times):
        assert Parsed("senml", [{"n": "pan", "v": 1, "t": each} for each in given]).times == times

    @pytest.mark.parametrize(
        ("name", "value", "unit", "standard"),
        [
            ("pan", 455.15, "K", 182),
            ("humidity", 0.45, "%", 45),
            ("humidity", 0.45, "/", 45),
            ("humidity", 45, "%RH", 45),
            ("humidity", 45, "/100", 45),
            ("humidity", 450, "/1000", 45),
            ("battery", 15, "%EL", 15),
            ("battery", 1, "/", 100),
            ("co", 70e-6, "/", 70),
            ("co", 70, "ppm", 70),
            ("pm25", 35, "ug/m3", 35),
            ("pm25", 35e-9, "kg/m3", 35),
            ("hob", 1.8, "kW", 1800),
            ("smoke_alarm", 1, "/", 1),
        ],
    )
    def test_units_mean_what_the_registry_says(self, name, value, unit, standard):
        (report,) = Parsed("senml", [{"bver": 26, "n": name, "v": value, "u": unit}]).reports
        (reading,), _ = standardise(report.observation.readings.readings)
        assert reading.value == pytest.approx(standard)
        assert reading.quantity != pb.QUANTITY_OTHER

    @pytest.mark.parametrize(
        ("record", "cause"),
        [
            ({"n": "lel", "v": 5, "u": "%"}, "runs from 0 to 1"),
            ({"n": "x", "v": 1, "scale_": 2}, "'scale_' must be understood"),
            ({"n": "x", "v": "182"}, "v must be a number"),
            ({"n": "x", "v": True}, "v must be a number"),
            ({"n": "x", "vb": 1}, "vb must be true or false"),
            ({"n": "x", "v": 1, "vb": True}, "exactly one"),
            ({"n": "x"}, "exactly one"),
            ({"v": 1}, "needs a name"),
            (7, "not an object"),
        ],
    )
    def test_a_bad_record_does_not_hide_the_pan(self, record, cause):
        parsed = Parsed("senml", [record, {"n": "pan", "u": "Cel", "v": 330}])
        assert parsed.fields == {"pan": (330, "°C")}
        assert parsed.fault.startswith("record 1: ")
        assert cause in parsed.fault

    def test_an_unknown_base_that_must_be_understood_ends_the_pack(self):
        parsed = Parsed("senml", [{"n": "a", "v": 1}, {"bscale_": 2}, {"n": "b", "v": 1}])
        assert list(parsed.fields) == ["a"]
        assert "must be understood" in parsed.fault

    def test_a_bad_base_value_spoils_only_what_rests_on_it(self):
        pack = [{"bv": "9", "n": "a", "v": 1}, {"n": "b", "v": 1}, {"bv": 0, "n": "c", "v": 1}]
        assert list(Parsed("senml", pack).fields) == ["c"]

    def test_a_later_version_is_not_used(self):
        parsed = Parsed("senml", [{"bver": 42, "n": "pan", "v": 1}])
        assert not parsed.reports
        assert "version" in parsed.fault

    def test_text_data_sums_and_extensions_are_passed_over(self):
        pack = [{"bn": "a:"}, {"n": "b", "vs": "x"}, {"n": "c", "vd": "aGk", "z": 1}, {"s": 4}]
        assert Parsed("senml", pack).nothing


class TestHomeAssistant:
    def test_a_sensor_gives_its_unit_class_name_and_time(self):
        attributes = {"unit_of_measurement": "°F", "device_class": "temperature"}
        state = {
            "entity_id": "sensor.probe_1",
            "state": "360.5",
            "attributes": attributes | {"friendly_name": "Pan probe"},
            "last_changed": "2027-01-02T11:00:00+00:00",
            "last_updated": "2027-01-02T13:00:00.250000+01:00",
        }
        parsed = Parsed("home-assistant", state)
        assert parsed.rows == [("sensor.probe_1", "state", 360.5, "°F")]
        assert (parsed.classes, parsed.times) == ({"state": "temperature"}, [NOW + 0.25])
        assert parsed.reports[0].label == "Pan probe"
        assert [report_of(state)] == parsed.reports

    @pytest.mark.parametrize(("state", "expected"), [("on", True), ("off", False)])
    def test_a_binary_sensor_is_a_state(self, state, expected):
        parsed = Parsed("home-assistant", {"entity_id": "binary_sensor.smoke", "state": state})
        assert parsed.fields == {"state": (expected, ON_OFF)}

    @pytest.mark.parametrize(
        ("entity", "state"),
        [
            *(("sensor.pan", each) for each in ["unavailable", "unknown", "", "hot", "on", "1_0"]),
            ("binary_sensor.smoke", "unavailable"),
            ("switch.gas", "on"),
            ("number.pan_target", "330"),
        ],
    )
    def test_other_entities_and_states_are_no_readings(self, entity, state):
        assert Parsed("home-assistant", {"entity_id": entity, "state": state}).nothing
        assert report_of({"entity_id": entity, "state": state}) is None

    def test_a_message_of_another_format_is_refused(self):
        assert "entity_id" in Parsed("home-assistant", {"temperature": 20}).fault

    def test_a_bad_time_loses_only_the_time(self):
        state = {"entity_id": "sensor.pan", "state": "330", "last_updated": "soon"}
        parsed = Parsed("home-assistant", state)
        assert (parsed.fields, parsed.times) == ({"state": (330, "")}, [None])
        assert "'soon', is no date" in parsed.fault


class TestTelegraf:
    def test_a_batch_gives_a_report_for_each_sound_metric(self):
        metric = {"name": "hob", "fields": {"temp_c": 182, "on": True, "note": "x"}}
        tagged = [metric | {"tags": {"z": side, "a": "1"}} for side in ("left", "right")]
        parsed = Parsed("telegraf", {"metrics": [tagged[0], {"name": "empty"}, tagged[1]]})
        assert parsed.rows == [
            ("hob,a=1,z=left", "temp_c", 182, "°C"),
            ("hob,a=1,z=left", "on", True, ON_OFF),
            ("hob,a=1,z=right", "temp_c", 182, "°C"),
            ("hob,a=1,z=right", "on", True, ON_OFF),
        ]
        assert parsed.fault == "metric 2 needs a name and fields"

    @pytest.mark.parametrize(
        ("stamp", "precision"),
        [
            *((int(NOW) * 1000**power, "auto") for power in range(4)),
            (NOW * 100, "10ms"),
            (NOW, "1s"),
            ("2027-01-02T12:00:00Z", "auto"),
        ],
    )
    def test_timestamps_come_in_any_unit(self, stamp, precision):
        metric = {"name": "hob", "fields": {"a": 1}, "timestamp": stamp}
        assert Parsed("telegraf", metric, precision=precision).times == [NOW]

    def test_a_timestamp_in_no_usual_unit_asks_for_the_setting(self):
        parsed = Parsed("telegraf", {"name": "hob", "fields": {"a": 1}, "timestamp": NOW * 100})
        assert parsed.times == [None]
        assert "set `precision`" in parsed.fault

    def test_a_wrong_option_is_named(self):
        with pytest.raises(PreconditionError, match=r"options\.precision"):
            parser("telegraf", precision="minutes")


class TestInflux:
    def test_every_type_of_value_is_read(self):
        line = 'hob a=-1.5e2,b=1800i,c=7u,d=t,e=FALSE,s="x, y=1 \\" z",g=.5 1798891200500000000'
        parsed = Parsed("influx", line)
        values = {field: value for field, (value, _) in parsed.fields.items()}
        assert values == {"a": -150, "b": 1800, "c": 7, "d": True, "e": False, "g": 0.5}
        assert (parsed.times, parsed.fault) == ([NOW + 0.5], "")

    def test_escapes_are_undone(self):
        parsed = Parsed("influx", r"my\ hob\,1,the\ room=a\=b\,c\ d pan\ temp\=x=1,c:\dir=2")
        assert parsed.rows == [
            ("my hob,1,the room=a=b,c d", "pan temp=x", 1, ""),
            ("my hob,1,the room=a=b,c d", r"c:\dir", 2, ""),
        ]

    def test_comments_blank_lines_and_windows_endings_are_passed_over(self):
        parsed = Parsed("influx", "\ufeff# a=1\r\n\r\n  a x=1\r\nb x=2 1798891200\r\n")
        assert (parsed.times, parsed.fault) == ([None, NOW], "")

    def test_a_line_within_a_string_is_text(self):
        parsed = Parsed("influx", 'log note="a\npan temp_c=400\n",count=1')
        assert (parsed.rows, parsed.fault) == ([("log", "count", 1, "")], "")

    @pytest.mark.parametrize(
        "bad", ["nonsense", "a x", "a,tag x=1", ",a=b x=1", 'a s="open', "a x=1z", "a x=", "a =1"]
    )
    def test_a_bad_line_does_not_hide_the_pan(self, bad):
        parsed = Parsed("influx", f'{bad}\npan temp_c=330\nlog s="x"')
        assert parsed.rows == [("pan", "temp_c", 330, "°C")]
        assert parsed.fault

    def test_a_bad_field_or_time_does_not_hide_the_pan(self):
        parsed = Parsed("influx", "hob mode=high,pan_c=330,air_c=nan yesterday")
        assert parsed.fields == {"pan_c": (330, "°C"), "air_c": (BROKEN, "°C")}
        assert "'mode' is 'high'" in parsed.fault
        assert "'yesterday', is no date" in parsed.fault

    @pytest.mark.parametrize(
        ("line", "units"),
        [
            ("a temp=1,c=1,w=1,stuff=1", ["", "", "", ""]),
            ("a tempF=1,oil_degC=1,air_fahrenheit=1,co_ppm=1", ["°F", "°C", "°F", "ppm"]),
            ("a watts=1,hob_v=1,hob_w=1,hob_kw=1,gas_lel=1", ["W", "", "W", "kW", "%LEL"]),
            ("fryer power_c=1,phase_c=1,current_c=1", ["", "", ""]),
            ("a probe_b=1,probe_c=1", ["", ""]),
            ("a,unit=F probe=1", ["F"]),
            ("a,unit=F temp_c=1", ["°C"]),
            ("pan,unit=F temp=1,air=1,uptime=900", ["F", "F", ""]),
            ("a,unit=W value=1,rssi=1", ["W", ""]),
        ],
    )
    def test_a_unit_is_given_only_where_it_is_stated(self, line, units):
        assert [unit for *_, unit in Parsed("influx", line).rows] == units

    def test_a_device_is_its_series_without_the_unit(self):
        lines = "t,b=2,a=1,unit=C v=1\nt,a=1,b=2,unit=F v=1\nt,hob=1 v=1\nt,oven=1 v=1"
        devices = [device for device, *_ in Parsed("influx", lines).rows]
        assert devices == ["t,a=1,b=2", "t,a=1,b=2", "t,hob=1", "t,oven=1"]

    def test_a_tag_that_keeps_changing_can_be_left_out(self):
        parsed = Parsed("influx", "hob,host=3f9a1c,flat=12 v=1", tags=["flat"])
        assert parsed.rows[0][0] == "hob,flat=12"

    def test_long_series_are_shortened_and_still_differ(self):
        lines = "\n".join(f"hob,a={'x' * 200},z={end} v=1" for end in "12")
        first, second = (device for device, *_ in Parsed("influx", lines).rows)
        assert first != second
        assert len(first) == len(second) == 128


class TestZigbee2Mqtt:
    def test_only_fields_alike_in_every_model_have_units(self):
        state = {"temperature": 23.1, "power_l2": 1800, "co": 4, "battery": 90, "linkquality": 9}
        state |= {"smoke_density": 3, "voltage": 3000, "voc": 5, "temperature_calibration": 1}
        parsed = Parsed("zigbee2mqtt", state | {"update": {"progress": 1}}, "zigbee2mqtt/a/b")
        assert {device for device, *_ in parsed.rows} == {"a/b"}
        assert {field: unit for field, (_, unit) in parsed.fields.items()} == {
            "temperature": "°C",
            "power_l2": "W",
            "co": "ppm",
            "battery": "%",
            **dict.fromkeys(["smoke_density", "voltage", "voc", "temperature_calibration"], ""),
        }

    @pytest.mark.parametrize(
        ("field", "value", "quantity"),
        [
            ("smoke", True, pb.QUANTITY_SMOKE_ALARM),
            ("gas", True, pb.QUANTITY_GAS_ALARM),
            ("carbon_monoxide", True, pb.QUANTITY_CARBON_MONOXIDE_ALARM),
            ("water_leak", True, pb.QUANTITY_WATER_LEAK),
            ("occupancy", True, pb.QUANTITY_OCCUPANCY),
            ("presence", True, pb.QUANTITY_OCCUPANCY),
            ("battery_low", True, pb.QUANTITY_BATTERY_LOW),
            ("state", "ON", pb.QUANTITY_OTHER),
            ("state", True, pb.QUANTITY_OTHER),
            ("buzz_on_water_leak", "ON", pb.QUANTITY_OTHER),
        ],
    )
    def test_a_detector_is_an_alarm_and_an_open_valve_is_not(self, field, value, quantity):
        parsed = Parsed("zigbee2mqtt", {field: value}, "zigbee2mqtt/kitchen gas")
        assert parsed.fields == {field: (True, ON_OFF)}
        assert infer(field, ON_OFF, "kitchen gas", parsed.classes[field]) == quantity

    @pytest.mark.parametrize(
        "topic",
        [
            *(f"zigbee2mqtt/a/b/{end}" for end in ["set", "set/smoke", "get", "left/set"]),
            *(f"zigbee2mqtt/{end}" for end in ["bridge/state", "a/availability", "a/action"]),
            "upstairs/bridge/devices",
        ],
    )
    def test_commands_and_the_bridge_are_skipped_whatever_their_size(self, topic):
        assert Parsed("zigbee2mqtt", {"smoke": True}, topic).nothing
        assert Parsed("zigbee2mqtt", b"x" * 2_000_000, topic).nothing

    @pytest.mark.parametrize("name", ["bridge lamp", "sunset", "flat/bridge", "settee/getter"])
    def test_names_that_only_look_like_those_are_devices(self, name):
        assert Parsed("zigbee2mqtt", {"co": 1}, f"z/{name}", base_topic="z").rows[0][0] == name

    @pytest.mark.parametrize("seen", [NOW * 1000, "2027-01-02T12:00:00Z", "2027-01-02T13:00+01:00"])
    def test_last_seen_is_the_time(self, seen):
        parsed = Parsed("zigbee2mqtt", {"co": 1, "last_seen": seen}, "zigbee2mqtt/a")
        assert (parsed.times, list(parsed.fields)) == ([NOW], ["co"])


class TestTasmota:
    def test_sensors_channels_and_switches_are_fields(self):
        sensors = {
            "Time": "2027-01-02T12:00:00",
            "Switch1": "ON",
            "DS18B20-1": {"Id": "0119", "Temperature": -127},
            "MAX31855": {"Temperature": None, "ReferenceTemperature": 80, "Error": 1},
            "ENERGY": {"Power": [1800, 0], "ApparentPower": 1900, "Factor": None},
            "TempUnit": "F",
        }
        parsed = Parsed("tasmota", sensors, "tele/hob/SENSOR")
        assert parsed.fields == {
            "Switch1": (True, ON_OFF),
            "DS18B20-1.Temperature": (-127, "°F"),
            "MAX31855.Temperature": (BROKEN, "°F"),
            "MAX31855.Error": (1, ""),
            "ENERGY.Power.1": (1800, "W"),
            "ENERGY.Power.2": (0, "W"),
            "ENERGY.ApparentPower": (1900, ""),
        }
        assert (parsed.times, parsed.reports[0].local_time) == ([NOW], True)

    @pytest.mark.parametrize(
        "topic", ["stat/flat/hob/STATUS8", "flat/hob/stat/STATUS10", "stat/flat/hob/STATUS0"]
    )
    def test_a_status_is_read_like_telemetry(self, topic):
        status = {"Status": {"Power": 1}, "StatusSNS": {"A": {"Temperature": 9}, "TempUnit": "C"}}
        assert Parsed("tasmota", status, topic).rows == [("flat/hob", "A.Temperature", 9, "°C")]

    @pytest.mark.parametrize(
        "topic", ["tele/a/STATE", "tele/a/LWT", "stat/a/POWER", "cmnd/a/SENSOR"]
    )
    def test_other_topics_are_skipped(self, topic):
        assert Parsed("tasmota", "Online", topic).nothing

    @pytest.mark.parametrize(
        ("sensors", "unit"),
        [
            ({"BMP280": {"Temperature": 80.9}}, ""),
            ({"MLX90614": {"OBJTMP": 180, "AMBTMP": 30}}, "°C"),
            ({"MLX90614": {"OBJTMP": 180}, "TempUnit": "F"}, ""),
            ({"ZbReceived": {"hob": {"Power": 1, "ActivePower": 1800}}}, "W"),
        ],
    )
    def test_a_unit_is_not_guessed(self, sensors, unit):
        assert [row[3] for row in Parsed("tasmota", sensors, "tele/a/SENSOR").rows] == [unit]

    @pytest.mark.parametrize(
        ("time", "expected"),
        [("2027-01-02T13:00:00+01:00", NOW), (NOW, NOW), ("1970-01-01T00:00:09+01:00", None)],
    )
    def test_a_zone_is_used_and_an_unset_clock_is_not(self, time, expected):
        parsed = Parsed("tasmota", {"Time": time, "Light": 1}, "tele/a/SENSOR")
        assert (parsed.times, parsed.reports[0].local_time, parsed.fault) == ([expected], False, "")


class TestEsphome:
    @pytest.fixture
    def node(self):
        return parser("esphome")

    @staticmethod
    def announce(node, path, time=NOW, **config):
        component, name = path.split("/")
        config = {"stat_t": f"node/{path}/state"} | config
        return Parsed(node, config, f"homeassistant/{component}/node/{name}/config", time)

    def test_discovery_gives_the_unit_class_and_label(self, node):
        device = {"name": "Hob monitor", "sa": "Kitchen"}
        assert self.announce(node, "sensor/probe", unit_of_meas="°F", dev=device).nothing
        parsed = Parsed(node, "360.5", "node/sensor/probe/state")
        assert parsed.rows == [("node", "probe", 360.5, "°F")]
        assert parsed.classes == {"probe": "temperature"}
        assert parsed.reports[0].label == "Kitchen Hob monitor"

    def test_discovery_may_be_replaced_and_withdrawn(self, node):
        self.announce(node, "sensor/probe", unit_of_meas="°F")
        self.announce(node, "sensor/probe", unit_of_measurement="°C")
        assert Parsed(node, "1", "node/sensor/probe/state").fields == {"probe": (1, "°C")}
        assert Parsed(node, "", "homeassistant/sensor/node/probe/config").nothing
        assert Parsed(node, "1", "node/sensor/probe/state").fields == {"probe": (1, "")}

    def test_a_state_before_its_discovery_is_sent_again_once_that_comes(self, node):
        early = Parsed(node, "ON", "node/binary_sensor/d1/state")
        assert (early.fields, early.classes) == ({"d1": (True, ON_OFF)}, {})
        again = self.announce(node, "binary_sensor/d1", NOW + 2, dev_cla="smoke")
        assert (again.fields, again.classes, again.times) == (early.fields, {"d1": "smoke"}, [NOW])
        assert self.announce(node, "binary_sensor/d1", NOW + 3, dev_cla="smoke").nothing

    def test_an_old_state_is_not_sent_again(self, node):
        Parsed(node, "ON", "node/binary_sensor/d1/state")
        assert self.announce(node, "binary_sensor/d1", NOW + 61, dev_cla="smoke").nothing

    @pytest.mark.parametrize("state", ["nan", "None"])
    def test_no_value_is_a_broken_probe_only_from_a_thermometer(self, node, state):
        assert Parsed(node, state, "hob/sensor/pan/state").fields == {"pan": (BROKEN, "°C")}
        assert Parsed(node, state, "hob/sensor/smoke/state").nothing

    def test_text_is_a_fault_only_where_a_number_or_a_state_is_due(self, node):
        assert Parsed(node, "192.168.1.4", "hob/sensor/address/state").nothing
        assert "not a number" in Parsed(node, "182,4", "hob/sensor/pan/state").fault
        assert "not ON or OFF" in Parsed(node, "1", "hob/binary_sensor/smoke/state").fault

    def test_a_custom_topic_is_followed_only_for_esphomes_own_entities(self, node):
        self.announce(node, "sensor/probe", stat_t="my/probe", uniq_id="ESPsensorprobe")
        self.announce(node, "binary_sensor/alert", stat_t="alerts/smoke", uniq_id="mirepoix_1")
        assert Parsed(node, "1", "my/probe").rows == [("node", "probe", 1, "")]
        assert Parsed(node, "ON", "alerts/smoke").nothing

    @pytest.mark.parametrize("topic", ["hob/switch/gas/state", "hob/debug", "hob/status"])
    def test_other_topics_are_skipped(self, node, topic):
        assert Parsed(node, "ON", topic).nothing

    def test_the_entities_heard_least_lately_are_forgotten(self, monkeypatch):
        monkeypatch.setattr(esphome, "MAX_ENTITIES", 4)
        node = parser("esphome")
        for number in range(5):
            self.announce(node, f"sensor/n{number}", unit_of_meas="W")
            assert Parsed(node, "1", "hob/sensor/pan/state").fields == {"pan": (1, "°C")}
        assert Parsed(node, "1", "node/sensor/n0/state").fields == {"n0": (1, "")}


class TestShelly:
    @staticmethod
    def notify(params, topic="", method="NotifyStatus"):
        return Parsed("shelly", {"src": "shelly-a8", "method": method, "params": params}, topic)

    def test_a_full_status_gives_each_sensor(self):
        params = {
            "ts": NOW + 0.5,
            "sys": {"uptime": 3},
            "switch:0": {"output": True, "apower": 1800, "temperature": {"tC": 50}},
            "pm1:0": {"apower": 5},
            "em:0": {"a_act_power": 1, "a_aprt_power": 2, "total_act_power": 3},
            "em1:1": {"act_power": 4},
            "temperature:100": {"tC": 19.8, "tF": 67.6},
            "temperature:101": {"tC": None, "tF": None, "errors": ["read"]},
            "humidity:0": {"rh": 42},
            "smoke:0": {"alarm": True, "mute": False},
            "flood:0": {"alarm": False},
            "devicepower:0": {"battery": {"V": 2.9, "percent": 8}, "external": {"present": False}},
        }
        parsed = self.notify(params, method="NotifyFullStatus")
        assert parsed.fields == {
            "switch:0.output": (True, ON_OFF),
            "switch:0.apower": (1800, "W"),
            "pm1:0.apower": (5, "W"),
            "em:0.a_act_power": (1, "W"),
            "em:0.total_act_power": (3, "W"),
            "em1:1.act_power": (4, "W"),
            "temperature:100": (19.8, "°C"),
            "temperature:101": (BROKEN, "°C"),
            "humidity:0": (42, "%"),
            "smoke:0": (True, ON_OFF),
            "flood:0": (False, ON_OFF),
            "devicepower:0.battery": (8, "%"),
        }
        assert (parsed.classes["smoke:0"], parsed.classes["flood:0"]) == ("smoke", "moisture")
        assert (parsed.rows[0][0], parsed.times) == ("shelly-a8", [NOW + 0.5])

    def test_every_topic_of_a_device_gives_the_same_names(self):
        status = {"id": 0, "apower": 1800}
        expected = [("flat/hob", "switch:0.apower", 1800, "W")]
        assert self.notify({"switch:0": status}, "flat/hob/events/rpc").rows == expected
        assert Parsed("shelly", status, "flat/hob/status/switch:0").rows == expected
        assert Parsed("shelly", {"switch:0": status}, "flat/hob/status").rows == expected

    @pytest.mark.parametrize(
        "params",
        [
            {"switch:0": {"aenergy": {"total": 5}}},
            {"smoke:0": {"mute": True}},
            {"devicepower:0": {"battery": {"percent": 0}, "external": {"present": True}}},
        ],
    )
    def test_what_was_not_measured_is_no_reading(self, params):
        assert self.notify(params).nothing

    def test_an_alarm_sent_before_the_clock_is_set_is_not_old(self):
        parsed = self.notify({"ts": 1.9, "smoke:0": {"alarm": True}})
        assert (parsed.times, parsed.fault) == ([None], "")

    def test_events_and_commands_are_skipped(self):
        assert self.notify({"events": []}, method="NotifyEvent").nothing
        for topic in ["a/online", "a/rpc", "a/command/switch:0", "shellies/a/relay/0/command"]:
            assert Parsed("shelly", "on", topic).nothing

    @pytest.mark.parametrize(
        ("field", "text", "expected"),
        [
            ("relay/0/power", "1800.5", (1800.5, "W")),
            ("relay/0", "on", (True, ON_OFF)),
            ("emeter/1/power", "999", (999, "W")),
            ("ext_temperature/0", "99", (99, "°C")),
            ("ext_temperature/0", "999", (BROKEN, "°C")),
            ("sensor/temperature", "72", (72, "")),
            ("sensor/flood", "true", (True, ON_OFF)),
            ("sensor/gas", "mild", (True, ON_OFF)),
            ("sensor/gas", "none", (False, ON_OFF)),
            ("sensor/gas", "test", None),
            ("temperature", "50", None),
        ],
    )
    def test_gen1_topics_hold_one_value_each(self, field, text, expected):
        parsed = Parsed("shelly", text, f"shellies/hob/{field}")
        assert (parsed.rows, parsed.fault) == ([("hob", field, *expected)] if expected else [], "")


class TestManual:
    TEXT = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")

    def test_its_settings_load(self, tmp_path):
        file = tmp_path / "settings.yaml"
        file.write_text(re.search(r"```yaml\n(.*?)```", self.TEXT, re.DOTALL)[1], encoding="utf-8")
        (topic,) = load_settings(file).services["gateway"]["topics"]
        parsed = Parsed(topic["format"], "hob,host=pi,room=kitchen temp=1", **topic["options"])
        assert parsed.rows[0][:2] in [(m.device, m.field) for m in load_settings(file).mappings]

    def test_its_messages_give_the_names_that_it_says(self):
        row = r"^\| `(\S+)` \| `([^`]+)`(?: on `(\S+)`)? \| `(\S+)` \| `(\S+)` \|$"
        rows = re.findall(row, self.TEXT, re.MULTILINE)
        assert len(rows) == 8
        for name, message, topic, device, field in rows:
            assert [each[:3] for each in Parsed(name, message, topic).rows] == [
                (device, field, 182)
            ]
