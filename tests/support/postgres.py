"""A real PostgreSQL on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from mirepoix import paths
from mirepoix.database_settings import DatabaseSettings
from tests.support import eventually
from tests.support.broker import free_port
from tests.support.programs import SOURCES, program

PASSWORD = "s3cr@t/of:the cook"
_NOBODY = 65534


class Postgres:
    """Runs within a `with` block. After `stop`, `start` brings it back on the same port."""

    def __enter__(self):
        self.port = free_port()
        # It refuses to run as root, and another user cannot enter pytest's folders.
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._as_user = []
        self._programs = program("initdb").resolve().parent
        self.log = self._folder / "log"
        if os.geteuid() == 0:
            # Popen's own `user` needs a real fork, which gRPC's threads do not survive.
            self._as_user = f"setpriv --reuid={_NOBODY} --regid={_NOBODY} --clear-groups".split()
            os.chown(self._folder, _NOBODY, _NOBODY)
            if self._programs.is_relative_to(paths.cache().resolve()):
                # Root's cache is private too, and the package cannot be moved.
                SOURCES["initdb"].fetch(self._folder)
                self._programs = self._folder / "bin"
        (self._folder / "password").write_text(PASSWORD)
        login = ["--username=cook", "--pwfile=password", "--auth=scram-sha-256"]
        # As on most servers, the default order of text is not that of its bytes.
        text = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        made = self._run("initdb", "--pgdata=data", "--no-sync", *login, *text)
        assert made.wait(120) == 0, self.log.read_text()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def database(self):
        """The settings of a new, empty database."""
        name = f"test_{uuid.uuid4().hex[:8]}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return DatabaseSettings(url=self._url(name), password=PASSWORD)

    def connect(self, settings=None):
        url = settings.url.get_secret_value() if settings else self._url("postgres")
        return psycopg.connect(url, password=PASSWORD, autocommit=True)

    def start(self):
        # Without fsync, a commit still outlives the server's crash, though not the machine's.
        options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"]
        options += [f"port={self.port}", "max_connections=200", "shared_buffers=32MB"]
        self._process = self._run("postgres", "-D", "data", *(f"--{each}" for each in options))

        def answering():
            assert self._process.poll() is None, self.log.read_text()
            with suppress(psycopg.OperationalError), self.connect():
                return True

        eventually(answering)

    def stop(self):
        """At once, with no checkpoint, as in a crash."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait(60)

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def paused(self):
        """Its connections stay open, and nothing answers on them."""
        with self.connect() as connection:
            others = "SELECT pid FROM pg_stat_activity WHERE pid != pg_backend_pid()"
            pids = [self._process.pid, *(pid for (pid,) in connection.execute(others))]
        _signal(pids, signal.SIGSTOP)
        try:
            yield
        finally:
            _signal(pids, signal.SIGCONT)

    def _url(self, name):
        return f"postgresql://cook@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        with self.log.open("a") as log:
            command = [*self._as_user, self._programs / name, *arguments]
            return subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)


def section_of(settings):
    """The settings' `database` section."""
    return {"url": settings.url.get_secret_value(), "password": PASSWORD}


def environment_of(settings):
    return {f"MIREPOIX_DATABASE__{key.upper()}": text for key, text in section_of(settings).items()}


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
