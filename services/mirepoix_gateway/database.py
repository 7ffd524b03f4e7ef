"""The gateway's tables."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from mirepoix.errors import UnavailableError
from mirepoix.storage import open_database, scrub

PICTURES_AT_ONCE = 50
"""Few, as each row may hold a picture, and alerts wait for the database meanwhile."""

METADATA = sql.MetaData()
_CURSOR = sql.BigInteger().with_variant(sql.Integer, "sqlite")

ALERTS = sql.Table(
    "alerts",
    METADATA,
    sql.Column("cursor", _CURSOR, primary_key=True),
    sql.Column("incident_id", sql.String, nullable=False),
    sql.Column("sequence", sql.Integer, nullable=False),
    sql.Column("kitchen", sql.String, nullable=False),
    sql.Column("cleared", sql.Boolean, nullable=False),
    sql.Column("message", sql.LargeBinary, nullable=False),
    sql.UniqueConstraint("incident_id", "sequence", name="alerts_transition"),
    sql.Index("alerts_by_kitchen", "kitchen", "cursor"),
    sqlite_autoincrement=True,
)
INCIDENTS = sql.Table(
    "incidents",
    METADATA,
    sql.Column("id", sql.String, primary_key=True),
    sql.Column("kitchen", sql.String, nullable=False),
    sql.Column("sequence", sql.Integer, nullable=False, doc="Of its latest transition."),
    sql.Column("cursor", sql.BigInteger, nullable=False, doc="Of its latest transition."),
    sql.Column("clear_time", sql.Double, doc="Null while it is open."),
    sql.Column("inherited", sql.Boolean, nullable=False, doc="Stored before retention existed."),
    sql.Index("incidents_by_clear_time", "clear_time", "cursor"),
    sql.Index("incidents_by_kitchen", "kitchen"),
)
ERASED_INCIDENTS = sql.Table(
    "erased_incidents",
    METADATA,
    sql.Column("id", sql.String, primary_key=True),
    sql.Column("drop_time", sql.Double, doc="Null until it has cleared, and been dropped."),
    sql.Index("erased_incidents_by_time", "drop_time"),
)
FALSE_ALARMS = sql.Table(
    "false_alarms",
    METADATA,
    sql.Column("cursor", _CURSOR, primary_key=True),
    sql.Column("incident_id", sql.String, nullable=False),
    sql.Column("sequence", sql.Integer, nullable=False),
    sql.Column("kitchen", sql.String, nullable=False),
    sql.Column("message", sql.LargeBinary, nullable=False),
    sql.UniqueConstraint("incident_id", "sequence", name="false_alarms_transition"),
    sql.Index("false_alarms_by_kitchen", "kitchen", "cursor"),
    sqlite_autoincrement=True,
)
EXPLANATIONS = sql.Table(
    "explanations",
    METADATA,
    sql.Column("cursor", _CURSOR, primary_key=True),
    sql.Column("incident_id", sql.String, nullable=False),
    sql.Column("sequence", sql.Integer, nullable=False),
    sql.Column("kitchen", sql.String, nullable=False),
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
    sql.Column("cursor", _CURSOR, primary_key=True),
    sql.Column("recommendation_id", sql.String, nullable=False),
    sql.Column("recipe_id", sql.String, nullable=False),
    sql.Column("kitchen", sql.String, nullable=False),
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
    sql.Column("cursor", _CURSOR, primary_key=True),
    sql.Column("key", sql.String, nullable=False, doc="Its request, or its alert's transition."),
    sql.Column("time", sql.Double, nullable=False),
    sql.Column("actor", sql.String, nullable=False),
    sql.Column("action", sql.String, nullable=False),
    sql.Column("kitchen", sql.String, nullable=False),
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


class Database:
    def __init__(self, folder: Path) -> None:
        self._engine = open_database(folder, "gateway", Path(__file__).parent / "migrations")

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except sql.exc.OperationalError as error:
            raise UnavailableError(f"the database failed: {error.orig}") from error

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

    def scrub(self) -> None:
        scrub(self._engine)

    def close(self) -> None:
        self._engine.dispose()


def within(table: sql.Table, scope: Scope) -> sql.ColumnElement[bool]:
    if scope is None:
        return sql.true()
    if len(scope) == 1:
        return table.c.kitchen == next(iter(scope))
    # As one parameter, since a token may have more kitchens than a query may have parameters.
    names = sql.func.json_each(json.dumps(list(scope))).table_valued("value")
    return table.c.kitchen.in_(sql.select(names.c.value))
