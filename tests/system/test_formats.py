"""The two real oil fires, in every payload format, through the gateway and the guard."""

import csv
import functools
import math
import random
from typing import NamedTuple

import numpy as np
import pytest

from mirepoix.bus import Outgoing, topics
from mirepoix.kitchens import Kitchens
from mirepoix.kitchens.settings import kitchens_in
from mirepoix.messages import plain_name, seconds
from mirepoix.payloads import PAYLOADS
from mirepoix.runner.lockstep import Lockstep
from mirepoix.settings import SERVICES, Settings
from mirepoix.v1.alert_pb2 import Alert, Severity, Transition
from mirepoix.v1.runner_pb2 import DeadLetter
from tests.support.payloads import TIME_ZONE, WRITERS, Sample

START = 1_798_891_200
FIRES = ["SDC12", "SDC13"]
LEVELS = ["notice", "warning", "critical"]
INTERVAL_S = 10
OVERTAKEN_S = 2 * INTERVAL_S + 1
"""An alert may wait for the late message, and then for the one that confirms it."""
WITH_CLOCKS = [name for name, writer in WRITERS.items() if writer.has_clock]
WITH_FAHRENHEIT = [name for name, writer in WRITERS.items() if writer.has_fahrenheit]


class Raised(NamedTuple):
    kind: str
    severity: str
    transition: str
    late: bool
    offset_s: float


class Unwrapped(NamedTuple):
    """Puts a device's bytes on the bus as they are."""

    value: bytes

    def SerializeToString(self):  # noqa: N802
        return self.value


def play(name, samples, *, fahrenheit=False, clock_error_s=0, deliver=list, fault=None):
    """`deliver` may change the list of messages, each of which comes with its time of arrival."""
    writer = WRITERS[name](fahrenheit)
    settings = Settings.from_sections(
        {
            "kitchens": {"home": {"time_zone": TIME_ZONE}},
            "mappings": [each | {"kitchen": "home"} for each in writer.mappings()],
            "gateway": {"topics": [{"name": "devices", "format": name, "kitchen": "home"}]},
        }
    )
    kitchens = Kitchens(kitchens_in(settings.kitchens, settings.mappings))
    lockstep = Lockstep(None, [topics.ALERTS, topics.DEAD_LETTERS], kitchens)
    for each in ("gateway", "guard"):
        service = SERVICES.create(each, settings.services.get(each), each, lockstep.host)
        service.load()
        lockstep.add(service)
    messages = [
        (sample.time, writer.write(sample._replace(time=sample.time + clock_error_s)))
        for sample in samples
    ]
    records = []
    for arrival, sent in [(START, writer.announce()), *deliver(messages)]:
        records += lockstep.advance(arrival)
        topic = topics.Topic.of_others("devices")
        records += lockstep.publish([Outgoing(topic, key, Unwrapped(data)) for key, data in sent])
    seen = [record.topic.decode(record.value) for record in records]
    causes = [each.cause for each in seen if isinstance(each, DeadLetter)]
    assert [cause for cause in causes if not fault or fault not in cause] == []
    return [
        Raised(
            alert.kind,
            plain_name(Severity.Name(alert.severity)),
            plain_name(Transition.Name(alert.transition)),
            alert.late,
            seconds(alert.event_time) - START,
        )
        for alert in seen
        if isinstance(alert, Alert)
    ]


def overtaken(seed):
    """One message in five arrives just after the next."""

    def deliver(messages):
        chance = random.Random(seed)
        late_s = INTERVAL_S + 0.5
        return sorted((time + late_s * (chance.random() < 0.2), sent) for time, sent in messages)

    return deliver


def assert_same(alerts, expected, within_s=0.0):
    """Each kind goes through the same transitions. Two kinds raised together may change places."""
    alerts, expected = (sorted(each, key=lambda alert: alert.kind) for each in (alerts, expected))
    assert alerts == [
        alert._replace(offset_s=pytest.approx(alert.offset_s, abs=within_s + 0.01))
        for alert in expected
    ]


@pytest.fixture(scope="module")
def recorded(data):
    """A fire's samples, and the alerts that they give as protobuf."""

    @functools.cache
    def load(fire):
        with (data / "house-fires" / f"{fire}.csv").open(encoding="utf-8") as file:
            rows = [[float(cell) for cell in row] for row in list(csv.reader(file))[1:]]
        samples = [Sample(START + offset_s, *values) for offset_s, *values in rows]
        return samples, play("protobuf", samples)

    return load


def test_every_installed_format_is_played():
    assert sorted(WRITERS) == PAYLOADS.names()


@pytest.mark.parametrize("fire", FIRES)
def test_the_fire_is_critical_ten_minutes_before_it_ignites(fire, recorded):
    _, alerts = recorded(fire)
    critical = {each.kind: each.offset_s for each in alerts[::-1] if each.severity == "critical"}
    assert critical["pan-overheating"] < 1390 - 600
    assert len({each.kind for each in alerts}) > 1
    assert not any(each.late for each in alerts)


@pytest.mark.parametrize("fire", FIRES)
@pytest.mark.parametrize("name", WRITERS)
def test_a_format_gives_the_same_alerts(name, fire, recorded):
    samples, expected = recorded(fire)
    assert_same(play(name, samples), expected)


@pytest.mark.parametrize("fire", FIRES)
@pytest.mark.parametrize("name", WITH_FAHRENHEIT)
def test_fahrenheit_gives_the_same_alerts(name, fire, recorded):
    samples, expected = recorded(fire)
    assert_same(play(name, samples, fahrenheit=True), expected)


@pytest.mark.parametrize("fire", FIRES)
@pytest.mark.parametrize("name", WRITERS)
def test_duplicates_give_the_same_alerts(name, fire, recorded):
    def twice(messages):
        return [(time + delay_s, sent) for time, sent in messages for delay_s in (0, 0.2)]

    samples, expected = recorded(fire)
    assert_same(play(name, samples, deliver=twice), expected)


@pytest.mark.parametrize("fire", FIRES)
@pytest.mark.parametrize("name", WRITERS)
def test_messages_slightly_out_of_order_give_the_same_alerts(name, fire, recorded):
    samples, expected = recorded(fire)
    assert_same(play(name, samples, deliver=overtaken(fire)), expected, within_s=OVERTAKEN_S)


@pytest.mark.parametrize("fire", FIRES)
@pytest.mark.parametrize("seed", range(8))
def test_which_messages_are_overtaken_makes_no_difference(seed, fire, recorded):
    samples, expected = recorded(fire)
    assert_same(play("protobuf", samples, deliver=overtaken(seed)), expected, within_s=OVERTAKEN_S)


@pytest.mark.parametrize("error_s", [-3600, 3600])
@pytest.mark.parametrize("fire", FIRES)
@pytest.mark.parametrize("name", WITH_CLOCKS)
def test_a_clock_an_hour_wrong_gives_the_same_alerts(name, fire, error_s, recorded):
    samples, expected = recorded(fire)
    assert_same(play(name, samples, clock_error_s=error_s), expected)


@pytest.mark.parametrize("interval_s", [1, 30])
@pytest.mark.parametrize("fire", FIRES)
@pytest.mark.parametrize("name", WRITERS)
def test_another_sampling_rate_gives_the_alerts_within_90_s(name, fire, interval_s, recorded):
    samples, expected = recorded(fire)
    times, *columns = np.array(samples).T
    wanted = np.arange(times[0], times[-1] + 1, interval_s)
    rows = np.array([wanted, *(np.interp(wanted, times, each).round(6) for each in columns)]).T
    assert_same(play(name, [Sample(*row) for row in rows.tolist()]), expected, within_s=90)


@pytest.mark.parametrize("phase", range(3))
@pytest.mark.parametrize("fire", FIRES)
def test_every_30_s_each_level_is_reached_within_90_s_whenever_sampling_begins(
    fire, phase, recorded
):
    def reached(alerts):
        """A level that lasted under 30 s may be leapt, so a worse one counts for it too."""
        return {
            (alert.kind, level): alert.offset_s
            for alert in alerts[::-1]
            for level in LEVELS[: LEVELS.index(alert.severity) + 1]
        }

    samples, expected = recorded(fire)
    assert reached(play("protobuf", samples[phase::3])) == pytest.approx(reached(expected), abs=90)


def test_a_probe_that_breaks_in_a_hot_pan_is_an_alert_and_one_glitch_is_not(recorded):
    def kinds(broken):
        samples = recorded("SDC13")[0][:40]
        for index in broken:
            samples[index] = samples[index]._replace(pan=math.nan)
        return {alert.kind for alert in play("esphome", samples, fault="not a finite number")}

    assert kinds([30]) == set()
    assert kinds(range(30, 40)) == {"pan-sensor-lost"}
