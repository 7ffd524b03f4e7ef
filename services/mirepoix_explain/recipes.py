"""Why a recipe was suggested or withheld, from what its recommendation carries."""

import math
from collections.abc import Sequence

from mirepoix.errors import NotFoundError
from mirepoix.messages import timestamp
from mirepoix.names import MAX_NAME
from mirepoix.v1.explanation_pb2 import ExplainedRecipe, Explanation
from mirepoix.v1.recommendation_pb2 import Recommendation, Suggestion, WithheldRecipe
from mirepoix_explain.checks import check_suggestion, check_withheld
from mirepoix_explain.wording import NOTABLE, SUGGESTION, change

MAX_NAMED = 5
"""Of a list in a sentence. The data has them all."""


def recipe_in(recommendation: Recommendation, recipe_id: str) -> int | WithheldRecipe | None:
    """A suggestion's index, or a withheld recipe. None asks why nothing was suggested."""
    if not recipe_id:
        return 0 if recommendation.suggestions else None
    for index, suggestion in enumerate(recommendation.suggestions):
        if suggestion.recipe.id == recipe_id:
            return index
    for withheld in recommendation.withheld:
        if withheld.recipe_id == recipe_id:
            return withheld
    raise NotFoundError(f"the recommendation has no recipe {recipe_id[:MAX_NAME]!r}")


def explain_recipe(
    recommendation: Recommendation, recipe: int | WithheldRecipe | None, now: float
) -> Explanation:
    """It has no picture, and attributes nothing to a sighting yet."""
    explanation = Explanation(
        kitchen=recommendation.kitchen,
        recommendation_id=recommendation.id,
        create_time=timestamp(now),
    )
    if recommendation.HasField("create_time"):
        explanation.event_time.CopyFrom(recommendation.create_time)
    if isinstance(recipe, int):
        _suggested(recommendation, recipe, explanation)
    elif recipe is None:
        explanation.sentence = _stopped(recommendation.no_suggestion or "Nothing was suggested")
    else:
        _withheld(recipe, explanation)
    return explanation


def why_withheld(recipe: ExplainedRecipe) -> str:
    seen = f" because a camera saw {recipe.seen}" if recipe.seen else ""
    reasons = f": {_listed(recipe.withheld_because)}" if recipe.withheld_because else ""
    return _stopped(f"“{recipe.name}” was withheld{seen}{reasons}")


def _withheld(withheld: WithheldRecipe, explanation: Explanation) -> None:
    check_withheld(withheld)
    explanation.recipe.CopyFrom(
        ExplainedRecipe(
            id=withheld.recipe_id,
            name=withheld.name,
            withheld_because=withheld.reasons,
            seen=withheld.sighting.label,
        )
    )
    explanation.sentence = why_withheld(explanation.recipe)
    if withheld.sighting.HasField("event_time"):
        explanation.event_time.CopyFrom(withheld.sighting.event_time)
    if withheld.HasField("sighting") and not withheld.sighting.HasField("detection"):
        explanation.missing.append("No heat map: the sighting carries no detection.")


def _suggested(recommendation: Recommendation, index: int, explanation: Explanation) -> None:
    suggestion = recommendation.suggestions[index]
    check_suggestion(suggestion)
    explanation.output = SUGGESTION
    explanation.model.CopyFrom(recommendation.policy)
    explanation.value, explanation.baseline_value = suggestion.logit, suggestion.baseline_logit
    explanation.recipe.CopyFrom(
        ExplainedRecipe(
            id=suggestion.recipe.id,
            name=suggestion.recipe.name,
            rank=index + 1,
            factors=sorted(suggestion.factors, key=lambda each: -each.shapley_value),
            not_in_pantry=suggestion.missing,
            explored=recommendation.explored and index == 0,
        )
    )
    explanation.sentence = _why_suggested(explanation.recipe)
    if miss := _unaccounted(suggestion):
        explanation.missing.append(f"The factors leave {change(miss, SUGGESTION)} unexplained.")


def _unaccounted(suggestion: Suggestion) -> float:
    due = suggestion.logit - suggestion.baseline_logit
    total = sum(each.shapley_value for each in suggestion.factors)
    return 0 if math.isclose(total, due, abs_tol=0.005) else due - total


def _why_suggested(recipe: ExplainedRecipe) -> str:
    said = [f"“{recipe.name}” is suggestion {recipe.rank}"]
    if recipe.explored:
        said.append("It was drawn at random among those allowed, to learn what you like")
    largest = max((abs(each.shapley_value) for each in recipe.factors), default=0)
    for sign, heading in (1, "For it"), (-1, "Against it"):
        clauses = [
            f"{each.fact.rstrip('.') or each.name} ({change(each.shapley_value, SUGGESTION)})"
            for each in recipe.factors[::sign]
            if sign * each.shapley_value > NOTABLE * largest
        ]
        if clauses:
            said.append(f"{heading}: {_listed(clauses)}")
    if recipe.not_in_pantry:
        said.append(f"Not in the pantry: {_listed(recipe.not_in_pantry)}")
    return " ".join(map(_stopped, said))


def _listed(items: Sequence[str]) -> str:
    more = f"; and {len(items) - MAX_NAMED} more" if len(items) > MAX_NAMED else ""
    return "; ".join(each.rstrip(".") for each in items[:MAX_NAMED]) + more


def _stopped(words: str) -> str:
    return f"{words.rstrip('.')}."
