"""The Dockerfile's slim targets as virtual environments, made by its own commands."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT

DOCKERFILE = ROOT / "docker/Dockerfile"
OWN_BIN = Path(sys.executable).parent


def instructions(stage):
    """Each word and its arguments, from the base image up to the end of a stage."""
    text = DOCKERFILE.read_text().replace("\\\n", "")
    found = re.search(rf"^FROM (\S+) AS {re.escape(stage)}\n(.*?)(?=^FROM|\Z)", text, re.M | re.S)
    if not found:
        return []
    return instructions(found[1]) + re.findall(r"^([A-Z]+) (.*)", found[2], re.M)


def variables(stage):
    pairs = (each for word, rest in instructions(stage) if word == "ENV" for each in rest.split())
    return dict(each.split("=") for each in pairs)


def built(folder):
    """Each target's `bin` folder. The tests' own environment stands in for `full`."""
    source = folder / "source"
    source.mkdir()
    allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    env = os.environ | {
        "PATH": f"{OWN_BIN}{os.pathsep}{os.environ['PATH']}",
        "UV_SYSTEM_CERTS": "1",
        "UV_PYTHON": sys.executable,
    }

    def run(command, env):
        done = subprocess.run(
            command, shell=True, cwd=source, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    wheel = instructions("wheel")
    for word, rest in wheel:
        if word == "COPY":
            for name in rest.split()[:-1]:
                assert name in allowed
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
                    ROOT / name, source / name
                )
        elif word == "RUN" and rest.startswith("uv "):
            run(rest, env)
    bins = {"full": OWN_BIN}
    del env["UV_PYTHON"]
    for target in ("core", "senses"):
        stage = re.search(r"--from=(\S+)", dict(instructions(target))["COPY"])[1]
        own = {"VIRTUAL_ENV": str(folder / target), "UV_COMPILE_BYTECODE": "0"}
        for word, rest in instructions(stage)[len(wheel) :]:
            if word == "RUN":
                run(rest, env | variables(stage) | own)
        bins[target] = folder / target / "bin"
    return bins
