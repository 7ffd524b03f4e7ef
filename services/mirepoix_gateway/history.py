"""Stored alerts. Each transition is a row, and its `cursor` orders it among all the others."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy.dialects.sqlite import insert

from mirepoix.errors import UnavailableError
from mirepoix.storage import open_database
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert

METADATA = sql.MetaData()
ALERTS = sql.Table(
    "alerts",
    METADATA,
    sql.Column("cursor", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
    sql.Column("incident_id", sql.String, nullable=False),
    sql.Column("sequence", sql.Integer, nullable=False),
    sql.Column("kitchen", sql.String, nullable=False),
    sql.Column("cleared", sql.Boolean, nullable=False),
    sql.Column("message", sql.LargeBinary, nullable=False),
    sql.UniqueConstraint("incident_id", "sequence", name="alerts_transition"),
    sql.Index("alerts_by_kitchen", "kitchen", "cursor"),
    sqlite_autoincrement=True,
)

Stored = tuple[int, Alert]


class AlertHistory:
    def __init__(self, folder: Path) -> None:
        self._engine = open_database(folder, "gateway", Path(__file__).parent / "migrations")
        self._written = threading.Condition()
        self.writes = 0

    def add(self, alerts: Sequence[Alert]) -> None:
        """Store durably. A transition that is already there is skipped."""
        rows = [
            {
                "incident_id": alert.id,
                "sequence": alert.sequence,
                "kitchen": alert.kitchen,
                "cleared": alert.transition == TRANSITION_CLEARED,
                "message": alert.SerializeToString(),
            }
            for alert in alerts
        ]
        with self._transaction() as connection:
            connection.execute(insert(ALERTS).on_conflict_do_nothing(), rows)
        with self._written:
            self.writes += 1
            self._written.notify_all()

    def wait_for_write(self, writes: int, timeout_s: float) -> None:
        """Return early once this process has written since `self.writes` was `writes`."""
        with self._written:
            self._written.wait_for(lambda: self.writes != writes, timeout_s)

    def after(self, kitchen: str, cursor: int, limit: int) -> list[Stored]:
        query = _of(kitchen).where(ALERTS.c.cursor > cursor).order_by(ALERTS.c.cursor)
        return self._read(query.limit(limit))

    def before(self, kitchen: str, cursor: int, limit: int) -> list[Stored]:
        query = _of(kitchen).where(ALERTS.c.cursor < cursor).order_by(ALERTS.c.cursor.desc())
        return self._read(query.limit(limit))

    def open_incidents(self, kitchen: str) -> tuple[list[Stored], int]:
        """The latest transition of each open incident, and the cursor as of which that holds."""
        with self._transaction() as connection:
            cursor = connection.scalar(sql.select(sql.func.max(ALERTS.c.cursor))) or 0
        later = ALERTS.alias("later")
        superseded = sql.exists().where(
            later.c.incident_id == ALERTS.c.incident_id,
            later.c.sequence > ALERTS.c.sequence,
            later.c.cursor <= cursor,
        )
        query = _of(kitchen).where(ALERTS.c.cursor <= cursor, ~ALERTS.c.cleared, ~superseded)
        return self._read(query.order_by(ALERTS.c.cursor)), cursor

    def close(self) -> None:
        self._engine.dispose()

    def _read(self, query: sql.Select[int, bytes]) -> list[Stored]:
        with self._transaction() as connection:
            return [(cursor, Alert.FromString(data)) for cursor, data in connection.execute(query)]

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except sql.exc.OperationalError as error:
            raise UnavailableError(f"the database failed: {error.orig}") from error


def _of(kitchen: str) -> sql.Select[int, bytes]:
    query = sql.select(ALERTS.c.cursor, ALERTS.c.message)
    return query.where(ALERTS.c.kitchen == kitchen) if kitchen else query
