"""On the bus: what cameras see, and what is said in the kitchen."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date

import numpy as np
from cachetools import TTLCache

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import UnavailableError
from mirepoix.messages import seconds, timestamp
from mirepoix.names import name_key
from mirepoix.runner.service import Handler
from mirepoix.v1.command_pb2 import AllergenSeen, Command
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.detection_pb2 import Detection, Finding, Label
from mirepoix.v1.embedding_pb2 import MODALITY_VISION
from mirepoix.v1.household_pb2 import Wishes
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.recommendation_pb2 import Recommendation, Sighting, WithheldRecipe
from mirepoix_policy.answers import Exchange
from mirepoix_policy.choosing import HELD_S, Scene, begun, held_at, recommend
from mirepoix_policy.cook import MAX_SCENES, Cook
from mirepoix_policy.home import Home
from mirepoix_policy.households import eating_now, table_of
from mirepoix_policy.ingredients import read_line
from mirepoix_policy.shelf import NO_RECIPES, starter_foods

ALLERGEN_SCORE = 0.3
"""Lower than the pantry's, as labels share one probability and a miss costs more."""
PANTRY_SCORE = 0.5
REPEAT_S = 60
ADVICE_S = 10
FOLLOW_S = 5


class Listening(Handler[Observation]):
    subscription = Subscription((topics.OBSERVATIONS_TEXT,), sheds=True)

    def __init__(self, cook: Callable[[], Cook]) -> None:
        self._cook = cook
        self._followed_time = 0.0

    def handle(self, message: Observation, record: Record) -> Iterable[Outgoing]:
        if message.late:
            return
        cook, kitchen = self._cook(), message.kitchen
        home = cook.store.find(kitchen)
        exchange = Exchange(
            cook, home or Home(), message.text, spoken=bool(message.parent_id), key=message.id
        )
        yield from exchange.commands(kitchen, message.source)
        # Most of what a microphone hears is not meant for us.
        if home and not (message.parent_id and exchange.intent.name == "none"):
            yield Outgoing(topics.RECOMMENDATIONS, kitchen, exchange.answer())

    def tick(self, now: float) -> Iterable[Outgoing]:
        if abs(now - self._followed_time) >= FOLLOW_S:
            self._followed_time = now
            with suppress(UnavailableError):
                self._cook().follow_erasures()
                self._cook().crowds.refresh(now)
        return ()


class Looking(Handler[Detection]):
    subscription = Subscription((topics.DETECTIONS,), sheds=True)

    def __init__(self, cook: Callable[[], Cook], clock: Callable[[], float]) -> None:
        self._cook, self._clock = cook, clock
        self._seen = TTLCache[tuple[str, str], bool](10 * MAX_SCENES, REPEAT_S, clock)
        self._in_view = TTLCache[tuple[str, str], bool](MAX_SCENES, 10 * REPEAT_S, clock)
        self._asked = TTLCache[str, bool](MAX_SCENES, ADVICE_S, clock)
        self._advised = TTLCache[str, set[str]](MAX_SCENES, 10 * REPEAT_S, clock)

    def handle(self, message: Detection, record: Record) -> Iterable[Outgoing]:
        kitchen = message.context.kitchen
        for finding in message.findings:
            embedding = message.context.inputs[finding.input_index].embedding
            if embedding.modality != MODALITY_VISION or embedding.late:
                continue
            for label in finding.labels:
                is_food = label.kind in ("ingredient", "dish") and label.score >= ALLERGEN_SCORE
                if is_food and (kitchen, label.name) not in self._seen:
                    namings = (
                        each for each in message.namings if each.labels[0].name == label.name
                    )
                    others = [name for each in namings for name in each.other_names]
                    yield from self._food_seen(
                        _sighting(message, finding, label), label.kind, others
                    )
                    self._seen[kitchen, label.name] = True
        if message.situations:
            yield from self._advice(kitchen, _scene(message))

    def _food_seen(
        self, sighting: Sighting, kind: str, other_names: list[str]
    ) -> Iterator[Outgoing]:
        cook, now, kitchen = self._cook(), self._clock(), sighting.detection.context.kitchen
        if not (home := cook.store.find(kitchen)):
            return
        table = table_of(home.household, eating_now(home.household, now))
        allergies = set(table.restrictions.allergies)
        if now < seconds(home.last.create_time) + HELD_S:  # It may have been for a guest.
            allergies.update(home.last.allergies)
        foods = [
            each.food.contains for each in read_line(name_key(sighting.label), table.taught).foods
        ]
        if kind == "dish":
            names = map(name_key, (sighting.label, *other_names))
            foods += filter(None, map(starter_foods().get, names))
        allergens = sorted(allergies & set().union(*foods))
        if not allergens:
            if foods and kind == "ingredient" and sighting.score >= PANTRY_SCORE:
                with cook.store.changing(kitchen) as change:
                    cook.larder(change.home).propose([sighting.label])
            return

        seen = f"A camera saw what looks like {sighting.label}"
        embedding = sighting.detection.context.inputs[0].embedding
        for key in allergens:
            name = key.removeprefix("taught:")
            command = Command(
                id=f"seen:{name}:{embedding.observation_id}:{embedding.offset_s}",
                kitchen=kitchen,
                actor="policy",
                issue_time=timestamp(now),
                allergen_seen=AllergenSeen(
                    allergen=name,
                    reason=f"{seen}, and someone at the table is allergic to {name}.",
                    detection=sighting.detection,
                ),
            )
            yield Outgoing(topics.COMMANDS, kitchen, command)

        stayed = (kitchen, sighting.label) in self._in_view
        self._in_view[kitchen, sighting.label] = True
        reason = f"{sighting.label} seen while it was under way, and may have touched it"
        with cook.store.changing(kitchen) as change:
            held = {each.recipe_id: each for each in held_at(change.home, now)}
            under_way = _under_way(change.home, now, cook.time(kitchen).date())
            new = [
                WithheldRecipe(recipe_id=key, name=name, reasons=[reason], sighting=sighting)
                for key, name in under_way.items()
                if key not in held
            ]
            # Food left in view must not withhold each meal that is suggested in place of the last.
            if stayed and any(each.sighting.label == sighting.label for each in held.values()):
                return
            change.home.held = Recommendation(withheld=[*held.values(), *new])
        if new:
            made = begun(kitchen, now)
            made.withheld.extend(new)
            made.withheld_count = len(new)
            made.no_suggestion = f"{seen}. Ask again for another meal."
            yield Outgoing(topics.RECOMMENDATIONS, kitchen, made)

    def _advice(self, kitchen: str, scene: Scene) -> Iterator[Outgoing]:
        cook = self._cook()
        cook.see(kitchen, scene)
        if kitchen in self._asked:
            return
        self._asked[kitchen] = True
        if not (home := cook.store.find(kitchen)):
            return
        meal = cook.meal(home, Wishes(), NO_RECIPES)
        made, _ = recommend(meal, meal.safe, cook.ranker(), meal.occasion((), scene), top=0)
        actions = {each.action for each in made.advice}
        if actions - self._advised.get(kitchen, set()):
            self._advised[kitchen] = actions
            yield Outgoing(topics.RECOMMENDATIONS, kitchen, made)


def _under_way(home: Home, now: float, today: date) -> dict[str, str]:
    """The id and name of what was just suggested, and of today's planned meal."""
    meals = {
        each.recipe_id: each.name for each in home.plan.meals if each.date == today.isoformat()
    }
    if now < seconds(home.last.create_time) + HELD_S:
        meals |= {each.recipe.id: each.recipe.name for each in home.last.suggestions[:1]}
    return {key: name for key, name in meals.items() if key}


def _sighting(detection: Detection, finding: Finding, label: Label) -> Sighting:
    whole = detection.context
    seen = whole.inputs[finding.input_index]
    context = Context(kitchen=whole.kitchen, event_time=whole.event_time, inputs=[seen])
    return Sighting(
        label=label.name,
        score=label.score,
        event_time=seen.embedding.event_time,
        detection=Detection(context=context, findings=[Finding(head=finding.head, labels=[label])]),
    )


def _scene(detection: Detection) -> Scene:
    """With several cameras, the worst of what any shows."""
    situation: dict[str, float] = {}
    for each in detection.situations:
        for prefix, labels in (("hazard", each.hazards), ("activity", each.activities)):
            for label in labels:
                name = f"{prefix}:{label.name}"
                situation[name] = max(situation.get(name, 0), label.score)
    vector = detection.context.fused[detection.situations[0].fused_index].vector
    return Scene(np.frombuffer(vector, "<f4"), situation)
