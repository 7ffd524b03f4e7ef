import csv
import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirepoix.errors import InvalidInputError
from mirepoix.kitchens.settings import kitchens_in
from mirepoix.readings import standardise
from mirepoix.readings.quantities import name_of
from mirepoix.settings import Settings
from mirepoix_lab.replay import log_files
from mirepoix_lab.replay.sensor_log import SensorLog
from tests.support.log_shapes import SHAPES, iso
from tests.support.replays import alerts_of

HISTORY = "entity_id,state,last_changed\n"


def log_of(text, renames={}, mappings=(), **options):  # noqa: B006
    given = Settings.from_sections({"mappings": list(mappings)})
    kitchens = kitchens_in(given.kitchens, given.mappings)
    return SensorLog(text.encode(), renames, kitchens=kitchens, **options)


def samples(log):
    """What the gateway makes of it, without the repeats of a held state."""
    return [
        (cue.offset_s, name_of(each.quantity), round(each.value, 3))
        for cue in log.cues()
        if cue.origin
        for each in standardise(cue.observation.readings.readings)[0]
    ]


def history(*rows):
    return HISTORY + "".join(f"{entity},{state},{iso(time)}\n" for entity, state, time in rows)


@pytest.mark.parametrize("test", ["SDC12", "SDC13"])
def test_a_real_fire_gives_the_same_alerts_in_every_shape(data, test):
    with (data / f"house-fires/{test}.csv").open(encoding="utf-8") as file:
        _, *table = csv.reader(file)
    names = "pan temperature", "air temperature", "smoke"
    rows = [
        (int(time), dict(zip(names, map(float, values), strict=True)))
        for time, *values in table
        if all(values)
    ]
    alerts = {name: sorted(alerts_of(SensorLog(write(rows)))) for name, write in SHAPES.items()}
    assert ("pan-overheating", "critical") in [each[1:] for each in alerts["wide_csv"]]
    assert alerts == dict.fromkeys(SHAPES, alerts["wide_csv"])


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(1, 600), st.integers(-990, 9999), st.booleans()), max_size=12)
)
@pytest.mark.parametrize("shape", SHAPES)
def test_whatever_is_written_in_any_shape_is_read_back(shape, steps):
    rows = [(0, {"pan temperature": 20.0, "smoke alarm": False})]
    for gap, tenths, alarm in steps:
        rows.append((rows[-1][0] + gap, {"pan temperature": tenths / 10, "smoke alarm": alarm}))
    renames = {"sensor.pan_temperature": "(°C)"} if shape == "history_csv" else {}
    log = SensorLog(SHAPES[shape](rows), renames)
    read = samples(log)
    for time, values in rows:
        held = {kind: value for at, kind, value in read if at <= time}
        assert held == {name.replace(" ", "-"): value for name, value in values.items()}
    assert {at for at, *_ in read} <= {time for time, _ in rows}
    assert log.faults == []


@pytest.mark.parametrize(
    "words", ["false true", "OFF ON", "No Yes", "0 1", "0.0 1.0", "Clear Detected", "dry wet"]
)
def test_on_and_off_are_readings_however_they_are_written(words):
    off, on = words.split()
    log = log_of(f"time,Smoke detector,leak,motion\n0,{off},{on},\n5,{on},{off},{on}")
    assert samples(log) == [
        (0, "smoke-alarm", 0),
        (0, "water-leak", 1),
        (5, "smoke-alarm", 1),
        (5, "water-leak", 0),
        (5, "occupancy", 1),
    ]


def test_the_note_covers_every_guarded_quantity_and_names_the_rest():
    log = log_of(
        "time,co_ppm,gas (%LEL),hob_power_w,oven power (kW),oven (°F),CO alarm,gas alarm,"
        "heat alarm,battery %,battery low,occupancy,smoke,RH (%),CO2 (ppm),kettle (W),fan\n"
        "0,1,0,0,2,300,off,off,off,90,no,2,1,50,400,2000,on"
    )
    assert [kind for _, kind, _ in samples(log)] == [
        *("carbon-monoxide", "fuel-gas", "hob-power", "oven-power", "oven-temperature"),
        *("carbon-monoxide-alarm", "gas-alarm", "heat-alarm", "battery", "battery-low"),
        *("occupancy", "smoke-alarm"),
    ]
    assert log.summary().count("' as ") == 12
    assert log.summary().endswith("applies to 'RH (%)', 'CO2 (ppm)', 'kettle (W)', 'fan'.")


def test_an_unknown_state_is_a_fault_and_not_off():
    log = log_of("time,smoke alarm\n0,off\n1,BEEP\n2,on")
    assert samples(log) == [(0, "smoke-alarm", 0), (2, "smoke-alarm", 1)]
    assert log.faults == ["line 3: 'smoke alarm': 'BEEP' is neither on nor off"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,CO\n0,0\n1,1", "needs a unit, such as ppm"),
        ("time,smoke\n" + "0,0\n" * 50 + "1,0.3", "needs a unit, such as 1/m"),
        ("time,sensor,value\n0,pan,20", r"--column 'pan=pan temperature \(°C\)'"),
        ("time,device,sensor,value,unit\n0,probe,temperature,300,C", "none of its.*'probe temp"),
        ("time,kitchen,sensor,value,unit\n0,a,pan,20,C\n0,b,pan,20,C", "choose with --kitchen"),
        ('{"pan (C)": 20}', "line 1: it has no 'time'|item 1: it has no 'time'"),
        ('[{"n":"pan","u":"Cel","v":1,"t":0}]\n[{"n":"pan","u":"Cel","v":2,"t":9}]', "no date"),
        ('{"time": 0, "pan (C)": 20', "not JSON"),
        ('[\n{"time": 0, "pan (C)": 20},\n{"time": 1', "not JSON.* line 3"),
        ('{"name": "pan", "fields": {"temp_c": "330"}, "timestamp": 1798891200}', "is text"),
        ('{"a":' * 5000, "nested"),
        (history(("sensor.pan", 70, 0), ("sensor.pan", 350, 600)), "--column 'sensor.pan=pan t"),
        (history(("sensor.pan", 182, 0)), "needs a unit"),
        (history(("sensor.hob_power", 1.8, 0)), "needs a unit, such as W"),
        (history(("sensor.kitchen_co", 80, 0)), "needs a unit, such as ppm"),
    ],
)
def test_what_is_in_doubt_names_its_cause_and_the_fix(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        log_of(text)


def test_a_kitchens_own_log_needs_no_more_proof_that_oil_is_a_pans():
    [cue] = log_of("time,place,sensor,value,unit\n10:00:00,island,oil,212,F").cues()
    assert standardise(cue.observation.readings.readings)[0][0].value == 100


def test_a_long_log_keeps_places_apart_and_follows_each_sensors_unit():
    log = log_of(
        "time,place,sensor,value,unit\n10:00:00,left,pan,212,F\n10:00:10,left,pan,230,\n"
        "10:00:00,right,pan,20,C\n10:00:10,right,pan,86,F\n10:00:00,bedroom,motion,on,"
    )
    readings = [each for cue in log.cues() for each in cue.observation.readings.readings]
    assert [(each.place, each.value) for each in standardise(readings)[0]] == [
        ("left", 100),
        ("right", 20),
        ("left", 110),
        ("right", 30),
    ]


def test_one_rows_bad_unit_or_letter_case_or_missing_name_loses_no_other_row():
    log = log_of("time,sensor,value,unit\n0,pan,20,C\n1,pan,21,Z\n2,,22,C\n3,PAN,23,C")
    assert samples(log) == [(0, "pan-temperature", 20), (3, "pan-temperature", 23)]
    assert log.faults == ["line 4: it names no sensor"]
    assert log.summary() == "Guarding 'pan' as pan temperature."


def test_a_long_log_may_be_newest_first():
    names = "pan", "air", "oven", "fridge", "freezer", "outside"
    rows = "".join(f"{time},{name},{time},C\n" for time in (30, 20, 10, 0) for name in names)
    read = samples(log_of(f"time,sensor,value,unit\n{rows}"))
    assert [time for time, _, value in read if time == value] == sorted([0, 10, 20, 30] * 3)


def test_json_lines_may_differ_and_a_bad_one_loses_no_other():
    lines = [
        '{"t": 0, "pan": {"value": 68, "unit": "°F"}, "note": "\\ud800"}',
        '{"t": 5, "pan (C)": 3',
        '{"t": 9, "data": {"smoke_alarm": true, "pan_c": null}}',
        "7",
        '{"t": 12, "readings": [{"sensor": "leak", "value": "wet"}]}',
    ]
    log = log_of("\n".join(lines))
    assert samples(log) == [
        (0, "pan-temperature", 20),
        (9, "smoke-alarm", 1),
        (12, "water-leak", 1),
    ]
    assert [fault[:6] for fault in log.faults] == ["line 2", "line 4"]


def test_only_the_kitchens_own_entities_count_and_an_automation_is_no_detector():
    text = history(
        ("automation.smoke_alarm", "on", 0),
        ("binary_sensor.bedroom_motion", "on", 0),
        ("binary_sensor.kitchen_motion", "off", 0),
        ("number.pan_temperature", 25, 0),
        ("sensor.phone_battery", 3, 0),
        ("sensor.smoke_alarm_battery", 87, 0),
        ("sensor.leak_detector_battery", 2.9, 0),
        ("sensor.outside_temperature", 9, 0),
        ("sensor.hob_power", 1800, 0),
    ).replace("changed\n", "changed,current_temperature,hvac_action\n")
    log = log_of(text + f"climate.kitchen,heat,{iso(0)},21.5,idle")
    assert samples(log) == [
        (0, "occupancy", 0),
        (0, "battery", 87),
        (0, "hob-power", 1800),
        (0, "air-temperature", 21.5),
    ]


@pytest.mark.parametrize(
    ("others", "values", "unit"),
    [
        ([], [(0, 21), (60, 330)], "°C"),
        ([], [(0, 0), (1, -127), (2, 24), (60, 330)], "°C"),
        ([], [(0, 180), (600, 22), (9000, 21)], "°C"),
        ([], [(0, 70), (80_000, 400), (81_000, 71)], "°F"),
        ([("sensor.kitchen_temperature", 72, 0)], [(0, 70), (60, 400)], "°F"),
    ],
)
def test_a_temperatures_unit_is_told_from_where_it_rests_and_the_note_says_so(others, values, unit):
    log = log_of(history(*others, *(("sensor.pan", value, time) for time, value in values)))
    assert f"'sensor.pan' as pan temperature (in {unit}, to judge by its values)" in log.summary()


def test_an_entitys_unit_and_role_may_be_given_in_three_ways():
    expected = [(0, "pan-temperature", 100)]
    assert samples(log_of(history(("sensor.pan_temp_f", 212, 0)))) == expected
    assert samples(log_of(history(("sensor.pan", 212, 0)), {"SENSOR.PAN": "(°F)"})) == expected
    probes = history(("sensor.probe", 212, 0), ("sensor.pan", 150, 0))
    renames = {"sensor.probe": "pan (°F)", "sensor.pan": ""}
    assert samples(log_of(probes, renames)) == expected
    probe = {"device": "sensor.probe", "field": "state", "quantity": "pan-temperature", "unit": "F"}
    mappings = [probe | {"kitchen": "ours"}, {"device": "sensor.pan", "kitchen": "theirs"}]
    assert samples(log_of(probes, mappings=mappings, kitchen="ours")) == expected
    with pytest.raises(InvalidInputError, match=r"no column or sensor named 'sensor\.pot'"):
        log_of(probes, {"sensor.pot": ""})


def test_a_steady_entity_is_not_silent_until_it_is_unavailable():
    start = ("sensor.pan", 21, 0), ("sensor.pan", 90, 100), ("sensor.pan", 150, 200)
    assert alerts_of(log_of(history(*start, ("sensor.pan", 151, 1500)))) == []
    lost = history(*start, ("sensor.pan", "unavailable", 1000), ("sensor.pan", 30, 1500))
    (time, *alert), *_ = alerts_of(log_of(lost))
    assert alert == ["pan-sensor-lost", "warning"]
    assert 1000 < time < 1200


def test_a_year_of_history_is_cut_short_and_gives_the_alerts_of_the_whole():
    def rows(days):
        hob = [(0, 0), (days * 86_400, 1800), (days * 86_400 + 7200, 0)]
        air = [(time, 20 + time % 7) for time in range(0, days * 86_400, 40_000)]
        return history(
            *(("sensor.hob_power", value, time) for time, value in hob),
            *(("sensor.kitchen_temperature", value, time) for time, value in air),
        )

    whole = alerts_of(log_of(rows(1)), skip_idle=False)
    assert whole[-1][1:] == ("unattended-cooking", "critical")
    year = log_of(rows(365))
    assert sum(1 for _ in year.cues()) < 4000
    assert alerts_of(year) == [(time + 364 * 86_400, *alert) for time, *alert in whole]


def test_hourly_means_of_a_hobs_power_are_not_hours_of_cooking():
    means = [("sensor.hob_power", 400 + hour, hour * 3600 - 7) for hour in range(8)]
    log = log_of(history(*means, ("sensor.hob_power", 0, 30_000)))
    assert alerts_of(log) == []
    assert "without its first 8 rows, which are hourly means" in log.summary()


@pytest.mark.parametrize("text", ["0;20,5;x\n30;100;y", "Log\nwhen,a,b\n0,20.5,1\n30,100,2"])
def test_header_names_the_columns_from_the_first(text):
    read = samples(log_of(text, header=["time", "pan (C)"]))
    assert read == [(0, "pan-temperature", 20.5), (30, "pan-temperature", 100)]


def test_gzip_is_bounded_and_checked(monkeypatch):
    packed = gzip.compress(b"time,pan (C)\n" + b"0,20\n" * 500_000)
    with pytest.raises(InvalidInputError, match="gzip is broken"):
        SensorLog(packed[:-20])
    monkeypatch.setattr(log_files, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(InvalidInputError, match="over the limit of 1 MiB"):
        SensorLog(packed)


_KEYS = """
    time t sensor value unit state entity_id last_changed attributes readings sourceTime kitchen
    name fields timestamp metrics n bn bt v vb u pan_c leak place device quantity
"""
_LEAVES = st.one_of(
    st.sampled_from(["pan", "sensor.pan", "°C", "on", "leak", "\0", "\ud800", iso(0), iso(99)]),
    st.sampled_from([None, True, 0, 25, 1_798_891_200, 1e300]),
    st.floats(),
)
_VALUES = st.recursive(
    _LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS.split()), inner)
    ),
    max_leaves=12,
)


def _with(value, path, new):
    """`value` with the part that `path` picks replaced."""
    if not (path and value and isinstance(value, dict | list)):
        return new
    key = list(value if isinstance(value, dict) else range(len(value)))[path[0] % len(value)]
    value[key] = _with(value[key], path[1:], new)
    return value


@settings(max_examples=300)
@given(
    st.sampled_from(["state_lines", "wide_json", "long_json", "observations", "senml", "telegraf"]),
    st.lists(st.tuples(st.lists(st.integers(0, 9), min_size=1, max_size=5), _VALUES), max_size=3),
)
def test_any_json_is_read_or_refused_and_never_crashes(shape, edits):
    rows = [(time, {"pan temperature": time, "smoke alarm": time > 25}) for time in (20, 30)]
    lines = list(map(json.loads, SHAPES[shape](rows).splitlines()))
    for path, new in edits:
        lines = _with(lines, path, new)
    try:
        cues = list(log_of("\n".join(map(json.dumps, lines))).cues())
    except InvalidInputError:
        return
    assert [cue.offset_s for cue in cues] == sorted(cue.offset_s for cue in cues)
