"""From a reading to a phone and a plug, through `mirepoix serve`."""

import json
import re

import pytest

from mirepoix import client
from mirepoix.settings import load_settings
from mirepoix.v1.alert_pb2 import Alert
from mirepoix_notify.notification import Notification
from tests.support import ROOT, eventually
from tests.support.commands import Served
from tests.support.mosquitto import Mosquitto
from tests.support.notifying import Receiver, TasmotaPlug

SERVICES = ("gateway", "guard", "notify")
MANUAL = (ROOT / "docs" / "notifications.md").read_text(encoding="utf-8")


def configure(home, **sections):
    home.mkdir()
    (home / "mirepoix.yaml").write_text(json.dumps(sections))


def samples(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def burn(server):
    exec(samples("python")[0].replace("Client()", f"Client({server.listening()['grpc']!r})"), {})


def news(phones, name):
    return [(each["kind"], each["transition"]) for each in phones.accepted(name)]


@pytest.mark.parametrize("bus", ["embedded", "kafka"])
def test_an_unsent_webhook_and_the_chain_outlive_a_killed_process(bus, request, tmp_path, home):
    sections = {}
    if bus == "kafka":
        kafka = request.getfixturevalue("kafka_settings")
        sections["kafka"] = {"servers": kafka.servers, "prefix": kafka.prefix, "partitions": 1}
        sections["kafka"]["session_timeout_s"] = 6
    with (
        Receiver(usual_answer=503) as phones,
        Mosquitto(tmp_path) as mosquitto,
        mosquitto.client("mirepoix/#") as listener,
    ):

        def retained(topic):
            return {each.topic: each.payload for each in listener.messages}.get(topic, b"")

        notify = {
            "contacts": phones.contacts("anna", "ben"),
            "routes": [{"severity": "critical", "contacts": ["anna", "ben"], "next_after_s": 3}],
            "mqtt": {"acknowledge_button": True},
        }
        configure(home, notify=notify, mqtt=mosquitto.section, log={"level": "debug"}, **sections)
        with Served(tmp_path / "1.log", *SERVICES) as server, server.connect():
            burn(server)
            # The state on the broker comes from the checkpoint, which is therefore written.
            eventually(lambda: phones.requests and b"critical" in retained("mirepoix/home/state"))
        eventually(lambda: retained("mirepoix/status") == b"offline")
        phones.usual_answer = 200
        with Served(tmp_path / "2.log", *SERVICES) as server, server.connect() as again:
            eventually(lambda: phones.heard("anna") and phones.heard("ben"))
            eventually(lambda: retained("mirepoix/status") == b"online")
            listener.publish("mirepoix/home/acknowledge", "PRESS")
            eventually(lambda: len(phones.heard("anna") + phones.heard("ben")) == 4)
            assert next(again.alerts("home")).actor == "mqtt"
            server.stop()
    assert phones.heard("anna") == phones.heard("ben") == ["opened", "acknowledged"]
    assert "/anna" not in (tmp_path / "1.log").read_text() + (tmp_path / "2.log").read_text()


@pytest.mark.parametrize("obeys", [True, False])
def test_a_cut_is_confirmed_on_the_meter_or_goes_to_everyone(obeys, tmp_path, home):
    with (
        Receiver() as phones,
        Mosquitto(tmp_path) as mosquitto,
        mosquitto.client("cmnd/hob/#") as peer,
    ):
        plug = TasmotaPlug(peer, obeys=obeys)
        switch = {"kitchen": "home", "via": "tasmota", "switch": "cmnd/hob", "confirm_within_s": 6}
        meter = {"device": "hob", "field": "ENERGY.Power", "quantity": "hob-power"}
        configure(
            home,
            mqtt=mosquitto.section,
            mappings=[{"kitchen": "home", **meter}],
            connector={"mqtt": [{"topic": "tele/#", "format": "tasmota"}]},
            notify={
                "contacts": phones.contacts("anna", "ben"),
                "routes": [{"severity": "critical", "contacts": ["anna", "ben"]}],
                "power_cuts": [switch],
            },
        )
        with Served(tmp_path / "log", *SERVICES, "connector") as server, server.connect() as api:
            api.ingest(client.readings("home", {"pan": (300, "°C")}))
            eventually(lambda: plug.report() or "hob-power" in str(api.status("home").kitchens))
            api.drill("home", actor="anna")
            eventually(lambda: phones.heard("anna"))
            api.acknowledge(phones.accepted("anna")[0]["id"], actor="anna")
            eventually(lambda: ("drill", "cleared") in news(phones, "anna"))
            assert not plug.commands
            burn(server)
            outcome = ("power-cut" if obeys else "power-cut-failed", "opened")
            eventually(lambda: outcome in news(phones, "anna"))
            eventually(lambda: obeys or outcome in news(phones, "ben"))
            server.stop()
    assert plug.commands == [b"OFF"]
    reason = next(each["reason"] for each in phones.accepted("anna") if each["kind"] == outcome[0])
    assert ("reads 0 W" if obeys else "drawing 2000 W") in reason
    assert news(phones, "ben") == ([] if obeys else [outcome])


def test_the_manuals_samples_are_true(tmp_path):
    ours = [sample for sample in samples("yaml") if "\nnotify:" in f"\n{sample}"]
    assert len(ours) == 3
    for sample in ours:
        (tmp_path / "settings.yaml").write_text(sample, encoding="utf-8")
        assert load_settings(tmp_path / "settings.yaml").services["notify"]
    assert json.loads(samples("json")[0])["data"].keys() == Notification(Alert()).fields().keys()
