"""Carbon monoxide, fuel gas, and sensors that judge for themselves."""

import pytest

from tests.support.guarding import command, reading, series, steady, told, with_ticks


@pytest.mark.parametrize("every", [1, 30, 60])
@pytest.mark.parametrize(
    ("ppm", "earliest", "latest"),
    [(50, 60, 90), (70, 60, 240), (100, 10, 40), (150, 10, 50), (300, 0, 3), (400, 0, 15)],
)
def test_carbon_monoxide_alarms_inside_the_standards_windows(ppm, earliest, latest, every):
    [(time, *alert)] = told(steady("co", ppm, 60 * min(latest, 90) + 1, every, noise=ppm / 50))
    assert alert == ["carbon-monoxide", "critical"]
    assert earliest <= time / 60 <= latest


def test_a_day_at_30_ppm_or_one_spike_raises_nothing():
    assert told(steady("co", 30, 86_400, 60, noise=1)) == []
    assert told(with_ticks(series("co", [0, 0, 5000, 0, 0, 0], 30))) == []


def test_a_dose_adds_up_across_a_break_and_clears_with_the_air():
    events = series("co", [150] * 24 + [0] * 10 + [150] * 24 + [0] * 5, every=30)
    (raised, *_), (_, _, ended) = told(events)
    assert raised - 34 * 30 < 600
    assert ended == "cleared"


def test_a_monoxide_sensor_that_says_it_once_is_believed():
    [(time, _, severity)] = told(with_ticks([reading(0, "co", 400)], until=600))
    assert (severity, time < 180) == ("critical", True)


def test_a_whiff_of_gas_raises_nothing_and_a_leak_is_critical():
    assert told(series("gas", [0, 12, 8, 4, 1, 0], every=5)) == []
    rising = told(series("gas", [each / 5 for each in range(80)]))
    assert [each[1:] for each in rising] == [("fuel-gas", "warning"), ("fuel-gas", "critical")]


@pytest.mark.parametrize(
    ("sensor", "kind"),
    [
        ("smoke", "smoke-alarm"),
        ("heat alarm", "air-temperature"),
        ("carbon_monoxide", "carbon-monoxide"),
        ("gas", "fuel-gas"),
        ("water_leak", "water-leak"),
    ],
)
def test_a_detectors_own_alarm_is_critical_on_one_message_and_chatter_is_one_incident(sensor, kind):
    events = with_ticks(series(sensor, [True, False, True, False]), until=200)
    assert told(events) == [(0, kind, "critical"), (90, kind, "cleared")]


def test_an_off_that_was_overtaken_does_not_end_an_alarm():
    events = [reading(10, "smoke", True), reading(9, "smoke", False, received=11)]
    assert told(with_ticks(events, until=600)) == [(10, "smoke-alarm", "critical")]


def test_a_detector_that_never_says_off_can_alarm_again():
    events = [reading(0, "smoke", True), command(5, acknowledge={}), reading(7200, "smoke", True)]
    assert [each[2] for each in told(events)] == ["critical", "acknowledged", "critical"]


def test_a_low_battery_is_one_notice_however_it_wavers():
    events = with_ticks(series("battery", [30, 15, 17, 14, 20, 100], 600), until=3100)
    assert told(events) == [(600, "low-battery", "notice"), (3060, "low-battery", "cleared")]
    assert told([reading(0, "battery_low", True)]) == [(0, "low-battery", "notice")]


def test_a_low_level_from_a_sensor_that_reports_only_changes_adds_up():
    [(time, *_)] = told(with_ticks(series("co", [0, 40, 70]), until=14_000, every=60))
    assert 60 <= time / 60 <= 70


def test_a_wet_detector_that_checks_in_does_not_undo_an_acknowledgement():
    events = with_ticks(
        series("leak", [False, True, True, True], 3000), [command(3010, acknowledge={})], every=500
    )
    assert [each[2] for each in told(events) if each[1] == "water-leak"] == [
        "critical",
        "acknowledged",
    ]
