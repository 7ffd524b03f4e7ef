"""Questions about the pantry and the shopping list."""

import re

from mirepoix_policy.words.intent import Intent
from mirepoix_policy.words.statements import STORE, foods_in
from mirepoix_policy.words.utterance import Utterance, Wordings
from mirepoix_policy.words.vocabulary import Reader, Tag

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
    r"\b(?:add\w*|remov\w+|delete|erase|cross|clear|empty|update|rid|out of|take|(?<!read )off"
    r"|(?<!did i )(?<!what i )(?<!remember to )(?:put|place|write)|(?<!list )include|make sure"
    r"|order\w*|purchase|(?:buy|get|want|need|have) (?:everything|all))\b|加|删"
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


def shopping_list(utterance: Utterance, reader: Reader) -> Intent | None:
    """It follows from the plan, so a request to edit it or to order it is declined."""
    is_named = _SHOPPING_LIST.search(utterance.plain) and not _EDITING.search(utterance.plain)
    is_asked = (is_named and utterance.may_ask) or any(_SHOPPING.whole(utterance))
    return Intent("shopping-list") if is_asked else None


def pantry_query(utterance: Utterance, reader: Reader) -> Intent | None:
    if any(_STOCK.whole(utterance)):
        return Intent("pantry-query")
    for match in _IN_STOCK.whole(utterance):
        is_about_a_recipe = utterance.plain.startswith("how") and match.end("foods") == match.end()
        foods = foods_in(utterance.part(match, "foods"), reader, {Tag.FOOD})
        if foods and not is_about_a_recipe:
            return Intent("pantry-query", foods=foods)
    return None
