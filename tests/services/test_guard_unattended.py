import csv
import gzip
import math
from datetime import datetime

import pytest

from mirepoix.v1.embedding_pb2 import (
    MODALITY_AUDIO,
    MODALITY_VISION,
    NOVELTY_FRESH,
    NOVELTY_UNCHANGED,
)
from tests.support.guarding import command, perceived, reading, series, steady, told, with_ticks

NOBODY = steady("occupancy", False, 6 * 3600, 60)


def minutes(*streams, length_s):
    events = with_ticks(*([e for e in each if e[0] < length_s] for each in streams), every=10)
    alerts = told(events)
    return [(round(time / 60), level) for time, kind, level in alerts if kind.startswith("unatt")]


def poster(time):
    return perceived(
        time, MODALITY_VISION, 0.9, novelty=NOVELTY_UNCHANGED if time % 60 else NOVELTY_FRESH
    )


def frying(length_s=1500):
    return steady("pan", 180, length_s, noise=1)


def test_simmering_and_the_oven_get_longer_than_frying():
    assert minutes(frying(), NOBODY, length_s=1500) == [(10, "warning"), (20, "critical")]
    simmering = steady("pan", 98, 6000, 30, noise=0.5)
    assert minutes(simmering, NOBODY, length_s=6000) == [(60, "warning"), (90, "critical")]
    oven = steady("oven", 220, 15_000, 30, noise=3)
    assert minutes(oven, NOBODY, length_s=15_000) == [(120, "warning"), (240, "critical")]


def test_coming_back_clears_it_and_starts_the_timer_afresh():
    visit = series("occupancy", [False] * 12 + [True] + [False] * 20, 60)
    assert minutes(frying(), visit, length_s=1500) == [
        (10, "warning"),
        (12, "cleared"),
        (23, "warning"),
    ]


def test_a_pan_left_to_cool_raises_nothing():
    cooling = [20 + 170 * math.exp(-time / 2400) for time in range(0, 7200, 10)]
    assert minutes(series("pan", cooling), NOBODY, length_s=7200) == []


def test_an_occupancy_sensor_that_dies_while_on_is_not_attendance():
    dying = steady("occupancy", True, 300, 30)
    assert [level for _, level in minutes(frying(1800), dying, length_s=1800)] == [
        "warning",
        "critical",
    ]


def test_an_old_on_from_a_sensor_that_reports_only_changes_means_that_nothing_is_known():
    once = [reading(0, "occupancy", True)]
    assert minutes(frying(4800), once, length_s=4800) == [(75, "warning")]


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([perceived(time, MODALITY_VISION, 0.9) for time in range(0, 900, 5)], []),
        ([perceived(time, MODALITY_VISION, 0.1) for time in range(0, 900, 5)], [10]),
        ([perceived(time, MODALITY_VISION, 0.9) for time in range(0, 125, 5)], [12]),
        ([perceived(time, MODALITY_VISION, 0.9, b"frozen") for time in range(0, 900, 5)], [10]),
        ([poster(time) for time in range(0, 900, 5)], [10]),
    ],
    ids=["someone", "nobody", "dead", "frozen", "poster"],
)
def test_only_a_live_camera_that_shows_someone_is_attendance(frames, expected):
    assert [time for time, _ in minutes(frying(), frames, length_s=900)] == expected


def test_work_that_is_heard_is_attendance_but_one_stray_clatter_is_not():
    def heard(every):
        return [perceived(time, MODALITY_AUDIO, 0.9) for time in range(5, 900, every)]

    assert minutes(frying(), NOBODY, heard(20), length_s=900) == []
    assert minutes(frying(), NOBODY, heard(200), length_s=900) == [(10, "warning")]


def test_with_no_presence_sensor_food_going_in_shows_a_cook():
    batches = ([180] * 80 + [145, 148, 155, 165, 175]) * 6
    assert minutes(series("pan", batches), length_s=5100) == []
    assert minutes(frying(5100), length_s=5100) == [(45, "warning"), (75, "critical")]


@pytest.mark.parametrize(
    ("watts", "expected"),
    [
        ([1800] * 310, [(20, "notice"), (35, "warning"), (50, "critical")]),
        (([900] * 10 + [0] * 15) * 44, [(46, "notice"), (138, "warning"), (171, "critical")]),
        (([900] * 40 + [0] * 10) * 22, [(53, "notice"), (143, "warning"), (178, "critical")]),
        ([1800] * 110 + [0] * 400, []),
    ],
    ids=["steady", "thermostat", "slow thermostat", "turned off"],
)
def test_a_plug_alone(watts, expected):
    assert minutes(series("hob", watts), length_s=11_000) == expected


def test_a_plug_that_reports_only_changes_keeps_the_timer_running():
    alerts = told(with_ticks([reading(0, "hob", 1800)], until=3100))
    assert [each[2] for each in alerts] == ["notice", "warning", "critical"]


def test_acknowledging_starts_the_timer_afresh():
    answer = [command(1300, acknowledge={})]
    assert minutes(series("hob", [1800] * 300), answer, length_s=3000) == [
        (20, "notice"),
        (22, "acknowledged"),
        (22, "cleared"),
        (42, "notice"),
    ]


def test_real_appliances_raise_only_a_notice_for_the_longest_cooking(data):
    warned = {}
    for file in sorted((data / "appliance-power").glob("*.csv.gz")):
        with gzip.open(file, "rt") as lines:
            events = [
                reading(datetime.strptime(time, "%d/%m/%Y %H:%M:%S").timestamp(), "hob", int(watts))
                for time, watts, _ in list(csv.reader(lines, delimiter=";"))[::4]
            ]
        alerts = told(with_ticks(events, every=20))
        if raised := [level for _, kind, level in alerts if kind == "unattended-cooking"]:
            warned[file.name] = raised
    assert warned == {"cookingstove-2011.12.25.csv.gz": ["notice", "cleared"]}


def test_a_meter_that_misses_most_of_a_thermostats_bursts_keeps_the_timer_running():
    watts = series("hob", [900, 0, 0, 0] * 12, every=300)
    assert [level for _, level in minutes(watts, length_s=14_400)] == [
        "notice",
        "warning",
        "critical",
    ]


def test_an_overtaken_on_is_not_attendance():
    sent = [reading(10, "occupancy", False), reading(0, "occupancy", True, received=12)]
    assert minutes(frying(), sent, length_s=700) == [(10, "warning")]
