import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.nutrition import measure
from mirepoix_policy.ingredients import built_in
from mirepoix_policy.nutrition import nutrition_of
from mirepoix_policy.nutrition.extract import extracted
from mirepoix_policy.nutrition.table import FOODS_FILE, FORMS, USDA_FILE, rows_of
from mirepoix_policy.recipe import Nutrients, Recipe


def of(*lines, **fields):
    return nutrition_of(Recipe(name="Dish", ingredients=lines, **fields))


@pytest.mark.parametrize(
    ("line", "grams"),
    [
        ("1 1/2 cups sugar", 300),
        ("1½ cups sugar", 300),
        ("1-1/2 cups sugar", 300),
        ("half a cup of sugar", 100),
        ("1 cup plus 2 tbsp sugar", 225),
        ("1 cup (180 g) sugar", 180),
        ("1,5 kg sugar", 1500),
        ("1,500 g sugar", 1500),
        ("100–200g sugar", 150),
        ("Sugar: 8 oz", 227),
        ("two eggs", 100),
        ("2 to 4 eggs", 150),
        ("3 garlic cloves", 9),
        ("1 stick butter", 113),
        ("1 cup 2% milk", 244),
        ("2 cans (15 ounces) tomatoes", 850),
        ("2 15-ounce cans tomatoes", 850),
        ("2 x 400g tins tomatoes", 800),
        ("2 potatoes (about 1 pound)", 454),
        ("2 salmon fillets (6 oz each)", 340),
        ("五花肉 半斤", 250),
        ("猪肉 二两", 100),
        ("猪肉 2 两", 100),
        ("鸡蛋两个", 100),
        ("白糖 十五克", 15),
        ("蒜 3~5 瓣", 12),
        ("盐 3g，白糖 5g", 8),
        ("1 l oil, for deep frying", 138),
    ],
)
def test_an_amount_becomes_grams(line, grams):
    assert sum(each.grams for each in of(line).weighed) == pytest.approx(grams, rel=0.02)


@pytest.mark.parametrize(
    ("line", "description"),
    [
        ("1 cup rice", "raw"),
        ("1 cup rice (cooked)", "cooked"),
        ("1 cup milk (non-fat)", "nonfat"),
        ("1 can low-sodium black beans", "low sodium"),
        ("1 cup dried black beans", "raw"),
        ("1 tbsp butter (or oil)", "Butter"),
        ("1 l bouillon", "ready-to-serve"),
    ],
)
def test_the_form_of_a_food_chooses_its_figures(line, description):
    assert description in of(line).weighed[0].food.description


def test_a_serving_is_the_sum_over_the_servings():
    nutrition = of("100 g sugar", "100 g olive oil", "10 g salt", servings=2)
    assert nutrition.per_serving == Nutrients(
        kcal=635.5, protein_g=0, fat_g=50, carbohydrate_g=50, sodium_mg=1939.4
    )
    assert (nutrition.matched, nutrition.servings_stated) == (1, True)


def test_stated_figures_stand_and_the_rest_are_computed():
    nutrition = of("100 g olive oil", servings=1, stated=Nutrients(kcal=5))
    assert (nutrition.per_serving.kcal, nutrition.per_serving.fat_g) == (5, 100)
    assert nutrition.stated == ("kcal",)


def test_what_was_not_counted_is_named():
    nutrition = of("rice", "2 kg rice", "9 g quux", "butter", "salt to taste", "1 egg (optional)")
    assert nutrition.unmatched == ("9 g quux", "butter")
    assert nutrition.left_out == ("1 egg (optional)", "salt to taste")
    assert (nutrition.matched, nutrition.servings, nutrition.servings_stated) == (1 / 3, 4, False)


def test_a_line_that_spells_out_another_is_not_counted_again():
    assert of("1 egg", "⤷ 1 egg or tofu") == of("1 egg")


def test_nothing_weighed_is_unknown_and_not_zero():
    assert of("2 cups quux").per_serving == Nutrients()


PARTS = [
    "0",
    "1",
    "1/0",
    "0/2",
    "½",
    "-",
    ".",
    " ",
    "(",
    "g",
    "cans",
    "两",
    "x",
    "egg",
    "or",
    "9" * 9,
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PARTS), max_size=9))
def test_any_amount_gives_a_finite_figure_or_none(parts):
    kcal = of("".join(parts) + " egg").per_serving.kcal
    assert kcal is None or 0 <= kcal < math.inf


def test_the_table_names_only_the_lexicons_foods_and_each_once():
    named = [(key, row["form"]) for row in rows_of(FOODS_FILE) for key in row["keys"].split()]
    assert len(named) == len(set(named))
    assert {key for key, _ in named} - built_in().foods.keys() == set()
    assert {form for _, form in named} <= {"", *FORMS}


def test_the_shipped_figures_are_usdas(data):
    assert rows_of(USDA_FILE) == extracted(data / "usda")


def test_calories_stay_near_the_published_ones(data):
    assert measure(data, tuning=True)["median_error"] <= 0.15
