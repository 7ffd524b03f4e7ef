"""Reads YAML 1.2 within limits, loses no name that looks like a number, and quotes no secret."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml

from mirepoix.errors import PreconditionError
from mirepoix.messages import MIB

MAX_BYTES = 16 * MIB
MAX_DEPTH = 32
MAX_EXPANDED_BYTES = 32 * MIB
"""With every alias written out, and each value counted as `_VALUE_BYTES` more than its text."""

_VALUE_BYTES = 16
_WORDS = {
    spelling: meaning
    for word, meaning in {"null": None, "~": None, "": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
# Others stay text, as 007 is a flat and 0x00158d0001a2b3c4 a Zigbee device. A numeric key
# still takes them.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_HINTS = {
    "\t": "indent with spaces, not tabs",
    "\xa0": "a no-break space is on that line or the one before",
    "```": "remove the ``` lines",
}
_TEXT_TAG = "tag:yaml.org,2002:str"


class _Decimal(float):
    """Keeps its spelling, so that the room 1.10 does not become the room 1.1."""

    text: str

    @classmethod
    def of(cls, text: str) -> Self:
        number = cls(text)
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text


class _Anchored(NamedTuple):
    value: Any
    size_bytes: int
    depth: int


def read_sections(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise PreconditionError(f"cannot read {file}: {error.strerror}") from error
    sections = parse_yaml(data, str(file))
    if not isinstance(sections, dict | None):
        raise PreconditionError(f"{file} must hold 'key: value' lines")
    return sections or {}


def parse_yaml(text: str | bytes, origin: str) -> Any:
    if len(text) > MAX_BYTES:
        raise PreconditionError(f"{origin} is over the limit of {MAX_BYTES // MIB} MiB")
    # A library's errors quote the line, which may hold a password, so none is chained.
    try:
        return _Builder(yaml.parse(text, yaml.CSafeLoader), origin).document()
    except yaml.MarkedYAMLError as error:
        index = error.problem_mark.line if error.problem_mark else 0
        cause = f"line {index + 1}: {error.problem}{_hint(text, index)}"
        raise PreconditionError(f"{origin} is not valid YAML: {cause}") from None
    except (yaml.YAMLError, UnicodeError):
        raise PreconditionError(
            f"{origin} is not valid YAML: save it as UTF-8, with no control characters"
        ) from None


def _hint(text: str | bytes, index: int) -> str:
    lines = (text.decode(errors="replace") if isinstance(text, bytes) else text).split("\n")
    near = "".join(lines[max(0, index - 1) : index + 1])
    return next((f"; {advice}" for sign, advice in _HINTS.items() if sign in near), "")


class _Builder:
    """Makes values from the parser's events. A loader would know no limit until it was too late."""

    def __init__(self, events: Iterator[Any], origin: str) -> None:
        self._events = events
        self._origin = origin
        self._anchors: dict[str, _Anchored] = {}
        self._size_bytes = 0
        self._deepest = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 1)) is not None:
                if found is not None:
                    raise self._fault(event, "a second document starts; remove the ---")
                found = value
        return found

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if (anchored := self._anchors.get(event.anchor or "")) is None:
                raise self._fault(event, "an alias has no anchor; quote text that starts with *")
            self._count(event, anchored.size_bytes, depth + anchored.depth)
            return anchored.value
        if event.tag not in (None, _TEXT_TAG):
            raise self._fault(event, "tags are not read; quote text that starts with !")
        start_bytes, deepest, self._deepest = self._size_bytes, self._deepest, 0
        self._count(event, _VALUE_BYTES + len(getattr(event, "value", "")), depth)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(each, depth + 1) for each in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            size_bytes = self._size_bytes - start_bytes
            self._anchors[event.anchor] = _Anchored(value, size_bytes, self._deepest - depth)
        self._deepest = max(deepest, self._deepest)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for event in self._children():
            key = self._value(event, depth)
            key = event.value if isinstance(event, yaml.ScalarEvent) else key
            if not isinstance(key, str):
                raise self._fault(event, "a key must be text")
            if key in own:
                raise self._fault(event, f"duplicate key {key[:128]!r}")
            own[key] = value = self._value(next(self._events), depth)
            if key == "<<":
                own[key] = value if isinstance(value, list) else [value]
                if not all(isinstance(each, dict) for each in own[key]):
                    raise self._fault(event, "<< merges only 'key: value' lines")
        merged = reversed(own.pop("<<", []))
        return {key: value for each in merged for key, value in each.items()} | own

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, event: Any, size_bytes: int, depth: int) -> None:
        self._size_bytes += size_bytes
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._fault(event, f"it is nested more than {MAX_DEPTH} deep")
        if self._size_bytes > MAX_EXPANDED_BYTES:
            limit = MAX_EXPANDED_BYTES // MIB
            raise self._fault(event, f"its values, with aliases written out, pass {limit} MiB")

    def _fault(self, event: Any, cause: str) -> PreconditionError:
        return PreconditionError(f"{self._origin}: line {event.start_mark.line + 1}: {cause}")


def _plain(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return _Decimal.of(text) if _DECIMAL.fullmatch(text) else text
