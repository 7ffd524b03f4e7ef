"""Explains each recommendation on the bus, in words and data. Pictures are drawn on demand."""

from collections.abc import Iterable

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.bus.erasures import is_erased
from mirepoix.host import Host
from mirepoix.runner.service import Handler
from mirepoix.v1.recommendation_pb2 import Recommendation, WithheldRecipe
from mirepoix_explain.recipes import explain_recipe

MAX_RECIPES = 50
"""Of a recommendation's suggestions, and of its withheld recipes. Explain answers for any."""


class ExplainingRecommendations(Handler[Recommendation]):
    """A group of its own, so that no alert queues behind it. Sightings go where the frames are."""

    subscription = Subscription((topics.RECOMMENDATIONS,), sheds=True)
    batch_size = 8

    def __init__(self, host: Host) -> None:
        self._host = host

    def handle(self, message: Recommendation, record: Record) -> Iterable[Outgoing]:
        if not is_wanted(message, self._host):
            return
        recipes: list[int | WithheldRecipe | None] = [
            *range(min(len(message.suggestions), MAX_RECIPES)),
            *([None] if message.no_suggestion and not message.suggestions else []),
            *(each for each in message.withheld[:MAX_RECIPES] if not was_seen(each)),
        ]
        for recipe in recipes:
            explanation = explain_recipe(message, recipe, self._host.clock())
            yield Outgoing(topics.EXPLANATIONS, message.kitchen, explanation)


def is_wanted(recommendation: Recommendation, host: Host) -> bool:
    kitchen = recommendation.kitchen
    stored = kitchen and recommendation.id
    return bool(stored) and not is_erased(host.bus, kitchen, recommendation.create_time)


def was_seen(withheld: WithheldRecipe) -> bool:
    return withheld.sighting.HasField("detection")
