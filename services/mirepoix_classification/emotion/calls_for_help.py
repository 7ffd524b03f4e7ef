"""Tells a call for help from a request. It needs no model, and reads English and Chinese."""

import re

from mirepoix.names import folded

_SOMEONE = r"(?:some|any)(?:one|body)"
_FILLER = (
    r"(?:oh|no|my|god|gosh|please|quick|quickly|hurry|now|hey|hello|ah+|ow+|ouch|argh|mirepoix"
    rf"|{_SOMEONE}|mum|mom|dad|here|up|right|the|for|啊|快|请|哎呀|哎哟|呀|啦|吧)"
)
_CALL = (
    rf"(?:(?:can|could|will) {_SOMEONE} (?:please )?)?"
    r"(?:(?:i|we) need |get |send |call for )?he+l+p+(?: me| us)?"
    r"|sos|mayday|emergency|帮帮我|来人"
)
_BODY = r"(?:myself|my (?:hand|finger|thumb|arm|wrist|leg|foot|face|head|hip|back|eye)s?)"
_PERSON = r"(?:(?:my|the) )?(?:mum|mom|dad|grand\w+|wife|husband|son|daughter|baby|child|friend)"
_WHO = rf"(?:i am|(?:he|she|{_SOMEONE}|{_PERSON}) is)"
_SERVICE = r"(?:an |the )?(?:ambulance|paramedics|fire (?:brigade|department)|911|999|112|000|120)"
_EMERGENCY = re.compile(
    rf"(?:^|\b(?:and|please|quick|help|me|{_SOMEONE}) )(?:"
    rf"(?:call|dial|ring|phone|get|send|(?:i|we) need) {_SERVICE}(?! \d)\b"
    r"|call the police$"
    r"|(?:i|he|she) (?:cannot|can not) (?:breathe|get up$|stand up$|move$|stop the bleeding)"
    r"|i (?:have )?(?:just )?(?:fallen|fell)(?: over| down)?(?:$| and| on the floor)"
    rf"|i (?:have )?(?:just )?(?:badly )?(?:burned|burnt|scalded|cut|broke|broken) {_BODY}"
    r"(?: (?:really |very )?(?:badly|bad|open))?(?:$| and| on| with)"
    rf"|(?:i think )?{_WHO} (?:choking|bleeding|unconscious|not breathing|on fire|badly hurt"
    r"|hurt$|having (?:a heart attack|a stroke|a seizure|an allergic reaction))"
    r"|my (?:chest hurts|throat is (?:closing|swelling))"
    r")|救命(?![之恩稻])|救救|[叫打]救护车|打120|喘不[过上]气|我(?:摔倒|烫伤|切到手|噎住)|起不来了"
)
_ONLY_CALLS = re.compile(rf"(?:(?:{_CALL}|{_FILLER}) ?)++")
_A_CALL = re.compile(_CALL)
_DANGER = re.compile(
    r"\b(?:fire|flames?|burning|smoke|gas|hurts?|pain|blood|bleeding|fell|fallen|collapsed"
    r"|trapped|dizzy|scared)\b|着火|流血|疼"
)
_QUESTION = re.compile(r"(?:what|how|when|why|should|if|do|does|is|remind|tell|add|find)\b")
_CLAUSE = re.compile(r"([^.,;:!?。、\n]+)([.,;:!?。、\n]*)")
_SHORT_FORMS = {"can't": "cannot", "cant": "cannot", "i'm": "i am", "im": "i am", "i've": "i have"}
_SHORT_FORMS |= {"ive": "i have", "he's": "he is", "she's": "she is", "isn't": "is not"}


def calls_for_help(text: str) -> bool:
    """A bare call counts alone, shouted, or beside a danger. An emergency counts anywhere."""
    clauses = [
        (plain, "!" in ending)
        for clause, ending in _CLAUSE.findall(folded(text).replace("’", "'"))
        if (plain := _plain(clause))
    ]
    if any(_EMERGENCY.search(each) and not _QUESTION.match(each) for each, _ in clauses):
        return True
    others = [each for each, _ in clauses if not _ONLY_CALLS.fullmatch(each)]
    shouted = [
        loud for each, loud in clauses if _ONLY_CALLS.fullmatch(each) and _A_CALL.search(each)
    ]
    if not shouted:
        return False
    if any(map(_DANGER.search, others)):
        return True
    return not others or (any(shouted) and not any(map(_QUESTION.match, others)))


def _plain(clause: str) -> str:
    words = re.findall(r"\w+(?:'\w+)?", clause)
    return " ".join(_SHORT_FORMS.get(each, each) for each in words)
