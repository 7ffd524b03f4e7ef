"""Questions about a dish. They change nothing, so a telling phrase is enough."""

import re

from mirepoix_policy.words.dishes import THAT, dish_in, is_the_last, names_food
from mirepoix_policy.words.intent import Intent
from mirepoix_policy.words.utterance import Utterance, Wordings
from mirepoix_policy.words.vocabulary import Reader, Tag, said
from mirepoix_policy.words.wishes import RESTRICTING, wishes

_GAP = r"(?:\w+ ){0,6}?"
_MENTIONS_THAT = re.compile(rf"(?<![a-z]){THAT}(?![a-z])")

_NUTRIENTS = {
    "kcal": r"\b(?:calories?|caloric|calorific|kcals?|kilocalories)\b|热量|卡路里|大卡",
    "sodium_mg": r"\bsodium\b|\b(?:much|of|in) salt\b|\bsalt content\b|\bsalty\b"
    r"|钠|多少盐|含盐|盐分",
    "protein_g": r"\bproteins?\b|蛋白质",
    "fat_g": r"\bfat(?:s|ty|tening)?\b|脂肪",
    "carbohydrate_g": r"\b(?:carbs?|carbohydrates?)\b|碳水(?:化合物)?",
    "": r"\b(?:nutrition(?:al|ally)?|nutrients?|nutritious|macros|(?:un)?healthy"
    r"|good for (?:me|you))\b|营养(?:成分|价值)?",
}
_ABOUT_NUTRITION = re.compile(
    "|".join(_NUTRIENTS.values())
    + r"|\b(?:many|much|info|information|facts?|contents?|counts?|values?|totals?|numbers?|amounts?"
    r"|data|average|expected|expect|high|considered|share|read|see|per|grams?|single|check)\b"
    r"|多少|含量|怎么样|高不高|高吗|量"
)
# Anything can be healthy, fat or salty, but only food has calories.
_ONLY_OF_FOOD = re.compile(r"\b(?:calori|kcal|nutri|sodium|carbs|carbohy|protein)|热量|卡|营养|钠")
_MEASURING = re.compile(r"\bhow (?:much|many|salty)\b|^is (?:it|that|this) |多少")
_ANY_MEAL = re.compile(r"\b(?:something|anything|recipes?|meals?|dinners?|dishes|lunch)\b|的菜")
_OF_THE_BODY = re.compile(
    r"\b(?:burn\w*|should i (?:eat|have|get)|a day|per day|daily|am i|lose)\b"
)

_CONTENTS = Wordings(
    rf"(?:tell me )?what (?:all )?(?:is|else is) in (?P<dish>.+)|what does {THAT} contain",
    r"(?:(?:are there|does \w+ have) )?(?:what|which|any) allergens(?: are)?(?: there)?"
    r"(?: (?:in|does) (?P<dish>.+))?",
    r"(?:(?:list|tell me|show me|what are) )?(?:the )?allergens(?: (?:in|of|for) (?P<dish>.+))?",
    r"(?:does|do) (?P<dish>.+?) (?:have|contain) (?P<foods>.+?)(?: in it| in them)?",
    r"(?:(?:is|are) there|any) (?P<foods>.+?) in (?P<dish>.+)",
    r"(?:is|are) (?P<dish>.+?) (?P<foods>(?:\w+ (?:and|or) )?(?:tree )?\w+) free",
    r"(?:is|are) (?P<dish>.+?) (?:suitable for |ok for )?(?:an? )?"
    r"(?P<foods>(?:vegan|vegetarian|pesc[ae]tarian|co?eliac)s?)",
    r"(?:is|are) (?P<dish>.+?) (?:safe|ok|okay|suitable) for (?P<who>.+)",
    r"can (?P<who>\w+(?: \w+)?) (?:eat|(?<!\bi )(?<!we )have) (?P<dish>.+)",
    r"(?P<dish>.+?)(?:里面?)?(?:有|含有?)(?:什么|哪些|啥)(?:过敏[原源])?",
    r"(?P<dish>.+?)(?:里面?)?(?:有没有|含不含|有|含有?)(?P<foods>.+?)吗?",
)
_NOT_A_DISH = re.compile(r"\b(?:i|we|you|since|after|still|been|list|fridge|freezer)\b|^[我你家冰]")

_COOK = r"(?:cook|bake|fry|roast|grill|steam|braise|poach)"
_MAKE = rf"(?:{_COOK}|make|making|cooking|baking|prepare|preparing|create|boil)"
_RECIPE = re.compile(
    rf"\b(?:recipes?|ingredients?|how (?:(?:do|can|should|would) (?:i|you|we|one)|to) {_COOK})\b"
    r"|菜谱|食谱|做法|配料|食材|原料|材料"
)
_METHOD = re.compile(
    rf"\b(?:how (?:(?:do|can|should|would) (?:i|you|we|one)|to) {_MAKE}"
    rf"|(?:way|steps|instructions?|directions|process|procedure|method|learn) {_GAP}{_MAKE}"
    rf"|what {_GAP}(?:need|needed|take|use|buy|get|grab|mix|purchase) {_GAP}(?:{_MAKE}|put)"
    r"|what (?:\w+ )?(?:\w+ )?(?:goes|go|do (?:you|i) (?:put|use)) in(?:to)?|made (?:of|from|with)"
    rf"|how (?:is|are) {_GAP}(?:made|cooked|prepared)|what does {THAT} need)\b"
    r"|(?:怎么|如何|怎样)[做烧炒煮]|需要(?:什么|哪些)"
)
_ABOUT_COOKING = re.compile(
    r"\b(?:way|steps|instructions?|directions|process|procedure|method|learn|teach|list|follow|buy"
    r"|required|necessary|involved|present|found|from scratch|own|properly|items|wanted|shows"
    r"|use|grab|mix|purchase)\b|做法|配料|食材|原料|材料|需要|哪些|怎样|告诉|教"
)
_NOT_A_RECIPE = re.compile(
    r"\b(?:how long|time|substitut\w+|instead|swap|switch|exchange|replace|temperature|disaster"
    r"|success|to do list|remind\w*|convert|tablespoons|teaspoons|change|car)\b"
)
_ANY_RECIPE = re.compile(r"\b(?:an?|some|any) (?:\w+ ){0,2}recipes?\b|\brecipes\b")
_RECIPE_WITH = re.compile(r"\brecipes? (?:with|using|that uses?)\b")


def nutrition(utterance: Utterance, reader: Reader) -> Intent | None:
    plain = utterance.plain
    asked = [name for name, words in _NUTRIENTS.items() if re.search(words, plain)]
    is_of_food = bool(_ONLY_OF_FOOD.search(plain))
    is_question = utterance.may_ask if is_of_food else utterance.asks
    if not asked or not is_question or _OF_THE_BODY.search(plain):
        return None
    about = utterance.without(_ABOUT_NUTRITION)
    pieces = reader.pieces(about)
    dish = dish_in(about, pieces)
    if dish:
        is_ours = names_food(pieces) or (is_of_food and utterance.asks)
    else:
        is_ours = is_of_food or bool(_MEASURING.search(plain))
    # "Something healthy without nuts" asks for a meal.
    tags = {each.tag for each in reader.pieces(utterance)}
    if not is_ours or (tags & {*RESTRICTING, Tag.GOAL} and _ANY_MEAL.search(plain)):
        return None
    named = [name for name in asked if name]
    return Intent("nutrition", dish=dish, nutrient=named[0] if len(named) == 1 else "")


def allergens(utterance: Utterance, reader: Reader) -> Intent | None:
    for match in _CONTENTS.whole(utterance):
        about, asked, who = (utterance.part(match, each) for each in ("dish", "foods", "who"))
        pieces, sought = reader.pieces(about), reader.pieces(asked)
        is_named = names_food(pieces) and not _NOT_A_DISH.search(about.plain)
        is_of_food = not sought or any(each.tag in {Tag.FOOD, *RESTRICTING} for each in sought)
        if not (is_of_food and (is_named or is_the_last(about))):
            continue
        if who.words:  # "Safe for vegetarians", or "for a kiwi allergy".
            asked, sought = who, reader.pieces(who)
        foods = (each for each in sought if each.tag in (Tag.FOOD, Tag.ALLERGEN))
        unread = (each for each in sought if each.tag in (Tag.UNREAD, Tag.UNHONOURED))
        return Intent(
            "allergens",
            diets=tuple(each.value for each in sought if each.tag is Tag.DIET),
            unknown=tuple(said(asked, each) for each in unread),
            foods=tuple(each.value or said(asked, each) for each in foods),
            dish=dish_in(about, pieces) if is_named else "",
            member=reader.member(who) or "",
        )
    return None


def recipe(utterance: Utterance, reader: Reader) -> Intent | None:
    """Asking for just any recipe, or for one that leaves something out, is asking for a meal."""
    plain = utterance.plain
    is_named = _RECIPE.search(plain)
    if not (is_named or _METHOD.search(plain)) or not utterance.may_ask:
        return None
    about = utterance.without(_ABOUT_COOKING)
    pieces = reader.pieces(about)
    dish, tags = dish_in(about, pieces), {each.tag for each in pieces}
    is_of_that = not dish and _MENTIONS_THAT.search(plain) and len(utterance.words) <= 8
    if _NOT_A_RECIPE.search(plain) or not (is_named or names_food(pieces) or is_of_that):
        return None
    is_open = not dish and (
        tags & {Tag.QUICK, Tag.MINUTES, Tag.CUISINE} or _ANY_RECIPE.search(plain)
    )
    if is_open or tags & {*RESTRICTING, Tag.GOAL} or _RECIPE_WITH.search(plain):
        return wishes("suggest", about, pieces)
    return Intent("recipe", dish=dish)
