"""What people tell us. It changes stored data, so the whole utterance must be a known wording."""

import re
from dataclasses import replace

from mirepoix_policy.words.dishes import THAT, dish_in
from mirepoix_policy.words.intent import Feedback, Intent, Name
from mirepoix_policy.words.numbers import NUMBER, number
from mirepoix_policy.words.utterance import Utterance, Wordings
from mirepoix_policy.words.vocabulary import JOINERS, Reader, Tag, said
from mirepoix_policy.words.wishes import RESTRICTING

_WE = r"(?:i|we)"
_JUST = r"(?:(?:have|just|still|now|also|already|finally) ){0,2}"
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
        rf"(?:{_WE} )?{_JUST}(?:ran|run) out of {_FOODS}{_LEFT}",
        rf"{_WE} {_JUST}(?:used up|(?:used|ate|finished|drank|eaten) (?:all|the last)) {_FOODS}",
        rf"{_WE} {_JUST}(?:finished|(?:threw|thrown) (?:out|away)) {_FOODS}",
        rf"(?:{_WE} have(?: got)?|there (?:is|are)) no(?: more)? {_FOODS}{_LEFT}",
        rf"(?:{_WE} (?:do not have|have not got|no longer have)|there (?:is|are) not) {_FOODS}{_LEFT}",
        rf"no(?: more)? {_FOODS} left",
        rf"{_FOODS} (?:is|are|has|have) (?:all gone|gone(?: off| bad)?|run out|used up|expired)",
        rf"{_AT_HOME}?(?:已经)?没有?{_FOODS}了",
        rf"(?:{_AT_HOME}的?)?{_FOODS}(?:都|已经)?(?:[用吃喝][完光]|没有?)了",
    ),
    "pantry-add": Wordings(
        rf"{_WE} {_JUST}(?:bought|picked up|got|have) {_FOODS}{_LEFT}",
        rf"(?:just )?bought {_FOODS}",
        rf"(?:i am|we are) (?:not|no longer) out of {_FOODS}{_LEFT}",
        rf"there (?:is|are) {_FOODS} in {STORE}",
        rf"{_AT_HOME}?(?:今天|刚刚?)?买了{_FOODS}",
        rf"{_AT_HOME}还?有{_FOODS}",
    ),
}
_IDIOMS = re.compile(r"(?:a|the|any|another) (?:date|game|beef|roll|toast|tip)|dates|game|dough")

_DISH = r"(?P<dish>.+?)"
_WHEN = r"(?: (?:today|tonight|yesterday|last night|for (?:dinner|lunch|supper|breakfast))){0,2}"
_STARS = rf"(?:a )?(?P<stars>{NUMBER})"
_OF_FIVE = r"(?: stars?)? out of (?:5|five)(?: stars)?"
_VERY = r"(?:(?:really|very|so|absolutely|quite|pretty) )?"
_FEEDBACK: list[tuple[Feedback, int | None, Wordings]] = [
    (
        "rated",
        None,
        Wordings(
            rf"(?:(?:i|we) (?:would )?)?rate {_DISH} {_STARS}(?: stars?|{_OF_FIVE})?",
            rf"(?:(?:i|we) (?:would )?)?give {_DISH} {_STARS}(?: stars?|{_OF_FIVE})",
            rf"(?:{_DISH} (?:was|is|gets) )?{_STARS}(?: stars?|{_OF_FIVE})",
            rf"{_STARS}(?: stars?|{_OF_FIVE}) for {_DISH}",
            rf"(?:给?{_DISH})??[给打]?(?P<stars>[1-5一二两三四五])(?:颗?星|分)",
        ),
    ),
    (
        "rated",
        2,
        Wordings(
            rf"{_WE} did not (?:like|enjoy) (?!{THAT}$){_DISH}",
            rf"{_DISH} (?:was|is) (?:not {_VERY}tasty|{_VERY}(?:bland|tasteless))",
            rf"(?!{THAT} was){_DISH} was not {_VERY}(?:good|nice|great)",
            rf"{_DISH}?不太?好吃",
        ),
    ),
    (
        "rated",
        1,
        Wordings(
            rf"{_WE} hated (?!{THAT}$){_DISH}",
            rf"{_DISH} (?:was inedible|tasted {_VERY}(?:awful|terrible|horrible|disgusting|bad))",
            rf"(?!{THAT} was){_DISH} was {_VERY}(?:awful|terrible|horrible|disgusting)",
            rf"{_DISH}??[很真太]?难吃了?",
        ),
    ),
    (
        "rated",
        5,
        Wordings(
            rf"{_WE} (?:all |really )?loved (?!{THAT}$){_DISH}",
            rf"{_DISH} (?:was|tasted) {_VERY}(?:delicious|yummy)",
            rf"(?!{THAT} was){_DISH} was {_VERY}(?:great|excellent|amazing|lovely|wonderful)",
            rf"{_DISH}??(?:很|真|太|非常)好吃了?",
        ),
    ),
    (
        "rated",
        4,
        Wordings(
            rf"{_WE} (?:all |really )?(?:liked|enjoyed) (?!{THAT}$){_DISH}",
            rf"{_DISH} (?:was {_VERY}tasty|tasted {_VERY}(?:good|great|nice))",
            rf"(?!{THAT} was){_DISH} was {_VERY}(?:good|nice)",
        ),
    ),
    (
        "skipped",
        None,
        Wordings(
            rf"(?:{_WE} )?skip(?:ped)? {_DISH}{_WHEN}",
            rf"{_WE} did not (?:cook|make(?! it$)) {_DISH}{_WHEN}",
            r"not that (?:recipe|dish|meal)",
            rf"跳过{_DISH}?|换一[个道]菜?",
            rf"我们?没有?做{_DISH}",
        ),
    ),
    (
        "cooked",
        None,
        Wordings(
            # "We made it" is more often about arriving.
            rf"{_WE} {_JUST}(?:cooked|baked|made(?! it$)) {_DISH}{_WHEN}",
            rf"我们?(?:今天|今晚|昨天|刚刚?)?做了{_DISH}",
        ),
    ),
]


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


def feedback(utterance: Utterance, reader: Reader) -> Intent | None:
    for kind, rating, wordings in _FEEDBACK:
        for match in wordings.whole(utterance):
            about = utterance.part(match, "dish")
            dish = _dish_judged(about, reader, kind)
            if dish is None:
                continue
            intent = Intent("feedback", dish=dish, feedback=kind, rating=rating)
            if stars := match.groupdict().get("stars"):
                is_rating = number(stars) in range(1, 6)
                return replace(intent, rating=int(number(stars))) if is_rating else None
            return intent
    return None


def _dish_judged(about: Utterance, reader: Reader, kind: Feedback) -> str | None:
    if not about.words or re.fullmatch(
        rf"{THAT}|(?:th(?:at|is|e) )?(?:recipe|dish|meal)", about.plain
    ):
        return ""
    if kind == "rated" and re.fullmatch(r"dinner|lunch|supper|[晚午][饭餐]", about.plain):
        return ""
    pieces = reader.pieces(about)
    tags = {each.tag for each in pieces}
    is_sentence = tags & {*RESTRICTING, Tag.STOP, Tag.BUT, Tag.ASKING, Tag.USING}
    # "Skip the nuts" asks for a meal without them.
    is_one_food = kind == "skipped" and tags <= {Tag.FOOD, Tag.AMOUNT, *JOINERS}
    if is_sentence or is_one_food or tags.isdisjoint({Tag.FOOD, Tag.DISH}):
        return None
    return dish_in(about, pieces)
