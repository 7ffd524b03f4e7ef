"""The database. Each service owns its tables, and brings its own Alembic migrations."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sql
from alembic import command, context
from alembic.config import Config
from alembic.util import CommandError

from mirepoix.errors import PreconditionError, UnavailableError
from mirepoix.messages import MIB

MAX_REWRITTEN_BYTES = 256 * MIB
"""Writers wait while a file is rewritten, and alerts are among them."""
SCRUB_WAIT_S = 10


def open_database(folder: Path, service: str, migrations: Path) -> sql.Engine:
    """Open the database in `folder`, with the service's tables brought up to date."""
    file = folder / "mirepoix.sqlite3"
    engine = sql.create_engine(sql.URL.create("sqlite", database=str(file)))

    @sql.event.listens_for(engine, "connect")
    def _set_up(connection: sqlite3.Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")  # Readers and the writer overlap.
        connection.execute("PRAGMA secure_delete = ON")

    config = Config(attributes={"service": service})
    config.set_main_option("script_location", str(migrations).replace("%", "%%"))
    try:
        with engine.begin() as connection:
            # Python's driver starts no transaction for DDL, so a crash would leave half a schema.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except sql.exc.DatabaseError as error:
        raise PreconditionError(f"cannot open {file}: {error.orig}") from error
    except CommandError as error:
        raise PreconditionError(f"{file} was written by a later release: {error}") from error
    return engine


def scrub(engine: sql.Engine) -> None:
    """Make what has been deleted leave the files. Call it after the commit, in no transaction."""
    scrub_file(Path(engine.url.database or ""))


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


def run_migrations() -> None:
    """The body of a service's `migrations/env.py`."""
    attributes = context.config.attributes
    context.configure(attributes["connection"], version_table=f"{attributes['service']}_version")
    context.run_migrations()
