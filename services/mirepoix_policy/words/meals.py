"""Requests for a meal, or for a week of them."""

import re

from mirepoix_policy.words.dishes import names_food
from mirepoix_policy.words.intent import Intent, Name
from mirepoix_policy.words.utterance import Utterance, Wordings
from mirepoix_policy.words.vocabulary import Reader, Tag
from mirepoix_policy.words.wishes import wishes

_GAP = r"(?:[\w,]+ ){0,7}?"
_SITTING = r"(?:dinner|supper|lunch|breakfast|brunch|dessert)"
_MEAL = rf"(?:{_SITTING}s?|meals?|dish|dishes|food|cuisine|snacks?|something to (?:eat|cook))"
_IDEA = r"(?:suggest\w*|recommend\w*|ideas?|options?|inspiration|thoughts)"
_WEEK = r"(?:(?:the|this|next|my|our|a) (?:\w+ )?weeks?|the next \w+ days)"
_MODAL = r"(?:(?:shall|should|can|could|do|will|might) (?:i|we)|(?:i|we) (?:should|can|could)|to)"

_PLAN = Wordings(
    r"\b(?:meal|dinner|menu) plan\b|\b(?:weekly|weeks) (?:menu|meals|dinners)\b",
    rf"\bplan (?:\w+ ){{0,4}}?(?:meals|dinners|menus?)\b|^plan {_WEEK}(?:$| , | with| no )",
    rf"\b(?:meals|dinners|menu|cook|eat|eating|cooking) (?:for )?{_WEEK}\b",
    r"(?:这|下|本|一)个?(?:周|星期)的?(?:菜单|食谱|吃什么|晚[饭餐])",
)
_SUGGEST = Wordings(
    rf"\b{_IDEA} {_GAP}{_MEAL}\b|\b{_MEAL} (?:\w+ ){{0,4}}?{_IDEA}\b",
    rf"\bwhat (?:else )?(?:do you think )?{_MODAL} (?:cook|eat|bake)\b",
    rf"\bwhat (?:else )?(?:do you think )?{_MODAL} (?:make|prepare|have)(?:$"
    r"| [,.?]| tonight| today)",
    rf"\bwhat {_GAP}(?:make|prepare|have|having|do|good|eating|cooking"
    rf"|is) for (?:my |our )?{_SITTING}\b",
    rf"\b(?:what|which) (?:\w+ ){{0,3}}?{_MEAL} (?:{_MODAL}|would be|is good)\b",
    rf"\b(?:a|any|some) (?:good|nice|simple|easy|quick|tasty|healthy) (?:\w+ ){{0,2}}?{_MEAL}"
    r"(?: to (?:make|cook)|$)",
    rf"\b(?:something|anything) {_GAP}(?:to (?:eat|cook)|for {_SITTING})\b",
    rf"\b{_MEAL} (?:that )?(?:i|we) (?:can|could|should) (?:make|cook)\b",
    r"^(?:i am|we are) (?:so |really )?(?:hungry|starving)\b"
    r"|^suggest(?: something| anything|ions?)?(?: else)?$",
    r"[吃做煮烧]点?(?:什么|啥)|推荐.{0,12}(?:菜|饭|餐|吃的)|(?:什么|啥)好?吃的|^我们?饿了",
)
_ASKING = re.compile(
    r"\b(?:suggest\w*|recommend\w*|ideas?|options?|make|create|plan|hungry|starving|something"
    r"|anything)\b|[\u3400-\u9fff]"
)
_ELSEWHERE = re.compile(
    r"\b(?:restaurants?|places?|spots?|near|nearby|around here|in town|downtown"
    r"|reserv\w+|book|table"
    r"|order|deliver\w*|take ?(?:out|away)|(?:eat|go|dine|going) out|where|reviews?|wear|calendar"
    r"|remind\w*|spen[dt]|text|dog|cat|pets?|wine (?:goes|to|pair\w*))\b|餐厅|饭店|外卖"
    r"|^(?:你|他|她)们?在?做|^(?:can|could) i use\b|\bcan i use \w+$"
)
_OPENING = re.compile(
    r"(?:^|(?<=[,.?] ))(?:(?:(?:(?:i|we) (?:want|need|fancy|feel like|would like|would love)"
    r"|(?:can you |could you )?(?:give|find|show|make) (?:me|us)|(?:how|what) about"
    r"|(?:let us |can we )?(?:have|cook|make)|maybe|is there"
    r"|got) )?(?:something|anything|nothing)\b"
    r"|(?:can you |could you )?(?:suggest|recommend)\b"
    rf"|what (?:else )?{_MODAL} (?:make|have|prepare"
    r"|do with)\b|(?:i|we) (?:fancy|feel like|(?:am|are) in the mood for) |without \w+$)"
    r"|想吃|^来[点个道]|推荐"
)
_TASTY = re.compile(r"\b(?:tasty|delicious|spicy|hearty|healthy)\b")
_REMARK = re.compile(r"^(?:is|are|do|does|did|can|how|who|what|was|if|it|that|this)\b|吗$")
_ANY_MEAL = re.compile(rf"\b(?:something|anything|(?:an?|any|some) {_GAP}{_MEAL})\b")
_BARE = re.compile(rf"(?:no|without|{_SITTING}) [^.?]+$|不要")
_REFUSING = frozenset({Tag.WITHOUT, Tag.FREE, Tag.ALLERGIC, Tag.ALLERGY})
MOST_UNREAD = 3
"""Words, in a wish that names no meal."""


def meal(utterance: Utterance, reader: Reader) -> Intent | None:
    name = asked_for(utterance)
    return wishes(name, utterance, reader.pieces(utterance)) if name else None


def asked_for(utterance: Utterance) -> Name | None:
    is_asking = utterance.may_ask or _ASKING.search(utterance.plain)
    if not is_asking or _ELSEWHERE.search(utterance.plain):
        return None
    if any(_PLAN.within(utterance)):
        return "plan"
    return "suggest" if any(_SUGGEST.within(utterance)) else None


def wish(utterance: Utterance, reader: Reader) -> Intent | None:
    """One that names no meal, as "anything but fish" does, must show that it is about food."""
    plain, pieces = utterance.plain, reader.pieces(utterance)
    unread = sum(each.end - each.start for each in pieces if each.tag is Tag.UNREAD)
    if unread > MOST_UNREAD or _ELSEWHERE.search(plain):
        return None
    tags = {each.tag for each in pieces}
    intent = wishes("suggest", utterance, pieces)
    restricts = intent.allergies or intent.diets or intent.avoid or intent.goals
    has_a_quality = not unread and (tags & {Tag.MINUTES, Tag.QUICK, Tag.CUISINE} or intent.have)
    if _OPENING.search(plain):
        is_refusal = Tag.UNHONOURED in tags or (unread and tags & _REFUSING)
        is_of_food = has_a_quality or names_food(pieces) or (not unread and _TASTY.search(plain))
        return intent if restricts or is_refusal or is_of_food else None
    # A bare list, such as "no nuts or zorbles".
    is_clear = not unread or (restricts and _BARE.match(plain))
    is_request = restricts or (Tag.MEAL in tags and has_a_quality)
    is_remark = _REMARK.search(plain) and not (restricts and _ANY_MEAL.search(plain))
    return intent if is_clear and is_request and not is_remark else None


def opens_a_wish(utterance: Utterance) -> bool:
    return bool(_OPENING.search(utterance.plain))
