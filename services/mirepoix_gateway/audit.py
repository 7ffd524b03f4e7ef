"""Who did what. An entry is written before its action, so that no action goes unrecorded."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sql

from mirepoix.alerts import RAISING
from mirepoix.messages import seconds, timestamp
from mirepoix.v1.alert_pb2 import TRANSITION_ACKNOWLEDGED, TRANSITION_SNOOZED, Alert
from mirepoix.v1.audit_pb2 import AuditEntry, Change
from mirepoix_gateway.database import AUDIT, Database, Scope

PRUNED_AT_ONCE = 5000
# An incident that was called false stays so in the transition of a later, plain acknowledgement.
_ASKED_AS = {"false-alarm": ["false-alarm", "acknowledge"]}


class Action(NamedTuple):
    action: str
    kitchen: str
    subject: str = ""
    old: Mapping[str, Any] = {}
    new: Mapping[str, Any] = {}


class Audit:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database = database
        self._clock = clock

    def turn(self, name: str) -> AbstractContextManager[None]:
        """Around checking a change and making it, so that no replica makes another in between."""
        return self._database.turn(name)

    def intend(self, actor: str, actions: Sequence[Action]) -> str:
        """Record actions that are yet to take effect. Returns their key."""
        key = str(uuid.uuid4())
        if rows := [self._row(key, actor, action, applied=False) for action in actions]:
            with self._database.transaction() as connection:
                connection.execute(AUDIT.insert(), rows)
        return key

    @contextmanager
    def recording(self, actor: str, actions: Sequence[Action]) -> Iterator[None]:
        """Around the block that makes the actions take effect."""
        key = self.intend(actor, actions)
        yield
        with self._database.transaction() as connection:
            connection.execute(AUDIT.update().where(AUDIT.c.key == key).values(applied=True))

    def note(self, actor: str, action: Action) -> None:
        """Record an action that nothing else has to carry out."""
        row = self._row(str(uuid.uuid4()), actor, action, applied=True)
        with self._database.transaction() as connection:
            connection.execute(AUDIT.insert(), row)

    def witness(self, alert: Alert) -> None:
        """Note that the guard has obeyed someone, whether they asked here or by another way."""
        if not (action := _action_in(alert)):
            return
        key = f"{alert.id}/{alert.sequence}"
        asked = sql.select(sql.func.max(AUDIT.c.cursor)).where(
            AUDIT.c.kitchen == alert.kitchen,
            AUDIT.c.actor == alert.actor,
            AUDIT.c.action.in_(_ASKED_AS.get(action.action, [action.action])),
            AUDIT.c.subject.in_([alert.id, ""]),
            ~AUDIT.c.applied,
        )
        with self._database.transaction() as connection:
            if connection.scalar(sql.select(AUDIT.c.cursor).where(AUDIT.c.key == key)):
                return
            if cursor := connection.scalar(asked):
                entry = AUDIT.update().where(AUDIT.c.cursor == cursor)
                connection.execute(entry.values(key=key, subject=alert.id, applied=True))
            else:
                row = self._row(key, alert.actor, action, applied=True)
                connection.execute(AUDIT.insert(), row | {"time": seconds(alert.event_time)})

    def newest(self, scope: Scope, start: int, limit: int) -> list[tuple[int, AuditEntry]]:
        return [
            (row.cursor, entry_in(row)) for row in self._database.newest(AUDIT, scope, start, limit)
        ]

    def prune(self, before: float) -> bool:
        """Drop some entries from before a time. True if there may be more."""
        dropped = self._database.drop_some(AUDIT, AUDIT.c.time < before, PRUNED_AT_ONCE)
        return dropped == PRUNED_AT_ONCE

    def _row(self, key: str, actor: str, action: Action, *, applied: bool) -> dict[str, Any]:
        return {
            "key": key,
            "time": self._clock(),
            "actor": actor,
            "action": action.action,
            "kitchen": action.kitchen,
            "subject": action.subject,
            "changes": list(_changes(action.old, action.new)),
            "applied": applied,
        }


def _action_in(alert: Alert) -> Action | None:
    if alert.transition == TRANSITION_ACKNOWLEDGED:
        name = "false-alarm" if alert.false_alarm else "acknowledge"
        return Action(name, alert.kitchen, alert.id)
    if alert.transition == TRANSITION_SNOOZED:
        duration_s = round(seconds(alert.snooze_end_time) - seconds(alert.event_time))
        return Action("snooze", alert.kitchen, alert.id, new={"duration_s": duration_s})
    if alert.kind == "drill" and alert.transition in RAISING:
        return Action("drill", alert.kitchen, alert.id)
    return None


def _changes(old: Mapping[str, Any], new: Mapping[str, Any], path: str = "") -> Iterator[Any]:
    """Each key whose value differs, with both values. Sections are compared key by key."""
    for key in sorted({*old, *new}):
        before, after = old.get(key), new.get(key)
        if all(isinstance(each, dict | None) for each in (before, after)):
            yield from _changes(before or {}, after or {}, f"{path}{key}.")
        elif before != after:
            yield path + key, before, after


def entry_in(row: Any) -> AuditEntry:
    def text(value: object) -> str:
        return "" if value is None else json.dumps(value, ensure_ascii=False)

    return AuditEntry(
        action_time=timestamp(row.time),
        actor=row.actor,
        action=row.action,
        kitchen=row.kitchen,
        subject=row.subject,
        changes=[
            Change(key=key, old_value=text(old), new_value=text(new))
            for key, old, new in row.changes
        ],
        applied=row.applied,
    )
