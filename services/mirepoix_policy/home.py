"""All that is remembered of one household, apart from its recipes and its history."""

from dataclasses import dataclass, field

from mirepoix.v1.household_pb2 import Household, Pantry, Plan
from mirepoix.v1.recommendation_pb2 import Recommendation


@dataclass
class Home:
    """`Home()` is nobody's, for a request that names no kitchen."""

    household: Household = field(default_factory=Household)
    pantry: Pantry = field(default_factory=Pantry)
    plan: Plan = field(default_factory=Plan)
    last: Recommendation = field(default_factory=Recommendation)
    """The last that suggested something, which "that" refers to."""
    held: Recommendation = field(default_factory=Recommendation)
    """The meals withheld for what a camera saw."""
    shelf_version: str = ""
    """Changes with its recipes and lessons, so that every process drops what it has cached."""
    choices_made: int = 0

    @property
    def kitchen(self) -> str:
        return self.household.kitchen
