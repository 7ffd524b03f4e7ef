"""Limits on the names and words that users send."""

import re
import unicodedata

from mirepoix.errors import InvalidInputError

MAX_NAME = 128
MAX_TEXT = 10_000


def check_name(field: str, name: str, *, required: bool = False) -> None:
    if required and not name.strip():
        raise InvalidInputError(f"{field} is required")
    if len(name) > MAX_NAME:
        raise InvalidInputError(f"{field} is longer than {MAX_NAME} characters")
    if not name.isprintable() and any(unicodedata.category(char) == "Cc" for char in name):
        raise InvalidInputError(f"{field} holds a control character: {name!r}")


def folded(name: str) -> str:
    """The same for names that look alike, whatever their case, accents' form or kind of space."""
    return unicodedata.normalize("NFKC", name).casefold()


def name_key(name: str) -> str:
    """The same for "Mapo_Tofu" and "mapo-tofu"."""
    return " ".join(re.sub("[-_]", " ", folded(name)).split()) or name


def check_text(text: str) -> None:
    if not text.strip():
        raise InvalidInputError("the text is empty")
    if len(text) > MAX_TEXT:
        raise InvalidInputError(f"the text is longer than {MAX_TEXT:,} characters")
