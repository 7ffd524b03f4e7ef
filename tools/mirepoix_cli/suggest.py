"""`mirepoix suggest`, `ask`, `feedback`, `plan` and `retrain`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix.errors import InvalidInputError
from mirepoix_cli.common import Gateway, Json, Model, SettingsFile, emit, warn
from mirepoix_cli.policies import (
    Allergies,
    Avoided,
    Diets,
    Goals,
    Kitchen,
    any_policy,
    kitchen_meant,
    split,
)
from mirepoix_cli.recipes import RecipeFiles
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.v1.household_pb2 import Plan
    from mirepoix.v1.recommendation_pb2 import Recommendation

Eating = Annotated[
    list[str] | None, typer.Option(metavar="A,B", help="Which members. By default, everyone.")
]
Minutes = Annotated[float | None, typer.Option(help="The longest that cooking may take.")]


def suggest(
    recipes: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Choose from this file or folder alone."),
    ] = None,
    allergy: Allergies = None,
    diet: Diets = None,
    avoid: Avoided = None,
    have: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Foods at hand, besides the pantry.")
    ] = None,
    goal: Goals = None,
    minutes: Minutes = None,
    cuisine: Annotated[str, typer.Option(metavar="NAME", help="Such as Sichuan.")] = "",
    eating: Eating = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, max=100, help="How many.")] = 5,
    kitchen: Kitchen = "",
    model: Model = None,
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Suggest what to cook, within the household's allergies and any that you add."""
    from mirepoix.v1.household_pb2 import Needs, Wishes
    from mirepoix.v1.policy_service_pb2 import RecommendRequest
    from mirepoix_cli.recipe_report import show_suggestions
    from mirepoix_policy.checking import message_of

    needs = Needs(allergies=allergy, diets=diet, avoid=avoid, goals=split(goal))
    wishes = Wishes(
        eaters=split(eating), needs=needs, have=split(have), minutes=minutes, cuisine=cuisine
    )
    request = RecommendRequest(wishes=wishes, top=top)
    if recipes:
        request.only_from.recipes.extend(message_of(each) for _, each in RecipeFiles(recipes))
        if not request.only_from.recipes:
            raise InvalidInputError("no recipe could be read")
    with any_policy(server, settings_file, model, here=bool(recipes)) as policy:
        request.kitchen = kitchen_meant(policy, kitchen, otherwise="")
        show_suggestions(policy.Recommend(request).recommendation, as_json)


def ask(
    words: Annotated[
        list[str] | None, typer.Argument(help='Such as "something quick without dairy".')
    ] = None,
    listen: Annotated[
        bool, typer.Option("--listen", help="Print what a server answers and advises, as it does.")
    ] = False,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Ask in plain words. Words can add a restriction, and never lift one."""
    from mirepoix.v1.policy_service_pb2 import AskRequest, WatchRecommendationsRequest
    from mirepoix_cli.gateways import running_gateway

    if bool(words) == listen:
        raise typer.BadParameter("give either some words or --listen")
    if listen:
        running_gateway(server).close()
    with any_policy(server, settings_file) as policy:
        kitchen = kitchen_meant(policy, kitchen, otherwise=None if listen else "")
        if listen:
            for each in policy.WatchRecommendations(WatchRecommendationsRequest(kitchen=kitchen)):
                if each.HasField("recommendation"):
                    _say(each.recommendation, as_json)
                else:
                    note(f"Listening to {kitchen}.")
            return
        made = policy.Ask(AskRequest(kitchen=kitchen, text=" ".join(words or ()))).recommendation
    if made.intent == "presence":
        running_gateway(server).close()  # Or no guard has been told.
    _say(made, as_json)


def _say(made: "Recommendation", as_json: bool) -> None:
    names = [each.recipe.name for each in made.suggestions]
    seen = [each for each in made.withheld if each.HasField("sighting")]
    withheld = [f"{each.name} is withheld: {'; '.join(each.reasons)}." for each in seen]
    advice = [each.why for each in made.advice]
    answer = made.answer or ", ".join(names) or made.no_suggestion
    fields = {"id": made.id, "intent": made.intent, "answer": answer, "suggestions": names}
    said = " ".join(filter(None, [answer, *withheld, *advice]))
    emit(as_json, fields | {"withheld": withheld, "advice": [a.action for a in made.advice]}, said)


def feedback(
    outcome: Annotated[str, typer.Argument(help="cooked, skipped, or a rating from 1 to 5.")],
    recipe: Annotated[
        str, typer.Argument(help="Its name or id. By default, the last first suggestion.")
    ] = "",
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Say how a meal went. It changes the next suggestion."""
    from mirepoix.v1 import policy_service_pb2 as rpc

    outcomes = {"cooked": rpc.OUTCOME_COOKED, "skipped": rpc.OUTCOME_SKIPPED}
    outcomes |= dict.fromkeys("12345", rpc.OUTCOME_RATED)
    if (outcome := outcome.lower()) not in outcomes:
        raise InvalidInputError("say cooked, skipped, or a rating from 1 to 5")
    rating = int(outcome) if outcome.isdigit() else 0
    with any_policy(server, settings_file) as policy:
        request = rpc.FeedbackRequest(
            kitchen=kitchen_meant(policy, kitchen),
            recipe=recipe,
            outcome=outcomes[outcome],
            rating=rating,
        )
        noted = policy.Feedback(request)
    said = f"Noted: {noted.name}, {f'{rating} out of 5' if rating else outcome}."
    emit(as_json, {"id": noted.recipe_id, "name": noted.name}, said)


def plan(
    new: Annotated[bool, typer.Option("--new", help="Replace the saved plan.")] = False,
    days: Annotated[int | None, typer.Option(min=1, max=31, help="7 by default.")] = None,
    allergy: Allergies = None,
    diet: Diets = None,
    avoid: Avoided = None,
    goal: Goals = None,
    minutes: Minutes = None,
    eating: Eating = None,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Show the week's meals and their shopping list, making them if there are none."""
    from mirepoix.v1.household_pb2 import Needs, Wishes
    from mirepoix.v1.policy_service_pb2 import GetPlanRequest, MakePlanRequest

    needs = Needs(allergies=allergy, diets=diet, avoid=avoid, goals=split(goal))
    wishes = Wishes(eaters=split(eating), needs=needs, minutes=minutes)
    with any_policy(server, settings_file) as policy:
        kitchen = kitchen_meant(policy, kitchen)
        saved = policy.GetPlan(GetPlanRequest(kitchen=kitchen)).plan
        if new or not saved.meals:
            saved = policy.MakePlan(
                MakePlanRequest(kitchen=kitchen, wishes=wishes, days=days or 0)
            ).plan
        elif days or wishes != Wishes(needs=Needs()):
            raise InvalidInputError("there is a saved plan. To replace it, add --new")
    _show_plan(saved, as_json)


def _show_plan(saved: "Plan", as_json: bool) -> None:
    from mirepoix_policy.plans import only_for

    for change in [*only_for(saved), *saved.changes]:
        warn(change)
    for meal in saved.meals:
        fields = {"date": meal.date, "id": meal.recipe_id, "name": meal.name, "why": meal.why}
        whose = {"only_for": list(saved.wishes.eaters) or None}
        emit(as_json, fields | whose, f"{meal.date}  {meal.name or 'Nothing'}. {meal.why}")
    if saved.shopping and not as_json:
        emit(as_json, {}, "\nShopping")
    for item in saved.shopping:
        bought = {"buy": item.name, "lines": list(item.lines)}
        emit(as_json, bought, f"  {item.name}: {'; '.join(item.lines)}")


def retrain(
    server: Gateway = None, as_json: Json = False, settings_file: SettingsFile = None
) -> None:
    """Learn from the logged choices. The policy changes only if it is estimated to be better."""
    from mirepoix.v1.policy_service_pb2 import RetrainRequest

    # In this process, so that the guard's server is not kept busy. It picks up the result.
    with any_policy(server, settings_file, here=True) as policy:
        result = policy.Retrain(RetrainRequest())
    emit(as_json, {"replaced": result.replaced, "verdict": result.verdict}, result.verdict)
