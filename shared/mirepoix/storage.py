"""The database: one SQLite file in the home folder, or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from mirepoix.database_settings import DatabaseSettings
from mirepoix.errors import MirepoixError, PreconditionError, UnavailableError, needs_extra
from mirepoix.messages import MIB
from mirepoix.schemas import Schema

FILE_NAME = "mirepoix.sqlite3"
MAX_REWRITTEN_BYTES = 256 * MIB
"""Writers wait while a file is rewritten, and alerts are among them."""
SCRUB_WAIT_S = 10
BULK_S = 3600
"""For a statement of a migration, a backup or a restore."""
MIGRATING = "migrations"
"""The lock that whoever changes tables holds."""

Insert = sqlite.Insert | postgresql.Insert


class _InHand(threading.local):
    connection: sql.Connection | None = None
    after_commit: list[Callable[[], None]]


class Storage:
    """Safe to share between threads. An outage raises `UnavailableError`.

    The tables of `schema` are brought up to date: in SQLite at once, and in PostgreSQL on first
    use, so that a service can start while that is down.
    """

    def __init__(
        self, folder: Path, settings: DatabaseSettings, schema: Schema | None = None
    ) -> None:
        self._file = folder / FILE_NAME
        self._unchecked = schema
        self._in_hand = _InHand()
        self._turns = WeakValueDictionary[str, threading.Lock]()
        self._finding_turn = threading.Lock()
        self._server = None
        if settings.url:
            with needs_extra("cluster", "PostgreSQL"):
                from mirepoix.postgresql import Server

            self._server = Server(settings)
            self._engine, self.name = self._server.engine, self._server.name
            return
        self._engine = sql.create_engine(sql.URL.create("sqlite", database=str(self._file)))
        self.name = str(self._file)
        sql.event.listen(self._engine, "connect", _set_up_sqlite)
        try:
            if schema:
                self.migrate(schema)
                self._unchecked = None
        except UnavailableError as error:
            raise PreconditionError(f"cannot open {self._file}: {error}") from error

    @property
    def is_remote(self) -> bool:
        return self._server is not None

    def migrate(self, schema: Schema) -> tuple[str | None, str]:
        """Any number of processes may do so at once. Returns the revisions before and after."""
        with self._begin() as connection:
            found = schema.revision_in(connection)
            if schema.is_behind(found):
                self._lock(connection, MIGRATING)
                found = schema.revision_in(connection)
            if schema.is_behind(found):
                self._allow(connection, BULK_S)
                schema.upgrade(connection)
                return found, schema.revisions[-1]
        assert found
        if not schema.runs_on(found):
            raise PreconditionError(
                f"{self.name} was written by a later release: the {schema.service}'s tables are at "
                f"revision {found}, and this release knows up to {schema.revisions[-1]}. "
                "Run the later release, or restore a backup into an empty database"
            )
        return found, found

    @contextmanager
    def transaction(self, *locks: str, patience_s: float = 0) -> Iterator[sql.Connection]:
        """No other transaction, in any process, holds a lock of the same name meanwhile.

        One that a thread begins within another is part of it. `patience_s` is for a statement
        that may take longer than `database.timeout_s`.
        """
        in_hand = self._in_hand
        if joined := in_hand.connection:
            self._lock(joined, *locks)
            yield joined
            return
        self._check_schema()
        with self._begin() as connection:
            self._lock(connection, *locks)
            self._allow(connection, patience_s)
            in_hand.connection, in_hand.after_commit = connection, []
            try:
                yield connection
            finally:
                in_hand.connection = None
        for work in in_hand.after_commit:
            work()

    def after_commit(self, work: Callable[[], None]) -> None:
        """Of the transaction that this thread is in."""
        self._in_hand.after_commit.append(work)

    @contextmanager
    def snapshot(self) -> Iterator[sql.Connection]:
        """Reads every table as of one moment, and holds up no writer."""
        with self._begin() as connection:
            start = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ" if self._server else "BEGIN"
            connection.exec_driver_sql(start)
            self._allow(connection, BULK_S)
            yield connection

    @contextmanager
    def turn(self, name: str) -> Iterator[None]:
        """For work of several transactions, or on the bus, that replicas must do one at a time.

        On PostgreSQL it lapses after a minute, so that a paused replica does not keep it.
        """
        with self._finding_turn:
            own = self._turns.setdefault(name, threading.Lock())
        with own:
            with ExitStack() as taking:
                if self._server:
                    connection = taking.enter_context(self._begin())
                    self._lock(connection, f"turn {name}")
                    self._allow(connection, 1)
                holding = taking.pop_all()
            try:
                yield
            finally:
                with suppress(UnavailableError):  # The work is done, and the lock has gone.
                    holding.close()

    def insert(self, table: sql.TableClause) -> Insert:
        """With `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return postgresql.insert(table) if self._server else sqlite.insert(table)

    def other_users(self) -> int:
        """How many other connections Mirepoix has to PostgreSQL. SQLite cannot tell."""
        if not self._server:
            return 0
        with self.transaction() as connection:
            return self._server.other_users(connection)

    def scrub(self) -> None:
        """Make what has been deleted leave SQLite's files. Call it in no transaction."""
        if not self._server:
            scrub_file(self._file)

    def close(self) -> None:
        if self._server:
            self._server.close()
        self._engine.dispose()

    def _check_schema(self) -> None:
        if schema := self._unchecked:
            try:
                self.migrate(schema)
            except PreconditionError as error:
                # An alert must wait for a replica that can store it, and not become a dead letter.
                raise UnavailableError(str(error)) from error
            self._unchecked = None

    @contextmanager
    def _begin(self) -> Iterator[sql.Connection]:
        if self._server:
            self._server.check()
        try:
            with self._engine.begin() as connection:
                yield connection
        except sql.exc.TimeoutError as error:
            raise UnavailableError("every connection to the database is busy") from error
        except sql.exc.IntegrityError:
            raise  # It would fail again.
        except sql.exc.DBAPIError as error:
            raise self._error_for(error.orig or error) from error

    def _error_for(self, error: BaseException) -> MirepoixError:
        if self._server:
            return self._server.error_for(error)
        if isinstance(error, sqlite3.ProgrammingError | sqlite3.DataError):
            return MirepoixError(f"the database refused: {error}")
        return UnavailableError(f"the database failed: {error}")

    def _lock(self, connection: sql.Connection, *names: str) -> None:
        if self._server:
            for name in names:
                self._server.lock(connection, name)
        elif names and not connection.connection.in_transaction:
            # The whole file. Python's driver would begin only at a write, and never for DDL.
            connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _allow(self, connection: sql.Connection, patience_s: float) -> None:
        if self._server and patience_s:
            self._server.allow(connection, patience_s)


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    overlapping = "PRAGMA journal_mode = WAL"  # Readers and the writer.
    try:
        connection.execute(overlapping)
    except sqlite3.OperationalError:
        # Of two that switch a new file at once, SQLite fails one and does not make it wait.
        connection.executescript(f"BEGIN IMMEDIATE; COMMIT; {overlapping}")
    connection.execute("PRAGMA secure_delete = ON")


def scrub_file(file: Path) -> None:
    try:
        with closing(sqlite3.connect(file, SCRUB_WAIT_S, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = FULL")
            used = """
                SELECT (page_count - freelist_count) * page_size
                FROM pragma_page_count, pragma_freelist_count, pragma_page_size
            """
            # secure_delete misses the copies that a row left behind as it moved between pages.
            if connection.execute(used).fetchone()[0] <= MAX_REWRITTEN_BYTES:
                connection.execute("PRAGMA temp_store = MEMORY")
                connection.execute("VACUUM")
            # The write-ahead log holds the pages as they were.
            busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.DatabaseError as error:
        raise UnavailableError(f"deleted data may still be in {file.name}: {error}") from error
    if busy:
        raise UnavailableError(f"deleted data may still be in {file.name}: a reader is holding it")
