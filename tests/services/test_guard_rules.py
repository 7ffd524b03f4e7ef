"""Each alert names what raised it. `run` checks that all but a drill's name exactly one thing."""

import re
from functools import reduce

import pytest

from mirepoix.v1.alert_pb2 import JUDGEMENT_SENSES, JUDGEMENT_SMOKE_ALARM
from mirepoix.v1.detection_pb2 import HAZARD_NONE
from mirepoix.v1.embedding_pb2 import MODALITY_AUDIO, MODALITY_TEXT, MODALITY_VISION
from mirepoix_guard.settings import GuardSettings
from tests.support.guarding import (
    command,
    detection,
    reading,
    run,
    series,
    steady,
    told,
    with_ticks,
)

CLIMB = [150 + 4.5 * step for step in range(34)]
EMPTY = [reading(0, "occupancy", False)]
RULES = {
    "a pan at 320 °C or more": [series("pan", [320])],
    "a pan at 275 °C or more for 60 seconds (guard.pan.limits)": [series("pan", [280] * 7)],
    "a pan at 295 °C or more for 2 seconds (guard.pan.limits)": [series("pan", [296] * 2)],
    "a pan past 287 °C whose trend reaches 320 °C within 5 minutes": [series("pan", CLIMB)],
    "a pan past 230 °C whose trend reaches 320 °C within 5 minutes, with nobody there for "
    "3 minutes": [EMPTY, series("pan", CLIMB, start=200)],
    "a pan's reading that leaps to 320 °C or more, and is not yet confirmed": [
        series("pan", [25, 380] * 2)
    ],
    "smoke at 0.45 per metre or more for 2 seconds (guard.smoke.limits), of which 0.15 allows for "
    "frying (guard.smoke.frying_allowance)": [
        series("pan", [180] * 12),
        series("smoke", [0.5] * 2, start=100),
    ],
    "air heating by 8.3 °C a minute or more for 2 seconds (guard.air_rise.limits)": [
        series("air", range(28, 44, 2))
    ],
    "fuel gas at 10 % of its explosive limit or more for 15 seconds (guard.gas.limits), suspected "
    "from one reading that nothing has followed": [
        series("gas", [0, 0, 12]),
        series("hob", [0] * 7),
    ],
    "fuel gas at 5 % of its explosive limit or more for 60 seconds (guard.gas.limits), going by "
    "the last reading of a sensor that then fell silent": [
        series("gas", [6, 6]),
        series("hob", [0] * 9),
    ],
    "the dose that carbon monoxide at 150 ppm gives in 18 minutes": [steady("co", 150, 1200)],
    "a smoke detector's own alarm": [series("smoke", [True])],
    "a battery at 15% or less (guard.low_battery)": [series("battery", [9])],
    "a pan at frying heat, from 130 °C, for 10 minutes with no sign of anyone "
    "(guard.unattended.watched.frying.warning_s)": [EMPTY, steady("pan", 180, 700, start=5)],
    "a hob drawing 700 W or more without a break for 20 minutes with no sign of anyone "
    "(guard.unattended.unwatched.hob_full.notice_s)": [steady("hob", 1800, 1300, start=5)],
    "silence for 2 minutes, which is too long for this sensor's rhythm": [
        steady("smoke", 0, 100),
        steady("hob", 0, 300),
    ],
    "3 impossible readings, with no sound one for 30 seconds": [series("air", [21] + [-127] * 9)],
    "a pan at 115 °C or more, and then silence for 60 seconds, which is too long for this "
    "sensor's rhythm": [steady("pan", 200, 100), steady("hob", 0, 200)],
    "a hob's meter under 30 W after a power cut": [
        series("hob", [1800, 0, 0]),
        [command(5, power_cut={"confirm_within_s": 45})],
    ],
    "a power cut that no meter shows under 30 W within 45 seconds "
    "(notify.power_cuts.confirm_within_s)": [
        steady("hob", 1800, 100),
        [command(5, power_cut={"confirm_within_s": 45})],
    ],
}


@pytest.mark.parametrize("rule", RULES)
def test_an_alert_names_the_rule_that_fired_and_a_setting_that_exists(rule):
    assert run(with_ticks(*RULES[rule]))[0].limit == rule
    for key in re.findall(r"\(guard\.(.*?)\)", rule):
        assert reduce(getattr, key.split("."), GuardSettings())


def test_every_transition_names_the_rule_that_last_raised_the_incident():
    pan = series("pan", [296, 296, 321] + [200] * 9)
    alerts = run(with_ticks(pan, [command(15, acknowledge={}), command(25, acknowledge={})]))
    assert ["320" in each.limit for each in alerts] == [False, False, True, True, True]


def test_a_detector_takes_over_from_the_alarm_that_was_heard():
    heard = detection(0, (MODALITY_AUDIO, "a"), hazard=HAZARD_NONE, alarm=0.9)
    first, second = run([heard, reading(1, "smoke", True)])
    assert (first.judgement, first.detection) == (JUDGEMENT_SMOKE_ALARM, heard[1])
    assert (second.id, second.limit) == (first.id, "a smoke detector's own alarm")


def test_a_flame_that_a_hot_pan_confirms_carries_its_own_detection_or_none():
    flame, pan = detection(5, (MODALITY_VISION, "a")), reading(9, "pan", 250)
    critical = run([flame, pan])[-1]
    assert (critical.judgement, critical.detection) == (JUDGEMENT_SENSES, flame[1])
    critical = run([detection(0, (MODALITY_TEXT, "b")), flame, pan])[-1]
    assert (critical.judgement, critical.WhichOneof("cause")) == (JUDGEMENT_SENSES, None)


def test_one_sighting_is_critical_while_a_smoke_detector_is_on():
    events = [reading(0, "smoke", True), detection(1, (MODALITY_VISION, "frame"))]
    assert told(events) == [(0, "smoke-alarm", "critical"), (1, "fire", "critical")]
