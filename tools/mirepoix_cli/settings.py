"""`mirepoix settings`"""

import json
import textwrap
from collections.abc import Iterator
from typing import Any, get_args

WIDTH = 100


def settings() -> None:
    """Print every setting, with its default and its meaning, as a settings file."""
    from mirepoix.errors import MissingExtraError
    from mirepoix.settings import SERVICES, Settings
    from mirepoix_lab.progress import note

    print(*_section(Settings(), "", skip="services"), sep="\n")
    for name in SERVICES.names():
        try:
            section = SERVICES.settings(name, None, name)
        except MissingExtraError as error:
            note(f"Left out: {error}")
            continue
        if lines := list(_section(section, "  ")):
            print(f"{name}:", *lines, sep="\n")


def _section(section: Any, indent: str, skip: str = "") -> Iterator[str]:
    from pydantic import BaseModel

    values = section.model_dump(mode="json", exclude={skip})
    for key, value in values.items():
        field, inner = type(section).model_fields[key], getattr(section, key)
        nested = isinstance(inner, BaseModel)
        lines = _entry(key, value, indent) if not nested else [f"{indent}{key}:"]
        yield from _commented(lines, _meaning(field, nested), indent)
        if nested:
            yield from _section(inner, f"{indent}  ")


def _entry(key: str, value: Any, indent: str) -> list[str]:
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        return [f"{indent}{key}:", *(f"{indent}  - {_flow(each)}" for each in value)]
    return [f"{indent}{key}: {_flow(value)}"]


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_flow(each)}' for key, each in value.items())}}}"
    whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if whole else value, ensure_ascii=False)


def _meaning(field: Any, nested: bool) -> str:
    """With the keys that each of its entries takes, which an empty default would not show."""
    keys = "" if nested else ", ".join(_keys_within(field.annotation))
    return " ".join(filter(None, [field.description, keys and f"Keys: {keys}."]))


def _keys_within(annotation: Any) -> Iterator[str]:
    yield from getattr(annotation, "model_fields", ())
    for each in get_args(annotation):
        yield from _keys_within(each)


def _commented(lines: list[str], comment: str, indent: str) -> list[str]:
    beside = f"{lines[0]:<30}  # {comment}"
    if comment and len(beside) <= WIDTH:
        return [beside, *lines[1:]]
    lead = f"{indent}# "
    return [*textwrap.wrap(comment, WIDTH, initial_indent=lead, subsequent_indent=lead), *lines]
