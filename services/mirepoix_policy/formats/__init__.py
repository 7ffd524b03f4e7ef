"""Reads schema.org, Mealie and Markdown recipes, and writes schema.org."""

from mirepoix_policy.formats.files import read_recipes, recipes_in_bytes
from mirepoix_policy.formats.outcomes import Outcome, Unreadable, identity
from mirepoix_policy.formats.schema_org import (
    by_identity,
    to_schema_org,
    with_notes_of,
    without_duplicates,
)

__all__ = [
    "Outcome",
    "Unreadable",
    "by_identity",
    "identity",
    "read_recipes",
    "recipes_in_bytes",
    "to_schema_org",
    "with_notes_of",
    "without_duplicates",
]
