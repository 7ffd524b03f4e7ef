"""The database. Each service owns its tables, and brings its own Alembic migrations."""

from pathlib import Path
from sqlite3 import Connection

import sqlalchemy as sql
from alembic import command, context
from alembic.config import Config
from alembic.util import CommandError

from mirepoix.errors import PreconditionError


def open_database(folder: Path, service: str, migrations: Path) -> sql.Engine:
    """Open the database in `folder`, with the service's tables brought up to date."""
    file = folder / "mirepoix.sqlite3"
    engine = sql.create_engine(sql.URL.create("sqlite", database=str(file)))

    @sql.event.listens_for(engine, "connect")
    def _let_readers_and_the_writer_overlap(connection: Connection, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")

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


def run_migrations() -> None:
    """The body of a service's `migrations/env.py`."""
    attributes = context.config.attributes
    context.configure(attributes["connection"], version_table=f"{attributes['service']}_version")
    context.run_migrations()
