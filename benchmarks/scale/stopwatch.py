"""Times real processes and real sockets, in a home of their own."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil
from google.protobuf.message_factory import GetMessageClass

from benchmarks.beside.figures import say
from benchmarks.scale.interfaces import CALLS
from mirepoix.channels import open_channel
from mirepoix.client import Client
from tests.support.commands import MIREPOIX, Served, personal_variables

LAUNCHER = Path(__file__).with_name("launcher.py")
TOKEN = os.urandom(16).hex()
TIMEOUT_S = 600
COMMAND_ROUNDS, CALL_ROUNDS = 3, 9
ROUNDS_WITHIN_S = 1.0
"""No further round starts after this, so long work is timed once."""


@dataclass
class Timing:
    grows: bool
    """Whether its work grows with the size. If not, the size is only what it is done among."""
    seconds: list[float] = field(default_factory=list)
    mib: float | None = None


class Stopwatch:
    """For one size of one subject. Give `once` for whatever cannot be done twice alike."""

    def __init__(self, folder: Path) -> None:
        # Its commands restore and delete, which must never reach a real server or database.
        for name in personal_variables():
            del os.environ[name]
        self.folder = folder
        self.timings: dict[tuple[str, str], Timing] = {}
        self.environment = {
            "MIREPOIX_HOME": str(folder / "home"),
            "MIREPOIX_TOKEN": TOKEN,
            "MIREPOIX_SERVER__TOKENS": f"{{root: {{secret: {TOKEN}, rights: [administer]}}}}",
        }

    def run(self, line: str, *more: object) -> tuple[float, float]:
        """Seconds and MiB, which are not noted."""
        arguments = [MIREPOIX, *shlex.split(line), *map(str, more)]
        # As for a user, whose installer has compiled the code.
        environment = os.environ | self.environment | {"PYTHONDONTWRITEBYTECODE": ""}
        done = subprocess.run(
            [sys.executable, "-S", LAUNCHER, *arguments],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"mirepoix {line}: {done.stderr}")
        seconds, mib = map(float, done.stdout.split())
        return seconds, mib

    def command(
        self, line: str, *more: object, note: str = "", grows: bool = False, once: bool = False
    ) -> None:
        """`more` are arguments that the table does not show."""
        with self._noting(line, note, grows) as timing:
            for _ in _rounds(1 if once else COMMAND_ROUNDS):
                seconds, timing.mib = self.run(line, *more)
                timing.seconds.append(seconds)

    @contextmanager
    def serving(self, *services: str, note: str = "", grows: bool = False) -> Iterator[Client]:
        """Notes the time until it is ready. Commands then go to it."""
        start, arguments = time.perf_counter(), (*services, "--no-browser")
        environment = self.environment | {"PYTHONDONTWRITEBYTECODE": ""}
        with Served(self.folder / "serve.log", *arguments, env=environment) as served:
            with (
                served.connect(token=TOKEN, timeout_s=TIMEOUT_S) as client,
                open_channel(served.listening()["grpc"], TOKEN, None) as self._channel,
            ):
                with self._noting(" ".join(["serve", *services]), note, grows) as timing:
                    timing.seconds.append(time.perf_counter() - start)
                    timing.mib = psutil.Process(served.process.pid).memory_info().rss / 2**20
                self._url = served.listening().get("http")
                yield client
            served.stop()

    def ask(self, name: str, /, *, first: bool = False, **fields: Any) -> Callable[[], Any]:
        """Makes the call. Of a stream, it reads all or else the `first` message."""
        method = CALLS[name]
        request = GetMessageClass(method.input_type)(**fields)
        kind = "_".join(
            "stream" if each else "unary"
            for each in (method.client_streaming, method.server_streaming)
        )
        stub = getattr(self._channel, kind)(
            f"/{method.containing_service.full_name}/{method.name}",
            type(request).SerializeToString,
            GetMessageClass(method.output_type).FromString,
        )

        def asked() -> Any:
            reply = stub(iter([request]) if method.client_streaming else request, TIMEOUT_S)
            if first:
                message = next(reply)
                reply.cancel()
                return message
            return list(reply) if method.server_streaming else reply

        return asked

    def call(
        self,
        name: str,
        /,
        *,
        note: str = "",
        grows: bool = False,
        once: bool = False,
        **fields: Any,
    ) -> Any:
        """Returns the last reply."""
        return self.time(name, self.ask(name, **fields), note=note, grows=grows, once=once)

    def post(self, name: str, /, *, note: str = "", grows: bool = False, **fields: Any) -> None:
        method = CALLS[name]
        url = f"{self._url}/v1/{method.containing_service.name}/{method.name}"
        with httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False) as http:
            self.time(
                name,
                lambda: http.post(url, json=fields, timeout=TIMEOUT_S).raise_for_status(),
                note=", ".join(filter(None, [note, "by HTTP"])),
                grows=grows,
            )

    def time(
        self,
        label: str,
        work: Callable[[], Any],
        *,
        note: str = "",
        grows: bool = False,
        once: bool = False,
    ) -> Any:
        with self._noting(label, note, grows) as timing:
            for _ in _rounds(1 if once else CALL_ROUNDS):
                start = time.perf_counter()
                result = work()
                timing.seconds.append(time.perf_counter() - start)
        return result

    @contextmanager
    def _noting(self, label: str, note: str, grows: bool) -> Iterator[Timing]:
        yield (timing := self.timings.setdefault((label, note), Timing(grows)))
        say(f"  {1000 * min(timing.seconds):9,.1f} ms  {label}  {note}")


def _rounds(most: int) -> Iterator[None]:
    end = time.perf_counter() + ROUNDS_WITHIN_S
    for _ in range(most):
        yield
        if time.perf_counter() > end:
            return
