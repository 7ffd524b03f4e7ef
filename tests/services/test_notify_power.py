"""Power cuts, on a real Mosquitto and the Home Assistant stand-in."""

import json
import socket
from socketserver import BaseRequestHandler

import pytest
from structlog.testing import capture_logs

from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.connections import MqttSettings
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.settings import SERVICES
from mirepoix_notify import actuator
from tests.support import eventually
from tests.support.home_assistant import HomeAssistantStandIn
from tests.support.mosquitto import Mosquitto
from tests.support.notifying import Receiver, Rig
from tests.support.web import LoopbackServer

HOB = {"kitchen": "home", "via": "tasmota", "switch": "cmnd/hob"}
ENTITY = {"kitchen": "home", "via": "home-assistant", "switch": "switch.hob"}
SHELLY_OFF = {"id": 1, "src": "mirepoix", "method": "Switch.Set", "params": {"id": 1, "on": False}}


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def home_assistant():
    with HomeAssistantStandIn() as running:
        running.set_state("switch.hob", "on")
        yield running


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(actuator, "TRY_FOR_S", 1.5)


def over_mqtt(folder, settings, *switches):
    return Rig(folder, {"power_cuts": switches, "mqtt": {"enabled": False}}, mqtt=settings)


def through(home_assistant, folder, *switches, **section):
    section["power_cuts"] = switches or [ENTITY]
    return Rig(folder, section, home_assistant=home_assistant.settings)


@pytest.mark.parametrize(
    ("via", "switch", "relay", "topic", "payload"),
    [
        ("zigbee2mqtt", "zigbee2mqtt/a/hob", None, "zigbee2mqtt/a/hob/set", '{"state": "OFF"}'),
        ("zigbee2mqtt", "zigbee2mqtt/hob", 2, "zigbee2mqtt/hob/set", '{"state_l2": "OFF"}'),
        ("tasmota", "cmnd/hob", None, "cmnd/hob/POWER", "OFF"),
        ("tasmota", "hob/cmnd", 2, "hob/cmnd/POWER2", "OFF"),
        ("esphome", "plug/switch/relay", None, "plug/switch/relay/command", "OFF"),
        ("shelly", "shellyplus2pm-a1", 1, "shellyplus2pm-a1/rpc", json.dumps(SHELLY_OFF)),
    ],
)
def test_each_preset_says_off_unretained_and_expiring_with_the_alert(
    tmp_path, mosquitto, via, switch, relay, topic, payload
):
    settings = {"kitchen": "home", "place": "hob", "via": via, "switch": switch, "relay": relay}
    with (
        mosquitto.client("#") as plug,
        over_mqtt(tmp_path, mosquitto.settings, settings) as rig,
    ):
        story = rig.open(age_s=20)
        rig.settle()
        message = plug.next()
    assert (message.topic, message.payload.decode()) == (topic, payload)
    assert 20 < message.properties.MessageExpiryInterval <= 40
    (command,) = rig.commands
    cut = command.power_cut
    assert (command.kitchen, cut.alert_id) == ("home", story.alert.id)
    assert (cut.place, cut.confirm_within_s, cut.error) == ("hob", 30, "")
    with mosquitto.client("#") as latecomer:
        latecomer.publish("first", "")
        assert latecomer.next().topic == "first"


@pytest.mark.parametrize(
    ("switch", "asking"),
    [
        (HOB, ("cmnd/hob/TelePeriod", b"")),
        (HOB | {"via": "zigbee2mqtt", "switch": "z/hob"}, ("z/hob/get", b'{"power": ""}')),
    ],
)
def test_a_slow_meter_is_asked_for_readings(tmp_path, mosquitto, switch, asking):
    with mosquitto.client("#") as plug, over_mqtt(tmp_path, mosquitto.settings, switch) as rig:
        rig.open()
        rig.until(lambda: len(plug.messages) == 4, step_s=1)
    assert [(each.topic, each.payload) for each in plug.messages[1:]] == [asking] * 3


def test_only_a_live_fresh_critical_that_a_hob_can_cause_cuts(tmp_path, home_assistant):
    with through(home_assistant, tmp_path) as rig:
        for kind in ("drill", "water-leak", "carbon-monoxide", "power-cut-failed", "new-kind"):
            rig.open(kind)
        rig.open("fuel-gas").then("cleared")
        rig.open("smoke").then("cleared")
        rig.settle()
        rig.open(kitchen="next door")
        rig.open("fire", late=True)
        rig.open("fire", age_s=61).then("snoozed").then("resumed").then("acknowledged")
        story = rig.open(severity="warning")
        rig.settle()
        assert not home_assistant.calls
        assert not rig.commands
        story.then("escalated", "critical")
        rig.settle()
        rig.restart()
        rig.publish(story.alert)
        story.then("cleared")
        rig.settle()
    assert home_assistant.calls == [("switch", "turn_off", {"entity_id": "switch.hob"})]
    assert [each.power_cut.error for each in rig.commands] == [""]


def test_no_relay_is_switched_while_there_is_gas(tmp_path, home_assistant):
    with through(home_assistant, tmp_path) as rig:
        pan = rig.open()
        gas = rig.open("fuel-gas", "warning")
        rig.settle()
        rig.restart()
        rig.open("fire")
        rig.settle()
        assert not home_assistant.calls
        assert ["fuel gas" in each.power_cut.error for each in rig.commands] == [True, True]
        gas.then("cleared")
        pan.then("escalated")
        rig.settle()
    assert len(home_assistant.calls) == 1


def test_gas_stops_a_cut_that_is_being_retried(tmp_path, home_assistant):
    home_assistant.failing_with = 503
    with through(home_assistant, tmp_path) as rig:
        rig.open()
        rig.until(lambda: home_assistant.connections)
        rig.open("fuel-gas")
        rig.settle()
    assert "fuel gas" in rig.commands[0].power_cut.error


@pytest.mark.parametrize(
    ("kind", "place", "cut"),
    [
        ("pan-overheating", "Left", ["left", "mains"]),
        ("unattended-cooking", "oven", ["mains"]),
        ("pan-sensor-lost", "", ["left", "mains", "right"]),
        ("smoke", "ceiling", ["left", "mains", "right"]),
    ],
)
def test_a_pan_cuts_its_own_hob_and_the_room_cuts_all(tmp_path, home_assistant, kind, place, cut):
    places = {"left": "left", "right": "right", "mains": None}
    for name in places:
        home_assistant.set_state(f"switch.{name}", "on")
    switches = [ENTITY | {"switch": f"switch.{name}", "place": places[name]} for name in places]
    with through(home_assistant, tmp_path, *switches) as rig:
        rig.open(kind, place=place)
        rig.settle()
    assert sorted(data["entity_id"][7:] for *_, data in home_assistant.calls) == cut
    assert len({command.id for command in rig.commands}) == len(cut)


def test_a_cut_that_a_restart_interrupted_is_made_with_the_same_id_unless_it_is_stale(
    tmp_path, home_assistant
):
    with through(home_assistant, tmp_path) as rig:
        story = rig.open()
        rig.step()
        rig.restart()
        rig.settle()
        (first,) = rig.commands
        assert not first.power_cut.error
        rig.open("fire")
        rig.step()
        rig.restart()
        calls = len(home_assistant.calls)
        rig.settle(61)
        assert len(home_assistant.calls) == calls
        assert "over 60 s old" in rig.commands[1].power_cut.error
    (tmp_path / "other").mkdir()
    with through(home_assistant, tmp_path / "other") as other:
        other.publish(story.alert)
        other.settle()
    assert [command.id for command in other.commands] == [first.id]


def test_the_cut_is_reported_to_those_whose_critical_has_cleared(tmp_path, home_assistant):
    routes = [{"severity": "critical", "contacts": ["anna"]}]
    with (
        Receiver() as phones,
        through(home_assistant, tmp_path, contacts=phones.contacts("anna"), routes=routes) as rig,
    ):
        story = rig.open("unattended-cooking")
        rig.settle()
        story.then("cleared")
        rig.open("power-cut", "notice")
        rig.settle()
    assert "power-cut" in [each["kind"] for each in phones.accepted("anna")]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda home: home.set_state("switch.hob", "unavailable"), "switch.hob is unavailable"),
        (lambda home: home.remove("switch.hob"), "does not know switch.hob"),
        (lambda home: setattr(home, "token", "another"), "refused the token"),
        (lambda home: home.stop(), "cannot reach Home Assistant"),
    ],
)
def test_home_assistants_failures_reach_the_guard(
    tmp_path, home_assistant, impatient, spoil, cause
):
    with through(home_assistant, tmp_path) as rig:
        spoil(home_assistant)
        rig.open()
        rig.settle()
    assert cause in rig.commands[0].power_cut.error


def test_a_switch_that_is_offline_is_a_failure(tmp_path, mosquitto, impatient):
    with over_mqtt(tmp_path, mosquitto.settings, HOB) as rig:
        rig.open()
        rig.settle()
    assert "nothing listens to cmnd/hob/POWER" in rig.commands[0].power_cut.error


def test_a_cut_that_failed_is_not_delivered_when_the_broker_is_back(tmp_path, mosquitto, impatient):
    with over_mqtt(tmp_path, mosquitto.settings, HOB) as rig:
        mosquitto.stop()
        rig.open()
        rig.settle()
        assert "cannot be reached" in rig.commands[0].power_cut.error
        mosquitto.start()
        with mosquitto.client("cmnd/hob/POWER") as plug:
            rig.open("fire", age_s=30)
            rig.settle()
            assert plug.next().properties.MessageExpiryInterval <= 30
    assert len(plug.messages) == 1


def test_a_switch_in_an_unknown_kitchen_is_pointed_out(tmp_path, home_assistant):
    switches = ENTITY, ENTITY | {"kitchen": "hoem"}
    connection = {"home_assistant": home_assistant.settings}
    with (
        capture_logs() as logs,
        Rig(tmp_path, {"power_cuts": switches}, {"home": ()}, **connection),
    ):
        assert [each["kitchen"] for each in logs if "not seen" in each["event"]] == ["hoem"]


class _DroppingHandler(BaseRequestHandler):
    def handle(self):
        self.request.recv(1024)
        self.request.sendall(bytes([0x20, 3, 0, 0, 0]))  # CONNACK
        self.server.owner.packets.append(self.request.recv(1024))
        self.request.shutdown(socket.SHUT_RDWR)


class DroppingBroker(LoopbackServer):
    """Takes a login and one packet, and hangs up without answering it."""

    handler = _DroppingHandler


def test_a_command_that_was_not_answered_is_never_resent_by_the_mqtt_client(tmp_path):
    with DroppingBroker() as broker:
        broker.packets = []
        with over_mqtt(
            tmp_path, MqttSettings(address=f"mqtt://127.0.0.1:{broker.port}"), HOB
        ) as rig:
            rig.open()
            rig.settle()
        eventually(lambda: len(broker.packets) == len(broker.connections))
    assert rig.commands[0].power_cut.error
    # A PUBLISH at QoS 1, with neither the retain flag nor that of a repeat.
    assert {packet[0] for packet in broker.packets if b"POWER" in packet} == {0x32}


@pytest.mark.parametrize(
    ("switch", "cause"),
    [
        (HOB, "mqtt.address"),
        (ENTITY, "home_assistant.address"),
        (HOB | {"switch": "hob"}, "cmnd/TOPIC"),
        (HOB | {"switch": "cmnd/hob/POWER"}, "cmnd/TOPIC"),
        (HOB | {"switch": "cmnd/+"}, "cannot hold"),
        (HOB | {"via": "zigbee2mqtt", "switch": "zigbee2mqtt/hob/set"}, "FRIENDLY_NAME"),
        (HOB | {"via": "esphome", "switch": "plug/button/toggle"}, "NODE/switch/NAME"),
        (HOB | {"payload": "TOGGLE"}, "payload: unknown key"),
        (ENTITY | {"switch": "script.hob"}, "switch.NAME"),
        (ENTITY | {"relay": 1}, "leave relay out"),
    ],
)
def test_a_switch_that_could_not_be_told_is_refused_at_the_start(switch, cause, inference):
    with pytest.raises(PreconditionError, match=cause):
        SERVICES.create(
            "notify", {"power_cuts": [switch]}, "notify", Host(EmbeddedBus(), inference)
        )
