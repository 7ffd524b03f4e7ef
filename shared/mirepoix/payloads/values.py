"""Reads JSON, numbers and times from text that may hold anything."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from mirepoix.errors import InvalidInputError
from mirepoix.payloads import Payload
from mirepoix.payloads.format import text_of

MAX_NESTING = 16
_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
# Every number is a float, so that one of 5,000 digits is merely infinite.
_DECODER = json.JSONDecoder(parse_int=float, strict=False)
_TOO_DEEP = f"the JSON is nested more than {MAX_NESTING} deep"


def json_of(payload: Payload) -> Any:
    return decode_json(text_of(payload))


def decode_json(text: str) -> Any:
    try:
        document = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"the payload is not JSON: {error}") from error
    except RecursionError:
        raise InvalidInputError(_TOO_DEEP) from None
    if text.count("{") + text.count("[") > MAX_NESTING:
        _check_nesting(document)
    return document


def _check_nesting(document: Any) -> None:
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) is dict or type(child) is list
        ]
    if level:
        raise InvalidInputError(_TOO_DEEP)


def object_of(payload: Payload) -> dict[str, Any]:
    document = json_of(payload)
    if not isinstance(document, dict):
        raise InvalidInputError(f"the payload must be a JSON object, not {shown(document)}")
    return document


def part(document: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """An object that may be left out."""
    found = document.get(key)
    return found if isinstance(found, dict) else {}


def word(document: Mapping[str, Any], key: str) -> str:
    """A string that may be left out."""
    found = document.get(key)
    return found if isinstance(found, str) else ""


def number(text: str) -> float | None:
    """Stricter than `float`, which takes "infinity", "1_0" and other scripts' digits."""
    return float(text) if _NUMBER.fullmatch(text) else None


def iso_time(text: str) -> tuple[float, bool] | None:
    """The Unix time, and whether it had no zone and so was read as UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), moment.tzinfo is None


def shown(value: object) -> str:
    """Short and printable, for an error."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return repr(value[:40] if isinstance(value, str) else value)
