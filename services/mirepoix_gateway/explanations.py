"""Stored explanations: the latest of each alert's transition, kept for as long as the alert is."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sql
from sqlalchemy.dialects.sqlite import insert

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError
from mirepoix.messages import seconds
from mirepoix.runner.service import Handler
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_gateway.database import EXPLANATIONS, INCIDENTS, Database, Scope, within

PRUNED_AT_ONCE = 50
"""Few, as each holds a picture and alerts wait for the database meanwhile."""

_NEW = insert(EXPLANATIONS)
_KEEP_LATEST = _NEW.on_conflict_do_update(
    index_elements=["incident_id", "sequence"],
    set_={name: _NEW.excluded[name] for name in ("create_time", "message")},
    where=_NEW.excluded.create_time >= EXPLANATIONS.c.create_time,
)


class Explanations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, explanation: Explanation) -> None:
        row = {
            "incident_id": explanation.alert_id,
            "sequence": explanation.alert_sequence,
            "kitchen": explanation.kitchen,
            "create_time": seconds(explanation.create_time),
            "message": explanation.SerializeToString(),
        }
        with self._database.transaction() as connection:
            connection.execute(_KEEP_LATEST, row)

    def newest(
        self, scope: Scope, alert_id: str, start: int, limit: int
    ) -> Iterator[tuple[int, Explanation]]:
        """From the cursor `start` backwards. Each is read when wanted, as a few fill a page."""
        cursors = EXPLANATIONS.c.cursor
        query = sql.select(cursors).where(within(EXPLANATIONS, scope), cursors <= start)
        if alert_id:
            query = query.where(EXPLANATIONS.c.incident_id == alert_id)
        with self._database.transaction() as connection:
            found = connection.scalars(query.order_by(cursors.desc()).limit(limit)).all()
        for cursor in found:
            with self._database.transaction() as connection:
                data = connection.scalar(
                    sql.select(EXPLANATIONS.c.message).where(cursors == cursor)
                )
            if data is not None:
                yield cursor, Explanation.FromString(data)

    def prune(self, before: float) -> bool:
        """Drop some from before a time whose incident has gone. True if there may be more."""
        kept = sql.exists().where(INCIDENTS.c.id == EXPLANATIONS.c.incident_id)
        gone = sql.select(EXPLANATIONS.c.cursor).where(EXPLANATIONS.c.create_time < before, ~kept)
        drop = EXPLANATIONS.delete().where(EXPLANATIONS.c.cursor.in_(gone.limit(PRUNED_AT_ONCE)))
        with self._database.transaction() as connection:
            return connection.execute(drop).rowcount == PRUNED_AT_ONCE


class StoringExplanations(Handler[Explanation]):
    """A group of its own, which sheds, so that no alert queues behind a picture."""

    subscription = Subscription((topics.EXPLANATIONS,), sheds=True)

    def __init__(self, explanations: Explanations) -> None:
        self._explanations = explanations

    def handle(self, message: Explanation, record: Record) -> Iterable[Outgoing]:
        if not (message.kitchen and message.alert_id):
            raise InvalidInputError("an explanation needs a kitchen and an alert_id to be stored")
        self._explanations.add(message)
        return ()
