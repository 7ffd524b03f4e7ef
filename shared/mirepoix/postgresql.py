"""Connections to PostgreSQL that never wait for long, whichever end has died or paused."""

import threading
from contextlib import suppress
from functools import partial
from typing import Any

import psycopg
import sqlalchemy as sql
from psycopg.conninfo import conninfo_to_dict

from mirepoix.database_settings import DatabaseSettings
from mirepoix.errors import InvalidInputError, MirepoixError, PreconditionError, UnavailableError

APPLICATION = "mirepoix"
PROBE_S = 0.5
MAX_IDLE_S = 60
"""How long even a patient transaction may hold its locks and do nothing."""

# Through pg_settings, as transaction_timeout is new in PostgreSQL 17.
_SET = """
    SELECT set_config(name, wanted, %s) FROM pg_settings
    JOIN unnest(%s::text[], %s::text[]) AS given (name, wanted) USING (name)
"""
_OTHERS = sql.text("""
    SELECT count(*) FROM pg_stat_activity WHERE pid != pg_backend_pid()
    AND datname = current_database() AND application_name = current_setting('application_name')
""")
_LOCK = sql.text("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))")


class _Connection(psycopg.Connection[Any]):
    """A paused server's kernel still acknowledges packets, so no timeout of TCP's ends a wait."""

    patience_s: float
    server: "Server"

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        try:
            return super().wait(gen, interval, timeout or self.patience_s)
        except psycopg.errors._WaitTimeout:
            self.pgconn.finish()
            self.server.lost(cause := f"no answer within {self.patience_s:g} s")
            raise psycopg.OperationalError(cause) from None

    def limit(self, *, local: bool, **seconds: float) -> None:
        milliseconds = [f"{each * 1000:.0f}" for each in seconds.values()]
        self.execute(_SET, (local, list(seconds), milliseconds))


class Server:
    """Once it is found to be down, calls fail at once, and a thread looks out for its return."""

    def __init__(self, settings: DatabaseSettings) -> None:
        self._timeout_s = settings.timeout_s
        self._options = _options_in(settings)
        self.name = f"PostgreSQL at {self._options.get('host', 'its local socket')}"
        self._outage = ""
        self._noting = threading.Lock()
        self._closing = threading.Event()
        self.engine = sql.create_engine(
            "postgresql+psycopg://",
            creator=self._connect_if_up,
            pool_size=settings.connections,
            max_overflow=0,
            pool_timeout=settings.timeout_s,
            # Or each idle connection would fail one call after a restart.
            pool_pre_ping=True,
            # An error must not copy a household's data into the log.
            hide_parameters=True,
            # Our locks count on each statement seeing what was committed before it.
            isolation_level="READ COMMITTED",
        )
        sql.event.listen(self.engine, "checkin", partial(_be_impatient, settings.timeout_s))

    def check(self) -> None:
        if outage := self._outage:
            raise UnavailableError(outage)

    def lost(self, cause: str) -> UnavailableError:
        message = f"{self.name} cannot be reached: {cause}"
        with self._noting:
            if not self._outage:
                threading.Thread(target=self._probe, name="postgresql", daemon=True).start()
            self._outage = message
        return UnavailableError(message)

    def lock(self, connection: sql.Connection, name: str) -> None:
        connection.execute(_LOCK, {"name": f"{APPLICATION} {name}"})

    def allow(self, connection: sql.Connection, patience_s: float) -> None:
        """Let the rest of a transaction take longer. It still waits only briefly for a lock."""
        own = connection.connection.driver_connection
        assert isinstance(own, _Connection)
        own.limit(
            local=True,
            statement_timeout=patience_s,
            transaction_timeout=0,
            tcp_user_timeout=MAX_IDLE_S,
            idle_in_transaction_session_timeout=MAX_IDLE_S,
        )
        own.patience_s = patience_s + self._timeout_s

    def other_users(self, connection: sql.Connection) -> int:
        return int(connection.execute(_OTHERS).scalar_one())

    def error_for(self, error: BaseException) -> MirepoixError:
        """All is an outage but bad data, as a handler would make any other error a dead letter."""
        cause = _first_line(error)
        too_big = (getattr(error, "sqlstate", None) or "").startswith("54")
        if too_big or isinstance(error, psycopg.DataError):
            return InvalidInputError(f"PostgreSQL cannot hold that: {cause}")
        return UnavailableError(f"{self.name} failed: {cause}")

    def close(self) -> None:
        self._closing.set()

    def _connect_if_up(self) -> _Connection:
        self.check()  # The pool may just have waited in vain on an old connection.
        return self._connect_or_note()

    def _connect_or_note(self) -> _Connection:
        try:
            return self._connect()
        except psycopg.Error as error:
            raise self.lost(_first_line(error)) from None

    def _connect(self) -> _Connection:
        timeout_s = self._timeout_s
        connection = _Connection.connect(**self._options)
        connection.server, connection.patience_s = self, timeout_s
        if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
            connection.close()
            raise psycopg.OperationalError(f"its encoding is {encoding}, and must be UTF8")
        connection.limit(
            local=False,
            # The server gives up first, so that a slow statement is not taken for an outage.
            lock_timeout=0.6 * timeout_s,
            statement_timeout=0.8 * timeout_s,
            # These free the locks of a replica that is paused or cut off.
            idle_in_transaction_session_timeout=2 * timeout_s,
            tcp_user_timeout=2 * timeout_s,
            transaction_timeout=6 * timeout_s,
        )
        connection.commit()
        return connection

    def _probe(self) -> None:
        while not self._closing.wait(PROBE_S):
            with suppress(UnavailableError):
                self._connect_or_note().close()
                with self._noting:
                    self._outage = ""
                return


def _be_impatient(timeout_s: float, connection: _Connection | None, _: object) -> None:
    if connection:
        connection.patience_s = timeout_s


def _options_in(settings: DatabaseSettings) -> dict[str, Any]:
    # libpq's own errors quote the URL, and it reads part of a password as the host or the name.
    unreadable = PreconditionError(
        "setting database.url: write it as postgresql://USER@HOST:PORT/NAME, with only libpq's "
        "options, and put the password in database.password"
    )
    try:
        given = conninfo_to_dict(settings.url.get_secret_value())
    except (psycopg.Error, UnicodeError):
        raise unreadable from None
    if any("@" in str(given.get(part)) for part in ("host", "port", "dbname")):
        raise unreadable
    if password := settings.password.get_secret_value():
        given["password"] = password
    defaults = {"connect_timeout": round(settings.timeout_s), "application_name": APPLICATION}
    return {**defaults, **given, "client_encoding": "UTF8"}


def _first_line(error: BaseException) -> str:
    """The others may quote a row."""
    return str(error).partition("\n")[0]
