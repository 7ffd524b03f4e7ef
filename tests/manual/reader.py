"""Someone who follows a page, in a folder and a home of their own."""

import doctest
import os
import shlex
import subprocess
from contextlib import ExitStack, redirect_stdout
from io import StringIO
from pathlib import Path

from typer.testing import CliRunner

from mirepoix_cli.main import app
from tests.support.commands import MIREPOIX, Served

USUAL = {"grpc": "127.0.0.1:50051", "http": "http://127.0.0.1:8642"}


class Reader(ExitStack):
    def __init__(self, monkeypatch):
        super().__init__()
        self.own = {}
        """What this reader writes in place of the page's addresses and placeholders."""
        self.given = {}
        """Python names that a sample takes for granted."""
        self.printed = ""
        self.server = None
        self._monkeypatch = monkeypatch
        self._servers = 0

    def personal(self, text):
        for written, own in self.own.items():
            text = text.replace(written, str(own))
        return text

    def configure(self, text):
        home = Path(os.environ["MIREPOIX_HOME"])
        home.mkdir(exist_ok=True)
        (home / "mirepoix.yaml").write_text(self.personal(text), encoding="utf-8")

    def serve(self, *arguments):
        """On free ports, which from then on stand for the usual ones."""
        self._servers += 1
        self.server = self.enter_context(Served(Path(f"{self._servers}.log"), *arguments))
        listening = self.server.listening()
        if listening["http"]:
            self.own |= {usual: listening[kind] for kind, usual in USUAL.items()}
            self.own["Client()"] = f"Client({listening['grpc']!r})"
            self.own["Client(timeout_s"] = f"Client({listening['grpc']!r}, timeout_s"
        self.server.connect().close()

    def type(self, command):
        command = self.personal(command)
        words = shlex.split(command.removesuffix("&"))
        if words[:2] == ["mirepoix", "serve"]:
            self.serve(*words[2:])
        elif words[0] == "export" and "$" not in command:
            for word in words[1:]:
                self._monkeypatch.setenv(*word.split("=", 1))
        elif words[0] == "mirepoix" and not set("|<>$*") & set(command):
            # In this process, which has already imported the models' libraries.
            done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
            assert done.exit_code == 0, f"{command}\n{done.output}"
            self.printed += done.output
        else:
            path = {"PATH": f"{MIREPOIX.parent}{os.pathsep}{os.environ['PATH']}"}
            shell = ["bash", "-euo", "pipefail", "-c", command.replace("curl ", "curl -f ")]
            done = subprocess.run(shell, env=os.environ | path, capture_output=True, text=True)
            assert done.returncode == 0, f"{command}\n{done.stderr}"
            self.printed += done.stdout

    def run(self, python):
        python = self.personal(python)
        with redirect_stdout(StringIO()) as output:
            if python.startswith(">>>"):
                session = doctest.DocTestParser().get_doctest(python, self.given, "", "", 0)
                assert not doctest.DocTestRunner().run(session).failed, output.getvalue()
            else:
                exec(python, self.given)
        self.printed += output.getvalue()
