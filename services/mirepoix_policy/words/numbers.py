"""Numbers and lengths of time, in figures, English and Chinese."""

import re
from collections.abc import Iterator

from mirepoix_policy.words.utterance import Utterance

_ONES = "one two three four five six seven eight nine ten eleven twelve"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_ONES.split(), 1)},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{word: value for value, word in enumerate("一二三四五六七八九", 1)},
    "两": 2,
    "fifteen": 15,
}
NUMBER = (
    r"(?:(?<![\d./])\d{1,3}(?:\.\d{1,2})?(?![\d./])|[一二两三四五六七八九]?十[一二三四五六七八九]?"
    rf"|[一二两三四五六七八九]|\b(?:{_TENS.replace(' ', '|')})(?: five)?\b"
    rf"|\b(?:fifteen|{_ONES.replace(' ', '|')})\b)"
)
_FRACTIONS = {
    r"\b(?:an|one|1) hour and a half\b|[一1]个半小时": 90,
    r"\bhalf (?:an )?hour\b|\b1/2 (?:an )?hour\b|半个?(?:小时|钟头)": 30,
    r"\bthree quarters of an hour\b": 45,
    r"\bquarter of an hour\b|一刻钟": 15,
}
_MINUTES = r"(?:min(?:ute)?s?\b|分钟)"
_DURATION = re.compile(
    "|".join(f"({words})" for words in _FRACTIONS)
    + rf"|(?P<hours>{NUMBER}|\ban) ?(?:(?:hours?|hrs?|h)\b|个?(?:小时|钟头))"
    rf"(?: ?(?:and )?(?P<more>{NUMBER}) ?{_MINUTES})?|(?P<minutes>{NUMBER}) ?{_MINUTES}"
)


def number(words: str) -> float:
    """Of what `NUMBER` matched."""
    if words[0].isdigit():
        return float(words)
    if "十" in words:
        tens, _, ones = words.partition("十")
        return 10 * _VALUES.get(tens, 1) + _VALUES.get(ones, 0)
    return sum(_VALUES.get(word, 1) for word in words.split())


def durations(utterance: Utterance) -> Iterator[tuple[int, int, float]]:
    """The words at which each starts and ends, and its minutes."""
    for match in _DURATION.finditer(utterance.plain):
        if match["hours"]:
            minutes = 60 * number(match["hours"]) + number(match["more"] or "0")
        elif match["minutes"]:
            minutes = number(match["minutes"])
        else:
            minutes = list(_FRACTIONS.values())[(match.lastindex or 1) - 1]
        yield utterance.index(match.start()), utterance.index(match.end()), minutes
