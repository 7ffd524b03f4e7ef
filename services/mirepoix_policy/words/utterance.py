"""A request as plain lower-case words, which remember how they were written."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from mirepoix_policy.ingredients.teaching import keys_named
from mirepoix_policy.ingredients.tokens import is_mark, places_of, tokens_of

_CONTRACTIONS = {
    **{f"{verb}nt": f"{verb} not" for verb in ("do", "does", "did", "is", "are", "was", "were")},
    **{f"{verb}nt": f"{verb} not" for verb in ("has", "have", "could", "should", "would", "must")},
    **{f"{who}s": f"{who} is" for who in ("what", "that", "there", "it", "he", "she", "who")},
    **dict.fromkeys(("cant", "cannot"), "can not"),
    **{f"{who}ve": f"{who} have" for who in ("i", "we", "they", "you")},
    "im": "i am",
    "theyre": "they are",
    "youre": "you are",
    "wont": "will not",
    "lets": "let us",
    "anymore": "any more",
    "wanna": "want to",
    "gonna": "going to",
    "&": "and",
}
_NEEDING_AN_APOSTROPHE = {
    "were": "we are",
    "id": "i would",
    "wed": "we would",
    "ill": "i will",
    "well": "we will",
}
_MARKS = dict(zip(".!;?\n,/()+-–—", "...?.,,,,,,,,", strict=True))
# The lexicon simplifies only the characters that name foods.
_SIMPLIFIED = str.maketrans("麼嗎還謝幫們給購週劃難評鬧報譜", "么吗还谢帮们给购周划难评闹报谱")
_JOINED = re.compile(r"(?<![a-z])([a-z]{3,20})(free|less)\b", re.IGNORECASE)
_MINUS = re.compile(r"(?<!\S)-(?=[^\W\d])")
_ASKING = re.compile(
    r"\b(?:what|which|how|where|tell|give|show|list|find|look|looks|search|share|read|get|know"
    r"|need|want|like|looking|help|check|see|teach|provide)\b"
    r"|^(?:is|are|do|does|did|can|could|would|will|any|got)\b"
    r"|吗|多少|什么|怎么|哪些|告诉|看看?|有没有|高不高"
)
_TELLING = re.compile(r"\b(?:i|we|you|he|she|they|is|are|was|were|has|had)\b")


class Word(NamedTuple):
    plain: str
    stem: str
    """As the lexicon spells it."""
    start: int
    end: int


class Utterance:
    def __init__(self, text: str, words: Sequence[Word]) -> None:
        self._text = text
        self.words = words
        self.offsets: list[int] = []
        """Where each word starts in `plain`."""
        self.plain = ""
        """With a space between words, unless one is Chinese. Its only marks are . , and ?"""
        for word in words:
            if self.plain and not (_is_han(word.plain) or _is_han(self.plain[-1])):
                self.plain += " "
            self.offsets.append(len(self.plain))
            self.plain += word.plain

    @classmethod
    def of(cls, text: str) -> Self:
        text = _MINUS.sub("no ", _JOINED.sub(_unjoined, text))
        return cls(text, list(_words(text)))

    @property
    def said(self) -> str:
        return self._text[self.words[0].start : self.words[-1].end] if self.words else ""

    @property
    def asks(self) -> bool:
        return bool(_ASKING.search(self.plain))

    @property
    def may_ask(self) -> bool:
        """Or is a few keywords, as people type into a search box."""
        return self.asks or (len(self.words) <= 8 and not _TELLING.search(self.plain))

    def __getitem__(self, words: slice) -> Self:
        return type(self)(self._text, self.words[words])

    def index(self, offset: int) -> int:
        """Of the first word that starts at or after a place in `plain`."""
        return bisect_left(self.offsets, offset)

    def part(self, match: re.Match[str], group: str) -> Self:
        """What a group of a match on `plain` caught. It is empty if there is no such group."""
        start, end = match.span(group) if match.groupdict().get(group) else (0, 0)
        return self[self.index(start) : self.index(end)]

    def without(self, pattern: re.Pattern[str]) -> Self:
        spans = (map(self.index, match.span()) for match in pattern.finditer(self.plain))
        gone = {at for span in spans for at in range(*span)}
        return type(self)(self._text, [w for at, w in enumerate(self.words) if at not in gone])


class Wordings:
    """Several ways to say one thing, as patterns on an utterance's `plain`."""

    def __init__(self, *patterns: str) -> None:
        self._patterns = [re.compile(each) for each in patterns]

    def whole(self, utterance: Utterance) -> Iterator[re.Match[str]]:
        return filter(None, (each.fullmatch(utterance.plain) for each in self._patterns))

    def within(self, utterance: Utterance) -> Iterator[re.Match[str]]:
        return filter(None, (each.search(utterance.plain) for each in self._patterns))


def _is_han(word: str) -> bool:
    return "\u3400" <= word[0] <= "\u9fff"


def _unjoined(match: re.Match[str]) -> str:
    """Reads "eggless" and "nutfree", and leaves "boneless" alone."""
    is_claim = match[2].lower() == "free" or keys_named(tokens_of(match[1]))
    return f"{match[1]} free" if is_claim and match[1].lower() != "bone" else match[0]


def _words(text: str) -> Iterator[Word]:
    for stem, (start, end) in zip(tokens_of(text), places_of(text), strict=True):
        written = text[start:end].casefold()
        letters = "".join(filter(str.isalpha, written))
        if stem.isspace() or (is_mark(stem) and stem not in "~^<>=%"):
            if mark := _MARKS.get(stem, "," if stem == " " else ""):
                yield Word(mark, stem, start, end)
        elif letters != written and letters in _NEEDING_AN_APOSTROPHE:
            yield from _spelt_out(_NEEDING_AN_APOSTROPHE[letters], start, end)
        elif spelt := _CONTRACTIONS.get(
            letters or written, "we are" * (written == "were" and not start)
        ):
            yield from _spelt_out(spelt, start, end)
        else:
            plain = letters if letters.isascii() and letters else stem.translate(_SIMPLIFIED)
            yield Word(plain, stem, start, end)


def _spelt_out(words: str, start: int, end: int) -> Iterator[Word]:
    return (Word(word, tokens_of(word)[0], start, end) for word in words.split())
