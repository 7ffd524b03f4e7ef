"""Who hears what, and when."""

import json
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.bus.kafka import KafkaBus
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.settings import SERVICES
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, TRANSITION_ESCALATED, Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.runner_pb2 import Checkpoint
from mirepoix_notify.incidents import follow
from mirepoix_notify.state import STATE_JSON, KitchenState
from tests.support.notifying import Receiver, Rig

WEEK_S = 7 * 86_400
PEOPLE = ("anna", "ben", "carer")


@pytest.fixture
def phones():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def chain(phones):
    route = {"severity": "warning", "contacts": PEOPLE}
    return {"contacts": phones.contacts(*PEOPLE), "routes": [route], "max_reminders": 2}


@pytest.fixture
def rig(tmp_path, chain):
    with Rig(tmp_path, chain) as rig:
        yield rig


def counts(phones):
    return [len(phones.heard(name)) for name in PEOPLE]


def test_with_nothing_set_up_it_takes_nothing_from_the_bus(inference):
    service = SERVICES.create("notify", None, "notify", Host(EmbeddedBus(), inference))
    assert not service.handlers


def test_with_no_routes_everyone_hears_everything_at_once(tmp_path, phones):
    with Rig(tmp_path, {"contacts": phones.contacts(*PEOPLE)}) as rig:
        rig.open("low-battery", "notice")
        rig.open()
        rig.settle()
    assert counts(phones) == [2, 2, 2]


def test_routes_choose_by_group_kitchen_and_severity(tmp_path, phones):
    routes = [
        {"groups": "north", "contacts": "anna"},
        {"kitchens": [12], "groups": ["south"], "severity": "warning", "contacts": ["ben"]},
        {"severity": "critical", "contacts": [["carer", "anna"]]},
    ]
    section = {"contacts": phones.contacts(*PEOPLE), "routes": routes}
    with Rig(tmp_path, section, {"1": ["north"], "2": ["south"]}) as rig:
        for kitchen in ("1", "2", "12", "99"):
            for severity in ("notice", "warning", "critical"):
                rig.open(severity, severity, kitchen=kitchen)
            rig.settle(kitchen=kitchen)

    def got(name):
        return sorted(f"{each['kitchen']}{each['severity'][0]}" for each in phones.accepted(name))

    assert got("anna") == ["12c", "1c", "1n", "1w", "2c", "99c"]
    assert got("ben") == ["12c", "12w", "2c", "2w"]
    assert got("carer") == ["12c", "1c", "2c", "99c"]


def test_an_unanswered_critical_goes_down_the_list_and_then_rings_everyone_again(rig, phones):
    rig.open()
    for wait_s, expected in [
        (0, [1, 0, 0]),
        (70, [1, 0, 0]),
        (55, [1, 1, 0]),
        (125, [1, 1, 1]),
        (200, [1, 1, 1]),
        (105, [2, 2, 2]),
        (305, [3, 3, 3]),
        (9000, [3, 3, 3]),
    ]:
        rig.settle(wait_s)
        assert counts(phones) == expected
    assert [each["reminder"] for each in phones.accepted("ben")] == [0, 1, 2]
    ids = [each.headers["webhook-id"] for each in phones.requests if each.path == "/ben"]
    assert len(set(ids)) == 3


def test_a_warning_stays_with_the_first_contact_until_it_is_critical(rig, phones):
    story = rig.open(severity="warning")
    rig.settle()
    rig.settle(1000)
    story.then("escalated", "critical")
    rig.settle()
    assert counts(phones) == [2, 0, 0]
    rig.settle(125)
    assert phones.heard("ben") == ["escalated"]


@pytest.mark.parametrize(
    ("answer", "again"), [("acknowledged", "escalated"), ("snoozed", "resumed")]
)
def test_an_answer_stops_the_chain_until_it_rings_again(rig, phones, answer, again):
    story = rig.open()
    rig.settle()
    rig.settle(125)
    story.then(answer, actor="ben")
    rig.settle()
    rig.settle(5000)
    assert phones.heard("anna") == phones.heard("ben") == ["opened", answer]
    assert (
        phones.accepted("anna")[1]["title"] == f"{answer.title()} by ben: pan overheating in home"
    )
    story.then(again)
    rig.settle()
    assert counts(phones) == [3, 3, 0]
    rig.settle(125)
    story.then("cleared")
    rig.settle()
    assert phones.heard("carer") == [again, "cleared"]
    assert phones.heard("anna") == ["opened", answer, again, "cleared"]
    assert [each["urgent"] for each in phones.accepted("anna")] == [True, False, True, False]


def test_a_spreading_fire_does_not_put_off_the_next_contact(rig, phones):
    story = rig.open()
    rig.settle()
    rig.settle(70)
    story.then("escalated")
    rig.settle()
    rig.settle(55)
    assert phones.heard("ben") == ["escalated"]


def test_an_unreachable_contact_is_not_waited_for(tmp_path, phones, chain):
    with Receiver(usual_answer=503) as dead:
        chain["contacts"] |= dead.contacts("anna")
        chain["routes"][0]["next_after_s"] = 80_000
        with Rig(tmp_path, chain) as rig:
            rig.open()
            rig.until(lambda: phones.heard("ben"), step_s=1)
    assert len(dead.requests) >= 3
    assert not phones.heard("carer")


def test_timers_and_what_was_told_outlive_a_restart(rig, phones):
    story = rig.open()
    rig.settle()
    rig.settle(70)
    rig.restart()
    rig.publish(story.alert)  # As the guard does after its own restart.
    rig.settle()
    assert counts(phones) == [1, 0, 0]
    rig.settle(55)
    assert counts(phones) == [1, 1, 0]
    opened = story.alert
    story.then("cleared")
    rig.settle()
    rig.restart()
    rig.publish(opened)
    rig.publish(story.alert)
    rig.settle()
    assert counts(phones) == [2, 2, 0]


def test_a_contact_who_has_left_the_settings_is_forgotten(tmp_path, phones):
    with (
        Receiver(usual_answer=500) as former,
        Rig(tmp_path, {"contacts": former.contacts("anna")}) as rig,
    ):
        story = rig.open()
        rig.until(lambda: former.requests)
        rig.restart({"contacts": phones.contacts("ben")})
        story.then("cleared")
        rig.settle()
    assert phones.heard("ben")[-1] == "cleared"


def test_a_failed_cut_goes_to_all_at_once(rig, phones):
    rig.open("power-cut-failed")
    rig.settle()
    assert counts(phones) == [1, 1, 1]


def test_whoever_got_the_critical_hears_that_the_cut_worked(rig, phones):
    rig.open()
    rig.settle()
    rig.open("power-cut", "notice")
    rig.settle()
    assert counts(phones) == [2, 0, 0]
    rig.until(lambda: len(phones.heard("ben")) == 2, step_s=10)
    assert {each["kind"] for each in phones.accepted("ben")} == {"pan-overheating", "power-cut"}


def test_drills_and_late_alerts_follow_the_routes_and_are_marked(rig, phones):
    rig.open("drill")
    rig.open(late=True, age_s=WEEK_S, place="left hob")
    rig.settle()
    rig.settle(125)
    assert {(each["title"], each["drill"], each["late"]) for each in phones.accepted("ben")} == {
        ("DRILL, no danger. Critical: drill in home", True, False),
        ("Late, may be over. Critical: pan overheating in home (left hob)", False, True),
    }


def test_an_incident_that_was_missed_is_told_quietly(rig, phones):
    rig.open().then("cleared")
    rig.settle(600)
    assert [(each["transition"], each["urgent"]) for each in phones.accepted("anna")] == [
        ("cleared", False)
    ]


def test_a_first_start_on_kafka_rings_only_for_what_is_still_open(tmp_path, phones, kafka_settings):
    with closing(KafkaBus(kafka_settings)) as bus:
        rig = Rig(tmp_path, {"contacts": phones.contacts("anna")}, bus=bus)
        rig.bus = bus
        # More than a batch lies between each opening and its clearing.
        stories = [rig.open(place=str(number)) for number in range(300)]
        for story in stories[1:]:
            story.then("cleared")
        rig.wind(WEEK_S)
        with rig:
            rig.until(lambda: phones.requests and rig.state().finished and not rig.state().unsent)
    assert [each["id"] for each in phones.accepted("anna")] == [stories[0].alert.id]


def test_a_new_episode_ends_one_whose_clearing_was_missed(rig):
    rig.open("fuel-gas")
    rig.settle()
    rig.wind(10)
    rig.open("fuel-gas").then("cleared")
    rig.settle()
    assert not rig.state().incidents


def test_a_bad_alert_or_checkpoint_costs_nothing_else(rig, phones):
    rig.bus.publish([Outgoing(topics.NOTIFY_STATE, "home", Checkpoint(state=b'{"format": 2}'))])
    rig.restart()
    dead_letters = rig.bus.subscribe("dead", Subscription((topics.DEAD_LETTERS,)))
    rig.publish(Alert(id="odd", sequence=1, kitchen="home", transition=99))
    rig.open()
    rig.settle()
    assert counts(phones) == [1, 0, 0]
    assert len(dead_letters.poll(10, 0)) == 1


def test_stored_state_names_its_format_and_holds_nothing_seen_or_heard(rig):
    rig.open("fire", detection=Detection())
    rig.settle()
    assert json.loads(rig.bus.table(topics.NOTIFY_STATE).rows()["home"].state)["format"] == 1
    assert [each.alert.HasField("cause") for each in rig.state().incidents.values()] == [False]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 5), st.booleans()), max_size=40))
def test_no_transition_is_news_twice_or_out_of_order(deliveries):
    state, news = KitchenState(), {name: [] for name in "abc"}
    for name, sequence, restart in deliveries:
        transition = TRANSITION_CLEARED if sequence == 5 else TRANSITION_ESCALATED
        alert = Alert(id=name, sequence=sequence, transition=transition, open_time=timestamp(1))
        if follow(state, alert, backlog=False):
            news[name].append(sequence)
        if restart:
            state = STATE_JSON.validate_json(STATE_JSON.dump_json(state))
    for name, sequences in news.items():
        assert sequences == sorted(set(sequences))
        sent = [sequence for each, sequence, _ in deliveries if each == name]
        assert max(sequences, default=0) == max(sent, default=0)


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"routes": [{"contacts": ["ana"]}]}, "'ana', which is no contact. Did you mean 'anna'"),
        ({"routes": [{"contacts": []}]}, "routes.0.contacts"),
        ({"routes": [{"contacts": ["anna", []]}]}, "routes.0.contacts.1"),
        ({"routes": [{"contacts": ["anna"]}]}, "'ben' is in no route"),
        ({"routes": [{"contacts": ["anna", "ben"], "severity": "high"}]}, "severity"),
        ({"contacts": {"anna": {}}}, "'anna' needs one notifier"),
        ({"contacts": {"anna": {"webhok": {}}}}, "Did you mean 'webhook'"),
        ({"contacts": {"anna": {"webhook": None}}}, "notify.contacts.anna.webhook.url"),
        ({"contacts": {"anna": {"mqtt": {"topic": "a"}}}}, "mqtt.address"),
        ({"contacts": {"anna": {"mqtt": {"topic": "a/#"}}}}, "anna.mqtt.topic"),
    ],
)
def test_a_slip_in_the_settings_is_named(section, cause, phones, inference):
    section = {"contacts": phones.contacts("anna", "ben"), **section}
    with pytest.raises(PreconditionError, match=cause):
        SERVICES.create("notify", section, "notify", Host(EmbeddedBus(), inference))
