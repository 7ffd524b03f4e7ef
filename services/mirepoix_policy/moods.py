"""On the bus: how a kitchen sounds after a meal. Only one number is kept for each meal."""

from collections.abc import Callable, Iterable

import sqlalchemy as sql

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError
from mirepoix.kitchens import Kitchens
from mirepoix.messages import seconds
from mirepoix.runner.service import Handler
from mirepoix.v1.emotion_pb2 import Mood
from mirepoix_policy.store import FEEDBACK, Store

AFTER_MEAL_S = 2 * 3600
STEP = 0.25
"""Each remark moves the meal's mood this share of the way to its own, so no one remark decides."""


class NotingMoods(Handler[Mood]):
    subscription = Subscription((topics.MOODS,), sheds=True)

    def __init__(self, store: Callable[[], Store], kitchens: Kitchens) -> None:
        self._store, self._kitchens = store, kitchens

    def handle(self, message: Mood, record: Record) -> Iterable[Outgoing]:
        if not -1 <= message.valence <= 1:
            raise InvalidInputError("a mood's valence is from -1 to 1")
        if self._kitchens.get(message.kitchen).emotion:
            note_mood(self._store(), message.kitchen, message.valence, seconds(message.event_time))
        return ()


def note_mood(store: Store, kitchen: str, valence: float, time: float) -> None:
    """On the meal that was last cooked, if that was lately. A repeat does nothing."""
    row = FEEDBACK.c
    meal = (
        sql.select(row.id)
        .where(row.kitchen == kitchen, row.outcome == "cooked")
        .where(row.time.between(time - AFTER_MEAL_S, time))
        .order_by(row.time.desc())
        .limit(1)
    )
    with store.transaction() as database:
        if (key := database.scalar(meal)) is None:
            return
        database.execute(
            sql.update(FEEDBACK)
            .where(row.kitchen == kitchen, row.id == key)
            .where(sql.func.coalesce(row.mood_time, 0.0) < time)
            .values(
                mood=sql.func.coalesce(row.mood, 0.0) * (1 - STEP) + STEP * valence, mood_time=time
            )
        )
