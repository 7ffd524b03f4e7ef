"""Acknowledging, snoozing, drills, power cuts, a kitchen's own limits, and restarts."""

import copy

import pytest

from mirepoix.bus import Record, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix.kitchens import Kitchens
from mirepoix.messages import seconds, timestamp
from mirepoix.v1.command_pb2 import Command
from mirepoix.v1.embedding_pb2 import MODALITY_VISION
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_guard.service import GuardService
from mirepoix_guard.settings import GuardSettings
from tests.support.guarding import (
    command,
    detection,
    reading,
    run,
    series,
    steady,
    tick,
    told,
    with_ticks,
)

WARNED = series("pan", [296] * 4)
ID = run(WARNED)[0].id


def levels(*streams, kind="", **options):
    return [each[2] for each in told(with_ticks(*streams, **options)) if each[1].startswith(kind)]


def test_a_snooze_never_hides_a_worse_level():
    snooze = [command(15, snooze={"alert_id": ID, "duration_s": 600})]
    alerts = run(with_ticks(series("pan", [296, 296, 300, 310, 321]), snooze))
    assert [each.HasField("snooze_end_time") for each in alerts] == [False, True, False]
    assert [each.actor for each in alerts] == ["", "ann", ""]


def test_a_snooze_ends_and_a_critical_one_ends_soon():
    snooze = [command(15, snooze={"alert_id": ID, "duration_s": 100})]
    assert levels(series("pan", [296] * 20), snooze) == ["warning", "snoozed", "resumed"]
    leak = [reading(0, "leak", True)]
    long = [command(5, snooze={"alert_id": run(leak)[0].id, "duration_s": 36_000})]
    assert told(with_ticks(leak, long, until=1000))[-1] == (905, "water-leak", "resumed")


def test_an_acknowledgement_counts_once_and_only_for_what_was_seen():
    answer = command(15, acknowledge={"alert_id": ID, "false_alarm": True})
    alerts = run([*WARNED[:2], answer, answer, command(16, acknowledge={"alert_id": "other"})])
    assert [(each.acknowledged, each.false_alarm) for each in alerts] == [(0, 0), (1, 1)]
    outdated = command(25, acknowledge={"alert_id": ID, "sequence": 1})
    assert levels(series("pan", [296, 296, 321]), [outdated]) == ["warning", "critical"]


def test_a_pan_that_was_dealt_with_and_burns_again_calls_again():
    pan = series("pan", [325, 326, 327] + [270] * 10 + [300, 315, 325, 326])
    answer = [command(5, acknowledge={})]
    assert levels(pan, answer) == ["critical", "acknowledged", "critical"]


def test_a_drill_is_critical_until_it_is_answered():
    drill = [command(0, drill={})]
    assert levels(drill, [command(50, acknowledge={})]) == ["critical", "acknowledged", "cleared"]
    assert told(with_ticks(drill, until=2000))[-1] == (1800, "drill", "cleared")


@pytest.mark.parametrize(
    ("watts", "error", "expected"),
    [
        ([1800] * 3 + [0] * 9, "", [("power-cut", "notice")]),
        ([1800] * 12, "", [("power-cut-failed", "critical")]),
        ([1800] * 2, "", [("power-cut-failed", "critical")]),
        ([], "", [("power-cut-failed", "critical")]),
        ([1800] * 12, "refused", [("power-cut-failed", "critical")]),
        (
            [1800] * 2 + [0] * 8 + [1800] * 2,
            "",
            [("power-cut", "notice"), ("power-cut-failed", "critical"), ("power-cut", "cleared")],
        ),
    ],
    ids=["worked", "ignored", "meter silent", "no meter", "unsent", "only a thermostat's pause"],
)
def test_a_power_cut_is_checked_on_the_meter(watts, error, expected):
    pan = series("pan", [330] * 12)
    told_switch = {"alert_id": run(pan)[0].id, "confirm_within_s": 30, "error": error}
    alerts = told(with_ticks(pan, series("hob", watts), [command(15, power_cut=told_switch)]))
    assert [each[1:] for each in alerts[1:]] == expected


def test_cutting_again_does_not_put_off_the_check():
    cuts = [command(time, power_cut={"confirm_within_s": 30}) for time in (10, 30)]
    assert told(with_ticks(series("hob", [1800] * 9), cuts)) == [
        (40, "power-cut-failed", "critical")
    ]


class Guard:
    def __init__(self, kitchens=()):
        self.now, self.outputs, self._kitchens = 0, [], Kitchens(kitchens)
        self._start()

    def _start(self):
        host = Host(EmbeddedBus(), None, clock=lambda: self.now, kitchens=self._kitchens)
        self._handler = GuardService(GuardSettings(), host).handlers["guard"]

    def play(self, events, kitchen="home"):
        record = Record(topics.OBSERVATIONS_SENSOR, kitchen, b"", 0)
        for self.now, event in events:
            handler = self._handler
            self.outputs += handler.handle(event, record) if event else handler.tick(self.now)

    def restart(self, now):
        snapshot, self.now = self._handler.snapshot("home"), now
        self._start()
        self._handler.restore({"home": snapshot})

    def sent(self, topic):
        return [each.message for each in self.outputs if each.topic == topic]


def test_doses_and_timers_carry_on_after_a_restart_and_the_outage_is_no_silence():
    def cooking(start):
        streams = steady("hob", 1800, 700, start=start), steady("co", 150, 700, start=start)
        return with_ticks(*streams)

    guard = Guard()
    guard.play(cooking(10_000))
    guard.restart(10_995)
    guard.play([(10_995, None), *cooking(11_000)])
    alerts = [(each.kind, seconds(each.event_time) - 10_000) for each in guard.sent(topics.ALERTS)]
    assert alerts == [
        ("carbon-monoxide", 1080),
        ("unattended-cooking", pytest.approx(1505, abs=10)),
    ]


@pytest.mark.parametrize("by_s", [100, 3600])
@pytest.mark.parametrize(
    "streams",
    [
        [series("pan", [20] * 40 + [180] * 80), steady("occupancy", False, 1200)],
        [steady("hob", 1800, 1400)],
        [steady("smoke", 0, 290)],
        [series("air", [21] * 29 + [70])],
        [series("leak", [True] * 29 + [False] * 9)],
        [[reading(0, "leak", True)], [command(5, snooze={"duration_s": 600})]],
        [[command(0, drill={})], [detection(280, (MODALITY_VISION, "a"))]],
        [steady("hob", 1800, 600), [command(290, power_cut={"confirm_within_s": 30})]],
    ],
    ids=["frying", "hob", "silence", "last word", "detector", "snooze", "models", "power cut"],
)
def test_a_server_clock_that_is_set_back_delays_nothing(streams, by_s):
    def alerts(by_s):
        guard, played = Guard(), []
        for time, event in copy.deepcopy(with_ticks(*streams, [tick(0)], until=2000)):
            now = 10_000 + time - by_s * (time > 300)
            if isinstance(event, Observation):
                event.event_time.CopyFrom(timestamp(now))
                event.receive_time.CopyFrom(timestamp(now))
            elif isinstance(event, Command) and event.HasField("snooze"):
                event.snooze.alert_id = guard.sent(topics.ALERTS)[0].id
            guard.play([(now, event)])
            played += [(time, each) for each in guard.sent(topics.ALERTS)[len(played) :]]
        return [(each.kind, each.transition) for _, each in played], [each[0] for each in played]

    (expected, due), (actual, times) = alerts(0), alerts(by_s)
    assert actual == expected != []
    assert times == pytest.approx(due, abs=20)


def test_temperatures_are_followed_after_the_gateways_clock_alone_is_set_back():
    def pan(time, value):
        return 10_000 + time, reading(10_000 + time - 3600 * (time >= 100), "pan", value)[1]

    frying = [pan(time, 20 if time < 200 else 180) for time in range(0, 1000, 10)]
    alerts = run(with_ticks(frying, [reading(10_000, "occupancy", False)]))
    assert [each.kind for each in alerts] == ["unattended-cooking"]


def test_a_kitchens_own_limits_apply_to_it_alone():
    strict = Kitchen(name="strict")
    limit = {"level": 200, "severity": "warning"}
    strict.limits.update({"pan": {"limits": [limit], "clear_below": 190}})
    guard = Guard([strict])
    for kitchen in ("strict", "home"):
        guard.play([reading(0, "pan", 210)], kitchen)
    assert [(each.kitchen, each.limit) for each in guard.sent(topics.ALERTS)] == [
        ("strict", "a pan at 200 °C or more (guard.pan.limits)")
    ]


def test_status_follows_the_sensors_that_work():
    guard = Guard()
    guard.play(with_ticks(steady("pan", 20, 100), steady("hob", 0, 400)))
    before, after = (
        {each.hazard: each for each in status.protections}
        for status in guard.sent(topics.KITCHEN_STATUS)
    )
    assert before["pan-overheating"].sensors == ["pan"]
    assert "occupancy sensor" in before["unattended-cooking"].advice
    assert (before["fire"].sensors, before["fire"].advice) == ([], "A camera would see flames.")
    assert after["pan-overheating"].sensors == []
    assert after["pan-overheating"].advice == "Fix 'pan': it is silent."
    assert after["unattended-cooking"].sensors == ["hob"]


@pytest.mark.parametrize(
    "change", [{"place": "left"}, {"ignore": True}, {"field": "pan", "quantity": "QUANTITY_OTHER"}]
)
def test_a_hot_pan_that_is_mapped_anew_is_not_lost(change):
    guard = Guard([Kitchen(name="home", mappings=[{"device": "probe", **change}])])
    guard.play(with_ticks(series("pan", [250] * 2, source="probe"), until=600))
    assert guard.sent(topics.ALERTS) == []


def test_a_sensor_that_is_forgotten_ends_its_incidents_and_no_others():
    events = [
        reading(0, "leak", True, source="Butt"),
        reading(0, "battery", 3, source="Butt"),
        reading(0, "smoke", True, source="hall"),
        command(10, forget={"sensor": "butt"}),
    ]
    assert told(events)[3:] == [(10, "water-leak", "cleared"), (10, "low-battery", "cleared")]
