"""The Dockerfile and the compose files. No test builds or starts a container."""

import json
import shutil
import subprocess

import pytest
from typer.main import get_command

from mirepoix.settings import SERVICES, load_settings
from mirepoix.web.contracts import built_in_contracts
from mirepoix_cli.main import app
from tests.support import ROOT, images
from tests.support.programs import program

SECRETS = {"ADMIN_TOKEN": "a" * 64, "DATABASE_PASSWORD": "b" * 64}


def composed(folder, *files, env=SECRETS):
    """From a copy, as docker/.env may hold someone's own values."""
    chosen = [f"--file={shutil.copy(ROOT / 'docker' / each, folder)}" for each in files]
    return subprocess.run(
        [program("docker-compose"), *chosen, "config", "--format=json"],
        env=env | {"HOME": str(folder)},
        capture_output=True,
        text=True,
    )


def parse(arguments):
    """Fails as the command line would, on an unknown command or option."""
    command = get_command(app)
    while hasattr(command, "commands"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    command.make_context("mirepoix", arguments)


def test_the_dockerfile_passes_hadolint_and_no_target_runs_as_root():
    done = subprocess.run([images.OWN_BIN / "hadolint", images.DOCKERFILE], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
    for target in ("core", "senses", "full"):
        assert dict(images.instructions(target))["USER"] == "10001:10001"


@pytest.mark.parametrize("more", [[], ["compose.gpu.yaml"]])
def test_compose_runs_every_service_with_valid_settings(more, tmp_path):
    done = composed(tmp_path, "compose.yaml", *more)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    ours = {name: each for name, each in services.items() if "build" in each}
    assert ours.keys() == {*SERVICES.names(), "topics", "migrate", "models"}
    for name, each in ours.items():
        assert images.instructions(each["build"]["target"])
        assert each.get("depends_on", {}).keys() <= {"kafka"}
        parse(each["command"])
        with pytest.MonkeyPatch.context() as patch:
            for variable, value in each["environment"].items():
                patch.setenv(variable, value)
            settings = load_settings(ROOT / "docker/mirepoix.yaml")
        assert settings.server.tokens
        if name == "gateway":
            peers = built_in_contracts().keys() - {name}
            assert settings.server.peers == {peer: f"{peer}:50051" for peer in peers}
    published = [(name, port) for name, each in services.items() for port in each.get("ports", ())]
    assert {(name, port["host_ip"]) for name, port in published} == {("gateway", "127.0.0.1")}
    assert f"--model-repository={ours['models']['command'][2]}" in services["triton"]["command"]


def test_compose_has_no_default_secret(tmp_path):
    for missing in SECRETS:
        done = composed(tmp_path, "compose.yaml", env=SECRETS | {missing: ""})
        assert done.returncode
        assert missing in done.stderr
