import random
from itertools import pairwise

import pytest

from mirepoix_policy.ingredients import (
    ALLERGENS,
    DIETS,
    Restrictions,
    Role,
    Taught,
    UnknownNameError,
    built_in,
    contents_of,
    read_line,
)
from mirepoix_policy.ingredients.lexicon import Kind
from mirepoix_policy.ingredients.tokens import DATA, data_lines, tokens_of
from mirepoix_policy.recipe import Recipe


def contents(*lines, name="Supper", steps=(), notes=(), taught=None):
    return contents_of(Recipe(name=name, ingredients=lines, steps=steps, notes=notes), taught)


def spelled(name):
    return ("" if not name[0].isascii() else " ").join(name)


def names_of(*kinds):
    return [spelled(name) for name, term in built_in().names.terms.items() if term.kind in kinds]


@pytest.mark.parametrize(
    ("text", "allergens"),
    [
        ("2 tbsp soy sauce", "gluten wheat soy"),
        ("pesto", "milk tree-nut"),
        ("a dash of Worcestershire sauce", "gluten fish"),
        ("1 can coconut milk", ""),
        ("nutmeg, eggplant, butternut squash, water chestnuts and cream of tartar", ""),
        ("peanut butter", "peanut"),
        ("peanut butter cookies", "gluten wheat egg peanut soy milk"),
        ("cashew cream", "tree-nut"),
        ("oil or butter", "milk"),
        ("rice (may contain traces of sesame)", "sesame"),
        ("applesauce instead of butter", "milk"),
        ("egg substitute", "egg"),
        ("lactose-free milk", "milk"),
        ("non-dairy creamer", "soy milk"),
        ("gluten-free soy sauce", "soy"),
        ("pasta (gluten-free)", ""),
        ("pasta (gluten-free works too)", "gluten wheat"),
        ("gluten-free pasta if needed", "gluten wheat"),
        ("gluten-free wheat starch", "gluten wheat"),
        ("white or gluten-free pasta", "gluten wheat"),
        ("regular or gluten-free flour", "gluten wheat"),
        ("gluten-free pasta or couscous", "gluten wheat"),
        ("vegan butter", "soy tree-nut"),
        ("nut-free peanut butter", "peanut"),
        ("almond milk (or regular)", "milk tree-nut"),
        ("coconut milk (regular or light)", ""),
        ("soy or fish sauce", "gluten wheat fish soy"),
        ("fish sauce (or soy)", "gluten wheat fish soy"),
        ("rice, no nuts", ""),
        ("rice, with or without almonds", "tree-nut"),
        ("rice, if you have no almonds", "tree-nut"),
        ("salt and no-egg noodles", "gluten wheat egg"),
        ("apricots, dried", "sulphite"),
        ("peanut butter, creamy", "peanut"),
        ("breadcrumbs (seasoned)", "gluten wheat soy milk"),
        ("CRÈME FRAÎCHE", "milk"),
        ("ｐｅａ\u00adｎｕｔｓ", "peanut"),
        ("生抽 2 勺", "gluten wheat soy"),
        ("蠔油、雞蛋", "gluten wheat egg soy mollusc"),
        ("牛油果、杏鲍菇、蟹味菇、椰奶", ""),
        ("无麸质酱油", "soy"),
        ("For the sauce:", ""),
        ("8 wooden skewers", ""),
        ("Dressing:", ""),
        ("1 汤匙 = 15ml", ""),
        ("1 tbsp penut oil", "peanut"),
        ("1 lb shirmp, uncoocked", "crustacean"),
        ("2 tbsp soya sause", "gluten wheat soy"),
        ("sauce, soy, low sodium", "gluten wheat soy"),
        ("ranch-type dip", "egg soy milk mustard"),
        ("ginger, minced or paste", ""),
        ("2 eggs, whites only", "egg"),
        ("2 scallions, whites only", ""),
        ("toppings: lettuce, cheese", "milk"),
        ("vegans leave out butter", "milk"),
        ("gluten-free store-bought pasta", ""),
        ("1 cup pasta water", "gluten wheat"),
        ("1 cheese danish", "gluten wheat egg milk"),
        ("1 pasty", "gluten wheat egg milk"),
        ("popcorn shrimp", "gluten wheat crustacean egg milk"),
        ("桃仁 20g", "tree-nut"),
        ("香油几滴，不喜欢可以不加", "sesame"),
    ],
)
def test_a_line_has_exactly_its_allergens(text, allergens):
    line = read_line(text)

    assert (line.allergens, line.unknown) == (tuple(allergens.split()), ())


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("2 tbsp xyzzy sauce", "xyzzy sauce"),
        ("1 cup lemon sauce", "lemon sauce"),
        ("2 stuffed tomatoes", "stuffed tomatoes"),
        ("1 tbsp pnt oil", "pnt oil"),
        ("1 cup sauce (soy or lemon)", "sauce"),
        ("seasoning (shrimp or beef)", "seasoning"),
        ("2 whites, beaten with sugar", "whites"),
        ("1 tbsp soy source", "soy source"),
        ("鸡肉卷", "鸡肉卷"),
        ("2 tbsp sauce:", "sauce"),
        ("creamy tomatoes", "creamy tomatoes"),
        ("1 apple tart", "apple tart"),
        ("salt and 1 tsp powder", "powder"),
        ("2 large ribbons", "2 large ribbons"),
        ("rice, арахис", "арахис"),
        ("rice, 🥮", "🥮"),
        ("秘制酱 1 勺", "秘制酱"),
    ],
)
def test_what_cannot_be_read_is_unknown(text, unknown):
    assert read_line(text).unknown == (unknown,)


def test_foods_have_a_place_a_role_and_their_variety():
    text = "½ cup milk (skim) or crème fraîche, may contain nuts"

    found = [(food.key, text[food.start : food.end], food.role) for food in read_line(text).foods]

    assert found == [
        ("skim-milk", "milk", Role.MAIN),
        ("sour-cream", "crème fraîche", Role.ALTERNATIVE),
        ("nut", "nuts", Role.MAY_CONTAIN),
    ]
    assert read_line("walnuts (optional)").foods[0].role is Role.OPTIONAL


@pytest.mark.parametrize(
    ("where", "allergens"),
    [
        ({"steps": ["Garnish with chopped peanuts."]}, "peanut"),
        ({"steps": ["Scatter the peanutts over it."]}, "peanut"),
        ({"steps": ["Whip the cream until stiff."]}, "milk"),
        ({"steps": ["Simmer in stock."]}, "celery"),
        ({"steps": ["出锅前淋上香油，表面撒葱花。"]}, "sesame"),
        ({"steps": ["Toast the rice, roll it up and wrap it in foil."]}, ""),
        ({"steps": ["Serve on toast."]}, "gluten wheat"),
        ({"notes": ["Also good with prawns."]}, "crustacean"),
        ({"name": "Sesame rice"}, "sesame"),
        ({"name": "Rice pancakes", "steps": ["Pour the batter. Flip the pancakes."]}, ""),
        ({"name": "Rice with pancakes"}, "gluten wheat egg milk"),
        ({"name": "Rice toast", "steps": ["Spread on bread."]}, "gluten wheat"),
        ({"name": "Rice sandwich", "steps": ["Slice the bread."]}, "gluten wheat"),
        ({"name": "Chana masala"}, ""),
        ({"name": "Rice and dumpling soup"}, "gluten wheat egg soy sesame"),
        ({"notes": ["富含优质蛋白，可根据口味增减。"]}, ""),
        ({"notes": ["It can't be made without peanuts."]}, "peanut"),
    ],
)
def test_foods_named_outside_the_list_count(where, allergens):
    assert contents("1 cup rice", **where).allergens == tuple(allergens.split())


@pytest.mark.parametrize(
    ("line", "step", "key", "is_there"),
    [
        ("vegetable stock", "Add broth and simmer.", "meat", False),
        ("vegetable stock", "Add the chicken stock.", "meat", True),
        ("rice noodles", "Soak the noodles.", "wheat", False),
        ("rice noodles", "Soak the udon.", "wheat", True),
        ("gluten-free soy sauce", "Stir in the soy sauce.", "wheat", False),
        ("coconut milk", "Pour in the milk.", "milk", False),
        ("coconut milk", "Brush with milk.", "milk", True),
        ("peanut butter", "Melt the butter.", "milk", True),
        ("walnuts", "Fold in the nuts.", "peanut", False),
        ("walnuts", "Top with more nuts.", "peanut", True),
    ],
)
def test_a_step_may_refer_to_a_listed_ingredient(line, step, key, is_there):
    assert (key in contents(line, steps=[step]).keys) is is_there


@pytest.mark.parametrize(
    ("name", "line", "key", "is_there"),
    [
        ("Chicken and dumpling soup", "flour", "pork", False),
        ("Soup with dumplings", "flour", "pork", True),
        ("Pesto", "basil", "tree-nut", False),
        ("Pesto", "pasta", "tree-nut", True),
        ("Chicken pesto", "basil", "tree-nut", True),
    ],
)
def test_a_title_may_name_what_the_recipe_makes(name, line, key, is_there):
    assert (key in contents(line, name=name).keys) is is_there


def test_an_unknown_side_withholds_until_it_is_taught():
    steps = ["Serve with rice and xyzzy sauce."]
    taught = Taught({"xyzzy sauce": ["tomato"]})

    assert contents("rice", steps=steps).unknown == ("xyzzy sauce",)
    assert contents("rice", steps=steps, taught=taught).unknown == ()


def test_a_recipe_without_ingredients_is_unknown():
    assert not Restrictions.parse(["egg"]).allows(contents())


@pytest.mark.parametrize(
    ("line", "diets_broken"),
    [
        ("tofu", ""),
        ("honey", "vegan"),
        ("Worcestershire sauce", "vegetarian vegan"),
        ("Parmesan", "vegetarian vegan pescatarian"),
        ("vegetarian Parmesan", "vegan"),
        ("turkey bacon", "vegetarian vegan pescatarian"),
        ("marshmallows", "vegetarian vegan pescatarian no-pork"),
        ("meat", "vegetarian vegan pescatarian no-pork"),
        ("vegan sausages", ""),
        ("料酒", "no-alcohol"),
        ("牛肉片", "vegetarian vegan pescatarian"),
        ("red wine vinegar and ginger beer", ""),
    ],
)
def test_diets(line, diets_broken):
    broken = [diet for diet in DIETS if Restrictions.parse(diets=[diet]).reasons(contents(line))]

    assert broken == diets_broken.split()


@pytest.mark.parametrize(
    ("avoided", "line", "is_allowed"),
    [
        ("tomatoes", "ketchup", False),
        ("mushroom", "香菇", False),
        ("coriander", "cilantro", False),
        ("strawberries", "berries", False),
        ("strawberries", "blueberries", True),
        ("potato", "sweet potato", True),
    ],
)
def test_an_avoided_food_is_found_inside_others(avoided, line, is_allowed):
    assert Restrictions.parse(avoid=[avoided]).allows(contents(line)) is is_allowed


@pytest.mark.parametrize(
    ("words", "allergens"),
    [
        *[(allergen, allergen) for allergen in ALLERGENS],
        ("Dairy", "milk"),
        ("lactose intolerance", "milk"),
        ("nuts", "peanut tree-nut"),
        ("Tree Nuts", "tree-nut"),
        ("shellfish", "crustacean mollusc"),
        ("prawns", "crustacean"),
        ("coeliac", "gluten"),
        ("sulfites", "sulphite"),
        ("花生過敏", "peanut"),
        ("eggs, soya", "egg soy"),
    ],
)
def test_allergies_in_everyday_words(words, allergens):
    assert Restrictions.parse([words]).allergies & set(ALLERGENS) == set(allergens.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"allergies": ["penut"]}, "Unknown allergy 'penut'. Did you mean 'peanut'"),
        ({"allergies": ["egg, xyzzy"]}, "Unknown allergy 'xyzzy'"),
        ({"allergies": [""]}, "Unknown allergy ''"),
        ({"diets": ["vegitarian"]}, "Did you mean 'vegetarian'"),
        ({"diets": ["halal"]}, "The diets are"),
        ({"avoid": ["xyzzy"]}, "Unknown ingredient"),
    ],
)
def test_a_name_that_we_do_not_know_is_an_error(arguments, message):
    with pytest.raises(UnknownNameError, match=message):
        Restrictions.parse(**arguments)


def test_restrictions_cannot_be_built_from_unknown_keys():
    with pytest.raises(UnknownNameError):
        Restrictions(allergies=frozenset({"peanuts"}))


def test_reasons_cover_everyone_at_the_table():
    table = Restrictions.parse(["wheat"]) | Restrictions.parse(diets=["vegan"])
    meal = contents("soy sauce", "xyzzy", steps=["Drizzle with honey."])

    assert list(map(str, table.reasons(meal))) == [
        "contains wheat: soy-sauce, in the ingredients",
        "breaks the diet vegan: honey, in the steps",
        "unknown ingredient: xyzzy",
    ]
    assert Restrictions().reasons(meal) == []


def test_a_taught_ingredient_is_known_and_brings_its_allergens():
    taught = Taught({"Nan's relish": ["mustard", "soy sauce"], "xyzzy": []})

    line = read_line("2 tbsp nan's relish", taught)

    assert line.unknown == ()
    assert {"mustard", "wheat", "gluten", "soy"} <= set(line.allergens)
    assert not Restrictions.parse(["xyzzy"], taught=taught).allows(contents("xyzzy", taught=taught))
    with pytest.raises(UnknownNameError, match="Did you mean 'peanut'"):
        Taught({"xyzzy": ["penut"]})


def test_wheat_always_implies_gluten():
    foods = built_in().foods.values()

    assert all("gluten" in food.contains for food in foods if "wheat" in food.contains)


def random_text(rng, vocabularies):
    words = [rng.choice(rng.choice(vocabularies)) for _ in range(rng.randint(1, 6))]
    return "".join(word + rng.choice([" ", " ", ", ", " (", ") ", ". "]) for word in words)


@pytest.fixture(scope="module")
def vocabularies():
    ordinary = names_of(Kind.HARMLESS, Kind.REMARK)
    steering = names_of(Kind.CLAIM, Kind.WITHOUT, Kind.OR, Kind.LINK, Kind.HEDGE, Kind.SERVE_WITH)
    return [names_of(Kind.FOOD), names_of(Kind.FOOD), ordinary, steering]


def test_adding_a_line_a_step_or_a_note_takes_nothing_away(vocabularies):
    rng = random.Random(1)
    for _ in range(600):
        parts = {part: (random_text(rng, vocabularies),) for part in ("steps", "notes")}
        parts["ingredients"] = ("salt", random_text(rng, vocabularies))
        recipe = Recipe(name=random_text(rng, vocabularies), **parts)
        part = rng.choice(list(parts))
        added = random_text(rng, vocabularies)
        longer = rng.sample([*parts[part], added], len(parts[part]) + 1)

        before = contents_of(recipe)
        after = contents_of(recipe.model_copy(update={part: tuple(longer)}))

        # The exceptions: a new ingredient line can say what a step's "the stock" is, or be what
        # the title's dish is made from.
        for lost in (found for found in before.findings if not found.food.contains <= after.keys):
            assert part == "ingredients"
            assert lost.part != "ingredients"
            is_made = built_in().bases.get(lost.food.key) in contents(added).keys
            assert is_made or set(tokens_of(added)) & set(tokens_of(lost.text))
        assert set(before.unknown) <= set(after.unknown)


def test_no_lesson_takes_an_allergen_away(vocabularies):
    rng = random.Random(2)
    for _ in range(600):
        text = random_text(rng, vocabularies)
        words = text.split()
        names = [text, *words, *map(" ".join, pairwise(words))]
        taught = Taught({n: [] for n in names if len(n) <= 100 and any(map(str.isalpha, n))})

        assert contents(text).keys <= contents(text, taught=taught).keys


def test_an_unknown_word_anywhere_makes_a_line_unknown(vocabularies):
    rng = random.Random(3)
    for _ in range(1000):
        words = random_text(rng, vocabularies).split()
        words.insert(rng.randint(0, len(words)), rng.choice(["xyzzy", "饕", "ξ"]))

        assert read_line(" ".join(words)).unknown


def test_any_spelling_of_any_name_in_any_surrounding_is_flagged_or_unknown():
    rng = random.Random(4)
    pairs = " ".join(data_lines((DATA / "traditional.txt").read_text("utf-8"))).split()
    variants = [
        str.upper,
        lambda name: name.replace(" ", "-"),
        lambda name: name.replace("e", "é").replace(" ", "\u00a0"),
        lambda name: "\u200b".join(name),
        lambda name: name.translate({code: code + 0xFEE0 for code in range(0x21, 0x7F)}),
        lambda name: name.translate({ord(pair[1]): pair[0] for pair in pairs}),
    ]
    surroundings = [
        "2 cups {}, chopped",
        "salt or {}",
        "{}（可选）",
        "rice (may contain {})",
        "*{}*",
    ]
    checked = 0
    for name, term in built_in().names.terms.items():
        if term.food and term.food.allergens and tokens_of(spelled(name)) == name:
            text = rng.choice(surroundings).format(rng.choice(variants)(spelled(name)))
            line = read_line(text)
            checked += 1

            assert line.unknown or set(term.food.allergens) <= set(line.allergens), text
    assert checked > 3000
