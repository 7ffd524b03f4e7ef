"""Runs the `mirepoix` command as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

from mirepoix.client import Client
from tests.support import eventually

MIREPOIX = Path(sys.executable).with_name("mirepoix")


def personal_variables():
    """Those that could lead a command to a real server, database or settings file."""
    harmless = "MIREPOIX_DATA", "MIREPOIX_CACHE"
    return [name for name in os.environ if name.startswith("MIREPOIX_") and name not in harmless]


@dataclass
class Result:
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def mirepoix(*arguments, program=MIREPOIX, expect=0, **options):
    done = subprocess.run(
        [program, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return Result(done.stdout, done.stderr)


class Served:
    """`mirepoix serve` in a process of its own, by default on free ports."""

    def __init__(self, log, *services, env=(), port=0):
        self._log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [MIREPOIX, "serve", *services, "--port", str(port), "--metrics-port", "0"],
                env=os.environ | {"MIREPOIX_SERVER__HTTP_PORT": "0"} | dict(env),
                stderr=output,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def events(self, name):
        lines = self._log.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def listening(self):
        def event():
            assert self.process.poll() is None, self._log.read_text()
            return self.events("listening")

        return eventually(event, 120)[0]

    def connect(self, service="", **options):
        client = Client(self.listening()["grpc"], **options)
        client.wait_until_ready(service, timeout_s=500)
        return client

    def metrics(self):
        with urlopen(f"http://{self.listening()['metrics']}/metrics") as response:
            return response.read().decode()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self._log.read_text()
