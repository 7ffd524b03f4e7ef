"""The gateway's tables."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from mirepoix.database_settings import DatabaseSettings
from mirepoix.schemas import INT64, NAME, Schema
from mirepoix.storage import Storage

PICTURES_AT_ONCE = 50
"""Few, as each row may hold a picture, and alerts wait for the database meanwhile."""

ALERTS_LOCK = "alerts"
"""Held to write alerts. So cursors commit in order, and a watcher that has seen one has seen all
before it."""
_SQLITE = DatabaseSettings()

METADATA = sql.MetaData()

ALERTS = sql.Table(
    "alerts",
    METADATA,
    sql.Column("cursor", INT64, primary_key=True),
    sql.Column("incident_id", NAME, nullable=False),
    sql.Column("sequence", INT64, nullable=False),
    sql.Column("kitchen", NAME, nullable=False),
    sql.Column("cleared", sql.Boolean, nullable=False),
    sql.Column("message", sql.LargeBinary, nullable=False),
    sql.UniqueConstraint("incident_id", "sequence", name="alerts_transition"),
    sql.Index("alerts_by_kitchen", "kitchen", "cursor"),
    sqlite_autoincrement=True,
)
INCIDENTS = sql.Table(
    "incidents",
    METADATA,
    sql.Column("id", NAME, primary_key=True),
    sql.Column("kitchen", NAME, nullable=False),
    sql.Column("sequence", INT64, nullable=False, doc="Of its latest transition."),
    sql.Column("cursor", sql.BigInteger, nullable=False, doc="Of its latest transition."),
    sql.Column("clear_time", sql.Double, doc="Null while it is open."),
    sql.Column("inherited", sql.Boolean, nullable=False, doc="Stored before retention existed."),
    sql.Index("incidents_by_clear_time", "clear_time", "cursor"),
    sql.Index("incidents_by_kitchen", "kitchen"),
)
ERASED_INCIDENTS = sql.Table(
    "erased_incidents",
    METADATA,
    sql.Column("id", NAME, primary_key=True),
    sql.Column("drop_time", sql.Double, doc="Null until it has cleared, and been dropped."),
    sql.Index("erased_incidents_by_time", "drop_time"),
)
ERASED_KITCHENS = sql.Table(
    "erased_kitchens",
    METADATA,
    sql.Column("kitchen", NAME, primary_key=True),
    sql.Column("erase_time", sql.Double, nullable=False),
)
FALSE_ALARMS = sql.Table(
    "false_alarms",
    METADATA,
    sql.Column("cursor", INT64, primary_key=True),
    sql.Column("incident_id", NAME, nullable=False),
    sql.Column("sequence", INT64, nullable=False),
    sql.Column("kitchen", NAME, nullable=False),
    sql.Column("message", sql.LargeBinary, nullable=False),
    sql.UniqueConstraint("incident_id", "sequence", name="false_alarms_transition"),
    sql.Index("false_alarms_by_kitchen", "kitchen", "cursor"),
    sqlite_autoincrement=True,
)
EXPLANATIONS = sql.Table(
    "explanations",
    METADATA,
    sql.Column("cursor", INT64, primary_key=True),
    sql.Column("incident_id", NAME, nullable=False),
    sql.Column("sequence", INT64, nullable=False),
    sql.Column("kitchen", NAME, nullable=False),
    sql.Column("create_time", sql.Double, nullable=False),
    sql.Column("message", sql.LargeBinary, nullable=False),
    sql.UniqueConstraint("incident_id", "sequence", name="explanations_transition"),
    sql.Index("explanations_by_kitchen", "kitchen", "cursor"),
    sql.Index("explanations_by_time", "create_time", "incident_id"),
    sqlite_autoincrement=True,
)
RECIPE_EXPLANATIONS = sql.Table(
    "recipe_explanations",
    METADATA,
    sql.Column("cursor", INT64, primary_key=True),
    sql.Column("recommendation_id", sql.String, nullable=False),
    sql.Column("recipe_id", sql.String, nullable=False),
    sql.Column("kitchen", NAME, nullable=False),
    sql.Column("create_time", sql.Double, nullable=False),
    sql.Column("message", sql.LargeBinary, nullable=False),
    sql.UniqueConstraint(
        "recommendation_id", "recipe_id", "kitchen", name="recipe_explanations_recipe"
    ),
    sql.Index("recipe_explanations_by_kitchen", "kitchen", "cursor"),
    sql.Index("recipe_explanations_by_time", "create_time"),
    sqlite_autoincrement=True,
)
AUDIT = sql.Table(
    "audit",
    METADATA,
    sql.Column("cursor", INT64, primary_key=True),
    sql.Column("key", NAME, nullable=False, doc="Its request, or its alert's transition."),
    sql.Column("time", sql.Double, nullable=False),
    sql.Column("actor", sql.String, nullable=False),
    sql.Column("action", sql.String, nullable=False),
    sql.Column("kitchen", NAME, nullable=False),
    sql.Column("subject", sql.String, nullable=False),
    sql.Column("changes", sql.JSON, nullable=False),
    sql.Column("applied", sql.Boolean, nullable=False),
    sql.Index("audit_by_kitchen", "kitchen", "cursor"),
    sql.Index("audit_by_key", "key"),
    sql.Index("audit_by_time", "time"),
    sqlite_autoincrement=True,
)

Scope = frozenset[str] | None
"""Some kitchens, or None for all."""


class Database(Storage):
    def __init__(self, folder: Path, settings: DatabaseSettings = _SQLITE) -> None:
        super().__init__(folder, settings, Schema("gateway", Path(__file__).parent / "migrations"))

    def newest(self, table: sql.Table, scope: Scope, start: int, limit: int) -> list[Any]:
        """Rows from the cursor `start` backwards."""
        query = table.select().where(within(table, scope), table.c.cursor <= start)
        with self.transaction() as connection:
            return list(connection.execute(query.order_by(table.c.cursor.desc()).limit(limit)))

    def oldest(self, table: sql.Table, kitchen: str) -> Iterator[Any]:
        """All of a kitchen's rows. No transaction is held while they are used."""
        query = table.select().where(table.c.kitchen == kitchen).order_by(table.c.cursor)
        after = 0
        while True:
            with self.transaction() as connection:
                page = query.where(table.c.cursor > after).limit(PICTURES_AT_ONCE)
                rows = connection.execute(page).all()
            if not rows:
                return
            yield from rows
            after = rows[-1].cursor

    def drop_some(self, table: sql.Table, which: sql.ColumnElement[bool], limit: int) -> int:
        """Returns how many."""
        [key] = table.primary_key
        some = sql.select(key).where(which).limit(limit)
        with self.transaction() as connection:
            return connection.execute(table.delete().where(key.in_(some))).rowcount


class _NamesIn(FunctionElement[str]):
    """The items of a JSON list, as a table."""

    name = "names_in"
    inherit_cache = True


@compiles(_NamesIn)
def _names_in(function: _NamesIn, compiler: SQLCompiler, **options: Any) -> str:
    names = compiler.process(function.clauses, **options)
    if compiler.dialect.name == "sqlite":
        return f"json_each({names})"
    return f"json_array_elements_text(CAST({names} AS json))"


def within(table: sql.Table, scope: Scope) -> sql.ColumnElement[bool]:
    if scope is None:
        return sql.true()
    if len(scope) == 1:
        return table.c.kitchen == next(iter(scope))
    # As one parameter, since a token may have more kitchens than a query may have parameters.
    names = _NamesIn(json.dumps(list(scope))).table_valued("value")
    return table.c.kitchen.in_(sql.select(names.c.value))
