"""Text as the tokens that names are matched by, whatever its case, accents, width or script."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

DATA = files("mirepoix_policy.ingredients") / "data"

Tokens = tuple[str, ...]

_HAN = "\u3400-\u9fff"
# A Chinese character is a token, and a space between two of them ends a name as a comma does.
_TOKEN = re.compile(
    rf"[a-z]+|\d+(?:[./]\d+)*|[{_HAN}]| (?<=[{_HAN}] ) *(?=[{_HAN}])|[^\W\d_a-z{_HAN}]+"
    r"|-(?<= -)(?= )|[^ -]"
)
_REPLACEMENTS = {
    **dict.fromkeys("'’‘`´®™©", ""),
    **dict.fromkeys("[{【〔", "("),
    **dict.fromkeys("]}】〕", ")"),
    **dict.fromkeys("‐‑−", "-"),
    **dict.fromkeys("_\t", " "),
    **dict.fromkeys("º˚", "°"),
    **dict(zip("⁄、。øıłđ", "/,.oild", strict=True)),
    "œ": "oe",
    "æ": "ae",
}
# Whole, as `translate` pays for each character that its table lacks.
_ASCII = [_REPLACEMENTS.get(chr(code), chr(code).lower()) or None for code in range(128)]
_IRREGULAR = {"leaves": "leaf", "halves": "half", "loaves": "loaf", "&": "and"}
_NOT_PLURALS = frozenset(
    {"bitters", "greens", "sprinkles", "sweets", "cos", "whites", "pastis", "egs"}
)
_SILENT_E = re.compile(r"(?:(?<=[oix])|(?<=ch|sh|ss))e$")


def data_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip() and not line.startswith("#")]


@cache
def _simplified() -> dict[str, str]:
    pairs = " ".join(data_lines((DATA / "traditional.txt").read_text("utf-8"))).split()
    return {pair[0]: pair[1] for pair in pairs}


@lru_cache(maxsize=1 << 14)
def _fold(character: str) -> str:
    if character.lower() in _REPLACEMENTS:
        return _REPLACEMENTS[character.lower()]
    # Accents go, and so do the invisible characters that web pages leave inside words.
    return "".join(
        _simplified().get(part, _REPLACEMENTS.get(part, part))
        for part in unicodedata.normalize("NFKD", character).casefold()
        if unicodedata.category(part) not in ("Mn", "Cf")
    )


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    """One spelling for a singular and its plural, which need not be a word."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 3 or word in _NOT_PLURALS:
        return word
    if word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    word = _SILENT_E.sub("", word)
    return word[:-1] + "i" if word.endswith("y") else word


def _folded(text: str) -> str:
    return text.translate(_ASCII) if text.isascii() else "".join(map(_fold, text))


def tokens_of(text: str) -> Tokens:
    return tuple(map(_stem, _TOKEN.findall(_folded(text))))


def places_of(text: str) -> list[tuple[int, int]]:
    """Where each token starts and ends in the text as it was written."""
    folded = _folded(text)
    spans = list(map(re.Match.span, _TOKEN.finditer(folded)))
    if text.isascii() and len(folded) == len(text):
        return spans
    origin = [place for place, character in enumerate(text) for _ in _fold(character)]
    return [(origin[start], origin[end - 1] + 1) for start, end in spans]


def is_mark(token: str) -> bool:
    """Whether it is punctuation, which cannot name a food as a word or an emoji can."""
    category = unicodedata.category(token[0])
    return category[0] in "PZC" or category in ("Sm", "Sc", "Sk")


def is_han(token: str) -> bool:
    return _HAN[0] <= token[0] <= _HAN[-1]
