import json
import threading

from typer.testing import CliRunner

from mirepoix.runner.server import Server
from mirepoix.settings import Settings
from mirepoix_cli.main import app
from mirepoix_guard.service import GuardService
from tests.support.broker import free_port
from tests.support.commands import Served, mirepoix
from tests.support.servers import ROOT


def states(*arguments, expect=0):
    result = CliRunner().invoke(app, ["health", *arguments, "--json"])
    assert result.exit_code == expect
    return [json.loads(line)["state"] for line in result.stdout.splitlines()]


def test_a_loading_service_is_live_but_not_ready_and_no_token_is_needed(monkeypatch):
    loaded = threading.Event()
    monkeypatch.setattr(GuardService, "load", lambda _: loaded.wait())
    settings = Settings.from_sections({"server": {"port": 0, "metrics_port": 0, "tokens": ROOT}})
    with Server(["guard"], settings) as server:
        at = f"--server={server.address}"
        assert states(at, "live", "guard", "vision", expect=1) == ["ready", *["not-ready"] * 2]
        loaded.set()
        nowhere = f"--server=127.0.0.1:{free_port()}"
        assert states(at, "--wait=60") == ["ready"]
        assert states(nowhere, at, expect=1) == ["unreachable", "ready"]


def test_it_waits_for_the_server_of_this_home(tmp_path):
    assert "no server is running" in mirepoix("health", expect=1).out
    with Served(tmp_path / "log", "gateway", "guard"):
        assert mirepoix("health", "guard", "--wait=120").out == "guard: ready\n"
