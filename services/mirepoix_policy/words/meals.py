"""Requests for a meal, or for a week of them."""

import re

from mirepoix_policy.words.intent import Intent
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
    rf"\bwhat (?:else )?(?:do you think )?{_MODAL} (?:make|prepare|have)(?:$| [,.?]| tonight| today)",
    rf"\bwhat {_GAP}(?:make|prepare|have|having|do|good|eating|cooking|is) for (?:my |our )?{_SITTING}\b",
    rf"\b(?:what|which) (?:\w+ ){{0,3}}?{_MEAL} (?:{_MODAL}|would be|is good)\b",
    rf"\b(?:a|any|some) (?:good|nice|simple|easy|quick|tasty|healthy) (?:\w+ ){{0,2}}?{_MEAL}"
    r"(?: to (?:make|cook)|$)",
    rf"\b(?:something|anything) {_GAP}(?:to (?:eat|cook)|for {_SITTING})\b",
    rf"\b{_MEAL} (?:that )?(?:i|we) (?:can|could|should) (?:make|cook)\b",
    r"^(?:i am|we are) (?:so |really )?(?:hungry|starving)\b|^suggest(?: something| anything|ions?)?(?: else)?$",
    r"[吃做煮烧]点?(?:什么|啥)|推荐.{0,12}(?:菜|饭|餐|吃的)|(?:什么|啥)好?吃的|^我们?饿了",
)
_ASKING = re.compile(
    r"\b(?:what|which|suggest\w*|recommend\w*|ideas?|options?|give|find|show|tell|need|want|like"
    r"|know|any|make|create|plan|help|provide|get|looking|hungry|starving|something|anything|weekly)\b"
    r"|[\u3400-\u9fff]"
)
_ELSEWHERE = re.compile(
    r"\b(?:restaurants?|places?|spots?|near|nearby|around here|in town|downtown|reserv\w+|book|table"
    r"|order|deliver\w*|take ?(?:out|away)|(?:eat|go|dine|going) out|where|reviews?|wear|calendar"
    r"|remind\w*|spen[dt]|budget|dog|cat|pets?|wine (?:goes|to|pair\w*))\b|餐厅|饭店|外卖"
    r"|^(?:你|他|她)们?在?做"
)
_OPENING = re.compile(
    r"(?:(?:i|we) (?:want|need|fancy|feel like|would like|would love)|(?:give|find|show|make) (?:me|us)"
    r"|(?:how|what) about|(?:let us )?(?:have|cook|make)|maybe|is there|got)? ?(?:something|anything|nothing)\b"
    r"|(?:can you |could you )?(?:suggest|recommend)\b|what (?:else )?"
    + _MODAL
    + r" (?:make|do|have|prepare)\b"
    r"|我?们?想吃|来[点个道]|推荐"
)
_WITHOUT = re.compile(r"without \w+(?: (?:or|and) \w+)?")


def plan(utterance: Utterance, reader: Reader) -> Intent | None:
    if any(_PLAN.within(utterance)) and _is_for_us(utterance):
        return wishes("plan", utterance, reader.pieces(utterance))
    return None


def suggest(utterance: Utterance, reader: Reader) -> Intent | None:
    return (
        wishes("suggest", utterance, reader.pieces(utterance)) if is_asked_for(utterance) else None
    )


def is_asked_for(utterance: Utterance) -> bool:
    is_named = any(_SUGGEST.within(utterance)) or any(_PLAN.within(utterance))
    return is_named and _is_for_us(utterance)


def wish(utterance: Utterance, reader: Reader) -> Intent | None:
    """One that names no meal, as "anything but fish" and "no nuts" do, must show it is about food."""
    if _ELSEWHERE.search(utterance.plain):
        return None
    pieces = reader.pieces(utterance)
    tags = {each.tag for each in pieces}
    intent = wishes("suggest", utterance, pieces)
    restricts = intent.allergies or intent.diets or intent.avoid or intent.goals
    unread = [each for each in pieces if each.tag is Tag.UNREAD]
    if _OPENING.search(utterance.plain) or _WITHOUT.fullmatch(utterance.plain):
        is_of_food = restricts or tags & {Tag.FOOD, Tag.DISH}
        is_refusal = intent.unknown and tags & {
            Tag.WITHOUT,
            Tag.FREE,
            Tag.ALLERGIC,
            Tag.ALLERGY,
            Tag.UNHONOURED,
        }
        is_plain = not unread and (
            intent.minutes or intent.cuisine or Tag.MEAL in tags or _TASTY.search(utterance.plain)
        )
        is_brief = sum(each.end - each.start for each in unread) <= 3
        return intent if is_brief and (is_of_food or is_refusal or is_plain) else None
    is_meal = Tag.MEAL in tags and (intent.minutes or intent.cuisine or intent.have) and not unread
    is_clear = not unread or (restricts and pieces[0].tag in (Tag.WITHOUT, Tag.NOT, Tag.MEAL))
    is_question = re.match(
        r"(?:is|are|do|does|did|can|how|who|what|was)\b", utterance.plain
    ) or utterance.plain.endswith("吗")
    return intent if is_clear and (restricts or is_meal) and not is_question else None


_TASTY = re.compile(r"\b(?:tasty|delicious|spicy|hearty|healthy|easy|simple|cheap)\b")


def _is_for_us(utterance: Utterance) -> bool:
    is_asked = _ASKING.search(utterance.plain) or len(utterance.words) <= 5
    return bool(is_asked) and not _ELSEWHERE.search(utterance.plain)
