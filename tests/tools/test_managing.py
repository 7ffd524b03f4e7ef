"""The commands for alerts, status, kitchens and tokens."""

import getpass
import json
import os

import pytest
from typer.testing import CliRunner

from mirepoix import client
from mirepoix.errors import InvalidInputError, UnauthenticatedError, UnavailableError
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.gateway_service_pb2 import GetStatusResponse
from mirepoix.v1.status_pb2 import KitchenStatus
from mirepoix_cli.incidents import alert_line
from mirepoix_cli.main import app
from tests.support import eventually
from tests.support.commands import Result, Served, mirepoix
from tests.support.servers import certificates, serving

KITCHENS = """
kitchens:
  home: {time_zone: Europe/London, groups: [family], limits: {pan: {clear_below: 250.5}}}
  007:
mappings:
  - {device: 0x00158d, field: t1, kitchen: home, quantity: pan-temperature, unit: °C}
"""


def run(*arguments):
    """In this process, which saves a second each time."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return Result(done.stdout, done.stderr)


@pytest.fixture(autouse=True)
def _logs_stay_as_they_are(monkeypatch):
    monkeypatch.setattr("mirepoix.logs.configure_logging", lambda _: None)


@pytest.fixture
def file(tmp_path):
    def written(text):
        (tmp_path / "given.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "given.yaml"

    return written


def test_with_no_server_status_says_that_nothing_is_guarded_and_shows_what_is_stored(file):
    run("kitchens", "apply", file(KITCHENS))
    shown = mirepoix("status")
    assert "nothing is being guarded" in shown.err
    assert "007\n  Protected against nothing" in shown.out
    assert [each["guard_running"] for each in run("status", "--json").lines] == [False, False]
    with pytest.raises(UnavailableError, match="no server is running"):
        run("drill", "home")


def test_kitchens_are_exported_as_they_were_applied_and_a_lone_mapping_loses_nothing(file):
    assert run("kitchens", "apply", file(KITCHENS), "--dry-run").out == "home\n007\n"
    assert run("kitchens", "list", "--json").lines == []
    run("kitchens", "apply", file(KITCHENS), "--by", "Ann")
    before = run("kitchens", "list", "--json").lines[1]
    assert "Changed 0 of 2" in run("kitchens", "apply", file(run("kitchens", "list").out)).err
    added = {"device": "plug", "kitchen": "home"}
    run("kitchens", "apply", file(json.dumps({"mappings": [added]})))
    [after] = run("kitchens", "list", "--kitchen", "home", "--json").lines
    assert after == before | {"mappings": [*before["mappings"], added]}
    assert "limits.pan.clear_below: unset -> 250.5" in run("audit").out
    assert run("audit", "--json").lines[-1]["actor"] == "Ann"
    run("kitchens", "delete", "home", "007")
    assert run("kitchens", "list", "--json").lines == []
    for text, cause in (("guard: {}", "guard: unknown key"), ("", "has no")):
        with pytest.raises(InvalidInputError, match=cause):
            run("kitchens", "apply", file(text))


def test_a_late_alert_is_marked():
    assert ["late" in alert_line(Alert(late=late)) for late in (True, False)] == [True, False]


def test_status_says_how_to_forget_a_silent_sensor(monkeypatch):
    silent = KitchenStatus(kitchen="flat 1", sensors=[{"name": "hob pan", "fault": "silent"}])
    monkeypatch.setattr(client.Client, "status", lambda *_: GetStatusResponse(kitchens=[silent]))
    assert "mirepoix forget 'flat 1' 'hob pan'" in run("status").out


def test_a_household_maps_a_pasted_line_then_forgets_the_device(file, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    values = {"hob probe": (400, "°C"), "voltage": (3, "V")}
    sent = client.readings("home", values, source="Probe *1*")
    with serving("gateway", "guard") as (server, api):
        monkeypatch.setenv("MIREPOIX_SERVER", server.address)
        api.ingest(sent)
        shown = run("status").out
        assert ("voltage" in shown, "of no use to the guard: 1" in shown) == (False, True)
        assert "voltage" in run("status", "--all").out
        [line] = (each for each in shown.splitlines() if "QUANTITY" in each)
        run("kitchens", "apply", file(line.replace("QUANTITY", "pan-temperature")))
        eventually(lambda: api.ingest(sent) and api.status().open_alerts)
        eventually(lambda: api.status().kitchens[0].sensors)
        assert "Forgot Probe *1*" in run("forget", "home", "Probe *1* hob probe").out
        eventually(lambda: not api.status().open_alerts and not api.status().kitchens[0].sensors)
        entry = run("audit", "--json").lines[0]
        assert (entry["action"], entry["actor"]) == ("forget", getpass.getuser())
        assert "spelt right" not in run("drill", "home").err
        assert "No kitchen 'hom'" in run("drill", "hom").err


def test_a_household_secures_its_server_then_answers_an_alert(file, tmp_path, monkeypatch, home):
    [root] = run("tokens", "create", "root", "--right", "administer", "--json").lines
    ca_file, certificate = certificates(tmp_path)
    monkeypatch.setenv("MIREPOIX_CA_FILE", str(ca_file))
    env = {"MIREPOIX_SERVER__CERTIFICATE_FILE": str(certificate)}
    with Served(tmp_path / "log", "gateway", "guard", env=env) as server:
        server.connect().close()
        eventually((home / "server.json").exists)
        with pytest.raises(UnauthenticatedError, match="MIREPOIX_TOKEN"):
            run("status")
        monkeypatch.setenv("MIREPOIX_TOKEN", root["secret"])
        wanted = "hob: {rights: [send], kitchens: [home]}\nold: {rights: [read], kitchens: [12]}"
        hob, _ = run("tokens", "create", "--file", file(wanted), "--json").lines
        run("tokens", "revoke", "old")
        assert [each["name"] for each in run("tokens", "list", "--json").lines] == ["hob", "root"]

        with server.connect(token=hob["secret"]) as sensor:
            sensor.ingest(client.readings("home", {"pan": (330, "°C")}))
        [alert] = eventually(lambda: run("alerts", "--open", "--json").lines)
        eventually(lambda: "Not protected against" in run("status").out)
        [status] = run("status", "--json").lines
        assert "pan-overheating" in status["protected_against"]
        assert status["guard_running"]
        assert "gas detector" in run("status", "--server", server.listening()["grpc"]).out

        run("snooze", alert["id"], "--minutes", 5)
        run("acknowledge", "--kitchen", "home", "--false-alarm", "--by", "Ann")
        run("drill", "home")
        eventually(lambda: len(run("alerts", "--json").lines) >= 4)
        assert "acknowledged by Ann (token root)" in run("alerts").out
        [label] = run("alerts", "--false-alarms", "--json").lines
        assert label["cause"]["reading"]["value"] == 330
    # It was killed, so its address is still on file.
    stored = mirepoix("status", env=os.environ | {"MIREPOIX_TOKEN": ""})
    assert "nothing is being guarded" in stored.err
    assert "pan-overheating acknowledged" in stored.out
    assert root["secret"] not in (tmp_path / "log").read_text()
