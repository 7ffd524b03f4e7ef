"""Tries each sort of request in turn."""

import re
from collections.abc import Sequence

from mirepoix_policy.ingredients import Taught
from mirepoix_policy.words import feedback, meals, questions, restricting, statements, stock
from mirepoix_policy.words.intent import Intent
from mirepoix_policy.words.utterance import Utterance
from mirepoix_policy.words.vocabulary import Reader

MAX_CHARACTERS = 500
"""About half a minute of speech. More is declined whole, as its end may hold a restriction."""

_COURTESIES = re.compile(
    r"^(?:(?:(?:hey|hi|hello|ok|okay|mirepoix|please|oh|um|uh|er|so|well|yes"
    r"|yeah|and|actually|sorry"
    r"|by the way|fyi|i think|(?:remember|note"
    r"|do not forget)(?: that)?(?! to\b))\b|no (?=, (?:i|we|something)\b)"
    r"|honey (?=[,.] (?:what|i|we|dinners?)\b)|请问?|你好|记住|[,.?]) ?)+|\b(?:um|uh|erm)\b(?: ,)?"
)
_ENDING = re.compile(
    r"(?: ?(?:[,.?]|\b(?:please|thanks|thank you|mirepoix)\b|谢谢|[啊呀哦啦])){1,6}$"
)

_REFUSED = (restricting.silence, restricting.lift)
_TOLD = (restricting.restrict, statements.presence, statements.pantry_change, feedback.feedback)
_ASKED = (
    stock.shopping_list,
    stock.pantry_query,
    meals.meal,
    questions.nutrition,
    questions.recipe,
    questions.allergens,
    meals.wish,
)


def understand(text: str, taught: Taught | None = None, members: Sequence[str] = ()) -> Intent:
    """Anything that is not a request that we know is "none"."""
    if len(text) > MAX_CHARACTERS:
        return Intent("none")
    whole = Utterance.of(text)
    utterance, reader = whole.without(_COURTESIES).without(_ENDING), Reader(taught, members)
    # "We're out of eggs?" tells us nothing, and an allergy that comes with a request is part of it.
    is_question = "?" in whole.plain or meals.asked_for(utterance) or meals.opens_a_wish(utterance)
    for read in (*_REFUSED, *(() if is_question else _TOLD), *_ASKED):
        if intent := read(utterance, reader):
            return intent
    return Intent("none")
