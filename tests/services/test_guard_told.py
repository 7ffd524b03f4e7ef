"""What the policy service tells the guard: that someone is there, or that an allergen is."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirepoix.messages import timestamp
from mirepoix.v1.alert_pb2 import JUDGEMENT_FOOD_SEEN
from mirepoix.v1.detection_pb2 import Detection
from mirepoix_guard import snapshots
from mirepoix_guard.allergens import MAX_IN_VIEW
from mirepoix_guard.pausing import resume
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import step
from mirepoix_notify import state as notify_state
from mirepoix_notify.incidents import follow
from mirepoix_notify.notification import Notification, needs_answer
from tests.support.guarding import command, reading, run, series, steady, told, with_ticks

NOBODY = steady("occupancy", False, 3600, 60)
FRYING = steady("pan", 180, 3600, noise=1)
PEANUTS = Detection(findings=[{"labels": [{"name": "peanuts", "score": 0.9}]}])


def here(minutes, *, spoken):
    return [command(60 * each + 2 - spoken, presence={"spoken": spoken}) for each in minutes]


def frying(*commands):
    alerts = told(with_ticks(FRYING, NOBODY, *commands, every=10))
    return [(round(time / 60), level) for time, _, level in alerts]


def seen(time, allergen="peanut", **fields):
    return command(time, allergen_seen={"allergen": allergen, **fields})


@pytest.mark.parametrize("spoken", [False, True])
def test_being_there_clears_a_warning_and_restarts_the_timer(spoken):
    expected = [(10, "warning"), (12, "cleared"), (22, "warning"), (32, "critical")]
    assert frying(here([12], spoken=spoken)) == expected


@pytest.mark.parametrize("spoken", [False, True])
def test_being_there_does_nothing_to_a_critical(spoken):
    assert frying(here(range(21, 60), spoken=spoken)) == [(10, "warning"), (20, "critical")]


def test_a_television_cannot_hold_the_timer_off_but_someone_who_types_can():
    television = here(range(60), spoken=True)
    assert frying(television) == [(29, "warning"), (39, "critical")]
    assert frying(television, here([25], spoken=False)) == [(55, "warning")]
    assert frying(here(range(0, 60, 9), spoken=False)) == []


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sets(st.integers(0, 59)))
def test_voices_at_most_double_the_time_to_a_critical_which_then_stays(minutes):
    minute, level = frying(here(minutes, spoken=True))[-1]
    assert level == "critical"
    assert 20 <= minute <= 40


def test_being_there_bears_on_no_other_hazard():
    lost = [steady("pan", 200, 300, noise=1)]
    smoking = [steady("pan", 180, 540, noise=1), steady("smoke", 0.2, 100, start=400)]
    climbing = [series("pan", range(150, 330, 4), start=100), [reading(0, "leak", True)]]
    for streams in (lost, smoking, climbing):
        alone = told(with_ticks(*streams, NOBODY[:10], until=590))
        assert "critical" in [level for _, _, level in alone]
        typing = here(range(10), spoken=False)
        assert told(with_ticks(*streams, NOBODY[:10], typing, until=590)) == alone


def test_commands_from_a_backlog_say_nothing_of_now():
    stale = [command(720, presence={}, issue_time=timestamp(500))]
    assert frying(stale) == [(10, "warning"), (20, "critical")]
    assert run([command(720, allergen_seen={"allergen": "egg"}, issue_time=timestamp(60))]) == []


def test_an_allergen_is_one_notice_until_it_has_been_out_of_view():
    first = seen(0, reason="Peanuts are in view.", place="table", detection=PEANUTS)
    again = [seen(time, place="counter") for time in range(500, 3001, 500)]
    events = with_ticks([first], again, until=5000, every=10)
    assert told(events) == [(0, "allergen-seen", "notice"), (3600, "allergen-seen", "cleared")]
    alert = run(events)[0]
    assert (alert.allergen, alert.place, alert.reason) == (
        "peanut",
        "table",
        "Peanuts are in view.",
    )
    assert (alert.judgement, alert.detection) == (JUDGEMENT_FOOD_SEEN, PEANUTS)


def test_an_acknowledged_allergen_does_not_call_again():
    events = with_ticks([seen(time) for time in range(0, 900, 30)], [command(5, acknowledge={})])
    assert [level for _, _, level in told(events)] == ["notice", "acknowledged"]


def test_each_allergen_has_its_own_incident_in_the_guard_and_in_notify():
    alerts = run([seen(0), seen(0, "egg"), seen(5, "tree-nut")])
    state = notify_state.KitchenState()
    for alert in alerts:
        follow(state, alert, backlog=False)
    assert len(state.incidents) == 3
    assert Notification(alerts[2]).title == "Notice: tree nut seen in home"
    assert not any(map(needs_answer, alerts))
    assert len(run([seen(0, str(number)) for number in range(100)])) == MAX_IN_VIEW


def test_both_outlive_a_restart():
    state, limits = KitchenState("home"), GuardSettings()
    for now, event in [seen(100), *here([2], spoken=True), (121, None)]:
        state, _ = step(state, event, now, limits)
    state = resume(snapshots.load(snapshots.dump(state)), 221)
    assert state.presence.spoken_time == 221
    assert step(state, None, 699, limits)[1] == []
    assert [each.allergen for each in step(state, None, 700, limits)[1]] == ["peanut"]
