"""Presence and the pantry. They are stored, so the whole utterance must be a known wording."""

import re

from mirepoix_policy.words.intent import Intent, Name
from mirepoix_policy.words.utterance import Utterance, Wordings
from mirepoix_policy.words.vocabulary import JOINERS, Reader, Tag, said

WE = r"(?:i|we)"
JUST = r"(?:(?:have|just|still|now|also|already|finally) ){0,2}"
STORE = r"(?:(?:the|my|our) )?(?:pantry|fridge|freezer|cupboard|refrigerator)"
_FOODS = r"(?P<foods>.+?)"
_LEFT = rf"(?: left)?(?: in {STORE}| at home)?(?: any more| now| again| today)?"
_AT_HOME = r"(?:我们?|家里|冰箱里?)"

_PRESENCE = Wordings(
    r"(?:(?:it is (?:ok|okay|fine|all right|alright)|do not worry) (?:[,.] )?)?"
    r"(?:(?:i am|we are) (?:still |right )?(?:here(?: now| in the kitchen)?|in the kitchen"
    r"|(?:back )?(?:by|at) the (?:stove|hob|cooker)|back in the kitchen|still cooking"
    r"|(?:watching|keeping an eye on) the (?:pan|pot|stove|hob|oven))|still here)",
    r"我们?还?在(?:这里?|这儿|厨房里?)?呢?|我看着(?:锅|火)呢?",
)
_NAMED_CHANGES: dict[Name, Wordings] = {
    "pantry-add": Wordings(rf"(?:add|put) {_FOODS} (?:to|in|into) {STORE}"),
    "pantry-remove": Wordings(rf"(?:remove|delete) {_FOODS} from {STORE}"),
}
"""These are clear enough to carry a food that we do not know."""
_CHANGES: dict[Name, Wordings] = {
    "pantry-remove": Wordings(
        rf"(?:(?:i am|we are|we) )?(?:(?:all|now|completely|totally) )?out of {_FOODS}{_LEFT}",
        rf"(?:{WE} )?{JUST}(?:ran|run) out of {_FOODS}{_LEFT}",
        rf"{WE} {JUST}(?:used up|(?:used|ate|finished|drank|eaten) (?:all|the last)) {_FOODS}",
        rf"{WE} {JUST}(?:finished|(?:threw|thrown) (?:out|away)) {_FOODS}",
        rf"(?:{WE} have(?: got)?|there (?:is|are)) no(?: more)? {_FOODS}{_LEFT}",
        rf"(?:{WE} (?:do not have|have not got|no longer have)|there (?:is"
        rf"|are) not) {_FOODS}{_LEFT}",
        rf"no(?: more)? {_FOODS} left",
        rf"{_FOODS} (?:is|are|has|have) (?:all gone|gone(?: off| bad)?|run out|used up|expired)",
        rf"{_AT_HOME}?(?:已经)?没有?{_FOODS}了",
        rf"(?:{_AT_HOME}的?)?{_FOODS}(?:都|已经)?(?:[用吃喝][完光]|没有?)了",
    ),
    "pantry-add": Wordings(
        rf"{WE} {JUST}(?:bought|picked up|got|have) {_FOODS}{_LEFT}",
        rf"(?:just )?bought {_FOODS}",
        rf"(?:i am|we are) (?:not|no longer) out of {_FOODS}{_LEFT}",
        rf"there (?:is|are) {_FOODS} in {STORE}",
        rf"{_AT_HOME}?(?:今天|刚刚?)?买了{_FOODS}",
        rf"{_AT_HOME}还?有{_FOODS}",
    ),
}
_IDIOMS = re.compile(r"(?:a|the|any|another) (?:date|game|beef|roll|toast|tip)|dates|game|dough")


def presence(utterance: Utterance, reader: Reader) -> Intent | None:
    return Intent("presence") if any(_PRESENCE.whole(utterance)) else None


def pantry_change(utterance: Utterance, reader: Reader) -> Intent | None:
    for changes, names in ((_NAMED_CHANGES, {Tag.FOOD, Tag.UNREAD}), (_CHANGES, {Tag.FOOD})):
        for name, wordings in changes.items():
            for match in wordings.whole(utterance):
                if foods := foods_in(utterance.part(match, "foods"), reader, names):
                    return Intent(name, foods=foods)
    return None


def foods_in(listed: Utterance, reader: Reader, names: set[Tag]) -> tuple[str, ...]:
    """Empty unless the words are a list of foods and nothing else."""
    pieces = reader.pieces(listed, products=True)
    allowed = {*names, *JOINERS, Tag.AMOUNT}
    if _IDIOMS.fullmatch(listed.plain) or any(each.tag not in allowed for each in pieces):
        return ()
    foods: list[str] = []
    first = None
    for at, piece in enumerate(pieces):
        if piece.tag not in names:
            first = None
            continue
        # "Zorble sauce" is one thing, but Whisper may leave the commas out of "eggs milk butter".
        if first and Tag.UNREAD in (piece.tag, pieces[at - 1].tag):
            foods.pop()
        else:
            first = piece
        foods.append(said(listed, first, piece))
    return tuple(dict.fromkeys(foods))
