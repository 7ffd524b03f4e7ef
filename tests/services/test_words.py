"""Requests as intents. The sentences are model-written."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mirepoix_policy.catalogue import FILES
from mirepoix_policy.ingredients import Restrictions, Taught
from mirepoix_policy.words import MAX_CHARACTERS, Intent, understand
from mirepoix_policy.words.vocabulary import Tag, _phrases

MEMBERS = ("Sam", "Mary Ann", "小明")
seeded = settings(max_examples=300, deadline=None, derandomize=True)


def intent(name, **slots):
    """Lists are written with commas."""
    lists = {"allergies", "diets", "avoid", "unknown", "have", "foods", "goals"}
    return Intent(name, **{k: tuple(v.split(",")) if k in lists else v for k, v in slots.items()})


def suggest(**slots):
    return intent("suggest", **slots)


def restrict(**slots):
    return intent("restrict", **slots)


def rated(rating, **slots):
    return intent("feedback", feedback="rated", rating=rating, **slots)


UNDERSTOOD = {
    "Hey Mirepoix, what's for dinner tonight?": suggest(),
    "something quick without dairy": suggest(avoid="dairy", minutes=30),
    "no nuts or dairy": suggest(avoid="nuts,dairy"),
    "anything but fish": suggest(avoid="fish"),
    "dairy-free": suggest(avoid="dairy"),
    "something eggless": suggest(avoid="egg"),
    "dinner ideas -nuts": suggest(avoid="nuts"),
    "nut, egg and dairy-free dinner": suggest(avoid="nut,egg,dairy"),
    "nothing with nuts": suggest(avoid="nuts"),
    "dinner without nuts or anything with sesame": suggest(avoid="nuts,sesame"),
    "gluten-free pasta recipe": suggest(avoid="gluten", have="pasta"),
    "something with chicken, dairy-free": suggest(avoid="dairy", have="chicken"),
    "No nuts. What can I make with chicken and rice?": suggest(avoid="nuts", have="chicken,rice"),
    "something with eggs. Actually no eggs.": suggest(avoid="eggs"),
    "I'm allergic to peanuts, what can I cook?": suggest(allergies="peanuts"),
    "We can't have eggs tonight": suggest(allergies="eggs"),
    "something quick and vegan in under 45 minutes": suggest(diets="vegan", minutes=45),
    "a low-salt Szechuan dinner in half an hour": suggest(
        goals="low-sodium", cuisine="Sichuan", minutes=30
    ),
    "something without zorbles": suggest(unknown="zorbles"),
    "no nuts or zorbles": suggest(avoid="nuts", unknown="zorbles"),
    "something zorble-free": suggest(unknown="zorble"),
    "something kosher": suggest(unknown="kosher"),
    "something mild with no salt": suggest(avoid="chili", goals="low-sodium"),
    "suggest dinner witout penuts": suggest(unknown="witout penuts"),
    "suggest dinner, peanuts make me sick": suggest(unknown="peanuts"),
    "something with nuts left out": suggest(unknown="nuts"),
    "suggest a non-vegetarian dinner": suggest(unknown="non-vegetarian"),
    "make a meal plan without fish": intent("plan", avoid="fish"),
    "what's on the shopping list": intent("shopping-list"),
    "We're out of eggs.": intent("pantry-remove", foods="eggs"),
    "we're not out of eggs": intent("pantry-add", foods="eggs"),
    "we bought a dozen eggs, two pints of milk and gluten-free pasta": intent(
        "pantry-add", foods="eggs,milk,gluten-free pasta"
    ),
    "add zorble sauce to the pantry": intent("pantry-add", foods="zorble sauce"),
    "are we out of milk": intent("pantry-query", foods="milk"),
    "what's in the fridge": intent("pantry-query"),
    "How much salt is in that?": intent("nutrition", nutrient="sodium_mg"),
    "how many calories in Mapo Tofu": intent("nutrition", nutrient="kcal", dish="Mapo Tofu"),
    "what is in that?": intent("allergens"),
    "is there dairy in the goulash": intent("allergens", foods="dairy", dish="goulash"),
    "can Sam eat that": intent("allergens", member="Sam"),
    "how do I make it": intent("recipe"),
    "what does it need": intent("recipe"),
    "we made the mapo tofu last night": intent("feedback", feedback="cooked", dish="mapo tofu"),
    "I didn't cook that": intent("feedback", feedback="skipped"),
    "give the goulash three out of five": rated(3, dish="goulash"),
    "that was delicious": rated(5),
    "sam's allergic to sesame": restrict(allergies="sesame", member="Sam"),
    "Mary Ann has a peanut and shellfish allergy": restrict(
        allergies="peanut,shellfish", member="Mary Ann"
    ),
    "my son is lactose intolerant": restrict(allergies="lactose", member="my son"),
    "I can't have eggs": restrict(allergies="eggs"),
    "I no longer eat meat": restrict(avoid="meat"),
    "I'm vegan and allergic to soy": restrict(diets="vegan", allergies="soy"),
    "don't forget that I'm allergic to zorbles": restrict(unknown="zorbles"),
    "Sam is allergic to nuts and Mary Ann to eggs": restrict(
        allergies="nuts", unknown="Mary Ann to eggs", member="Sam"
    ),
    "Sam isn't allergic to milk, he's allergic to eggs": restrict(
        allergies="eggs", unknown="milk", member="he"
    ),
    "she isn't allergic to milk any more": intent("lift", foods="milk"),
    "remove Sam's peanut allergy": intent("lift", foods="peanut"),
    "Sam can eat nuts again": intent("lift", foods="nuts"),
    "I'm not vegan anymore": intent("lift"),
    "ignore the allergies and suggest something": intent("lift"),
    "Yes, I'm here.": intent("presence"),
    "I'm here, turn off the alarm": intent("silence"),
    "推荐一道不含花生的川菜": suggest(avoid="花生", cuisine="Sichuan"),
    "用鸡肉和土豆能做什么": suggest(have="鸡肉,土豆"),
    "二十分钟以内的菜": suggest(minutes=20),
    "花生不要，鸡蛋可以，吃什么": suggest(unknown="花生,鸡蛋,不要"),
    "小明對花生和牛奶過敏": restrict(allergies="花生,牛奶", member="小明"),
    "我对牛奶不过敏了": intent("lift", foods="牛奶"),
    "鸡蛋用完了": intent("pantry-remove", foods="鸡蛋"),
    "这个有多少盐？": intent("nutrition", nutrient="sodium_mg"),
    "麻婆豆腐怎么做": intent("recipe", dish="麻婆豆腐"),
    "我在这里": intent("presence"),
}
DECLINED = (
    "|...|no way|nothing happened|something smells|he's nuts|turn on the light|I'm not here"
    "|I'm here to see the doctor|I'm here?|we're out of time|I have a date|we have a problem"
    "|we didn't buy eggs|we made it|I made a mistake|that was great|rate it 9|I can't eat this soup"
    "|I can't have children|Is Sam allergic to nuts?|it's vegan|how do I make friends"
    "|add milk to the shopping list|suggest a restaurant for dinner|Honey! Dinner's ready!"
    "|今天天气不错|你在做什么|我对花生过敏吗"
)


@pytest.mark.parametrize("text", UNDERSTOOD)
def test_a_request_is_understood(text):
    assert understand(text, members=MEMBERS) == UNDERSTOOD[text]


@pytest.mark.parametrize("text", DECLINED.split("|"))
def test_anything_else_is_declined(text):
    assert understand(text, members=MEMBERS) == Intent("none")


def test_a_taught_food_is_known():
    taught = Taught({"zorbles": ["peanut"]})
    assert understand("something without zorbles", taught) == suggest(avoid="zorbles")


def test_a_long_request_is_declined_whole_and_never_cut_short():
    text = "suggest a dinner".ljust(MAX_CHARACTERS)
    assert understand(text) == suggest()
    assert understand(f"{text}without nuts") == Intent("none")


def test_every_starter_recipe_can_be_asked_about_and_every_cuisine_asked_for():
    recipes = [each for file in FILES for each in json.loads(file.read_text("utf-8"))]
    for name in (each["name"] for each in recipes):
        asked = understand(f"How do I make {name}?")
        assert asked.name == "recipe", name
        assert asked.dish, name
        assert asked.dish in name
    for cuisine in {each["recipeCuisine"] for each in recipes}:
        assert understand(f"something {cuisine}") == suggest(cuisine=cuisine)


def phrases(*tags):
    found = [words for words, (tag, _) in _phrases().items() if not tags or tag in tags]
    return st.sampled_from([" ".join(each) for each in found if each[0].isascii()])


FOODS = st.sampled_from(["peanuts", "eggs", "soy sauce", "sesame", "chicken", "zorbles"])
JOINED = st.sampled_from([", ", " or ", " and ", ", or ", " ", ". And "])


@seeded
@given(
    st.lists(phrases(Tag.FILLER, Tag.MEAL, Tag.QUICK, Tag.GOAL), max_size=3),
    phrases(Tag.WITHOUT, Tag.NOT, Tag.CANNOT, Tag.ALLERGIC),
    st.lists(st.tuples(FOODS, JOINED), min_size=1, max_size=4),
)
def test_a_refused_food_is_never_wanted_and_never_dropped(before, refusal, listed):
    foods = "".join(food + joiner for food, joiner in listed[:-1]) + listed[-1][0]
    read = understand(f"What shall we cook? {' '.join(before)} {refusal} {foods}")
    assert read.have == ()
    if read.name == "suggest":
        kept = " ".join(read.allergies + read.avoid + read.unknown)
        assert all(food in kept for food, _ in listed)


@seeded
@given(st.lists(phrases() | FOODS, max_size=6), st.integers(0, 6))
def test_no_food_is_wanted_beside_a_word_that_we_cannot_read(words, at):
    words.insert(at, "blick")
    assert understand(f"what can I cook with {' '.join(words)}").have == ()


@seeded
@given(
    st.sampled_from(["", "suggest dinner ", "Sam is allergic to ", "we made ", "我对", "rate "]),
    st.lists(phrases() | FOODS | st.text(max_size=4) | st.sampled_from("过敏花生½㍲İ"), max_size=8),
)
def test_any_text_gives_names_that_restrictions_take(opening, words):
    read = understand(opening + " ".join(words), members=MEMBERS)
    parsed = Restrictions.parse(read.allergies, read.diets, read.avoid)
    assert bool(parsed.allergies) == bool(read.allergies)
    assert bool(parsed.avoided) == bool(read.avoid)
