"""What people ask. It changes nothing, so a telling phrase is enough."""

import re
from dataclasses import replace

from mirepoix_policy.words.dishes import THAT, dish_in, names_food
from mirepoix_policy.words.intent import Intent
from mirepoix_policy.words.statements import STORE, foods_in
from mirepoix_policy.words.utterance import Utterance, Wordings
from mirepoix_policy.words.vocabulary import Reader, Tag, said
from mirepoix_policy.words.wishes import RESTRICTING, wishes

_GAP = r"(?:\w+ ){0,6}?"
_ASKS = re.compile(
    r"\b(?:what|which|how|where|tell|give|show|list|find|look|looks|search|share|read|get me|know"
    r"|need|want|like|looking|help|check|see|teach|provide)\b"
    r"|^(?:is|are|do|does|did|can|could|would|will|any|got)\b"
    r"|吗|多少|什么|怎么|哪些|告诉|看看?|有没有|高不高"
)

_SHOPPING_LIST = re.compile(
    r"\b(?:shopping|grocery|groceries|to buy) list\b|\blist (?:for|of) (?:shopping|groceries)\b"
    r"|购物清单|采购清单|买菜清单"
)
_SHOPPING = Wordings(
    r"what (?:groceries |else )?(?:do|should|must) (?:i|we) (?:need |have )?(?:to )?"
    r"(?:(?:buy|shop for|go shopping for)(?: for the week| this week| today)?"
    r"|(?:buy |get |pick up )?(?:(?:at|from) the (?:grocery )?(?:store|shops?|supermarket)"
    r"|when (?:i|we) go shopping))",
    r"我?们?(?:这周|今天)?(?:需要|要|该)买(?:什么|啥|些什么)菜?",
)
_EDITING = re.compile(
    r"\b(?:add|added|adding|remove|removed|delete|erase|cross|clear|empty|update|rid|out of"
    r"|(?<!did i )(?<!what i )(?<!remember to )(?:put|place|write|include)(?! \w+ right now)"
    r"|take|(?<!read )off)\b|加|删"
)
_STOCK = Wordings(
    rf"(?:(?:show|tell) me )?what (?:food |else )?(?:is|do (?:i|we) have|have (?:i|we) got)"
    rf"(?: left| there)? in {STORE}|(?:show|list|read|check)(?: me)? {STORE}|pantry",
    r"what (?:food|ingredients|groceries) (?:do (?:i|we) have|have (?:i|we) got)(?: left)?",
    r"what (?:do we have|have we got)(?: left| at home)?",
    r"(?:what (?:food )?(?:is )?|is anything )(?:expir(?:es|ing)|about to (?:expire|go off|go bad)"
    r"|going (?:off|bad)|needs using(?: up)?)(?: soon| next| first| today| this week)?",
    r"(?:家里|冰箱里?)还?有(?:什么|啥|哪些)(?:菜|吃的|东西)?|有?什么快过期了",
)
_IN_STOCK = Wordings(
    rf"(?:do (?:i|we) (?:still )?have|have (?:i|we) got|(?:is|are) there|(?:are we|am i) out of"
    rf"|how (?:much|many)) (?P<foods>.+?)(?: do (?:i|we) have| (?:is|are)(?= left))?"
    rf"(?: left)?(?: in {STORE}| at home)?",
    r"(?:我们|家里|冰箱里?)?还?有(?:没有)?(?P<foods>.+?)[吗么]",
    r"(?:我们|家里|冰箱里?)还?有没有(?P<foods>.+)",
)

_NUTRIENTS = {
    "kcal": r"\b(?:calories?|caloric|calorific|kcals?|kilocalories)\b|热量|卡路里|大卡",
    "sodium_mg": r"\bsodium\b|\b(?:much|of|in) salt\b|\bsalt content\b|\bsalty\b|钠|多少盐|含盐|盐分",
    "protein_g": r"\bproteins?\b|蛋白质",
    "fat_g": r"\bfat(?:s|ty|tening)?\b|脂肪",
    "carbohydrate_g": r"\b(?:carbs?|carbohydrates?)\b|碳水(?:化合物)?",
    "": r"\b(?:nutrition(?:al|ally)?|nutrients?|nutritious|macros|(?:un)?healthy|good for (?:me|you))\b"
    r"|营养(?:成分|价值)?",
}
_ABOUT_NUTRITION = re.compile(
    "|".join(_NUTRIENTS.values())
    + r"|\b(?:many|much|info|information|facts?|contents?|counts?|values?|totals?|numbers?|amounts?"
    r"|data|average|expected|expect|high|considered|share|read|see|per|grams?|single|check)\b"
    r"|多少|含量|怎么样|高不高|高吗|量"
)
_BODY = re.compile(r"\b(?:burn\w*|should i (?:eat|have|get)|a day|per day|daily|am i|lose)\b")

_CONTENTS = Wordings(
    rf"(?:tell me )?what (?:all )?(?:is|else is) in (?P<dish>.+)|what does (?P<dish2>{THAT}) contain",
    r"(?:(?:are there|does \w+ have) )?(?:what|which|any) allergens(?: are)?(?: there)?"
    r"(?: (?:in|does) (?P<dish>.+))?",
    r"(?:(?:list|tell me|show me|what are) )?(?:the )?allergens(?: (?:in|of|for) (?P<dish>.+))?",
    r"(?:does|do) (?P<dish>.+?) (?:have|contain) (?P<foods>.+?)(?: in it| in them)?",
    r"(?:(?:is|are) there|any) (?P<foods>.+?) in (?P<dish>.+)",
    r"(?:is|are) (?P<dish>.+?) (?P<foods>(?:\w+ (?:and|or) )?(?:tree )?\w+) free",
    r"(?:is|are) (?P<dish>.+?) (?:suitable for |ok for )?(?:an? )?"
    r"(?P<foods>(?:vegan|vegetarian|pesc[ae]tarian|co?eliac)s?)",
    r"(?:is|are) (?P<dish>.+?) (?:safe|ok|okay|suitable) for (?P<who>.+)",
    rf"can (?P<who>\w+(?: \w+)?) (?:eat|have(?! {THAT}$)) (?P<dish>.+)",
    r"(?P<dish>.+?)(?:里面?)?(?:有|含有?)(?:什么|哪些|啥)(?:过敏[原源])?",
    r"(?P<dish>.+?)(?:里面?)?(?:有没有|含不含|有|含有?)(?P<foods>.+?)吗?",
)

_COOK = r"(?:cook|bake|fry|roast|grill|steam|braise|poach)"
_MAKE = rf"(?:{_COOK}|make|making|cooking|baking|prepare|preparing|create|boil)"
_RECIPE = re.compile(
    rf"\b(?:recipes?|ingredients?|how (?:(?:do|can|should|would) (?:i|you|we|one)|to) {_COOK})\b"
    r"|菜谱|食谱|做法|配料|食材|原料|材料"
)
_METHOD = re.compile(
    rf"\b(?:how (?:(?:do|can|should|would) (?:i|you|we|one)|to) {_MAKE}"
    rf"|(?:way|steps|instructions?|directions|process|procedure|method|learn) {_GAP}{_MAKE}"
    rf"|what {_GAP}(?:need|needed|take|use|buy|get|grab|mix) {_GAP}(?:{_MAKE}|put)"
    r"|what (?:\w+ )?(?:\w+ )?(?:goes|go|do (?:you|i) (?:put|use)) in(?:to)?|made (?:of|from|with)"
    rf"|how (?:is|are) {_GAP}(?:made|cooked|prepared)|instructions|what does {THAT} need)\b"
    r"|(?:怎么|如何|怎样)[做烧炒煮]|需要(?:什么|哪些)"
)
_ABOUT_COOKING = re.compile(
    r"\b(?:way|steps|instructions?|directions|process|procedure|method|learn|teach|list|follow|buy"
    r"|required|necessary|involved|present|found|from scratch|own|properly|items|wanted|shows"
    r"|use|grab|mix)\b|做法|配料|食材|原料|材料|需要|哪些|怎样|告诉|教"
)
_NOT_A_RECIPE = re.compile(
    r"\b(?:how long|how much time|substitut\w+|instead|swap|replace|temperature|disaster|success"
    r"|list of (?:things|chores)|to do list|remind\w*|convert|tablespoons|teaspoons)\b"
)


def shopping_list(utterance: Utterance, reader: Reader) -> Intent | None:
    """It follows from the plan, so a request to edit it is declined."""
    plain = utterance.plain
    is_named = _SHOPPING_LIST.search(plain) and not _EDITING.search(plain)
    is_asked = is_named and (_ASKS.search(plain) or len(utterance.words) <= 8)
    return Intent("shopping-list") if is_asked or any(_SHOPPING.whole(utterance)) else None


def pantry_query(utterance: Utterance, reader: Reader) -> Intent | None:
    if any(_STOCK.whole(utterance)):
        return Intent("pantry-query")
    for match in _IN_STOCK.whole(utterance):
        is_about_a_recipe = utterance.plain.startswith("how") and match.end("foods") == match.end()
        foods = foods_in(utterance.part(match, "foods"), reader, {Tag.FOOD})
        if foods and not is_about_a_recipe:
            return Intent("pantry-query", foods=foods)
    return None


def nutrition(utterance: Utterance, reader: Reader) -> Intent | None:
    plain = utterance.plain
    asked = [name for name, words in _NUTRIENTS.items() if re.search(words, plain)]
    if not asked or _BODY.search(plain):
        return None
    about = utterance.without(_ABOUT_NUTRITION)
    pieces = reader.pieces(about)
    dish = dish_in(about, pieces)
    is_about_that = not dish and (
        re.search(rf"(?<![a-z]){THAT}(?![a-z])", plain) or len(about.words) < 5
    )
    # Anything can be healthy, fat or salty. Only food has calories.
    is_of_food = re.search(r"\b(?:calori|kcal|nutri|sodium|carb|protein)|[热卡营钠]", plain)
    is_question = _ASKS.search(plain) or re.match(
        r"(?:the )?(?:calori|nutri|sodium|carb|protein)", plain
    )
    is_measure = is_of_food or re.search(r"\bhow (?:much|many|salty)|^is|多少", plain)
    if is_question and (
        names_food(pieces) or (is_measure and is_about_that) or (is_of_food and dish)
    ):
        named = [name for name in asked if name]
        return Intent("nutrition", dish=dish, nutrient=named[0] if len(named) == 1 else "")
    return None


def allergens(utterance: Utterance, reader: Reader) -> Intent | None:
    for match in _CONTENTS.whole(utterance):
        about, asked, who = (utterance.part(match, each) for each in ("dish", "foods", "who"))
        pieces, sought = reader.pieces(about), reader.pieces(asked)
        is_that = re.fullmatch(
            rf"(?:{THAT}|(?:th(?:at|is|e) )?(?:recipe|dish|meal|dinner))?", about.plain
        )
        is_dish = is_that or (names_food(pieces) and not _NOT_A_DISH.search(about.plain))
        tags = {each.tag for each in sought}
        if not is_dish or (sought and tags.isdisjoint({Tag.FOOD, *RESTRICTING})):
            continue
        return Intent(
            "allergens",
            diets=tuple(each.value for each in sought if each.tag is Tag.DIET),
            foods=tuple(
                each.value or said(asked, each)
                for each in sought
                if each.tag in (Tag.FOOD, Tag.ALLERGEN)
            ),
            unknown=tuple(said(asked, each) for each in sought if each.tag is Tag.UNREAD),
            dish="" if is_that else dish_in(about, pieces),
            member=reader.member(who) or "",
        )
    return None


_NOT_A_DISH = re.compile(r"\b(?:i|we|you|since|after|still|been|list|fridge|freezer)\b|^[我你家冰]")


def recipe(utterance: Utterance, reader: Reader) -> Intent | None:
    """A request for a recipe that must leave something out is one for a suggestion."""
    plain = utterance.plain
    is_named = _RECIPE.search(plain)
    if not (is_named or _METHOD.search(plain)) or _NOT_A_RECIPE.search(plain):
        return None
    about = utterance.without(_ABOUT_COOKING)
    pieces = reader.pieces(about)
    dish = dish_in(about, pieces)
    if not (
        _ASKS.search(plain)
        or (len(utterance.words) <= 8 and not re.search(r"\b(?:is|was)\b", plain))
    ):
        return None
    if not (
        is_named
        or names_food(pieces)
        or (not dish and re.search(rf"{THAT}(?: need)?$|^{THAT}", plain))
    ):
        return None
    tags = {each.tag for each in pieces}
    is_open = not dish and (
        tags & {Tag.QUICK, Tag.MINUTES, Tag.CUISINE} or _ANY_RECIPE.search(plain)
    )
    if (
        is_open
        or tags & {*RESTRICTING, Tag.GOAL}
        or re.search(r"\brecipes? (?:with|using|that uses?)\b", plain)
    ):
        return replace(wishes("suggest", about, pieces))
    return Intent("recipe", dish=dish)


_ANY_RECIPE = re.compile(r"\b(?:an?|some|any) (?:\w+ ){0,2}recipes?\b|\brecipes\b")
