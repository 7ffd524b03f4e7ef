"""What was cooked, skipped or liked. It is stored, so the whole utterance must be known."""

import re
from dataclasses import replace

from mirepoix_policy.words.dishes import THAT, dish_in, is_the_last
from mirepoix_policy.words.intent import Feedback, Intent
from mirepoix_policy.words.numbers import NUMBER, number
from mirepoix_policy.words.statements import JUST, WE
from mirepoix_policy.words.utterance import Utterance, Wordings
from mirepoix_policy.words.vocabulary import JOINERS, Reader, Tag
from mirepoix_policy.words.wishes import RESTRICTING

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
            rf"{WE} did not (?:like|enjoy) (?!{THAT}$){_DISH}",
            rf"{_DISH} (?:was|is) (?:not {_VERY}tasty|{_VERY}(?:bland|tasteless))",
            rf"(?!{THAT} was){_DISH} was not {_VERY}(?:good|nice|great)",
            rf"{_DISH}?不太?好吃",
        ),
    ),
    (
        "rated",
        1,
        Wordings(
            rf"{WE} hated (?!{THAT}$){_DISH}",
            rf"{_DISH} (?:was inedible|tasted {_VERY}(?:awful|terrible|horrible|disgusting|bad))",
            rf"(?!{THAT} was){_DISH} was {_VERY}(?:awful|terrible|horrible|disgusting)",
            rf"{_DISH}??[很真太]?难吃了?",
        ),
    ),
    (
        "rated",
        5,
        Wordings(
            rf"{WE} (?:all |really )?loved (?!{THAT}$){_DISH}",
            rf"{_DISH} (?:was|tasted) {_VERY}(?:delicious|yummy)",
            rf"(?!{THAT} was){_DISH} was {_VERY}(?:great|excellent|amazing|lovely|wonderful)",
            rf"{_DISH}??(?:很|真|太|非常)好吃了?",
        ),
    ),
    (
        "rated",
        4,
        Wordings(
            rf"{WE} (?:all |really )?(?:liked|enjoyed) (?!{THAT}$){_DISH}",
            rf"{_DISH} (?:was {_VERY}tasty|tasted {_VERY}(?:good|great|nice))",
            rf"(?!{THAT} was){_DISH} was {_VERY}(?:good|nice)",
        ),
    ),
    (
        "skipped",
        None,
        Wordings(
            rf"(?:{WE} )?skip(?:ped)? {_DISH}{_WHEN}",
            rf"{WE} did not (?:cook|make(?! it$)) {_DISH}{_WHEN}",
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
            rf"{WE} {JUST}(?:cooked|baked|made(?! it$)) {_DISH}{_WHEN}",
            rf"我们?(?:今天|今晚|昨天|刚刚?)?做了{_DISH}",
        ),
    ),
]


def feedback(utterance: Utterance, reader: Reader) -> Intent | None:
    for kind, rating, wordings in _FEEDBACK:
        for match in wordings.whole(utterance):
            about = utterance.part(match, "dish")
            dish = _dish_judged(about, reader, kind)
            if dish is None or _is_made_to_act(utterance, about, reader):
                continue
            intent = Intent("feedback", dish=dish, feedback=kind, rating=rating)
            if stars := match.groupdict().get("stars"):
                is_rating = number(stars) in range(1, 6)
                return replace(intent, rating=int(number(stars))) if is_rating else None
            return intent
    return None


def _is_made_to_act(utterance: Utterance, about: Utterance, reader: Reader) -> bool:
    """As in "I made the chicken jump"."""
    return " made " in utterance.plain and reader.pieces(about)[-1].tag is Tag.UNREAD


def _dish_judged(about: Utterance, reader: Reader, kind: Feedback) -> str | None:
    if is_the_last(about):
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
