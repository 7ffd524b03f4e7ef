import pytest

from mirepoix.v1.embedding_pb2 import MODALITY_AUDIO, MODALITY_VISION, NOVELTY_QUIET
from tests.support.guarding import (
    command,
    perceived,
    reading,
    run,
    series,
    steady,
    told,
    with_ticks,
)


@pytest.mark.parametrize(("every", "after_s"), [(10, 120), (300, 1200)])
def test_silence_is_judged_against_a_sensors_own_rhythm(every, after_s):
    events = with_ticks(steady("smoke", 0, 21 * every, every), until=20 * every + 2000)
    assert told(events) == [(20 * every + after_s, "sensor-fault", "notice")]


def test_a_flaky_sensor_makes_one_notice_which_clears_when_it_is_back():
    spells = [steady("smoke", 0, 100, start=start) for start in (0, 300, 600)]
    events = with_ticks(*spells, steady("smoke", 0, 600, start=700))
    assert [each[2] for each in told(events)] == ["notice", "cleared"]


def test_a_sensor_that_speaks_only_on_a_change_is_not_silent_until_a_day_has_passed():
    times = [0, 5, 400, 420, 5000, 5003, 20_000]
    events = [reading(time, "occupancy", index % 2 == 1) for index, time in enumerate(times)]
    assert told(with_ticks(events, until=120_000, every=100)) == [
        (110_000, "sensor-fault", "notice")
    ]


def test_an_unchanged_false_or_zero_or_a_coarse_sensor_is_not_stuck():
    for sensor, value in (("water_leak", False), ("hob", 0), ("air", 21.5)):
        assert told(with_ticks(steady(sensor, value, 86_400, 60), every=60)) == []


def test_a_lively_sensor_that_freezes_is_stuck():
    events = steady("air", 21, 600, noise=0.2), steady("air", 21, 2000, start=600)
    [alert] = run(with_ticks(*events))
    assert "exactly the same for" in alert.reason


def test_impossible_readings_are_a_fault_unless_they_pass():
    assert told(with_ticks(series("air", [21] * 9 + [-127] + [21] * 9))) == []
    [alert] = run(with_ticks(series("air", [21] * 9 + [-127] * 9)))
    assert "impossible" in alert.reason


@pytest.mark.parametrize(
    "then",
    [[], [200.3] * 60, [-127] * 60, [0] * 60, [85] * 60],
    ids=["silent", "stuck", "unplugged", "zero", "reset"],
)
def test_losing_a_hot_pans_sensor_is_urgent(then):
    events = with_ticks(
        steady("pan", 200, 600, noise=1),
        series("pan", then, start=600),
        steady("hob", 900, 1190),
        until=1190,
    )
    (first, *warning), (second, *critical) = told(events)
    assert (warning, critical) == (["pan-sensor-lost", "warning"], ["pan-sensor-lost", "critical"])
    assert first < second <= (1100 if 200.3 in then else 850)


@pytest.mark.parametrize(
    "besides",
    [steady("occupancy", True, 990), steady("hob", 0, 990), [command(700, acknowledge={})]],
    ids=["someone is there", "the hob is off", "someone answered"],
)
def test_it_stays_a_warning_when_the_pan_is_safe(besides):
    alerts = told(with_ticks(steady("pan", 200, 600, noise=1), besides, until=990))
    assert alerts[0][1:] == ("pan-sensor-lost", "warning")
    assert "critical" not in [each[2] for each in alerts]


def test_losing_a_cold_pans_sensor_is_a_notice():
    events = with_ticks(steady("pan", 25, 600, noise=1), until=2000)
    assert [each[1:] for each in told(events)] == [("sensor-fault", "notice")]


@pytest.mark.parametrize("modality", [MODALITY_VISION, MODALITY_AUDIO])
def test_a_camera_or_microphone_that_stops_is_noticed_but_a_few_files_are_not(modality):
    inputs = [perceived(time, modality, 0) for time in range(0, 100, 5)]
    assert told(with_ticks(inputs, until=600)) == [(215, "sensor-fault", "notice")]
    assert told(with_ticks(inputs[:4], until=600)) == []


def test_a_still_picture_or_a_quiet_room_is_a_fault_only_while_cooking():
    times = range(0, 900, 5)
    frozen = [perceived(time, MODALITY_VISION, 0, b"same") for time in times]
    deaf = [perceived(time, MODALITY_AUDIO, 0, novelty=NOVELTY_QUIET) for time in times]
    cooking = steady("pan", 180, 900, noise=1), steady("occupancy", True, 900)
    for inputs in (frozen, deaf):
        assert told(with_ticks(inputs)) == []
        assert [each[1] for each in told(with_ticks(inputs, *cooking))] == ["sensor-fault"]


def test_a_fine_sensor_that_freezes_on_a_climbing_pan_is_a_warning():
    climb = [round(100 + 4.08 * step, 1) for step in range(30)]
    events = with_ticks(series("pan", climb + climb[-1:] * 100))
    assert [each[1:] for each in told(events)] == [("pan-sensor-lost", "warning")]
