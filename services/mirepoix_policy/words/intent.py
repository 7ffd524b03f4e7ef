"""What someone asked for."""

from dataclasses import dataclass
from typing import Literal

Name = Literal[
    "suggest",
    "plan",
    "shopping-list",
    "pantry-add",
    "pantry-remove",
    "pantry-query",
    "nutrition",
    "allergens",
    "recipe",
    "feedback",
    "restrict",
    "lift",
    "presence",
    "silence",
    "none",
]
Goal = Literal["low-sodium", "low-calorie", "high-protein", "low-fat", "low-carbohydrate"]
Feedback = Literal["", "cooked", "skipped", "rated"]


@dataclass(frozen=True, slots=True)
class Intent:
    name: Name
    """With "none" it was declined. "lift" and "silence" are understood so as to be refused."""

    allergies: tuple[str, ...] = ()
    """These three have names that `Restrictions.parse` takes. They last only with "restrict"."""
    diets: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    """Words that may restrict, and could not be read. With any, ask and do not suggest."""

    have: tuple[str, ...] = ()
    """The foods to cook with, as they were said."""
    foods: tuple[str, ...] = ()
    """What the pantry gains or loses, or what a question is about, as they were said."""
    minutes: float | None = None
    """The most that cooking may take."""
    goals: tuple[Goal, ...] = ()
    cuisine: str = ""
    """As the starter recipes spell it, such as "Sichuan"."""
    dish: str = ""
    """As it was said. Empty for "that", which is the last suggestion."""
    nutrient: str = ""
    """A field of `Nutrients`, or empty for all of them."""
    member: str = ""
    """One of the members, or anyone else as they were called ("my son"). Empty for the speaker."""
    feedback: Feedback = ""
    rating: int | None = None
    """From 1 to 5, with "rated"."""
