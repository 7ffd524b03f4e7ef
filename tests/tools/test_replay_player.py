import pytest

from mirepoix.runner.lockstep import Lockstep
from mirepoix_lab.replay.sensor_log import SensorLog
from tests.support.replays import alerts_of


def alerts(heading, rows):
    text = f"time (s),{heading}\n" + "".join(f"{time},{value}\n" for time, value in rows)
    return alerts_of(SensorLog(text.encode()))


def test_timers_fire_within_a_gap_as_they_would_between_frequent_readings():
    sparse = alerts("hob power (W)", [(0, 1800), (10_000, 0)])
    frequent = alerts("hob power (W)", [(time, 1800) for time in range(0, 6000, 10)])
    assert frequent[-1][1:] == ("unattended-cooking", "critical")
    assert [each[1:] for each in sparse] == [each[1:] for each in frequent]
    assert [each[0] for each in sparse] == pytest.approx([each[0] for each in frequent], abs=60)


def test_a_gap_of_a_century_takes_few_ticks(monkeypatch):
    ticks, advance = [], Lockstep.advance
    monkeypatch.setattr(Lockstep, "advance", lambda *given: ticks.append(1) or advance(*given))
    raised = alerts("smoke alarm", [(0, "off"), (3e9, "on")])
    assert raised[-1] == (3e9, "smoke-alarm", "critical")
    assert len(ticks) < 2000


def test_a_pan_that_falls_silent_is_lost_but_not_where_the_log_ends():
    frying = [(time, 180 + time % 7) for time in range(0, 900, 100)]
    assert alerts("pan (C)", frying) == []
    assert alerts("pan (C)", frying[:1]) == []
    assert alerts("pan (C)", [*frying, (1500, 25)])[0][1] == "pan-sensor-lost"


def test_a_last_hot_reading_is_believed():
    assert alerts("pan (C)", [(0, 20), (60, 330)])[-1][1:] == ("pan-overheating", "critical")


def test_impossible_values_reach_the_guard():
    rows = [(time, 180 + time % 7 if time < 100 else -127) for time in range(0, 200, 10)]
    assert alerts("pan (C)", rows)[0][1:] == ("pan-sensor-lost", "warning")
