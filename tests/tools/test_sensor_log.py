from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.errors import InvalidInputError
from mirepoix.readings import standardise
from mirepoix_lab.replay.sensor_log import SensorLog
from mirepoix_lab.replay.times import DateOrder

CLEAN = [(0, 20.5), (30, 100), (60, 320)]


def read(text, *options):
    log = SensorLog(text.encode(), *options)
    rows = [
        (cue.offset_s, round(standardise(cue.observation.readings.readings)[0][0].value, 6))
        for cue in log.cues()
    ]
    return rows, log.faults


@pytest.mark.parametrize(
    "text",
    [
        "time (s),pan temperature (°C)\n7,20.5\n37,100\n67,320",
        "\ufeffTIME [S];PAN TEMPERATURE [°C]\r\n0;20,5\r\n\r\n;\r\n30;100\r\n60;320\r\n",
        "Kitchen log\nDate:,2027-01-02\n\ntime\tpan_temp_f\n0\t68.9\n30\t212\n60\t608",
        'sep=,\n"time (min)","pan °C",notes\n0,"20,5",\n"0,5",100,"hot, so\nhot"\n1,320,',
        "time（s）,pan（ºC）\n-,-\n0,２０.５\n30,100\n60,320\nTotal,440.5",
        "time,pan\ns,°C\n0,20.5\ntime,pan\n30,100\n60,320",
        "timestamp,pan\n1798891200000,20.5 °C\n1798891230000,100 °C\n1798891260000,608 °F",
        "Date,Time,Pan (C)\n31.12.2026,23:59:30,20.5\n"
        "01.01.2027,0:00:00,100\n01.01.2027,0:00:30,320",
        "time|pan (C)\n23:59:30|20.5\n00:00:00|100\n00:00:30|320",
        'time,pan (C)\n"Jan 2, 2027 12:59:30 PM",20.5\n'
        "2 Jan 2027 1:00:00 pm,100\n2027/1/2 13:00:30,320",
        "time,pan (C)\n2027-01-02T10:00:00Z,20.5\n2027-01-02T11:00:30+01:00,100\n"
        "2027-01-02T05:01:00-0500,320",
        "time,pan (C)\n01/02/2027 10:01:00,320\n01/02/2027 10:00:30,100\n01/02/2027 10:00:00,20.5",
        "time,pan (C)\n25/10/2026 2:59:30,20.5\n25/10/2026 2:00:00,100\n25/10/2026 2:00:30,320",
        "time,pan (C)\n0,20.5\n10,\n15,NaN\n20,unavailable\n60,320\n30,1.0e2",
    ],
)
def test_a_log_as_people_save_it_reads_as_the_clean_one(text):
    assert read(text) == (CLEAN, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("0,20\n1,30", "no header.*--header"),
        ("time,pan (C)\n", "no readings"),
        ("time,probe (C)\n0,400", "none of its columns"),
        ("time,Temperature\n0,75", "needs a unit.*--column 'Temperature=air temperature"),
        ("time,pan (blorps)\n0,75", "'blorps' is unknown"),
        ('time,pan (F)\n0,"1,234"', "decimal or a thousands"),
        ("time,pan (C)\n01/02/2027 10:00,1\n02/02/2027 10:00,1", "--dates"),
        ("time,pan (C)\n" + "0,1\n1,1\n2,1\n3,1\n" * 2, "starts again"),
        ("time,pan (C)\n10:00,1\n10:30,1", "hours or minutes"),
        ("timestamp,pan (C)\n46000.5,1\n46000.6,1", "spreadsheet's date"),
        ('time,pan (C)\n0,"20\n1,330', "not valid CSV"),
    ],
)
def test_what_is_ambiguous_or_unreadable_names_its_cause(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(text)


def test_options_settle_dates_and_columns():
    text = "time,probe,Temperature\n01/02/2027 10:00,20,1\n02/02/2027 10:00,30,1"
    renames = {"PROBE": "pan (°C)", "Temperature": ""}
    assert read(text, renames, DateOrder.DAY_FIRST)[0] == [(0, 20), (86_400, 30)]
    assert read(text, renames, DateOrder.MONTH_FIRST)[0] == [(0, 20), (31 * 86_400, 30)]


def test_rows_of_different_places_are_different_sensors():
    log = SensorLog(b"created_at,Place,pan (C)\n0,left,310\n0,right,25")
    readings = [each for cue in log.cues() for each in cue.observation.readings.readings]
    assert [(each.place, each.value) for each in readings] == [("left", 310), ("right", 25)]


def test_a_bad_row_is_named_and_the_rest_are_read():
    rows, faults = read("time,pan (C)\n0,20.5\n5,oops\nlater,1\n9,1,5\n30,100\n60,320")
    assert rows == CLEAN
    assert sorted(fault[:6] for fault in faults) == ["line 3", "line 4", "line 5"]


@given(
    st.lists(st.tuples(st.integers(1, 600), st.integers(-999, 9999)), min_size=1, max_size=30),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from([".", ","]),
    st.sampled_from(["%Y-%m-%d %H:%M:%S", "%d.%m.%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p"]),
)
def test_whatever_is_written_is_read_back(samples, separator, decimal, layout):
    time, lines, expected = datetime(2027, 3, 14, 23), [f"time{separator}pan (°C)"], []
    for gap, tenths in samples:
        time += timedelta(seconds=gap)
        value = f"{tenths / 10}".replace(".", decimal)
        lines.append(f'{time.strftime(layout)}{separator}"{value}"')
        expected.append((expected[-1][0] + gap if expected else 0, tenths / 10))
    assert read("\n".join(lines)) == (expected, [])


@given(st.text('0123456789,;.:/-+eTZ" \n°CF', max_size=60))
def test_any_rows_are_read_or_refused_and_never_crash(rows):
    try:
        offsets = [cue.offset_s for cue in SensorLog(f"time,pan (C)\n{rows}".encode()).cues()]
    except InvalidInputError:
        return
    assert offsets == sorted(offsets)
