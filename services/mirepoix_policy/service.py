"""The policy, on gRPC and on the bus."""

from collections.abc import Iterator
from contextlib import closing

import structlog
from pydantic import Field

from mirepoix import paging
from mirepoix.access import ADMINISTER, READ, SEND, needs
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError, MirepoixError
from mirepoix.host import Host
from mirepoix.names import check_name, check_text
from mirepoix.options import Options
from mirepoix.runner.call import Call
from mirepoix.runner.service import Service
from mirepoix.v1 import policy_service_pb2 as rpc
from mirepoix.v1.household_pb2 import Pantry, Wishes
from mirepoix.v1.recipe_pb2 import RecipeSource, UnreadableRecipe
from mirepoix.v1.recommendation_pb2 import Recommendation
from mirepoix_policy.answers import Exchange
from mirepoix_policy.checking import checked, outcomes_in
from mirepoix_policy.cook import Cook, Kind
from mirepoix_policy.exporting import files_of
from mirepoix_policy.formats import Unreadable
from mirepoix_policy.home import Home
from mirepoix_policy.households import taught_in
from mirepoix_policy.listing import described
from mirepoix_policy.moods import NotingMoods
from mirepoix_policy.needs import check_names
from mirepoix_policy.pantry import keys_of
from mirepoix_policy.ranking import RankingSettings
from mirepoix_policy.recipe import Recipe
from mirepoix_policy.shelf import NO_RECIPES
from mirepoix_policy.watching import Listening, Looking

log = structlog.get_logger()

DEFAULT_TOP = 5
MAX_TOP = 100
DEFAULT_DAYS = 7
MAX_DAYS = 31
MAX_UNREADABLE = 1000
WATCH_WAIT_S = 1
_OUTCOMES: dict[int, Kind] = {
    rpc.OUTCOME_COOKED: "cooked",
    rpc.OUTCOME_SKIPPED: "skipped",
    rpc.OUTCOME_RATED: "rated",
}


class PolicyService(Service):
    class Settings(Options):
        ranking: RankingSettings = Field(RankingSettings(), description="Reward and exploration.")

    contract = rpc.DESCRIPTOR.services_by_name["PolicyService"]
    parallel_calls = 2
    _cook: Cook

    def __init__(self, settings: Settings, host: Host) -> None:
        self._settings, self._host = settings, host
        self.handlers = {
            "policy-detections": Looking(lambda: self._cook, host.clock),
            "policy-words": Listening(lambda: self._cook),
            "policy-moods": NotingMoods(lambda: self._cook.store, host.kitchens),
        }

    def load(self) -> None:
        self._cook = Cook(self._host, self._settings.ranking)

    def close(self) -> None:
        if hasattr(self, "_cook"):
            self._cook.store.close()

    @needs(READ)
    def recommend(self, request: rpc.RecommendRequest, call: Call) -> rpc.RecommendResponse:
        kitchen = _kitchen(request.kitchen, call, required=False)
        if request.top > MAX_TOP:
            raise InvalidInputError(f"top is at most {MAX_TOP}")
        only_from, unreadable = None, list[UnreadableRecipe]()
        if request.HasField("only_from"):
            found, unreadable = _read(request.only_from, call)
            only_from = [recipe for _, recipe in found]
        made = self._cook.suggest(kitchen, request.wishes, request.top or DEFAULT_TOP, only_from)
        self._publish(made)
        return rpc.RecommendResponse(recommendation=made, unreadable=unreadable)

    @needs(SEND)
    def feedback(self, request: rpc.FeedbackRequest, call: Call) -> rpc.FeedbackResponse:
        kitchen = _kitchen(request.kitchen, call)
        check_name("id", request.id)
        if not (outcome := _OUTCOMES.get(request.outcome)):
            raise InvalidInputError("the outcome must be cooked, skipped or rated")
        if request.rating not in (range(1, 6) if outcome == "rated" else [0]):
            raise InvalidInputError("a rating is from 1 to 5, and goes with the outcome rated")
        digest = self._cook.feedback(
            kitchen, request.recipe, outcome, request.rating or None, request.id
        )
        return rpc.FeedbackResponse(recipe_id=digest.id, name=digest.name)

    @needs(READ, SEND)
    def ask(self, request: rpc.AskRequest, call: Call) -> rpc.AskResponse:
        kitchen = _kitchen(request.kitchen, call, required=False)
        check_text(request.text)
        check_name("id", request.id)
        home = self._cook.store.find(kitchen)
        exchange = Exchange(
            self._cook, home or Home(), request.text, spoken=request.spoken, key=request.id
        )
        if commands := exchange.commands(kitchen, call.caller.actor("")):
            self._host.bus.publish(commands)
        elif not home:
            self._cook.home(kitchen)  # A mistyped kitchen must not be answered as nobody's.
        made = exchange.answer()
        self._publish(made)
        return rpc.AskResponse(recommendation=made)

    @needs(READ)
    def watch_recommendations(
        self, request: rpc.WatchRecommendationsRequest, call: Call
    ) -> Iterator[rpc.WatchRecommendationsResponse]:
        kitchen = self._cook.home(_kitchen(request.kitchen, call)).kitchen
        with closing(self._host.bus.tap([topics.RECOMMENDATIONS], kitchen)) as tap:
            yield rpc.WatchRecommendationsResponse()
            while True:
                call.check()
                for record in tap.drain(WATCH_WAIT_S):
                    made = Recommendation.FromString(record.value)
                    yield rpc.WatchRecommendationsResponse(recommendation=made)

    @needs(READ)
    def check_recipes(
        self, request: rpc.CheckRecipesRequest, call: Call
    ) -> rpc.CheckRecipesResponse:
        home = self._cook.home(_kitchen(request.kitchen, call, required=False))
        table = self._cook.meal(home, Wishes(needs=request.needs), NO_RECIPES).table
        found, unreadable = _read(request.source, call)
        response, size_bytes = rpc.CheckRecipesResponse(unreadable=unreadable), 0
        for file, recipe in found:
            each = checked(recipe, table.restrictions, table.taught)
            each.file = file
            if (size_bytes := size_bytes + each.ByteSize()) > paging.MAX_PAGE_BYTES:
                raise InvalidInputError(
                    f"the answer is too big; send at most {len(response.recipes):,} at once"
                )
            response.recipes.append(each)
        return response

    @needs(ADMINISTER)
    def import_recipes(
        self, request: rpc.ImportRecipesRequest, call: Call
    ) -> rpc.ImportRecipesResponse:
        kitchen = _kitchen(request.kitchen, call)
        found, unreadable = _read(request.source, call)
        imported = self._cook.library.add(kitchen, [recipe for _, recipe in found], call.check)
        return rpc.ImportRecipesResponse(
            added_count=imported.added,
            duplicate_count=len(found) - imported.added,
            unknown_count=imported.unknown,
            unreadable=unreadable,
        )

    @needs(READ)
    def list_recipes(self, request: rpc.ListRecipesRequest, call: Call) -> rpc.ListRecipesResponse:
        home = self._cook.home(_kitchen(request.kitchen, call, required=False))
        check_name("matching", request.matching)
        meal = self._cook.meal(home, Wishes())
        ids = sorted(
            each.id
            for each in meal.shelf.matching(request.matching)
            if each.id >= request.page_token
            and not (request.only_withheld and meal.safe[meal.shelf.rows[each.id]])
        )
        recipes, token = paging.page(request, ((each, meal.checked(each)) for each in ids))
        return rpc.ListRecipesResponse(recipes=recipes, next_page_token=token)

    @needs(ADMINISTER)
    def delete_recipes(
        self, request: rpc.DeleteRecipesRequest, call: Call
    ) -> rpc.DeleteRecipesResponse:
        home = self._cook.home(_kitchen(request.kitchen, call))
        check_names("recipes", request.recipes)
        shelf = self._cook.shelf(home)
        self._cook.library.remove(home.kitchen, [shelf.one(each).id for each in request.recipes])
        return rpc.DeleteRecipesResponse()

    @needs()
    def list_households(
        self, request: rpc.ListHouseholdsRequest, call: Call
    ) -> rpc.ListHouseholdsResponse:
        kitchens = list(filter(call.caller.has, self._cook.store.kitchens(request.page_token)))
        size = paging.size_of(request)
        return rpc.ListHouseholdsResponse(
            kitchens=kitchens[:size], next_page_token=next(iter(kitchens[size:]), "")
        )

    @needs(READ)
    def get_household(
        self, request: rpc.GetHouseholdRequest, call: Call
    ) -> rpc.GetHouseholdResponse:
        home = self._cook.home(_kitchen(request.kitchen, call))
        pantry = Pantry(items=self._cook.larder(home).items())
        return rpc.GetHouseholdResponse(household=home.household, pantry=pantry)

    @needs(ADMINISTER)
    def apply_household(
        self, request: rpc.ApplyHouseholdRequest, call: Call
    ) -> rpc.ApplyHouseholdResponse:
        _kitchen(request.household.kitchen, call)
        changes = self._cook.apply(request.household, lift=request.lift)
        return rpc.ApplyHouseholdResponse(household=request.household, plan_changes=changes)

    @needs(ADMINISTER)
    def export_household(
        self, request: rpc.ExportHouseholdRequest, call: Call
    ) -> Iterator[rpc.ExportHouseholdResponse]:
        for file, content in files_of(self._cook, _kitchen(request.kitchen, call)):
            call.check()
            yield rpc.ExportHouseholdResponse(file=file, content=content)

    @needs(ADMINISTER)
    def delete_household(
        self, request: rpc.DeleteHouseholdRequest, call: Call
    ) -> rpc.DeleteHouseholdResponse:
        existed = self._cook.store.find(kitchen := _kitchen(request.kitchen, call)) is not None
        self._cook.erase(kitchen)
        return rpc.DeleteHouseholdResponse(existed=existed)

    @needs(READ, SEND)
    def update_pantry(
        self, request: rpc.UpdatePantryRequest, call: Call
    ) -> rpc.UpdatePantryResponse:
        kitchen = _kitchen(request.kitchen, call)
        home = self._cook.stock(kitchen, request.add, request.remove, request.out)
        taught, names = taught_in(home.household), [*request.out, *(e.name for e in request.add)]
        return rpc.UpdatePantryResponse(
            pantry=home.pantry, unknown=[name for name in names if not keys_of(name, taught)]
        )

    @needs(READ, SEND)
    def make_plan(self, request: rpc.MakePlanRequest, call: Call) -> rpc.MakePlanResponse:
        kitchen = _kitchen(request.kitchen, call)
        if request.days > MAX_DAYS:
            raise InvalidInputError(f"a plan has at most {MAX_DAYS} days")
        plan = self._cook.make_plan(kitchen, request.wishes, request.days or DEFAULT_DAYS)
        return rpc.MakePlanResponse(plan=plan)

    @needs(READ)
    def get_plan(self, request: rpc.GetPlanRequest, call: Call) -> rpc.GetPlanResponse:
        return rpc.GetPlanResponse(plan=self._cook.plan(_kitchen(request.kitchen, call))[0])

    @needs(READ)
    def list_policies(
        self, request: rpc.ListPoliciesRequest, call: Call
    ) -> rpc.ListPoliciesResponse:
        version = self._cook.ranker().model.version
        return rpc.ListPoliciesResponse(models=[described(self._host.weights, version)])

    def retrain(self, request: rpc.RetrainRequest, call: Call) -> rpc.RetrainResponse:
        replaced, verdict = self._cook.retrain()
        return rpc.RetrainResponse(replaced=replaced, verdict=verdict)

    def _publish(self, made: Recommendation) -> None:
        if not made.kitchen:
            return
        try:
            self._host.bus.publish([Outgoing(topics.RECOMMENDATIONS, made.kitchen, made)])
        except MirepoixError as error:  # The caller has its answer all the same.
            log.warning("cannot publish a recommendation", cause=str(error))


def _kitchen(name: str, call: Call, *, required: bool = True) -> str:
    check_name("kitchen", name, required=required)
    call.caller.check_kitchens(name)
    return name


def _read(
    source: RecipeSource, call: Call
) -> tuple[list[tuple[str, Recipe]], list[UnreadableRecipe]]:
    found, unreadable = [], list[UnreadableRecipe]()
    for file, outcome in outcomes_in(source):
        call.check()
        if not isinstance(outcome, Unreadable):
            found.append((file, outcome))
        elif len(unreadable) < MAX_UNREADABLE:
            unreadable.append(UnreadableRecipe(file=file, cause=str(outcome)))
    return found, unreadable
