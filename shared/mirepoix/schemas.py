"""Each service owns its tables, and brings its own Alembic migrations.

A revision such as "0004.1" only adds to "0004", so code that knows "0004" still runs on it. That is
what lets old and new replicas overlap. Any other change takes the next whole number.
"""

import threading
from functools import cached_property
from pathlib import Path

import sqlalchemy as sql
from alembic import command, context
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

INT64 = sql.BigInteger().with_variant(sql.Integer, "sqlite")
"""SQLite's INTEGER is as wide, and is the only type that it will number rows with."""
NAME = sql.String().with_variant(sql.String(collation="C"), "postgresql")
"""Sorts by code point in either database, as Python does, so that pages neither skip nor repeat."""

# Alembic keeps the migration in hand in a global.
_ALEMBIC = threading.Lock()


class Schema:
    def __init__(self, service: str, migrations: Path) -> None:
        self.service = service
        self.version_table = f"{service}_version"
        self._migrations = migrations

    @cached_property
    def revisions(self) -> list[str]:
        """Oldest first."""
        scripts = ScriptDirectory(self._migrations).walk_revisions()
        return [each.revision for each in scripts][::-1]

    def revision_in(self, connection: sql.Connection) -> str | None:
        options = {"version_table": self.version_table}
        return MigrationContext.configure(connection, opts=options).get_current_revision()

    def is_behind(self, revision: str | None) -> bool:
        return revision is None or revision in self.revisions[:-1]

    def runs_on(self, revision: str) -> bool:
        return revision.partition(".")[0] == self.revisions[-1].partition(".")[0]

    def upgrade(self, connection: sql.Connection, revision: str = "head") -> None:
        config = Config(attributes={"connection": connection, "table": self.version_table})
        config.set_main_option("script_location", str(self._migrations).replace("%", "%%"))
        with _ALEMBIC:
            command.upgrade(config, revision)

    def tables_at(self, revision: str) -> list[str]:
        """Found by a dry run, as the real database may hold other people's tables too."""
        with sql.create_engine("sqlite://", poolclass=sql.NullPool).begin() as scratch:
            self.upgrade(scratch, revision)
            return sorted(set(sql.inspect(scratch).get_table_names()) - {self.version_table})


def run_migrations() -> None:
    """The body of a service's `migrations/env.py`."""
    attributes = context.config.attributes
    context.configure(attributes["connection"], version_table=attributes["table"])
    context.run_migrations()
