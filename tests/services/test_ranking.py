"""What a household may expect of the shipped policy."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.weights import Weights
from mirepoix_policy.digest import digest_of
from mirepoix_policy.formats import read_recipes
from mirepoix_policy.ingredients import built_in
from mirepoix_policy.ranking import GOALS, Event, Menu, Ranker, RankingSettings, at_hand, pantry
from mirepoix_policy.ranking.courses import meal_share
from mirepoix_policy.ranking.features import FEATURES, SIGNS
from mirepoix_policy.ranking.goals import AIMS, nutrients_of
from mirepoix_policy.ranking.reasons import NO_REASON
from mirepoix_policy.ranking.shapley import GROUPS, MEMBERS, shapley_values
from mirepoix_policy.recipe import Nutrients, Recipe
from tests.support.ranking import NOW, choose, ranked, shipped, starter_menu


@pytest.fixture(scope="module", params=["starter", "bare", "myplate.json", "markdown-chinese"])
def menu(request):
    """All but the first are new to the policy. "bare" gives nothing but names and foods."""
    if request.param == "starter":
        return starter_menu()
    if request.param == "bare":
        blank = {"cuisine": "", "category": "", "minutes": None, "nutrients": Nutrients()}
        return Menu([replace(each, **blank) for each in starter_menu().digests])
    outcomes = read_recipes(request.getfixturevalue("data") / "recipes" / request.param)
    return Menu([digest_of(each) for each in outcomes if isinstance(each, Recipe)])


def uses(digest, *foods):
    return sum(any(at_hand(need, {food: None}) for need in digest.needs) for food in foods)


@pytest.mark.parametrize(
    ("need", "have", "covered"),
    [
        ("cheese", "cheddar", True),
        ("cheese", "low-fat-cheddar", True),
        ("chicken-thigh", "chicken", True),
        ("lemon-juice", "lemon", True),
        ("salt", "rice", True),
        ("lemon", "lemon-juice", False),
        ("mozzarella", "cheddar", False),
        ("tomato", "ketchup", False),
        ("milk", "butter", False),
        ("chicken", "chicken-stock", False),
        ("peanut", "peanut-butter", False),
    ],
)
def test_a_kind_covers_a_need_and_a_product_does_not(need, have, covered):
    assert at_hand(need, {have: None}) == covered


def test_expired_food_is_not_at_hand():
    assert at_hand("egg", {"egg": 0})
    assert not at_hand("egg", {"egg": -0.5})


def test_every_kind_is_one_in_the_lexicon():
    foods = built_in().foods
    for general, kinds in (line.split(":") for line in pantry.KINDS.strip().splitlines()):
        assert all(general in foods[kind].contains for kind in kinds.split()), general
    assert {key for each in pantry.YIELDS.values() for key in each} <= set(foods)


@pytest.mark.parametrize(
    "foods", ["chicken", "tofu", "eggplant", "potato", "shrimp", "beef rice", "egg tomato"]
)
def test_foods_at_hand_put_their_recipes_on_top(menu, foods):
    best = ranked(menu, 2, pantry=dict.fromkeys(foods.split()))
    using = [each for each in menu.digests if uses(each, *foods.split()) and meal_share(each) > 0.5]
    assert all(uses(each, *foods.split()) for each in best[: len(using)])


def test_food_that_expires_soon_is_used(menu):
    """Nearly always: a recipe that needs no shopping can outweigh a poor one that uses it."""
    rng, foods, used = np.random.default_rng(1), list(menu.needs.numbers), []
    while len(used) < 60:
        stock = rng.choice(foods, 12, p=menu.needs.counts / menu.needs.counts.sum()).tolist()
        if (menu.meal[menu.needs.having(stock[:1])] > 0.5).any():
            [pick] = choose(menu, 1, pantry=dict.fromkeys(stock) | {stock[0]: 1}).picks
            used.append(uses(menu.digests[pick.index], stock[0]))
            assert used[-1] or "expires" not in pick.why
    assert np.mean(used) >= 0.9
    why = choose(menu, 1, pantry={"potato": 1}).picks[0].why
    assert "potato that expires tomorrow" in why


@pytest.mark.parametrize("goal", GOALS)
def test_a_goal_moves_its_nutrient(menu, goal):
    nutrient, at_least, _ = AIMS[goal]
    if np.isnan(menu.nutrients).all():
        assert ranked(menu, goals=frozenset({goal}))[0].name == ranked(menu)[0].name
        return
    plain, aimed = (
        np.nanmean(nutrients_of(ranked(menu, 10, goals=frozenset(each)))[:, nutrient])
        for each in ((), {goal})
    )
    assert aimed > plain if at_least else aimed < 0.9 * plain


@pytest.mark.parametrize(
    ("kind", "rating"), [("skipped", None), ("cooked", None), ("rated", 1), ("rated", 2)]
)
def test_feedback_moves_a_recipe_down_at_once(menu, kind, rating):
    for have in ({}, {"chicken": None}):
        best = ranked(menu, pantry=have)[0]
        assert best not in ranked(menu, 2, pantry=have, history=[Event(best, kind, rating, NOW)])


def test_a_good_rating_moves_like_recipes_up_and_a_bad_one_down(menu):
    rated, *alike = [d for d in menu.digests if "chicken" in d.keys and uses(d, "chicken")]

    def place(*history):
        order = ranked(menu, len(menu), history=history)
        return np.mean([order.index(each) for each in alike])

    assert place(Event(rated, "rated", 5, NOW)) < place() < place(Event(rated, "rated", 1, NOW))


def test_a_rating_of_a_recipe_that_is_gone_still_counts():
    gone, *rest = sorted(starter_menu().digests, key=lambda each: each.name != "Mapo Tofu")
    best = ranked(Menu(rest), history=[Event(gone, "rated", 5, NOW)])
    assert sum(each.cuisine == "Sichuan" for each in best) > sum(
        each.cuisine == "Sichuan" for each in ranked(Menu(rest))
    )


def test_dinner_is_a_meal(menu):
    for goals in ((), ("low-sodium",), ("low-calorie", "low-fat")):
        assert all(meal_share(each) > 0.5 for each in ranked(menu, 10, goals=frozenset(goals)))


def test_desserts_are_known_without_their_category():
    for each in starter_menu().digests:
        share = meal_share(replace(each, category=""))
        if each.category in ("Dessert", "Main course"):
            assert (share == 0) == (each.category == "Dessert"), each.name


def test_time_dislikes_and_broken_appliances_count():
    assert all(each.minutes <= 20 for each in ranked(minutes=20))
    assert not any("onion" in each.needs for each in ranked(dislikes=frozenset({"onion"})))
    assert not any("hob" in each.appliances for each in ranked(top=3, broken=frozenset({"hob"})))


def test_no_weight_goes_against_its_feature():
    network = shipped().network
    assert (network.inner * SIGNS[:, None] >= 0).all()
    assert (network.outer >= 0).all()


def test_the_mask_holds_and_the_list_is_full_whatever_is_explored():
    rng, menu = np.random.default_rng(0), starter_menu()
    for share in np.linspace(0, 1, 30):
        allowed, top = rng.random(len(menu)) < share**2, int(rng.choice([1, 5, 100]))
        choice = choose(top=top, rng=rng, allowed=allowed, ranker=shipped(eps=1))
        rows = [each.index for each in choice.picks]
        assert allowed[rows].all()
        assert len(set(rows)) == len(rows) == min(top, allowed.sum())
    assert choose(Menu([]), pantry={"egg": 1}).picks == ()


def test_the_logged_probability_is_how_often_a_recipe_comes_first():
    rng, ranker = np.random.default_rng(1), shipped(eps=0.5, explore_among=4)
    choices = [choose(top=1, rng=rng, ranker=ranker) for _ in range(400)]
    firsts = [each.picks[0].index for each in choices]
    for choice, row in zip(choices, firsts, strict=True):
        assert choice.probability == (0.125 if choice.explored else 0.625)
        assert firsts.count(row) / 400 == pytest.approx(choice.probability, abs=0.06)
    assert choose().probability == 1


def test_eps_decays_to_its_floor():
    settings, eps = RankingSettings(eps=0.5, decay=0.9, eps_min=0.1), 0.5
    for choices in range(30):
        assert settings.eps_after(choices) == pytest.approx(eps)
        eps = max(eps * 0.9, 0.1)
    assert RankingSettings(eps=0).eps_after(5) == 0


def test_shapley_values_are_the_mean_gain_over_every_order():
    network, rng = shipped().network, np.random.default_rng(0)
    recipe, baseline = rng.random((2, len(FEATURES)), np.float32)
    playing = range(5)
    recipe = np.where(MEMBERS[playing].any(0), recipe, baseline)
    expected = np.zeros(len(GROUPS))
    for order in permutations(playing):
        now = baseline
        for group in order:
            before, now = now, np.where(MEMBERS[group], recipe, now)
            expected[group] += (network(now) - network(before)) / 120
    np.testing.assert_allclose(
        shapley_values(network, recipe[None], baseline)[0], expected, atol=1e-3
    )


def test_factors_add_up_and_only_those_that_helped_are_cited(menu):
    history = [Event(d, "rated", 1 + at % 5, NOW) for at, d in enumerate(menu.digests[:10])]
    history += [Event(d, "cooked", None, NOW - 9e4) for d in menu.digests[8:14]]
    wishes = {"goals": frozenset({"low-fat"}), "minutes": 30, "dislikes": frozenset({"celery"})}
    picks = choose(menu, 100, history=history, pantry={"egg": 2, "rice": None}, **wishes).picks
    for pick in picks:
        total = sum(each.value for each in pick.factors)
        assert total == pytest.approx(pick.logit - pick.baseline_logit, abs=1e-3)
        cited = [each for each in pick.factors if each.fact in pick.why]
        assert all(each.value > 0 for each in cited)
        assert cited or pick.why == NO_REASON
    assert picks[0].why != NO_REASON


@pytest.mark.parametrize(
    ("situation", "broken", "advised"),
    [
        ({}, (), set()),
        ({"activity:idle": 0.9, "activity:frying": 0.05}, (), set()),
        ({"activity:frying": 0.9}, (), {"hood-on"}),
        ({"activity:frying": 0.9}, ("hood",), set()),
        ({"activity:frying": 0.9, "hazard:overheating": 0.9}, (), {"hood-on", "heat-down"}),
        ({"hazard:smoke": 0.9}, ("hood",), {"open-window", "heat-off"}),
        ({"activity:frying": 1, "hazard:fire": 0.9}, (), {"heat-off"}),
    ],
)
def test_advice_suits_the_kitchen(situation, broken, advised):
    nothing = np.zeros(len(starter_menu()), bool)
    choice = choose(allowed=nothing, situation=situation, broken=frozenset(broken))
    assert {each.action for each in choice.advice} == advised


def test_bad_input_is_named():
    with pytest.raises(InvalidInputError, match="low-sodium"):
        choose(goals=frozenset({"low-sodum"}))
    with pytest.raises(PreconditionError, match="retrained policy"):
        Ranker(Weights(), RankingSettings(), b"nonsense")
