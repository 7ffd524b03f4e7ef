"""Numbers as cooks write them, in English and Chinese."""

import re
import unicodedata
from functools import lru_cache

UNCOUNTED = "⤷ "
"""Starts an ingredient line that only spells out the line above it, as a sub-recipe's do.
It counts for allergens and adds nothing to the nutrients."""

_ONE_NUMBER = r"(?:\d{1,4}[ -])?\d{1,3}/[1-9]\d{0,2}|\d{1,6}(?:\.\d{1,9})?|\.\d{1,9}"
NUMBER = rf"(?<![\d./])(?:{_ONE_NUMBER})(?: ?(?:-|~|to|or|到|至) ?(?:{_ONE_NUMBER}))?(?![\d/])"
"""A number or a range, in text that has been through `with_digits`."""

_ENGLISH = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_ENGLISH_NUMBER = re.compile(rf"\b({'|'.join(_ENGLISH)})\b(?![ -]spice)")
_BEFORE_A_FRACTION = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞¹²³⁴-⁹])")
_LONGEST_REMEMBERED = 100
_CHINESE = {each: value for value, each in enumerate("一二三四五六七八九", 1)} | {"两": 2}
_COUNTED = "个只根片块瓣勺匙杯碗斤两克颗粒条把包袋盒罐张枚头段滴撮棵朵份人瓶支节"
_CHINESE_NUMBER = re.compile(
    rf"(?<![\d.])(?<!\d )([一二两三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九半])"
    rf"(?=(?:大|小|汤|茶)?[{_COUNTED}]|小时|分钟|[-~到至][二两三四五六七八九])"
)
# Each starts with text that any match holds, which is far quicker to look for.
_SPELLINGS = [
    (needed, re.compile(pattern), replacement)
    for needed, pattern, replacement in (
        ("⁄", "⁄", "/"),
        ("", "[‐‑–—−]", "-"),
        ("/", r"(?<=\d) ?/ ?(?=\d)", "/"),
        (",", r",(?:(?<=[1-9],)|(?<=\d0,))(?=\d{3}(?!\d))", ""),
        (",", r",(?<=\d,)(?=\d)", "."),
        ("/", r" (?<=\d )(?:and|&|\+) (?=\d/\d)", " "),
        ("dozen", r"\b(?:an? |1 )?half (?:an? )?dozen\b", "6"),
        ("dozen", r"\b(?:an? |1 )dozen\b", "12"),
        ("half", r"(?<=\d) and a half\b", " 1/2"),
        ("half", r"^(?:an? |1[ -])?half\b(?![ -](?:and|&))(?: of)?(?: an?\b)?", "1/2"),
        ("quarter", r"^(?:an? |1[ -])?quarter\b(?: of)?(?: an?\b)?", "1/4"),
        ("couple", r"^a couple\b", "2"),
        ("few", r"^a few\b", "3"),
        ("", r"^an?(?= (?!little|bit|lot))", "1"),
    )
]


def with_digits(text: str) -> str:
    """Lower case, with "1½", "1,5", "two" and "半斤" in plain digits."""
    return _remembered(text) if len(text) <= _LONGEST_REMEMBERED else _with_digits(text)


def _with_digits(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _BEFORE_A_FRACTION.sub(" ", text))
    text = " ".join(text.lower().split())
    text = _ENGLISH_NUMBER.sub(lambda word: str(_ENGLISH.index(word[0]) + 1), text)
    if not text.isascii():
        text = _CHINESE_NUMBER.sub(lambda number: _from_chinese(number[0]), text)
    for needed, pattern, replacement in _SPELLINGS:
        if needed in text:
            text = pattern.sub(replacement, text)
    return text


_remembered = lru_cache(maxsize=1 << 13)(_with_digits)


def _from_chinese(number: str) -> str:
    if number == "半":
        return "0.5"
    tens, ten, ones = number.rpartition("十")
    return str((10 * _CHINESE.get(tens, 1) if ten else 0) + _CHINESE.get(ones, 0))


@lru_cache(maxsize=1 << 12)
def value_of(number: str) -> float:
    """Of a match of `NUMBER`. A range stands for its middle."""
    ends = [
        sum(
            float(part.partition("/")[0]) / float(part.partition("/")[2] or 1)
            for part in re.split("[ -]", end)
        )
        for end in re.findall(_ONE_NUMBER, number)
    ]
    return sum(ends) / len(ends)


def first_number(text: str) -> float | None:
    found = re.search(NUMBER, with_digits(text))
    return value_of(found[0]) if found else None
