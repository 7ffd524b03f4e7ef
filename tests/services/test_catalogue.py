import csv
import json
import re
from collections import Counter

import pytest

from mirepoix_policy.catalogue import FILES
from mirepoix_policy.formats import read_recipes
from mirepoix_policy.ingredients import ALLERGENS, Restrictions, contents_of
from mirepoix_policy.nutrition import nutrition_of
from mirepoix_policy.recipe import Nutrients, Recipe

KCAL_A_SERVING = {
    "Main course": (150, 950),
    "Breakfast": (150, 600),
    "Soup": (60, 650),
    "Salad": (50, 600),
    "Side dish": (40, 300),
    "Dessert": (90, 450),
}


@pytest.fixture(scope="module")
def records():
    return [record for file in FILES for record in json.loads(file.read_bytes())]


@pytest.fixture(scope="module")
def recipes():
    return [outcome for file in FILES for outcome in read_recipes(file)]


@pytest.fixture(scope="module")
def contents(recipes):
    return {recipe: contents_of(recipe) for recipe in recipes}


@pytest.fixture(scope="module")
def nutrition(contents):
    return {recipe: nutrition_of(recipe, found.lines) for recipe, found in contents.items()}


def test_every_recipe_imports_whole(records, recipes):
    assert [outcome for outcome in recipes if not isinstance(outcome, Recipe)] == []
    for record, recipe in zip(records, recipes, strict=True):
        assert recipe.name == record["name"]
        assert list(recipe.ingredients) == record["recipeIngredient"]
        assert list(recipe.steps) == record["recipeInstructions"]
        assert all((recipe.notes, recipe.steps, recipe.servings, recipe.minutes)), recipe.name
        assert recipe.stated == Nutrients()


def test_there_are_enough_recipes_and_no_name_is_used_twice(recipes):
    cuisines = Counter(recipe.cuisine for recipe in recipes)
    categories = Counter(recipe.category for recipe in recipes)
    assert len({recipe.name.casefold() for recipe in recipes}) == len(recipes) >= 120
    assert cuisines["Sichuan"] >= 25
    assert len(cuisines) >= 20
    assert min(categories[name] for name in KCAL_A_SERVING) >= 5


def test_each_dish_that_the_camera_knows_has_one_recipe(recipes, data):
    with (data / "dishes-chinese" / "classes.csv").open(encoding="utf-8") as file:
        dishes = list(csv.DictReader(file))
    assert len(dishes) == 20
    for dish in dishes:
        [recipe] = [each for each in recipes if dish["folder"] in each.keywords]
        assert dish["chinese"] in recipe.keywords
        assert (recipe.cuisine == "Sichuan") == (dish["sichuan"] == "1")


def test_each_says_that_it_is_model_written_and_untested(records):
    assert {record["creditText"] for record in records} == {
        "Model-written for Mirepoix, and not kitchen-tested."
    }


def test_every_ingredient_has_a_metric_amount(recipes):
    lines = [line for recipe in recipes for line in recipe.ingredients]
    assert [line for line in lines if not re.match(r"[\d.]+ (g|kg|ml|l) ", line)] == []


def test_recipes_with_meat_or_fish_give_a_safe_temperature(contents):
    for recipe, found in contents.items():
        if found.keys & {"meat", "fish", "crustacean"}:
            least = 74 if found.keys & {"chicken", "turkey"} else 63
            temperatures = re.findall(r"\b([67]\d) °C", " ".join(recipe.steps))
            assert max(map(int, temperatures), default=0) >= least, recipe.name


def test_no_ingredient_is_unknown(contents):
    assert {recipe.name: found.unknown for recipe, found in contents.items() if found.unknown} == {}


def test_the_steps_add_no_allergen_to_those_of_the_ingredient_list(contents):
    for recipe, found in contents.items():
        listed = {allergen for line in found.lines for allergen in line.allergens}
        used = {
            name for each in found.findings if each.part == "steps" for name in each.food.allergens
        }
        assert used <= listed, recipe.name


def test_computed_energy_is_plausible(nutrition):
    for recipe, computed in nutrition.items():
        low, high = KCAL_A_SERVING[recipe.category]
        assert computed.matched >= 0.75, recipe.name
        assert low <= computed.per_serving.kcal <= high, recipe.name


@pytest.mark.parametrize(
    ("allergies", "diets", "least"),
    [
        *(([allergen], [], 30) for allergen in ALLERGENS),
        (["gluten", "milk", "egg", "peanut", "tree-nut", "soy"], [], 20),
        ([], ["vegan"], 15),
        (ALLERGENS, ["vegan"], 10),
    ],
)
def test_people_with_restrictions_have_a_choice_of_main_courses(contents, allergies, diets, least):
    restrictions = Restrictions.parse(allergies, diets)
    mains = [found for recipe, found in contents.items() if recipe.category == "Main course"]
    assert sum(map(restrictions.allows, mains)) >= least


def test_many_are_quick(recipes):
    assert sum(recipe.minutes <= 30 for recipe in recipes) >= 50


def test_many_are_low_in_sodium(nutrition):
    # A quarter of the WHO's daily limit, counted only where no line went unweighed.
    whole = [each.per_serving for each in nutrition.values() if not each.unmatched]
    assert sum(serving.sodium_mg <= 500 for serving in whole) >= 25
