"""Delivery, against a real HTTP server."""

import base64
import json
import logging
from email.utils import formatdate
from urllib.parse import parse_qs, urlsplit

import pytest
import standardwebhooks
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from mirepoix.errors import PreconditionError
from mirepoix_notify.api import NOTIFIERS
from mirepoix_notify.courier import MAX_AT_ONCE
from mirepoix_notify.outbox import MAX_INCIDENTS, MAX_TRANSITIONS
from mirepoix_notify.webhook import MAX_RETRY_AFTER_S, retry_after_s
from tests.support.notifying import HANG, Receiver, Rig

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


def rig_for(receiver, folder, webhook=(), **section):
    contacts = receiver.contacts("anna", **dict(webhook))
    return Rig(folder, {"contacts": contacts, "max_reminders": 0, **section})


def logged(logs, event):
    return [each for each in logs if each["event"] == event]


def test_the_specifications_own_library_verifies_each_attempt(tmp_path):
    with Receiver(500) as receiver, rig_for(receiver, tmp_path, {"secret": SECRET}) as rig:
        story = rig.open(kitchen="厨房", place="left hob")
        rig.settle(kitchen="厨房")
    first, second = receiver.requests
    assert first.headers["webhook-id"] == second.headers["webhook-id"] == f"{story.alert.id}_1"
    verify = standardwebhooks.Webhook(SECRET).verify
    event = verify(first.body, dict(first.headers))
    assert event == verify(second.body, dict(second.headers))
    assert (event["type"], second.headers["content-type"]) == ("alert.opened", "application/json")
    assert event["data"]["title"] == "Critical: pan overheating in 厨房 (left hob)"
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verify(first.body.replace(b"330", b"130"), dict(first.headers))


def test_transitions_arrive_in_order_after_an_outage(tmp_path):
    with Receiver(usual_answer=503) as receiver, rig_for(receiver, tmp_path) as rig:
        rig.open().then("acknowledged").then("cleared")
        rig.step()
        rig.until(lambda: len(receiver.requests) >= 2, step_s=100)
        rig.restart()
        receiver.usual_answer = 200
        rig.settle()
    assert receiver.heard("anna") == ["opened", "acknowledged", "cleared"]
    opened = receiver.accepted("anna")[0]
    assert (opened["urgent"], opened["title"][:9]) == (False, "Earlier. ")


@pytest.mark.parametrize("answer", [HANG, (503, {"Retry-After": "3000"})])
def test_a_worse_transition_overtakes_one_that_is_stuck(tmp_path, answer):
    with Receiver(answer) as receiver, rig_for(receiver, tmp_path, timeout_s=300) as rig:
        story = rig.open(severity="warning")
        rig.until(lambda: receiver.requests)
        story.then("escalated", "critical")
        rig.settle()
    assert receiver.heard("anna") == ["escalated"]


def test_a_hung_contact_holds_up_neither_another_nor_its_own_critical(tmp_path):
    with Receiver(usual_answer=HANG) as hung, Receiver() as well:
        section = {"contacts": hung.contacts("anna") | well.contacts("ben"), "timeout_s": 300}
        with Rig(tmp_path, section) as rig:
            for number in range(MAX_AT_ONCE + 2):
                rig.open("low-battery", "notice", place=str(number))
            rig.until(lambda: len(well.requests) == MAX_AT_ONCE + 2)
            rig.until(lambda: len(hung.requests) == MAX_AT_ONCE)
            rig.open()
            rig.until(lambda: hung.requests[-1].data["urgent"] and well.requests[-1].data["urgent"])


def test_an_attempt_that_hangs_is_ended_and_tried_again(tmp_path):
    with Receiver(HANG) as receiver, rig_for(receiver, tmp_path, timeout_s=1) as rig:
        rig.open()
        rig.settle()
    assert receiver.heard("anna")[0] == "opened"


def test_retry_after_is_honoured(tmp_path):
    with (
        Receiver((429, {"Retry-After": "600"})) as receiver,
        rig_for(receiver, tmp_path) as rig,
    ):
        rig.open()
        rig.until(lambda: len(receiver.requests) == 2, step_s=50)
    first, second = (int(each.headers["webhook-timestamp"]) for each in receiver.requests)
    assert second - first >= 600


def test_pauses_grow_and_then_it_gives_up(tmp_path):
    with (
        Receiver(usual_answer=500) as receiver,
        rig_for(receiver, tmp_path, give_up_after_s=600) as rig,
        capture_logs() as logs,
    ):
        rig.open(severity="warning")
        rig.until(lambda: logged(logs, "gave up a notification"), step_s=15)
        assert not rig.state().unsent
    assert len(receiver.requests) <= 11
    assert logged(logs, "gave up a notification")[0]["cause"] == "127.0.0.1 answered 500"


def test_gone_is_not_tried_again_and_a_redirect_is_not_followed(tmp_path):
    with (
        Receiver((307, {"Location": "/elsewhere"}), 410) as receiver,
        rig_for(receiver, tmp_path) as rig,
    ):
        rig.open()
        rig.settle()
    assert [each.path for each in receiver.requests] == ["/anna", "/anna"]


def test_what_waits_is_bounded_and_the_worst_is_kept(tmp_path):
    with Receiver(usual_answer=HANG) as receiver, rig_for(receiver, tmp_path) as rig:
        critical = rig.open()
        for _ in range(3 * MAX_TRANSITIONS):
            critical.then("snoozed")
        for number in range(2 * MAX_INCIDENTS):
            rig.open("low-battery", "notice", place=str(number))
        rig.step()
        lanes = rig.state().unsent["anna"]
    sequences = [each.alert.sequence for each in lanes[critical.alert.id]]
    assert (len(lanes), len(sequences)) == (MAX_INCIDENTS, MAX_TRANSITIONS)
    assert (sequences[0], sequences[-1]) == (1, critical.alert.sequence)


def test_credentials_reach_the_receiver_and_never_the_log(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with Receiver(500, HANG) as receiver, Receiver() as closed, capture_logs() as logs:
        url = receiver.url("hushed?key=hushed").replace("//", "//cook:hushed@")
        contacts = {
            "anna": {"webhook": {"url": url, "secret": SECRET, "headers": {"X-Key": "hushed"}}},
            "ben": {"webhook": {"url": closed.url("hushed")}},
        }
        closed.stop()
        with Rig(tmp_path, {"contacts": contacts, "timeout_s": 1, "give_up_after_s": 900}) as rig:
            rig.open(severity="warning")
            rig.until(lambda: logged(logs, "notified"), step_s=1)
    headers = receiver.requests[-1].headers
    assert headers["Authorization"] == "Basic " + base64.b64encode(b"cook:hushed").decode()
    assert headers["X-Key"] == "hushed"
    assert {each["contact"] for each in logged(logs, "cannot notify; trying again")} == {*contacts}
    said = json.dumps(logs) + caplog.text
    assert "hushed" not in said
    assert SECRET[6:] not in said


def test_a_certificate_must_be_trusted(tmp_path):
    with Receiver(tls_folder=tmp_path) as receiver, capture_logs() as logs:
        contacts = receiver.contacts("anna", ca_file=receiver.ca_file) | receiver.contacts("ben")
        with Rig(tmp_path, {"contacts": contacts, "give_up_after_s": 0}) as rig:
            rig.open()
            rig.settle()
    assert [each.path for each in receiver.requests] == ["/anna"]
    assert "CERTIFICATE_VERIFY_FAILED" in logged(logs, "gave up a notification")[0]["cause"]


def test_ntfy_gets_a_title_and_a_priority_and_names_stay_text(tmp_path):
    kitchen = "a&priority=1#厨房"
    with Receiver() as receiver:
        webhook = {"url": receiver.url("topic?auth=key"), "format": "ntfy"}
        with rig_for(receiver, tmp_path, webhook) as rig:
            story = rig.open(severity="warning", kitchen=kitchen)
            rig.settle(kitchen=kitchen)
            story.then("escalated", "critical").then("cleared")
            rig.settle(kitchen=kitchen)
    queries = [parse_qs(urlsplit(each.path).query) for each in receiver.requests]
    assert [query["priority"] for query in queries] == [["4"], ["5"], ["3"]]
    assert queries[1]["title"] == [f"Critical: pan overheating in {kitchen}"]
    assert queries[1]["auth"] == ["key"]
    assert receiver.requests[1].body.decode() == "The pan is at 330 °C."


@pytest.mark.parametrize(
    "slip",
    [
        {"url": "ftp://127.0.0.1/hushed"},
        {"url": "http://127.0.0.1:hushed/"},
        {"url": "http://cook:hushed@/"},
        {"secret": "hushed"},
        {"secret": "hushed!" * 10},
        {"secret": ""},
        {"headers": {"Authorization": "hushed\r\nHost: other"}},
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(slip):
    with pytest.raises(PreconditionError, match=f"setting hook.{next(iter(slip))}") as error:
        NOTIFIERS.settings("webhook", {"url": "http://127.0.0.1/", **slip}, "hook")
    assert "hushed" not in str(error.value)


def test_retry_after_may_be_a_date():
    assert retry_after_s(formatdate(1_800_000_090, usegmt=True), 1_800_000_000) == 90


@given(st.text() | st.from_regex(r"Sun, \d{1,3} Nov \d{1,12} \d+:\d+:\d+ GMT|\d+", fullmatch=True))
def test_any_retry_after_gives_a_bounded_wait(header):
    assert 0 <= retry_after_s(header, 1_800_000_000) <= MAX_RETRY_AFTER_S
