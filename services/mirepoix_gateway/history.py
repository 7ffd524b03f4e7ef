"""Stored alerts. Each transition is a row, and its `cursor` orders it among all the others."""

import threading
from collections.abc import Collection

import sqlalchemy as sql

from mirepoix.alerts import RAISING
from mirepoix.messages import timestamp
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix.v1.audit_pb2 import FalseAlarm
from mirepoix_gateway.database import (
    ALERTS,
    ALERTS_LOCK,
    ERASED_INCIDENTS,
    FALSE_ALARMS,
    INCIDENTS,
    Database,
    Scope,
    within,
)
from mirepoix_gateway.heard import Heard

PRUNED_AT_ONCE = 500

Stored = tuple[int, Alert]

_STORED = sql.select(ALERTS.c.cursor, ALERTS.c.message)


class AlertHistory:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._written = threading.Condition()
        self.writes = 0
        self.heard = Heard()
        self._add = database.insert(ALERTS).on_conflict_do_nothing().returning(ALERTS.c.cursor)
        new = database.insert(INCIDENTS)
        self._advance = new.on_conflict_do_update(
            index_elements=["id"],
            set_={name: new.excluded[name] for name in ("sequence", "cursor", "clear_time")},
            where=new.excluded.sequence > INCIDENTS.c.sequence,
        )

    def add(self, alert: Alert, now: float) -> None:
        """Store durably. A transition that is already there is skipped."""
        cleared = alert.transition == TRANSITION_CLEARED
        both = {"sequence": alert.sequence, "kitchen": alert.kitchen}
        row = {"incident_id": alert.id, "cleared": cleared, "message": alert.SerializeToString()}
        incident = {"id": alert.id, "clear_time": now if cleared else None, "inherited": False}
        with self._database.transaction(ALERTS_LOCK) as connection:
            if cursor := connection.scalar(self._add, both | row):
                connection.execute(self._advance, {**both, **incident, "cursor": cursor})
            self._database.after_commit(self.wake_watchers)

    def wake_watchers(self) -> None:
        with self._written:
            self.writes += 1
            self._written.notify_all()

    def settled(self, transitions: Collection[tuple[str, int]]) -> set[tuple[str, int]]:
        """Of some incidents' ids, each with a sequence, those that are stored or were erased."""
        names = {name for name, _ in transitions}
        own = sql.select(ALERTS.c.incident_id, ALERTS.c.sequence)
        gone = sql.select(ERASED_INCIDENTS.c.id).where(ERASED_INCIDENTS.c.drop_time.is_not(None))
        with self._database.transaction() as connection:
            stored = set(map(tuple, connection.execute(own.where(ALERTS.c.incident_id.in_(names)))))
            erased = set(connection.scalars(gone.where(ERASED_INCIDENTS.c.id.in_(names))))
        return {each for each in transitions if each in stored or each[0] in erased}

    def wait_for_write(self, writes: int, timeout_s: float) -> None:
        """Return early once this process has written since `self.writes` was `writes`."""
        with self._written:
            self._written.wait_for(lambda: self.writes != writes, timeout_s)

    def last_cursor(self) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(sql.select(sql.func.max(ALERTS.c.cursor))) or 0

    def after(self, scope: Scope, cursor: int, limit: int) -> list[Stored]:
        query = _STORED.where(within(ALERTS, scope), ALERTS.c.cursor > cursor)
        return self._read(query.order_by(ALERTS.c.cursor).limit(limit))

    def newest(self, scope: Scope, start: int, limit: int) -> list[Stored]:
        rows = self._database.newest(ALERTS, scope, start, limit)
        return [(row.cursor, Alert.FromString(row.message)) for row in rows]

    def open_incidents(
        self, scope: Scope, start: int = 0, limit: int | None = None
    ) -> list[Stored]:
        """The latest transition of each, from the cursor `start` on."""
        query = _STORED.join(INCIDENTS, INCIDENTS.c.cursor == ALERTS.c.cursor).where(
            INCIDENTS.c.clear_time.is_(None), INCIDENTS.c.cursor >= start, within(INCIDENTS, scope)
        )
        return self._read(query.order_by(INCIDENTS.c.cursor).limit(limit))

    def incident(self, alert_id: str) -> list[Alert]:
        """Its transitions, in order."""
        query = _STORED.where(ALERTS.c.incident_id == alert_id).order_by(ALERTS.c.sequence)
        return [alert for _, alert in self._read(query)]

    def label(self, latest: Alert, actor: str, now: float) -> None:
        """Call an incident a false alarm, as of its transition `latest`. The first label stays."""
        earlier = (each for each in self.incident(latest.id) if each.sequence <= latest.sequence)
        *_, raised = latest, *(each for each in earlier if each.transition in RAISING)
        label = FalseAlarm(alert=raised, actor=actor, label_time=timestamp(now))
        row = {
            "incident_id": raised.id,
            "sequence": raised.sequence,
            "kitchen": raised.kitchen,
            "message": label.SerializeToString(),
        }
        with self._database.transaction() as connection:
            connection.execute(self._database.insert(FALSE_ALARMS).on_conflict_do_nothing(), row)

    def false_alarms(self, scope: Scope, start: int, limit: int) -> list[tuple[int, FalseAlarm]]:
        rows = self._database.newest(FALSE_ALARMS, scope, start, limit)
        return [(row.cursor, FalseAlarm.FromString(row.message)) for row in rows]

    def prune(self, before: float, *, inherited: bool) -> bool:
        """Drop some whole incidents that cleared before a time. True if there may be more."""
        query = sql.select(INCIDENTS.c.id).where(INCIDENTS.c.clear_time < before)
        if not inherited:
            query = query.where(~INCIDENTS.c.inherited)
        with self._database.transaction(ALERTS_LOCK) as connection:
            if names := connection.scalars(query.limit(PRUNED_AT_ONCE)).all():
                connection.execute(ALERTS.delete().where(ALERTS.c.incident_id.in_(names)))
                connection.execute(INCIDENTS.delete().where(INCIDENTS.c.id.in_(names)))
        return len(names) == PRUNED_AT_ONCE

    def _read(self, query: sql.Select[int, bytes]) -> list[Stored]:
        with self._database.transaction() as connection:
            return [(cursor, Alert.FromString(data)) for cursor, data in connection.execute(query)]
