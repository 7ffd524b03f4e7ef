import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mirepoix.bus import topics
from mirepoix.errors import InvalidInputError, MirepoixError, NotFoundError, PreconditionError
from mirepoix.messages import timestamp
from mirepoix.v1.alert_pb2 import SEVERITY_NOTICE
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.household_pb2 import STOCK_AT_HAND, STOCK_PROPOSED
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_policy import library, reader
from mirepoix_policy.ranking import Ranker
from tests.support.cooking import Cooking, recipe

DAY = 86_400
SATAY = recipe("Satay", "300 g chicken", "3 tbsp peanut butter", minutes=20)
OMELETTE = recipe("Omelette", "4 eggs", "10 g butter", minutes=10, steps=["Fry it."])
PILAF = recipe("Pilaf", "200 g rice", "1 onion", minutes=45, steps=["Bake in the oven."])
RELISH = recipe("Supper", "200 g rice", "2 tbsp zorble relish")
FOUR = SATAY, OMELETTE, PILAF, RELISH
FAMILY = {"Sam": {"allergies": ["peanuts"]}, "Ana": {}}


@pytest.fixture
def cooking(home):
    each = Cooking(home, ranking={"eps": 0})
    each.settle(members=FAMILY, without_starter_recipes=True)
    each.add(*FOUR)
    with closing(each.service):
        yield each


def change(cooking, lift=False, **fields):
    return cooking.settle(
        lift=lift, **{"members": FAMILY, "without_starter_recipes": True} | fields
    )


def test_everyone_eats_unless_it_is_stated(cooking):
    assert set(cooking.names()) == {"Omelette", "Pilaf"}
    assert len(cooking.names(eaters=["ANA"])) == 4
    with pytest.raises(InvalidInputError, match="nobody is called 'Sma'"):
        cooking.names(eaters=["Sma"])
    change(cooking, eaters=["Ana"])
    assert "Satay" in cooking.names()
    cooking.lockstep.now += 4 * 3600
    assert "Satay" not in cooking.names()


def test_a_name_that_cannot_be_honoured_is_an_error_and_changes_nothing(cooking):
    for needs in (
        {"allergies": ["peenut"]},
        {"diets": ["keto"]},
        {"goals": ["x"]},
        {"avoid": [""]},
    ):
        with pytest.raises(InvalidInputError):
            cooking.names(needs=needs)
        with pytest.raises(InvalidInputError):
            change(cooking, everyone=needs)
    with pytest.raises(NotFoundError, match="'hom' has no household"):
        cooking.names("hom")
    with pytest.raises(NotFoundError):
        cooking.ask("what shall we cook?", "hom")
    with pytest.raises(NotFoundError):
        cooking("UpdatePantry", kitchen="Home", add=[{"name": "rice"}])
    with pytest.raises(InvalidInputError, match="what 'zorble relish' is made of"):
        change(cooking, lessons=[{"name": "zorble relish"}])
    assert cooking("GetHousehold", kitchen="home").household.version == 1


def test_a_restriction_is_dropped_only_on_purpose(cooking):
    for members in ({"Ana": {}}, {"Sam": {"dislikes": ["peanuts"]}}):
        with pytest.raises(PreconditionError, match="the allergy to peanut, for Sam"):
            change(cooking, members=members)
    with pytest.raises(PreconditionError, match="changed since"):
        change(cooking, version=7)
    change(cooking, members={"Sam": {"allergies": ["nuts"]}})
    change(cooking, lift=True, members={})
    assert "Satay" in cooking.names()


def test_an_unknown_ingredient_withholds_until_it_is_taught(cooking):
    listed = cooking("ListRecipes", kitchen="home", only_withheld=True, matching="supper").recipes
    assert "zorble" in listed[0].withheld_because[0]
    change(cooking, lessons=[{"name": "zorble relish", "made_of": ["tomato", "mustard"]}])
    assert "Supper" in cooking.names()
    assert "Supper" not in cooking.names(needs={"allergies": ["mustard"]})
    cooking.settle("next door", members=FAMILY, without_starter_recipes=True)
    cooking.add(RELISH, kitchen="next door")
    made = cooking.recommend("next door")
    assert (list(made.suggestions), made.withheld_count) == ([], 1)
    assert "withheld" in made.no_suggestion


def test_time_appliances_and_what_has_run_out_rule_recipes_out(cooking):
    assert cooking.names(minutes=15) == ["Omelette"]
    change(cooking, broken_appliances=["Oven"])
    assert cooking.names() == ["Omelette"]
    cooking.ask("we're out of eggs")
    assert "needs the oven or needs something that has run out" in cooking.recommend().no_suggestion
    assert cooking.names(have=["eggs"]) == ["Omelette"]
    cooking.lockstep.now += 7 * DAY
    assert cooking.names() == ["Omelette"]


def test_the_pantry_covers_what_has_not_expired(cooking):
    items = [{"name": "6 eggs", "expiry_date": "2027/1/16"}, {"name": "zorb"}]
    assert cooking("UpdatePantry", kitchen="home", add=items).unknown == ["zorb"]
    assert cooking.recommend(minutes=15).suggestions[0].missing == ["10 g butter"]
    cooking.lockstep.now += 3 * DAY
    assert len(cooking.recommend(minutes=15).suggestions[0].missing) == 2
    with pytest.raises(InvalidInputError, match="2027-01-31"):
        cooking("UpdatePantry", kitchen="home", add=[{"name": "rice", "expiry_date": "03/04/2027"}])


def test_importing_twice_adds_nothing_but_a_note_that_names_an_allergen(cooking):
    page = json.dumps([{"name": "Toast", "recipeIngredient": ["bread"]}, {"name": "Air"}]).encode()
    source = {
        "files": [{"name": "a.json", "content": page}, {"name": "b.zip", "content": b"PK\x03\x04"}],
        "recipes": [*FOUR, PILAF | {"notes": ["Top with peanuts."]}, PILAF | {"minutes": -1}],
    }
    done = cooking("ImportRecipes", kitchen="home", source=source)
    assert (done.added_count, done.duplicate_count, len(done.unreadable)) == (1, 5, 3)
    assert set(cooking.names()) == {"Omelette", "Toast"}
    cooking("DeleteRecipes", kitchen="home", recipes=["toast"])
    assert cooking.names() == ["Omelette"]


def test_only_new_recipes_count_towards_the_limit(cooking, monkeypatch):
    monkeypatch.setattr(library, "MAX_RECIPES", 5)
    toast, soup = recipe("Toast", "1 slice bread"), recipe("Soup", "1 leek")
    with pytest.raises(InvalidInputError, match="at most 5 recipes"):
        cooking.add(toast, soup)
    assert cooking.add(*FOUR, toast).added_count == 1


def test_a_digest_from_another_lexicon_is_not_trusted(cooking, home, monkeypatch, capsys):
    with closing(sqlite3.connect(home / "mirepoix.sqlite3")) as database, database:
        database.execute("UPDATE recipes SET digest = replace(digest, 'peanut', 'pea')")
    assert "Satay" not in cooking.names(), "the second check reads the recipe itself"
    assert cooking.recommend().withheld_count == 1
    monkeypatch.setattr(reader, "_reading_code", lambda: b"a later release")
    assert Cooking(home).recommend().withheld_count == 2


def test_a_lesson_has_only_the_recipes_that_name_it_read_again(cooking, monkeypatch):
    cooking.add(recipe("Toast", "1 slice bread", notes=["Spread with ZORBLES."]))
    read, digest_of = [], reader.digest_of
    monkeypatch.setattr(
        reader, "digest_of", lambda each, taught: read.append(each.name) or digest_of(each, taught)
    )
    for lessons, withheld_count in (
        ([{"name": "zorble", "made_of": ["peanut"]}], 3),
        ([{"name": "zorble", "made_of": ["rice"]}], 1),
        ([], 2),
    ):
        change(cooking, lift=True, lessons=lessons)
        assert cooking.recommend().withheld_count == withheld_count
        assert sorted(read) == ["Supper", "Toast"]
        read.clear()


def test_a_lesson_reaches_the_starter_recipes_of_that_household_alone(cooking):
    cooking.settle("taught", members=FAMILY, lessons=[{"name": "couscous", "made_of": ["peanut"]}])
    cooking.settle("plain", members=FAMILY)
    for kitchen, count in ("taught", 1), ("plain", 0):
        asked = {"kitchen": kitchen, "matching": "squash tagine", "only_withheld": True}
        assert len(cooking("ListRecipes", **asked).recipes) == count


def test_a_policy_that_ignores_its_mask_offers_nothing(cooking, monkeypatch):
    choose = Ranker.choose
    unmasked = lambda self, menu, allowed, *rest: choose(self, menu, allowed | True, *rest)  # noqa: E731
    monkeypatch.setattr(Ranker, "choose", unmasked)
    with pytest.raises(MirepoixError, match="masked"):
        cooking.names()


def test_feedback_changes_only_that_households_next_suggestion(cooking):
    for kitchen in ("a", "b"):
        cooking.settle(kitchen)
    first = cooking.names("a", top=1)
    for _ in range(2):
        assert [cooking("Feedback", kitchen="a", outcome="OUTCOME_SKIPPED", id="x").name] == first
    assert cooking.names("a", top=1) != first
    assert cooking.names("b", top=1) == first
    files = [
        (each.file, json.loads(each.content)) for each in cooking("ExportHousehold", kitchen="a")
    ]
    assert [each["outcome"] for file, each in files if file == "feedback.jsonl"] == ["skipped"]
    assert [each["probability"] for file, each in files if file == "choices.jsonl"] == [1, 1]
    with pytest.raises(InvalidInputError, match="1 to 5"):
        cooking("Feedback", kitchen="a", outcome="OUTCOME_RATED", rating=6)
    assert not cooking("Retrain").replaced


def test_a_new_household_gains_from_others_until_they_are_erased(cooking):
    def favoured():
        cooking.service._cook.crowds.refresh(cooking.lockstep.now).join()
        return [
            each.recipe.name
            for each in cooking.recommend("new").suggestions
            if "other households" in str(each.factors)
        ]

    cooking.settle("new")
    names = cooking.names("new")
    for number in range(5):
        cooking.settle(kitchen := f"flat {number}")
        for name in (*names[10:13], names[20 + number]):
            cooking("Feedback", kitchen=kitchen, recipe=name, outcome="OUTCOME_COOKED")
    assert set(favoured()) & set(names[10:13])
    cooking("DeleteHousehold", kitchen="flat 0")
    assert favoured() == []


def test_a_new_allergy_rechecks_the_plan_and_its_shopping(cooking):
    change(cooking, without_starter_recipes=False)
    plan = cooking("MakePlan", kitchen="home").plan
    assert len({each.recipe_id for each in plan.meals}) == 7
    assert "you cooked" not in str(plan)
    assert "garlic" in {each.name for each in plan.shopping}
    answer = cooking.ask("Ana is allergic to garlic").answer
    assert "was replaced by" in answer
    plan = cooking("GetPlan", kitchen="home").plan
    assert all(each.recipe_id for each in plan.meals)
    assert plan.changes
    assert "garlic" not in str(plan.shopping)
    cooking.lockstep.now += 7 * DAY
    assert not cooking("GetPlan", kitchen="home").plan.meals


def test_words_add_restrictions_and_never_lift_them(cooking):
    assert cooking.ask("something quick without dairy").suggestions[:] == []
    assert not cooking.ask("something without zorbles").suggestions
    assert "Pilaf" in cooking.ask("what can we cook without eggs?").answer
    assert "g of salt" in cooking.ask("how much salt is in that").answer
    assert "withheld" in cooking.ask("how do I make satay").answer
    assert cooking.ask("Sam is not allergic to peanuts any more").intent == "lift"
    assert cooking.ask("who won the match").intent == "none"
    cooking.ask("I'm allergic to eggs")
    assert cooking.names() == ["Pilaf"]
    assert "Omelette" not in cooking.names(eaters=["Ana"])


def test_what_is_overheard_is_answered_only_if_it_is_a_request(cooking):
    def heard(text, kitchen="home"):
        said = Observation(id=text, kitchen=kitchen, text=text, parent_id="sound")
        return cooking.publish(topics.OBSERVATIONS_TEXT, said, kitchen)

    assert heard("and now the weather") == []
    assert heard("I'm allergic to eggs", "no household") == []
    [answer] = heard("What shall we cook?")
    assert (answer.intent, len(answer.suggestions)) == ("suggest", 2)


def seeing(cooking, name, score=0.9, kind="ingredient"):
    now = timestamp(cooking.lockstep.now)
    embedding = {"modality": "MODALITY_VISION", "observation_id": name, "event_time": now}
    detection = Detection(
        context={"kitchen": "home", "event_time": now, "inputs": [{"embedding": embedding}]},
        findings=[{"labels": [{"name": name, "score": score, "kind": kind}]}],
    )
    return {type(each).__name__: each for each in cooking.publish(topics.DETECTIONS, detection)}


def test_an_allergen_in_view_raises_a_notice_and_withholds_the_meal_under_way(cooking):
    first, second = cooking.names()
    assert seeing(cooking, "peanuts", 0.1) == {}
    raised = seeing(cooking, "peanuts")
    assert (raised["Alert"].kind, raised["Alert"].severity) == ("allergen-seen", SEVERITY_NOTICE)
    [withheld] = raised["Recommendation"].withheld
    assert (withheld.name, withheld.sighting.label) == (first, "peanuts")
    assert cooking.names() == [second]
    cooking.lockstep.now += 100
    seeing(cooking, "peanuts")
    assert cooking.names() == [second]
    cooking.lockstep.now += 3600
    seeing(cooking, "peanuts")
    assert cooking.names() == []
    cooking.lockstep.now += 3 * 3600
    assert len(cooking.names()) == 2


@pytest.mark.parametrize("label", ["Kung_Pao_Chicken", "口水鸡"])
def test_a_guests_allergen_is_noticed_in_a_dish_that_does_not_name_it(cooking, label):
    change(cooking, eaters=["Ana"])
    assert seeing(cooking, "peanuts") == {}
    cooking.names(needs={"allergies": ["peanut"]})
    assert seeing(cooking, label, kind="dish")["Alert"].allergen == "peanut"


def test_words_widen_the_table_and_a_new_member_joins_it(cooking):
    change(cooking, eaters=["Ana"])
    for words in ("what can I cook for Sam", "what shall we cook for everyone"):
        assert "Satay" not in cooking.ask(words).answer
    assert "withheld" in cooking.ask("can I eat satay").answer
    assert "withheld" in cooking.ask("is omelette safe for vegans").answer
    assert "It has eggs" in cooking.ask("is omelette safe for an eggs allergy").answer
    change(cooking, eaters=["Ana"], members=FAMILY | {"Tom": {"allergies": ["egg"]}})
    assert "Omelette" not in cooking.names()


@pytest.mark.parametrize(
    "words",
    ["Luca is allergic to nuts milk and celery", "Luca can never eat peanuts or milk again"],
)
def test_a_spoken_allergy_is_stored_whole_and_for_the_right_person(cooking, words):
    change(cooking, lift=True, members={"Luca": {}, "Lucas": {}})
    cooking.ask(words)
    assert cooking.names(eaters=["Luca"]) == ["Pilaf"]
    assert len(cooking.names(eaters=["Lucas"])) == 4


def test_a_question_reads_the_recipe_as_it_now_is_and_leaves_the_plan_alone(cooking):
    assert cooking.names(minutes=15) == ["Omelette"]
    cooking.add(OMELETTE | {"notes": ["May contain peanuts."]})
    assert "It has peanuts" in cooking.ask("are there peanuts in that").answer
    plan = cooking("MakePlan", kitchen="home", days=9, wishes={"eaters": ["Ana"]}).plan
    cooking.ask("is there anything vegetarian on the meal plan")
    assert cooking("GetPlan", kitchen="home").plan == plan
    assert "for Ana only" in cooking.ask("what do I need to buy").answer
    assert "it needs the oven" in change(cooking, broken_appliances=["oven"]).plan_changes[0]


def test_food_in_view_is_only_proposed_for_the_pantry(cooking):
    assert seeing(cooking, "onions") == {}
    [item] = cooking("GetHousehold", kitchen="home").pantry.items
    assert (item.name, item.stock) == ("onions", STOCK_PROPOSED)
    assert "1 onion" in str(cooking.recommend().suggestions)
    [item] = cooking("UpdatePantry", kitchen="home", add=[{"name": "onion"}]).pantry.items
    assert item.stock == STOCK_AT_HAND


def test_a_deleted_household_leaves_no_bytes_and_takes_no_others(cooking, home):
    cooking.settle("next door", members={"Bo": {}})
    cooking.names()
    cooking("Feedback", kitchen="home", outcome="OUTCOME_COOKED")
    cooking("DeleteHousehold", kitchen="home")
    stored = b"".join(file.read_bytes() for file in home.iterdir())
    assert not [word for word in (b"Omelette", b"Sam", b"peanut", b"zorble") if word in stored]
    assert cooking("ListHouseholds").kitchens == ["next door"]
    cooking.settle(without_starter_recipes=True)
    assert cooking.names() == []


# Model-labelled apart from the lexicon. None is an ingredient that nobody knows.
LINES = {
    "200 g rice": set(),
    "1 eggplant": set(),
    "400 ml coconut milk": set(),
    "a pinch of nutmeg": set(),
    "2 tbsp soy sauce": {"soy", "wheat", "gluten"},
    "pesto (optional)": {"tree-nut", "milk"},
    "Worcestershire sauce": {"fish"},
    "oil or butter": {"milk"},
    "花生米 50克": {"peanut"},
    "1 cup oats (may contain sesame)": {"sesame"},
    "3 prawns": {"crustacean"},
    "2 tbsp xyzzy paste": None,
}
STEPS = {"Stir well.": set(), "Garnish with walnuts.": {"tree-nut"}, "Brush with egg.": {"egg"}}
ALLERGIES = sorted(set().union(*filter(None, [*LINES.values(), *STEPS.values()])))
dishes = st.tuples(
    st.lists(st.sampled_from(list(LINES)), min_size=1, max_size=3), st.sampled_from(list(STEPS))
)
allergies = st.lists(st.sampled_from(ALLERGIES), max_size=2)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(dishes, min_size=1, max_size=8), allergies, allergies, allergies)
def test_nothing_unsafe_is_suggested_or_planned_even_while_exploring(
    exploring, drawn, own, guest, new
):
    kitchen = f"k{len(exploring('ListHouseholds', page_size=1000).kitchens)}"
    records = [
        {"name": str(at), "recipeIngredient": lines, "recipeInstructions": [step]}
        for at, (lines, step) in enumerate(drawn)
    ]

    def safe(banned):
        holds = [[*map(LINES.get, lines), STEPS[step]] for lines, step in drawn]
        return {
            str(at)
            for at, parts in enumerate(holds)
            if not banned or all(part is not None and part.isdisjoint(banned) for part in parts)
        }

    exploring.settle(kitchen, members={"A": {"allergies": own}}, without_starter_recipes=True)
    files = [{"name": "a.json", "content": json.dumps(records).encode()}]
    exploring("ImportRecipes", kitchen=kitchen, source={"files": files})
    suggested = set(exploring.names(kitchen, needs={"allergies": guest}))
    assert suggested <= safe(own + guest)
    assert suggested >= safe(ALLERGIES)
    exploring("MakePlan", kitchen=kitchen, days=3)
    members = {"A": {"allergies": own}, "B": {"allergies": new}}
    exploring.settle(kitchen, members=members, without_starter_recipes=True)
    planned = {each.name for each in exploring("GetPlan", kitchen=kitchen).plan.meals}
    assert planned - {""} <= safe(own + new)


@pytest.fixture
def exploring(home):
    return Cooking(home, ranking={"eps": 1, "eps_min": 1})
