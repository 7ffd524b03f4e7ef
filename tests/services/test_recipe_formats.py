import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirepoix_policy.formats import (
    Unreadable,
    identity,
    limits,
    read_recipes,
    to_schema_org,
    without_duplicates,
)
from mirepoix_policy.formats.markdown import recipes_in_markdown
from mirepoix_policy.formats.records import recipes_in
from mirepoix_policy.formats.values import minutes_in, servings_in
from mirepoix_policy.recipe import Nutrients, Recipe

TOAST = {"@type": "Recipe", "name": "Toast", "recipeIngredient": ["2 slices bread"]}
QUICK = settings(max_examples=80)


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return list(read_recipes(tmp_path / name))

    return read


def zipped(file, members):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file


def test_a_graph_is_read_with_its_sections_references_and_units(read):
    section = {"@type": "HowToSection", "name": "Sauce", "itemListElement": [{"@id": "#stir"}]}
    graph = [
        {"@type": "WebPage", "mainEntity": {"@id": "#recipe"}},
        {"@id": "#stir", "@type": "HowToStep", "name": "Stir…", "text": "Stir <b>well</b>."},
        {
            "@id": "#recipe",
            "@type": ["Recipe", "NewsArticle"],
            "name": "Mac &amp; cheese",
            "recipeYield": ["4", "4 bowls"],
            "prepTime": "PT15M",
            "cookTime": "PT1H",
            "recipeIngredient": [
                "200 g pasta<br>1 cup milk <2% fat>",
                {"@type": "PropertyValue", "name": "cheese", "value": 50, "unitCode": "GRM"},
                {"@type": "ItemList", "name": "Top", "itemListElement": ["<peanuts>"]},
            ],
            "recipeInstructions": [section],
            "nutrition": {"calories": "2,092 kJ", "sodiumContent": "0.4 g"},
        },
    ]
    [recipe] = read("a.jsonld", {"@graph": graph})
    assert recipe.name == "Mac & cheese"
    assert recipe.ingredients == ("200 g pasta", "1 cup milk <2% fat>", "50 g cheese", "<peanuts>")
    assert recipe.steps == ("Sauce", "Stir well.")
    assert (recipe.servings, recipe.minutes) == (4, 75)
    assert (round(recipe.stated.kcal), recipe.stated.sodium_mg) == (500, 400)


@pytest.mark.parametrize(
    "bad",
    [
        {"@type": "Recipe", "name": "Air"},
        {"@type": "Recipe", "name": "Air", "recipeIngredient": ["", None, "-"]},
        TOAST | {"recipeIngredient": ["salt", {"@id": "#elsewhere"}]},
        TOAST | {"recipeIngredient": ["salt"] * (limits.MAX_INGREDIENTS + 1)},
        TOAST | {"name": "\ud800"},
        TOAST | {"x": json.loads("[" * 80 + "]" * 80)},
        TOAST | {"recipeInstructions": {"@id": "#loop", "itemListElement": [{"@id": "#loop"}] * 9}},
        42,
    ],
)
def test_one_bad_recipe_does_not_stop_the_rest(read, bad):
    lines = "\n".join(map(json.dumps, [TOAST, bad, TOAST]))
    for found in (read("a.json", [TOAST, bad, TOAST]), read("a.jsonl", lines)):
        assert list(map(type, found)) == [Recipe, Unreadable, Recipe]


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.md", "", "empty"),
        ("a.md", "# Soup\n\nBoil peanuts in milk.", "no ingredients"),
        ("a.md", "## Ingredients\n\n- salt\n" + ">" * 300 + " peanuts", "nested"),
        ("a.md", "x" * (limits.MAX_MARKDOWN_BYTES + 1), "1 MiB"),
        ("a.json", "[]", "no recipe"),
        ("a.json", '{"name": ', "broken"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.json", '{"recipes_ingredients": [], "recipes": []}', "backup"),
        ("a.html", "<p>Soup</p>", "no schema.org Recipe"),
        ("a.html", "<div>" * 400, "nested"),
        ("a.zip", "PK\x03\x04 and no more", "damaged"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_without_a_recipe_says_why(read, name, content, why):
    [fault] = read(name, content)
    assert why in fault.why


def test_ingredients_under_other_keys_and_in_parts_are_kept(read):
    part = {"@type": "Recipe", "recipeIngredient": "cashews"}
    [recipe] = read("a.json", TOAST | {"optionalIngredients": ["jam"], "hasPart": part})
    assert recipe.ingredients == ("2 slices bread", "jam", "⤷ cashews")


def test_a_page_gives_its_json_ld(read):
    review = {"@type": "Review", "itemReviewed": {"@type": "Recipe", "name": "Toast"}}
    scripts = (
        f'<script type="application/ld+json">/*<![CDATA[*/ {text} /*]]>*/</script>'
        for text in ("{broken", json.dumps(review), json.dumps(TOAST))
    )
    [recipe] = read("page", "<!DOCTYPE html>" + "".join(scripts))
    assert recipe.ingredients == ("2 slices bread",)


def test_a_page_gives_its_microdata(read):
    [recipe] = read(
        "a.html",
        """<div itemscope itemtype="http://schema.org/Recipe"><h1 itemprop="name">Satay</h1>
        <p itemprop="author" itemscope><span itemprop="name">Ann</span></p>
        <meta itemprop="totalTime" content="PT20M"><span itemprop="recipeYield">Serves 2</span>
        <ul><li itemprop="recipeIngredient"><b>50 g</b>
        peanuts<li itemprop="ingredients">1 lime</ul>
        <div itemprop="nutrition" itemscope><i itemprop="calories">240 calories</i></div>
        <ol itemprop="recipeInstructions"><li>Grind.</li><li>Stir.</li></ol></div>""",
    )
    assert recipe == Recipe(
        name="Satay",
        ingredients=("50 g peanuts", "1 lime"),
        steps=("Grind.", "Stir."),
        servings=2,
        minutes=20,
        stated=Nutrients(kcal=240),
    )


MEALIE = {
    "name": "Pasta",
    "recipe_servings": 3.0,
    "recipe_yield_quantity": 0.0,
    "recipe_yield": None,
    "total_time": "1 Hour 5 Minutes",
    "tags": [{"id": "1", "name": "Quick", "slug": "quick"}],
    "recipe_ingredient": [
        {"quantity": 1.0, "unit": None, "food": None, "note": "200 g pasta"},
        {
            "quantity": 0.5,
            "unit": {"name": "cup", "abbreviation": "c"},
            "food": {"name": "oats", "label": {"name": "Grains"}},
            "note": "",
            "display": "¹/₂ cup oats",
            "original_text": "1/2 cup oats or peanuts",
        },
        {
            "quantity": 0,
            "food": None,
            "referenced_recipe": {"name": "Pesto", "recipe_ingredient": [{"note": "cashews"}]},
        },
    ],
    "recipe_instructions": [{"id": "2", "title": "", "text": "Boil.", "ingredient_references": []}],
    "notes": [{"title": "Tip", "text": "Add cream."}],
    "nutrition": {"calories": "410", "sodium_content": "300", "fat_content": None},
}


def test_mealie_is_read_from_its_export_and_its_api_alike(read, tmp_path):
    text = json.dumps(MEALIE)
    members = {"recipes/a/a.json": "{", "recipes/b/b.json": text, "recipes/b/images/x.webp": "x"}
    fault, recipe = read_recipes(zipped(tmp_path / "export.zip", members))
    assert "recipes/a/a.json" in fault.where
    assert recipe == Recipe(
        name="Pasta",
        ingredients=(
            "200 g pasta",
            "0.5 cup oats",
            "⤷ 1/2 cup oats or peanuts",
            "Pesto",
            "⤷ cashews",
        ),
        steps=("Boil.",),
        notes=("Tip", "Add cream."),
        servings=3,
        minutes=65,
        keywords=("Quick",),
        stated=Nutrients(kcal=410, sodium_mg=300),
    )
    first, *rest = text.split("_")
    camel = first + "".join(each[0].upper() + each[1:] for each in rest)
    assert read("api.json", f'{{"items": [{camel}]}}') == [recipe]


def test_a_zip_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", limits.MIB)
    [fault] = read_recipes(zipped(tmp_path / "a.zip", {"a.json": " " * 2 * limits.MIB}))
    assert "over the limit" in fault.why


@pytest.mark.parametrize(
    "body",
    [
        "## Ingredients\n- rice\n  - 50 g quux\n## Method\n1. Cook.",
        "## Ingredients\n- rice\n### For the sauce\n- quux\n## Method\n1. Cook.",
        "## Ingredients\n- rice\n## Sauce\n- quux\n## Method\n1. Cook.",
        "## Ingredients\n- rice\n## Method\n1. Cook.\n## Optional ingredients\n- quux",
        "## Ingredients\n- rice\n## Method\n1. Cook.\n## Crumble\n- 50 g quux",
        "## Ingredients\n- rice\n## Method\n1. Cook.\n## To serve with\n- quux",
        "## Ingredients\n- rice\n\nQuux to taste\n\n## Method\n1. Cook.",
        "## Ingredients\n- rice\n- [optional]: quux",
        "## Ingredients\n- rice\n\n```\n50 g quux\n```",
        "## Ingredients\n<ul><li>rice</li><li>quux</li></ul>",
        "## Ingredients\n| Item | Amount |\n|---|---|\n| rice | 1 cup | or quux |",
        "## Ingredients\n| quux | 1 cup |\n|---|---|\n| rice | 1 cup |",
        "**Ingredients:**\nrice\nquux\n\n**Method:**\nCook.",
        "INGREDIENTS\n• rice\n• quux\nDIRECTIONS\nCook.",
        "Ingredients\n-----\n1. rice\n2. quux",
        "Ingredients: rice, quux\n\nCook.",
        "- 1 cup rice\n- quux\n\n1. Cook.",
        "## Cake\n### Ingredients\n- rice\n### Steps\n1. Bake.\n## Top\n### Ingredients\n- quux",
        "## 必备原料和工具\n- 米\n## 计算\n- 米 100g\n- quux 5g\n## 操作\n- 煮",
        "【食材】\n米 100克\n【调料】\nquux 少许\n【做法】\n1、煮",
        "##原料\n工具：\n- 锅\n\n酱汁：\n- quux",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_markdown_loses_no_ingredient(read, body, newline):
    [recipe] = read("a.md", f"\ufeff# Dish\n\n{body}\n".replace("\n", newline))
    assert recipe.name == "Dish"
    assert "quux" in " ".join(recipe.ingredients).lower()
    assert not {"Cook.", "煮", "锅"} & set(recipe.ingredients)


def test_markdown_gives_its_facts(read):
    english, chinese = read(
        "a.md",
        "# Soup\n- ⏲️ Prep time: 10 min\n- 🍳 Cook time: 1 hour\n- 🍽️ Servings: 2-4\n"
        "## Ingredients\n- 1 leek\n## Directions\n1. Boil.\n## Nutrition\n- Calories: 90\n"
        "# 蒸蛋的做法\n预估卡路里：300 大卡\n## 必备原料和工具\n- 鸡蛋\n- 油\n## 计算\n"
        "一份正好够两个人吃。\n\n每份：\n- 鸡蛋 2 个\n- 酱油 5ml\n## 操作\n- 蒸",
    )
    assert (english.servings, english.minutes, english.stated.kcal) == (3, 70, 90)
    assert (chinese.name, chinese.servings, chinese.stated.kcal) == ("蒸蛋", 2, None)
    assert chinese.ingredients == ("油", "鸡蛋 2 个", "酱油 5ml")


def test_a_linked_recipe_adds_its_ingredients_once(read):
    read("dough.md", "## Ingredients\n- 1 egg\n- [pie](pie.md)")
    [pie] = read("pie.md", "---\ntitle: Pie\nserves: 6\n---\n## Ingredients\n- [dough](/dough)")
    assert (pie.name, pie.servings, pie.ingredients) == ("Pie", 6, ("dough", "⤷ 1 egg", "⤷ pie"))


@pytest.mark.parametrize(
    ("text", "servings"),
    [("4 to 6", 5), ("1 loaf (12 servings)", 12), ("24 cookies", 24), ("2 litres", None)],
)
def test_a_yield_gives_servings_only_if_it_counts_them(text, servings):
    assert servings_in(text) == servings


@pytest.mark.parametrize(
    ("text", "minutes"), [("P1DT1H", 1500), ("PT90S", 1.5), ("1½ hrs", 90), ("半小时", 30)]
)
def test_times(text, minutes):
    assert minutes_in(text) == minutes


def test_a_duplicate_adds_only_its_notes():
    first = Recipe(name="Toast", ingredients=("bread", "1 egg"), steps=("Cut.", "Fry."))
    again = Recipe(
        name="TOAST", ingredients=("1  egg", "bread"), steps=("Cut. Fry.",), notes=("x",)
    )
    other = first.model_copy(update={"ingredients": ("bread",)})
    assert without_duplicates([first, again, other]) == [
        first.model_copy(update={"notes": ("x",)}),
        other,
    ]


def test_real_recipes_are_all_read_and_survive_export(data):
    for name in ("markdown-english", "markdown-chinese", "myplate.json"):
        for recipe in read_recipes(data / "recipes" / name):
            assert isinstance(recipe, Recipe), recipe
            [again] = recipes_in(to_schema_org(recipe), "")
            assert (identity(again), again.notes) == (identity(recipe), recipe.notes)


KEYS = ["@id", "@type", "name", "recipeIngredient", "recipeInstructions", "nutrition", "calories"]
KEYS += ["food", "note", "quantity", "referenced_recipe", "hasPart", "recipeYield", "totalTime"]
VALUES = st.recursive(
    st.none() | st.floats() | st.sampled_from(["Recipe", "1/0 egg", "#a", True, 10**30]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=8,
)


@QUICK
@given(st.dictionaries(st.sampled_from(KEYS[2:]), VALUES, max_size=4))
def test_any_record_gives_one_recipe_or_one_reason(fields):
    [outcome] = recipes_in(TOAST | fields, "")
    assert isinstance(outcome, Unreadable) or outcome.ingredients


MARKS = ["", "- ", "  - ", "1. ", "> ", "    ", "## ", "| ", "**", "[", "<p>", "\n", "Tips: "]


@QUICK
@given(st.lists(st.tuples(st.sampled_from(MARKS), st.sampled_from(["", ":", " |", "]: x", "\n"]))))
def test_no_word_of_markdown_is_lost(lines):
    body = "\n".join(f"{before}w{n}w{after}" for n, (before, after) in enumerate(lines))
    [recipe] = recipes_in_markdown(
        f"# A\n## Ingredients\n- rice\n\n{body}", "", "", lambda: lambda _: []
    )
    kept = " ".join(recipe.ingredients + recipe.steps + recipe.notes)
    assert all(f"w{n}w" in kept for n in range(len(lines)))


def test_a_recipe_whose_linked_part_is_refused_is_refused(read):
    read("dough.md", "## Ingredients\n" + "- 1 egg\n" * (limits.MAX_INGREDIENTS + 1))
    [fault] = read("pie.md", "## Ingredients\n- [dough](dough.md)")
    assert "dough.md: it is over the limit" in fault.why
