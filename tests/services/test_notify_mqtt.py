"""State, events and Home Assistant's discovery, on a real Mosquitto."""

import json
import re

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix.bus import Outgoing, topics
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.status_pb2 import KitchenStatus
from mirepoix_notify.layout import slug
from tests.support import eventually
from tests.support.mosquitto import Mosquitto
from tests.support.notifying import Rig

LEVEL = "homeassistant/sensor/mirepoix/mirepoix_home_level/config"


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def listener(mosquitto):
    with mosquitto.client("#") as peer:
        yield peer


def rig_for(mosquitto, folder, section=None, kitchens=("home",), **options):
    return Rig(folder, section, dict.fromkeys(kitchens, ()), mqtt=mosquitto.settings, **options)


def payloads(listener, topic):
    return [each.payload for each in listener.messages if each.topic == topic]


def latest(listener):
    return {each.topic: each.payload for each in listener.messages}


def online(listener):
    return latest(listener).get("mirepoix/status") == b"online"


def entities(listener):
    """What Home Assistant would show, by device and entity name."""
    retained, shown = latest(listener), {}
    for topic, payload in retained.items():
        if payload and re.fullmatch(
            r"homeassistant/\w+/mirepoix/mirepoix[\w-]+/config", topic, re.A
        ):
            config = json.loads(payload)
            value = None
            if template := config.get("value_template"):
                state = json.loads(retained[config["state_topic"]])
                value = jinja2.Template(template).render(value_json=state)
                assert value in config.get("options", [value])
            shown.setdefault(config["device"]["name"], {})[config["name"]] = value
    return shown


def test_entities_exist_before_any_alert_and_follow_the_worst_one(tmp_path, mosquitto, listener):
    def shows(level, danger):
        home = entities(listener)["Mirepoix home"]
        return (home["Level"], home["Danger"]) == (level, danger) and home

    with rig_for(mosquitto, tmp_path) as rig:
        eventually(lambda: online(listener))
        assert shows("ok", "OFF").keys() == {"Level", "Summary", "Danger", "Alert"}
        rig.open("low-battery", "notice")
        rig.open("fire", late=True)
        rig.until(lambda: shows("notice", "OFF"))
        drill = rig.open("drill")
        assert rig.until(lambda: shows("critical", "OFF"))["Summary"].startswith("DRILL")
        pan = rig.open(place="x" * 300)
        assert len(rig.until(lambda: shows("critical", "ON"))["Summary"]) == 255
        pan.then("cleared")
        drill.then("cleared")
        rig.until(lambda: shows("notice", "OFF"))
        rig.settle()
    eventually(lambda: latest(listener)["mirepoix/status"] == b"offline")
    events = [json.loads(each) for each in payloads(listener, "mirepoix/home/event")]
    assert [each["event_type"] for each in events if each["id"] == pan.alert.id] == [
        "opened",
        "cleared",
    ]
    config = latest(listener)["homeassistant/event/mirepoix/mirepoix_home_alert/config"]
    assert {each["event_type"] for each in events} <= set(json.loads(config)["event_types"])
    with mosquitto.client("mirepoix/#", "last") as latecomer:
        latecomer.publish("last", "")
        eventually(lambda: "last" in latest(latecomer))
    assert latest(latecomer).keys() == {"mirepoix/status", "mirepoix/home/state", "last"}


def test_kitchens_of_any_name_come_and_go_with_no_restart(tmp_path, mosquitto, listener):
    names = ["a/+/#", "a/#/+", "厨房", "灶台", "status", "{{ 1 }}"]
    with rig_for(mosquitto, tmp_path, kitchens=names) as rig:
        rig.bus.publish(
            [
                Outgoing(topics.KITCHENS, "managed", Kitchen(name="managed")),
                Outgoing(topics.KITCHEN_STATUS, "guarded", KitchenStatus(kitchen="guarded")),
            ]
        )
        rig.open(kitchen="厨房")
        expected = {f"Mirepoix {name}": "ok" for name in [*names, "managed", "guarded"]}
        expected["Mirepoix 厨房"] = "critical"
        rig.until(
            lambda: expected == {name: each["Level"] for name, each in entities(listener).items()}
        )
        rig.bus.publish([Outgoing(topics.KITCHENS, "managed", Kitchen())])
        eventually(lambda: not latest(listener)["mirepoix/managed/state"])
        assert "Mirepoix managed" not in entities(listener)


@given(st.text(min_size=1), st.text("ab_-/ ", min_size=1), st.text("ab_-/ ", min_size=1))
def test_slugs_are_safe_and_distinct(name, short, other):
    names = {name, short, other, slug(name), slug(short)}
    assert len({slug(each) for each in names}) == len(names)
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]+", slug(each)) for each in names)


def test_all_is_sent_again_when_home_assistant_or_the_broker_restarts(tmp_path, mosquitto):
    with rig_for(mosquitto, tmp_path) as rig:
        with mosquitto.client("#") as listener:
            eventually(lambda: online(listener))
            sent = len(payloads(listener, LEVEL))
            listener.publish("homeassistant/status", "online")
            eventually(lambda: len(payloads(listener, LEVEL)) > sent)
        mosquitto.stop()
        rig.open()
        rig.step()
        mosquitto.start()
        with mosquitto.client("#") as listener:
            rig.settle()
            eventually(lambda: online(listener))
            assert entities(listener)["Mirepoix home"]["Level"] == "critical"


def test_a_replica_neither_hides_anothers_alert_nor_goes_offline_with_it(
    tmp_path, mosquitto, listener
):
    with rig_for(mosquitto, tmp_path) as owner:
        owner.open()
        owner.until(lambda: b"critical" in latest(listener).get("mirepoix/home/state", b""))
        eventually(lambda: online(listener))
        with rig_for(mosquitto, tmp_path, bus=owner.bus):
            eventually(lambda: len(payloads(listener, "mirepoix/status")) == 2)
            assert entities(listener)["Mirepoix home"]["Level"] == "critical"
        eventually(lambda: payloads(listener, "mirepoix/status")[2:] == [b"offline", b"online"])


def test_the_button_acknowledges_what_is_shown_unless_the_press_is_retained(
    tmp_path, mosquitto, listener
):
    kitchens = ("home", "flat")
    listener.publish("mirepoix/flat/acknowledge", "PRESS", retain=True)
    with rig_for(mosquitto, tmp_path, {"mqtt": {"acknowledge_button": True}}, kitchens) as rig:
        story = rig.open().then("escalated")
        rig.open(kitchen="flat")
        rig.until(
            lambda: [each["Level"] for each in entities(listener).values()] == ["critical"] * 2
        )
        eventually(lambda: online(listener))
        topic = "homeassistant/button/mirepoix/mirepoix_home_acknowledge/config"
        button = json.loads(latest(listener)[topic])
        listener.publish("mirepoix/flat/acknowledge", "PRESS", retain=True)
        listener.publish("mirepoix/flat/acknowledge", b"\xff")
        listener.publish(button["command_topic"], button["payload_press"])
        rig.until(lambda: rig.commands)
        rig.settle()
        (command,) = rig.commands
        assert (command.kitchen, command.actor) == ("home", "mqtt")
        assert (command.acknowledge.alert_id, command.acknowledge.sequence) == (story.alert.id, 2)
        rig.restart({"mqtt": {"acknowledge_button": False}})
        eventually(lambda: not latest(listener)[topic])


def test_a_contact_can_be_a_topic_behind_tls_and_a_password(tmp_path):
    section = {
        "contacts": {"wardens": {"mqtt": {"topic": "pager/{kitchen}"}}},
        "routes": [{"severity": "critical", "contacts": ["wardens"]}],
        "mqtt": {"enabled": False},
    }
    with (
        Mosquitto(tmp_path, tls=True, password="hushed") as mosquitto,
        mosquitto.client("#") as listener,
        rig_for(mosquitto, tmp_path, section) as rig,
    ):
        rig.open("low-battery", "notice")
        rig.open()
        rig.settle()
        message = listener.next()
    assert (message.topic, json.loads(message.payload)["severity"]) == ("pager/home", "critical")
    assert len(listener.messages) == 1
