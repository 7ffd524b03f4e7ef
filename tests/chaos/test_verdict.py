"""The comparison must fail when it should."""

from collections import Counter

import pytest

from mirepoix import client
from mirepoix.settings import SERVICES
from mirepoix.v1.alert_pb2 import SEVERITY_WARNING, Alert
from tests.chaos import faults, incidents, plans

START = 1_800_000_000
PAN = [250, 300, 305, 330, 240, 230, 220, 210]


def alerts_of(values):
    return incidents.undisturbed(
        client.readings("home", {"pan": (value, "°C")}, time=START + 10 * index)
        for index, value in enumerate(values)
        if value
    )


def problems(alerts):
    differences = incidents.compare(alerts, alerts_of(PAN), {"home": START + 70}, Counter())
    return [*differences, *incidents.doubled(alerts)]


def changed(alert, **fields):
    made = Alert()
    made.CopyFrom(alert)
    made.MergeFrom(Alert(**fields))
    return made


def test_a_redelivery_is_no_difference():
    assert len(alerts_of(PAN)) == 3
    assert not problems(alerts_of(PAN) * 2)


@pytest.mark.parametrize(
    "damage",
    [
        lambda alerts: [],
        lambda alerts: alerts[:-1],
        lambda alerts: alerts[::2],
        lambda alerts: [*alerts, changed(alerts[0], id="another")],
        lambda alerts: [*alerts, changed(alerts[1], reason="another")],
        lambda alerts: [changed(each, severity=SEVERITY_WARNING) for each in alerts],
        lambda _: alerts_of([250, 300, None, *PAN[3:]]),
    ],
)
def test_anything_lost_doubled_or_changed_is_found(damage):
    assert problems(damage(alerts_of(PAN)))


def test_the_full_run_kills_every_service_in_at_least_fifty_faults():
    struck = [each for wave in faults.waves_of(plans.FULL.faults, 0) for each in wave]
    assert sum(each.count for each in struck) >= 50
    assert {each.target for each in struck if each.kind == "kill -9"} >= set(SERVICES.names())
