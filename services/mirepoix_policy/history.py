"""What was suggested, with its probability, and how each meal went."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import sqlalchemy as sql

from mirepoix.messages import seconds
from mirepoix.v1.recommendation_pb2 import Recommendation
from mirepoix_policy.digest import DIGEST_JSON, Digest
from mirepoix_policy.ranking import Event
from mirepoix_policy.store import CHOICES, FEEDBACK, POLICIES, Change, Store

REMEMBERED = 500
"""How many of its latest events shape a household's taste."""
KEPT_CHOICES = 5000
RETRAINED_ON = 50_000
CROWD_EVENTS = 200_000
GOOD_RATING = 4
ANSWERED_WITHIN_S = 3 * 86_400
EVERYONES_S = 120
"""How long reading every household's history may take."""


def log_choice(change: Change, made: Recommendation, log: bytes) -> None:
    home, database = change.home, change.database
    database.execute(
        sql.insert(CHOICES).values(
            id=made.id,
            kitchen=home.kitchen,
            time=seconds(made.create_time),
            recipe_id=made.suggestions[0].recipe.id if made.suggestions else "",
            probability=made.probability,
            log=log,
        )
    )
    home.choices_made += 1
    if home.choices_made > KEPT_CHOICES:
        own = CHOICES.c.kitchen == home.kitchen
        newest = sql.select(CHOICES.c.time).where(own).order_by(CHOICES.c.time.desc())
        oldest_kept = newest.offset(KEPT_CHOICES - 1).limit(1).scalar_subquery()
        database.execute(sql.delete(CHOICES).where(own, CHOICES.c.time < oldest_kept))


def noted(store: Store, kitchen: str, key: str) -> Event | None:
    same = sql.select(FEEDBACK).where(FEEDBACK.c.kitchen == kitchen, FEEDBACK.c.id == key)
    with store.transaction() as database:
        row = database.execute(same).first()
    return _event(row) if row else None


def note_feedback(change: Change, key: str, event: Event) -> None:
    kitchen, database = change.home.kitchen, change.database
    choice = (
        sql.select(CHOICES.c.id)
        .where(CHOICES.c.kitchen == kitchen, CHOICES.c.recipe_id == event.digest.id)
        .where(CHOICES.c.time > event.time - ANSWERED_WITHIN_S)
        .order_by(CHOICES.c.time.desc())
    )
    database.execute(
        sql.insert(FEEDBACK).values(
            kitchen=kitchen,
            id=key,
            time=event.time,
            choice_id=database.scalar(choice.limit(1)),
            digest=DIGEST_JSON.dump_json(event.digest).decode(),
            outcome=event.kind,
            rating=event.rating,
        )
    )


def events(store: Store, kitchen: str, limit: int | None = REMEMBERED) -> list[Event]:
    """Oldest first."""
    query = sql.select(FEEDBACK).where(FEEDBACK.c.kitchen == kitchen)
    with store.transaction() as database:
        rows = database.execute(query.order_by(FEEDBACK.c.time.desc()).limit(limit)).all()
    return [_event(row) for row in reversed(rows)]


def likes(store: Store) -> list[list[Digest]]:
    """What each household cooked or rated well, unless it has rated that badly since."""
    latest = sql.select(FEEDBACK).where(FEEDBACK.c.outcome != "skipped")
    with store.transaction(patience_s=EVERYONES_S) as database:
        rows = database.execute(latest.order_by(FEEDBACK.c.time.desc()).limit(CROWD_EVENTS)).all()
    read = cache(DIGEST_JSON.validate_json)
    liked: dict[str, dict[str, Digest]] = {}
    for row in reversed(rows):
        digest, own = read(row.digest), liked.setdefault(row.kitchen, {})
        if row.rating is None or row.rating >= GOOD_RATING:
            own[digest.id] = digest
        else:
            own.pop(digest.id, None)
    return [list(each.values()) for each in liked.values()]


def choices(store: Store, kitchen: str) -> Iterator[dict[str, Any]]:
    query = sql.select(CHOICES).where(CHOICES.c.kitchen == kitchen).order_by(CHOICES.c.time)
    with store.transaction() as database:
        return map(dict, database.execute(query).mappings().all())


def logs(store: Store) -> list[tuple[bytes, Event | None]]:
    """Every household's latest choices, oldest first, each with the last word on it."""
    latest = sql.select(CHOICES.c.id, CHOICES.c.log).order_by(CHOICES.c.time.desc())
    with store.transaction(patience_s=EVERYONES_S) as database:
        rows = database.execute(latest.limit(RETRAINED_ON)).all()
        answers = sql.select(FEEDBACK).where(FEEDBACK.c.choice_id.is_not(None))
        # A rating says more than "cooked", whichever came first.
        answers = answers.order_by(FEEDBACK.c.rating.is_not(None), FEEDBACK.c.time)
        last = {row.choice_id: row for row in database.execute(answers)}
    return [(log, _event(last[key]) if key in last else None) for key, log in reversed(rows)]


def replacement(store: Store, version: str, after: float) -> tuple[float, bytes] | None:
    """The newest retraining of those weights, if it is newer than `after`."""
    query = sql.select(POLICIES.c.time, POLICIES.c.weights).where(
        POLICIES.c.replaces == version, POLICIES.c.time > after
    )
    with store.transaction() as database:
        row = database.execute(query.order_by(POLICIES.c.time.desc()).limit(1)).first()
    return (row.time, row.weights) if row else None


def replace(store: Store, version: str, weights: bytes, now: float) -> None:
    with store.transaction() as database:
        database.execute(sql.insert(POLICIES).values(time=now, replaces=version, weights=weights))


def _event(row: sql.Row[Any]) -> Event:
    return Event(DIGEST_JSON.validate_json(row.digest), row.outcome, row.rating, row.time, row.mood)
