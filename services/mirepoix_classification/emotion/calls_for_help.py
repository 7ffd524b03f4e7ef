"""Tells a call for help from a request. It needs no model, and reads English and Chinese."""

import re

from mirepoix.names import folded

_SOMEONE = r"(?:some|any)(?:one|body)"
_FILLER = (
    rf"(?:(?:oh|no|my|god|gosh|please|quick|quickly|hurry|now|hey|hello|ah+|ow+|ouch|argh|mirepoix"
    rf"|is {_SOMEONE} (?:there|home)|what do i do|{_SOMEONE}|mum|mom|dad|here|right)\b"
    r"|啊|快|请|哎呀|哎哟|呀|啦|吧)"
)
_END = rf"(?: {_FILLER})*$"
_CALL = (
    rf"(?:(?:(?:can|could|will) {_SOMEONE} (?:please )?)?"
    r"(?:(?:i|we) need |get |send |call for )?he+l+p+(?: me| us)?\b"
    r"|(?:sos|mayday|emergency)\b|帮帮我|来人)"
)
_BODY = r"(?:myself|my (?:hand|finger|thumb|arm|wrist|leg|foot|face|head|hip|back|eye)s?)"
_KIN = r"(?:(?:my|the) )?(?:mum|mom|dad|grand\w+|wife|husband|son|daughter|baby|child|friend)"
_WHO = rf"(?:i|he|she|{_SOMEONE}|{_KIN})"
_HELPERS = r"(?:an? |the )?(?:ambulance|paramedics|fire (?:brigade|department)|emergency services)"
_EMERGENCY = re.compile(
    rf"(?:^|\b(?:{_FILLER}|and|help|me|you|think) )(?:"
    rf"(?:call|ring|phone|get|send|(?:i|we) need) {_HELPERS}\b"
    r"|(?:call|dial|ring|phone) (?:9 ?1 ?1|999|112|000|120)\b(?! \d)"
    rf"|call (?:the police|a doctor){_END}"
    rf"|{_WHO} (?:cannot|can not) (?:breathe?\b|stop the bleeding"
    rf"|(?:get|stand) up(?:{_END}| (?:off|from) the floor))"
    rf"|{_WHO}(?:'s| have| has)? (?:just )?(?:fallen|fell|collapsed)(?: over| down)?"
    rf"(?:{_END}| and| on the floor)"
    rf"|i (?:have )?(?:just )?(?:badly )?(?:burned|burnt|scalded|cut|broke|broken) {_BODY}"
    rf"(?: (?:really |very )?(?:badly|bad|open))?(?:{_END}| and| (?:on|with) \w+ \w+$)"
    rf"|{_WHO}(?:'s| am| is) (?:choking|bleeding|unconscious|not breathing|on fire|badly hurt"
    r"|hurt$|having (?:a heart attack|a stroke|a seizure|an allergic reaction))"
    r"|my (?:chest hurts|throat is (?:closing|swelling))"
    r")|救命(?![之恩稻])|救救[我他她孩]|[叫打]救护车|打120(?![克毫gm\d个分秒])|喘不[过上]气"
    r"|我(?:摔倒|烫伤|切到手|噎住)"
)
_DANGER = (
    r"\b(?:fire(?! roast)|flames?|burning|smoke(?! point)|gas(?! mark)|hurts?|pain|blood|bleeding"
    r"|fell|fallen|collapsed|trapped|dizzy|scared|choking|asthma|inhaler|epipen)\b|着火|流血|疼"
)
_ONLY_CALLS = re.compile(rf"(?:(?:{_CALL}|{_FILLER}) ?)++")
# As in "help the pan is on fire", but not "help me light the fire".
_CALL_RUN_ON = re.compile(
    rf"(?:{_FILLER} )*+{_CALL} (?:(?:the|my|there|there's|i|it|it's|he|she)\b.*?)?(?:{_DANGER})"
)
_QUESTION = re.compile(r"(?:what|how|when|why|should|if|do|does|is|remind|tell me|add|find)\b")
_CLAUSE = re.compile(r"([^.,;:!?。、\n]+)([.,;:!?。、\n]*)")
_SHORT_FORMS = {"can't": "cannot", "cant": "cannot", "i'm": "i am", "im": "i am", "i've": "i have"}
_SHORT_FORMS |= {"ive": "i have", "isn't": "is not"}


def calls_for_help(text: str) -> bool:
    """A bare call counts alone, twice, shouted, or beside a danger. An emergency needs none."""
    clauses = [
        (plain, "!" in ending)
        for clause, ending in _CLAUSE.findall(folded(text).replace("’", "'"))
        if (plain := _plain(clause))
    ]
    statements = (each for each, _ in clauses if not _QUESTION.match(each))
    if any(_EMERGENCY.search(each) or _CALL_RUN_ON.match(each) for each in statements):
        return True
    others = [each for each, _ in clauses if not _ONLY_CALLS.fullmatch(each)]
    calls = [
        loud
        for each, loud in clauses
        if _ONLY_CALLS.fullmatch(each)
        for _ in re.finditer(_CALL, each)
    ]
    if not calls:
        return False
    if len(calls) > 1 or not others or any(re.search(_DANGER, each) for each in others):
        return True
    return any(calls) and not any(map(_QUESTION.match, others))


def _plain(clause: str) -> str:
    words = re.findall(r"\w+(?:'\w+)?", clause)
    return " ".join(_SHORT_FORMS.get(each, each) for each in words)
