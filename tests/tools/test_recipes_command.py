import json

import pytest

from tests.manual.pages import sample
from tests.support.commands import mirepoix

RECIPES = [
    {"name": "Snack", "recipeYield": 2, "recipeIngredient": ["100 g peanuts"]},
    {"name": "Nothing", "recipeIngredient": []},
    {"name": "[red]Odd\x1b[2J", "recipeIngredient": ["1 cup rice", "2 quuxes"]},
    {"name": "Rice", "recipeIngredient": ["1 cup rice"]},
]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(RECIPES))
    return tmp_path / "a.json"


def test_check_gives_a_line_a_recipe_and_names_what_it_cannot_read(file):
    done = mirepoix("recipes", "check", "gone.md", file, "--allergy", "peanuts", "--json", expect=1)
    snack, odd, rice = done.lines
    assert (snack["name"], snack["allergens"], snack["kcal"]) == ("Snack", ["peanut"], 293.5)
    assert snack["why"]["peanut"][0]["text"] == "100 g peanuts"
    assert (odd["unknown_ingredients"], odd["diets"], odd["matched"]) == (["quuxes"], [], 0.5)
    assert [each["withheld"] for each in (snack, odd, rice)] == [True, True, False]
    assert "gone.md" in done.err
    assert "recipe 2 (Nothing): no ingredients" in done.err


def test_people_are_never_told_that_an_unknown_recipe_is_clear(file):
    _, odd, rice, _ = mirepoix("recipes", "check", file, expect=1).out.split("\n\n")
    assert odd.startswith("[red]Odd?[2J")
    assert "NOT FULLY KNOWN" in odd
    assert "none found" not in odd
    assert "vegan" not in odd
    assert "none found" in rice


def test_an_unknown_allergy_is_an_error(file):
    done = mirepoix("recipes", "check", file, "--allergy", "peenut", expect=1)
    assert "Unknown allergy 'peenut'" in done.err
    assert not done.out


def test_exporting_an_export_with_its_source_adds_nothing(file, tmp_path):
    first = mirepoix("recipes", "export", "--catalogue", file, file, expect=1).out
    (tmp_path / "all.json").write_text(first, encoding="utf-8")
    assert [each["name"] for each in json.loads(first)].count("Snack") == 1
    assert mirepoix("recipes", "export", tmp_path / "all.json", "--catalogue").out == first


def test_the_manuals_sample_is_read_in_full(tmp_path):
    (tmp_path / "dinner.md").write_text(sample("recipes", "markdown"), encoding="utf-8")
    [line] = mirepoix("recipes", "check", tmp_path / "dinner.md", "--json").lines
    assert {"wheat", "soy", "sesame"} <= set(line["allergens"])
    assert (line["unknown_ingredients"], line["servings"], line["matched"]) == ([], 2, 1)
