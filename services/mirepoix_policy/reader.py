"""Digests a household's recipes, and stamps each digest so that a stale one is known."""

import hashlib
from functools import cache
from pathlib import Path

from mirepoix.v1.household_pb2 import Household
from mirepoix_policy.digest import DIGEST_JSON, Digest, digest_of
from mirepoix_policy.households import taught_in
from mirepoix_policy.ingredients import names_a_lesson
from mirepoix_policy.recipe import Recipe


class Reader:
    """A digest holds only while the lexicon, its code and the household's lessons are the same."""

    def __init__(self, household: Household) -> None:
        self.taught = taught_in(household)
        code = _hashed(_reading_code())
        lessons = _hashed(repr([(e.name, list(e.made_of)) for e in household.lessons]).encode())
        self._untaught = f"{code} untaught"
        self.stamps = f"{self._untaught} {lessons}", f"{code} taught {lessons}"
        """Those that hold: of a recipe that names none of the lessons, and of one that does."""

    def read(self, recipe: Recipe) -> tuple[Digest, str]:
        return digest_of(recipe, self.taught), self.stamps[names_a_lesson(recipe, self.taught)]

    def read_again(self, recipe: Recipe, digest_json: str, stamp: str) -> tuple[Digest, str]:
        """A change of lessons leaves alone a recipe that names neither the old nor the new."""
        if stamp.startswith(self._untaught) and not names_a_lesson(recipe, self.taught):
            return DIGEST_JSON.validate_json(digest_json), self.stamps[0]
        return self.read(recipe)


def _hashed(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@cache
def _reading_code() -> bytes:
    package = Path(__file__).parent
    files = [package / "digest.py", package / "quantities.py"]
    for folder in ("ingredients", "nutrition"):
        found = (package / folder).rglob("*")
        files += sorted(each for each in found if each.suffix in (".py", ".txt", ".csv"))
    return hashlib.sha256(b"".join(each.read_bytes() for each in files)).digest()
