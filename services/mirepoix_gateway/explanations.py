"""Stored explanations: the latest of each alert's transition, and of each recommended recipe."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sql

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError
from mirepoix.messages import seconds
from mirepoix.runner.service import Handler
from mirepoix.storage import Insert
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.gateway_service_pb2 import ListExplanationsRequest
from mirepoix_gateway.database import (
    EXPLANATIONS,
    INCIDENTS,
    PICTURES_AT_ONCE,
    RECIPE_EXPLANATIONS,
    Database,
    Scope,
    within,
)
from mirepoix_gateway.erasing import Eraser


def _keeping_latest(database: Database, table: sql.Table, *key: str) -> Insert:
    new = database.insert(table)
    return new.on_conflict_do_update(
        index_elements=key,
        set_={name: new.excluded[name] for name in ("create_time", "message")},
        where=new.excluded.create_time >= table.c.create_time,
    )


class Explanations:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._of_alert = _keeping_latest(database, EXPLANATIONS, "incident_id", "sequence")
        self._of_recipe = _keeping_latest(
            database, RECIPE_EXPLANATIONS, "recommendation_id", "recipe_id", "kitchen"
        )

    def add(self, explanation: Explanation) -> None:
        row: dict[str, object] = {
            "kitchen": explanation.kitchen,
            "create_time": seconds(explanation.create_time),
            "message": explanation.SerializeToString(),
        }
        if explanation.alert_id:
            row.update(incident_id=explanation.alert_id, sequence=explanation.alert_sequence)
        else:
            row.update(
                recommendation_id=explanation.recommendation_id, recipe_id=explanation.recipe.id
            )
        with self._database.transaction() as connection:
            connection.execute(self._of_alert if explanation.alert_id else self._of_recipe, row)

    def newest(
        self, scope: Scope, request: ListExplanationsRequest, start: int, limit: int
    ) -> Iterator[tuple[int, Explanation]]:
        """From the cursor `start` backwards. Each is read when wanted, as a few fill a page."""
        if request.alert_id and request.recommendation_id:
            raise InvalidInputError("give an alert_id or a recommendation_id, not both")
        table = RECIPE_EXPLANATIONS if request.recommendation_id else EXPLANATIONS
        cursors = table.c.cursor
        query = sql.select(cursors).where(within(table, scope), cursors <= start)
        if request.alert_id:
            query = query.where(table.c.incident_id == request.alert_id)
        elif request.recommendation_id:
            query = query.where(table.c.recommendation_id == request.recommendation_id)
        with self._database.transaction() as connection:
            found = connection.scalars(query.order_by(cursors.desc()).limit(limit)).all()
        for cursor in found:
            with self._database.transaction() as connection:
                data = connection.scalar(sql.select(table.c.message).where(cursors == cursor))
            if data is not None:
                yield cursor, Explanation.FromString(data)

    def prune(self, before: float) -> bool:
        """Drop some from before a time whose incident has gone. True if there may be more."""
        kept = sql.exists().where(INCIDENTS.c.id == EXPLANATIONS.c.incident_id)
        return self._prune(EXPLANATIONS, (EXPLANATIONS.c.create_time < before) & ~kept)

    def prune_recipes(self, before: float) -> bool:
        return self._prune(RECIPE_EXPLANATIONS, RECIPE_EXPLANATIONS.c.create_time < before)

    def _prune(self, table: sql.Table, old: sql.ColumnElement[bool]) -> bool:
        return self._database.drop_some(table, old, PICTURES_AT_ONCE) == PICTURES_AT_ONCE


class StoringExplanations(Handler[Explanation]):
    """A group that sheds, so that no alert queues behind a picture.

    Recipes' have another, so that no alert's explanation queues behind them, or behind an erasure.
    """

    subscription = Subscription((topics.EXPLANATIONS,), sheds=True)

    def __init__(self, explanations: Explanations, eraser: Eraser, *, of_recipes: bool) -> None:
        self._of_recipes = of_recipes
        self._explanations = explanations
        self._eraser = eraser

    def handle(self, message: Explanation, record: Record) -> Iterable[Outgoing]:
        if bool(message.recommendation_id) != self._of_recipes:
            return ()
        if not (message.kitchen and (message.alert_id or message.recommendation_id)):
            raise InvalidInputError(
                "an explanation needs a kitchen, and an alert_id or a recommendation_id, "
                "to be stored"
            )
        with self._eraser.admitting_explanation(message) as admitted:
            if admitted:
                self._explanations.add(message)
        return ()

    def tick(self, now: float) -> Iterable[Outgoing]:
        if self._of_recipes:
            self._eraser.follow_up(now)
        return ()
