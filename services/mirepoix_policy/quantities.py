"""Numbers as cooks write them, in English and Chinese."""

import re
import unicodedata

UNCOUNTED = "⤷ "
"""Starts an ingredient line that only spells out the line above it, as a sub-recipe's do.
It counts for allergens and adds nothing to the nutrients."""

_ONE_NUMBER = r"(?:\d{1,4}[ -])?\d{1,3}/[1-9]\d{0,2}|\d{1,6}(?:\.\d{1,9})?|\.\d{1,9}"
NUMBER = rf"(?<![\d./])(?:{_ONE_NUMBER})(?: ?(?:-|~|to|or|到|至) ?(?:{_ONE_NUMBER}))?(?![\d/])"
"""A number or a range, in text that has been through `with_digits`."""

_ENGLISH = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_CHINESE = {each: value for value, each in enumerate("一二三四五六七八九", 1)} | {"两": 2}
_COUNTED = "个只根片块瓣勺匙杯碗斤两克颗粒条把包袋盒罐张枚头段滴撮棵朵份人瓶支节"
_CHINESE_NUMBER = re.compile(
    rf"(?<![\d.])(?<!\d )([一二两三四五六七八九]?十[一二三四五六七八九]?|[一二两三四五六七八九半])"
    rf"(?=(?:大|小|汤|茶)?[{_COUNTED}]|小时|分钟|[-~到至][二两三四五六七八九])"
)
_SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        ("⁄", "/"),
        ("[‐‑–—−]", "-"),
        (r"(?<=\d) ?/ ?(?=\d)", "/"),
        (r"(?<=[1-9]),(?=\d{3}(?!\d))|(?<=\d0),(?=\d{3}(?!\d))", ""),
        (r"(?<=\d),(?=\d)", "."),
        (r"(?<=\d) (?:and|&|\+) (?=\d/\d)", " "),
        (r"\b(?:an? |1 )?half (?:an? )?dozen\b", "6"),
        (r"\b(?:an? |1 )dozen\b", "12"),
        (r"(?<=\d) and a half\b", " 1/2"),
        (r"^(?:an? |1[ -])?half\b(?![ -](?:and|&))(?: of)?(?: an?\b)?", "1/2"),
        (r"^(?:an? |1[ -])?quarter\b(?: of)?(?: an?\b)?", "1/4"),
        (r"^a couple\b", "2"),
        (r"^a few\b", "3"),
        (r"^an?(?= (?!little|bit|lot))", "1"),
    )
]


def with_digits(text: str) -> str:
    """Lower case, with "1½", "1,5", "two" and "半斤" in plain digits."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞¹²³⁴-⁹])", " ", text)
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    text = re.sub(
        rf"\b({'|'.join(_ENGLISH)})\b(?![ -]spice)",
        lambda word: str(_ENGLISH.index(word[0]) + 1),
        text,
    )
    text = _CHINESE_NUMBER.sub(lambda number: _from_chinese(number[0]), text)
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text


def _from_chinese(number: str) -> str:
    if number == "半":
        return "0.5"
    tens, ten, ones = number.rpartition("十")
    return str((10 * _CHINESE.get(tens, 1) if ten else 0) + _CHINESE.get(ones, 0))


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
