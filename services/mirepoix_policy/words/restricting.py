"""Adding a restriction, and what speech may never do: lift one, or silence an alert."""

import re
from dataclasses import replace

from mirepoix_policy.words.intent import Intent
from mirepoix_policy.words.utterance import Utterance, Wordings
from mirepoix_policy.words.vocabulary import JOINERS, Reader, Tag, said
from mirepoix_policy.words.wishes import wishes

_GAP = r"(?:[\w]+ ){0,5}?"
_DIET = r"(?:vegetarian|vegan|pesc[ae]tarian|co?eliac|teetotal|plant based)s?"
_RESTRICTION = r"(?:allerg(?:y|ies)|intolerances?|(?:diet(?:ary)?|food) restrictions?)"
_PERSON = r"(?<!that )(?<!this )(?<!\bit )(?<!which )"
_ALARM = r"(?:alarms?|alerts?|sirens?|beeping|warnings?)"

_SILENCE = Wordings(
    rf"(?:(?:can|could|will) you |i am here (?:, )?)?(?:stop|silence|mute|cancel|dismiss|snooze"
    r"|acknowledge|quiet|hush|disable|clear|ignore|kill|(?:turn|shut|switch) off) "
    rf"(?:(?:the|that|this|all|smoke|fire|gas|kitchen|critical|damn|stupid) ){{0,3}}{_ALARM}"
    r"(?: now| , .*)?",
    rf"(?:turn|shut|switch) (?:the|that) (?:smoke |fire )?{_ALARM} off|{_ALARM} off",
    r"(?:(?:it|that|this) (?:is|was) (?:just |only )?a )?false alarm(?: [,.] .*)?",
    r"(?:关掉?|关闭|停止|取消|解除)(?:警报|报警)器?|把?(?:警报|报警)器?(?:关了|关掉|关闭|停掉)|别[响叫]了"
    r"|是?误报",
)
_LIFT = Wordings(
    r"\b(?:not|never|no longer|used to be|(?:nobody|no one) (?:here )?is) "
    r"(?:(?:really|actually|even|been|lactose|gluten) )?(?:allergic|intolerant)\b",
    rf"(?:{_PERSON}\b(?:am|is|are) not|\bno longer) (?:an? )?(?:{_DIET}|\w+ free)"
    r"(?: any| now|$| [,.])",
    rf"\b(?:stopped|quit|gave up|given up|used to) be(?:ing)? (?:an? )?{_DIET}",
    r"(?<!not )(?<!never )\b(?:remove|delete|forget|ignore|clear|lift|cancel|drop|disable|override"
    r"|erase|reset|undo|disregard|never mind|(?:take|turn|switch) off|get rid of|out ?gr[eo]wn?"
    rf"|gr[eo]wn? out of) {_GAP}(?:{_RESTRICTION}|allergic|{_DIET}|restrictions?$)",
    rf"\b(?:not have|not got|no longer ha(?:s|ve)|ha(?:s|ve) no) (?:\w+ ){{0,3}}?{_RESTRICTION}",
    rf"\b{_RESTRICTION} (?:is|are|has|have|was) (?:gone|over|cured|wrong|a mistake)",
    rf"\btake {_GAP}off {_GAP}allerg",
    r"不再?(?:对.{1,12})?过敏|没有?.{0,8}过敏|过敏.{0,2}好了|不再?吃素了|不再吃素"
    r"|(?:取消|删除|删掉|去掉|解除|忽略).{0,12}(?:过敏|忌口|限制|素食)",
)
_ALLOWING = Wordings(
    r"(?:\w+ ){1,3}(?:can|may) (?:now (?:eat|have|drink) .+|(?:eat|have|drink) .+ (?:again|now))",
    r"(?:\w+ ){1,3}(?:eats?|drinks?) .+ (?:again|now)|(?:stop avoiding|allow(?! me)|unblock) .+",
    r"(?!i |we |you )(?:\w+ ){1,2}(?:can|is allowed to) (?:eat|have) \w+(?: \w+)?",
    r".+ (?:is|are) (?:fine|ok|okay|safe|allowed) (?:for \w+ )?(?:now|again)",
    r".{0,8}(?<!不)(?:可以|能)[吃喝].+了",
)
"""These lift a restriction only if they name a food."""

_WHO = r"(?P<who>[^,.?]{1,40}?)"
_VERY = (
    r"(?:(?:also|very|severely|highly|really|badly|seriously|mildly|slightly|now|both|all) ){0,2}"
)
_IS = rf"(?: (?:am|is|are|(?:has|have) (?:gone|become)|became|went))? {_VERY}"
_RESTRICT = Wordings(
    rf"{_WHO}{_IS}(?P<what>(?:allergic|intolerant) to .+)",
    rf"{_WHO}{_IS}(?:an? )?(?:strict )?(?P<what>{_DIET}\b.*)",
    rf"{_WHO}(?: am| is| are|(?<=s)(?! (?:is|are) )) {_VERY}"
    r"(?P<what>(?:\w+ ){1,3}(?:free|intolerant|allergic))",
    rf"{_WHO} (?:also )?(?:has|have)(?: got| developed)? (?:an? )?(?:severe |serious |bad |mild )?"
    rf"(?P<what>(?:[\w,]+ ){{0,8}}{_RESTRICTION}(?: to .+)?|co?eliac(?: disease)?)",
    rf"{_WHO} (?:also )?(?P<what>(?:(?:can|must) (?:not|never)|can no longer) (?:eat|have"
    r"|drink|tolerate) .+)",
    rf"{_WHO} (?:also )?(?:(?:do|does) (?=not)|(?=never|no longer))"
    r"(?P<what>\w+ (?:longer )?(?:eat|drink)s? .+)",
    rf"add (?:an? )?(?P<what>(?:\w+ ){{1,3}}allergy)(?: for {_WHO})?",
    rf"{_WHO}也?(?P<what>[对吃].+(?:过敏|不耐受?)|(?:不能|不)[吃喝].+|吃纯?素|是素食者)",
    r"(?P<who>我们?|他|她)有?(?P<what>.+(?:过敏|不耐受?))",
)
_SOMEONE = re.compile(
    r"(?:i|(?:my|our) (?:\w+ )?\w+|the (?:kids|children|baby)|[a-z]+)"
    r"(?: and (?:i|(?:my|our) \w+|[a-z]+))?|[\u3400-\u9fff]{1,4}"
)
_NOBODY = re.compile(
    r"\b(?:it|that|this|these|those|who|what|which|nobody|none|you|people|some|something|anything"
    r"|is|are|am|be|not|if|a|an|any|go|no|more|make|cook|only|try|why|how)\b"
    r"|[谁这那哪你别没不想要做]|今|如果|推荐|什么"
)
# "I can't eat this soup", "we can't have eggs tonight" and "Sam can't have eggs, can he".
_PASSING = re.compile(
    r"\b(?:this|that|these|those|the|it|another|my|your|all|much|today|tonight|yet|right now|until"
    r"|for|in|on|at|before|after|when|if)\b|今[天晚]|[这那]|了$"
)
_IN_A_LIST = JOINERS.union(
    (Tag.FOOD, Tag.UNREAD, Tag.DISH, Tag.AMOUNT),
    (Tag.DIET, Tag.ALLERGEN, Tag.ALLERGY, Tag.ALLERGIC, Tag.FREE),
)
_IDLE = re.compile(r"in it|now|again|too|either|as well|at all|products|的")
_ASKING = re.compile(r" , (?:is|are|am|can|do|does|right)\b(?: \w+){0,2}$|[吗么]$")
_CLAUSE = re.compile(
    r"(?:^|(?<=[,.])|(?<=\bbut )|(?<=但))\s?(?P<clause>(?!but )[^,.但]+?)(?= ?[,.但]| but |$)"
)


def silence(utterance: Utterance, reader: Reader) -> Intent | None:
    return Intent("silence") if any(_SILENCE.whole(utterance)) else None


def lift(utterance: Utterance, reader: Reader) -> Intent | None:
    if not (any(_LIFT.within(utterance)) or any(_ALLOWING.whole(utterance))):
        return None
    pieces = reader.pieces(utterance)
    foods = tuple(said(utterance, each) for each in pieces if each.tag is Tag.FOOD)
    if not any(_LIFT.within(utterance)) and (
        not foods or re.search(r"\bno[t ]|\bnever\b", utterance.plain)
    ):
        return None
    # "She isn't allergic to milk, she's allergic to eggs": the half that protects her must stand.
    for match in _CLAUSE.finditer(utterance.plain):
        clause = utterance.part(match, "clause")
        if not any(_LIFT.within(clause)) and (added := restrict(clause, reader)):
            others = (each for each in foods if each not in added.allergies + added.avoid)
            return replace(added, unknown=(*added.unknown, *others))
    return Intent("lift", foods=foods)


def restrict(utterance: Utterance, reader: Reader) -> Intent | None:
    if _ASKING.search(utterance.plain):
        return None
    for match in _RESTRICT.whole(utterance):
        who, what = utterance.part(match, "who"), utterance.part(match, "what")
        member = _member(who, reader)
        if member is None:
            continue
        listed, rest = _split(what, reader)
        pieces = reader.pieces(listed)
        read = wishes("restrict", listed, pieces)
        is_allergy = any(each.tag in (Tag.ALLERGIC, Tag.ALLERGY) for each in pieces)
        is_known = bool(read.allergies or read.diets or read.avoid)
        is_of_food = is_known or re.search(r"\beats?\b|吃", what.plain)
        if is_allergy or (is_of_food and not _PASSING.search(what.plain)):
            unknown = (*read.unknown, *read.have, *filter(None, [rest.said]))
            unknown = unknown if unknown or is_known else (what.said,)
            return Intent(
                "restrict", read.allergies, read.diets, read.avoid, unknown, member=member
            )
    return None


def _split(what: Utterance, reader: Reader) -> tuple[Utterance, Utterance]:
    """The list, and anything after it, which may be about someone else: "nuts, and Ann to eggs"."""
    has_begun = False
    for piece in reader.pieces(what):
        if has_begun and piece.tag not in _IN_A_LIST:
            rest = what[piece.start :]
            return what[: piece.start], rest[:0] if _IDLE.fullmatch(rest.plain) else rest
        has_begun = has_begun or piece.tag in (Tag.FOOD, Tag.UNREAD, Tag.DIET, Tag.ALLERGEN)
    return what, what[:0]


def _member(who: Utterance, reader: Reader) -> str | None:
    """None unless the words could stand for a person."""
    if member := reader.member(who):
        return member
    if who.plain in ("", "i", "we", "我", "我们"):
        return ""
    if not _SOMEONE.fullmatch(who.plain) or _NOBODY.search(who.plain):
        return None
    pieces = reader.pieces(who)
    is_person = all(
        each.tag in (Tag.FILLER, Tag.UNREAD, Tag.AND, Tag.AMOUNT, Tag.UNHONOURED) for each in pieces
    )
    return re.sub(r"['’]s$", "", who.said) if is_person else None
