"""The guard and the gateway, when it is they that were away and not the sensor."""

import threading
from types import SimpleNamespace

import pytest

from mirepoix import client
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.host import Host
from mirepoix.messages import seconds
from mirepoix.runner import worker as worker_module
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED
from mirepoix_gateway.intake import Intake
from mirepoix_gateway.settings import GatewaySettings
from mirepoix_guard.service import GuardService
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import step
from tests.support.buses import messages
from tests.support.guarding import reading, series

NOW = 1_800_000_000


@pytest.mark.parametrize(("step_s", "kinds"), [(1, {"pan-sensor-lost"}), (90, set())])
def test_a_hot_pans_silence_counts_only_while_the_guard_could_hear(monkeypatch, step_s, kinds):
    clock = SimpleNamespace(now=NOW, monotonic=lambda: clock.now)
    monkeypatch.setattr(worker_module, "time", clock)
    host = Host(EmbeddedBus(clock=clock.monotonic), None, clock=clock.monotonic)
    handler = GuardService(GuardSettings(), host).handlers["guard"]
    worker = worker_module.Worker("guard", handler, host, threading.Event())
    alerts = host.bus.subscribe("test", Subscription((topics.ALERTS,)))

    def wait(length_s, step_s):
        for _ in range(length_s // step_s):
            clock.now += step_s
            worker.step(0)
        return {each.kind for each in messages(alerts.poll(100, 0))}

    for value in range(200, 210):
        _, observation = reading(clock.now, "pan", value)
        host.bus.publish([Outgoing(topics.OBSERVATIONS_SENSOR, "home", observation)])
        wait(5, 1)
    assert wait(90, step_s) == kinds
    # Silence that goes on is still noticed.
    assert kinds | wait(70, 1) == {"pan-sensor-lost"}


@pytest.mark.parametrize("sensor", ["water leak", "smoke alarm"])
def test_a_detector_that_is_still_in_alarm_after_a_restart_does_not_escalate(sensor):
    def guard():
        host = Host(EmbeddedBus(), None, clock=lambda: NOW)
        return GuardService(GuardSettings(), host).handlers["guard"]

    before, after, record = guard(), guard(), Record(topics.OBSERVATIONS_SENSOR, "home", b"", 0)
    assert before.handle(reading(NOW, sensor, True)[1], record)
    after.restore({"home": before.snapshot("home")})
    assert not after.handle(reading(NOW + 10, sensor, True)[1], record)


@pytest.mark.parametrize(("held_up", "clearings"), [(True, 2), (False, 1)])
def test_an_alert_that_only_an_outage_raised_makes_the_next_no_recurrence(held_up, clearings):
    """From a sensor that really said nothing, it counts, and the next waits so as not to flap."""
    whiff = [*series("gas", [1, 1, 12]), (100, None)]
    backlog = [reading(time, "gas", 1, received=101) for time in range(30, 100, 10)]
    leak = series("gas", [1] * 9 + [30, 31] + [1] * 9, start=110)
    state, alerts = KitchenState("home"), []
    for now, event in [*whiff, *backlog * held_up, *leak]:
        state, made = step(state, event, now, GuardSettings())
        alerts += made
    assert len({each.id for each in alerts}) == 2
    assert sum(each.transition == TRANSITION_CLEARED for each in alerts) == clearings


def test_a_reading_that_is_retried_through_an_outage_keeps_its_time():
    intake = Intake(GatewaySettings(), Host(EmbeddedBus(), None, clock=lambda: NOW))
    sent = client.readings("home", {"pan": (200, "°C")}, time=NOW)

    def times():
        admitted = (next(intake.admit(sent, "made", NOW + 5 * each)) for each in range(4))
        return [seconds(each.message.event_time) - NOW for each in admitted]

    sent.id = "given"
    assert times() == [0, 0, 0, 0]
    # With no id, it is a clock that has stopped.
    sent.id, sent.source = "", "another"
    assert times() == [0, 0, 10, 15]
