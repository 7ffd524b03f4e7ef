"""What is known of a household when it asks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from mirepoix.vectors import Floats
from mirepoix_policy.digest import Digest

if TYPE_CHECKING:
    from mirepoix_policy.ranking.crowd import Crowd

DAY_S = 86_400


@dataclass(frozen=True, slots=True)
class Event:
    digest: Digest
    kind: Literal["cooked", "skipped", "rated"]
    rating: int | None
    """From 1 to 5."""
    time: float
    """In seconds, on the clock of `Occasion.now`."""
    mood: float | None = None
    """From -1 to 1: how the kitchen sounded after it, if emotion is on there."""


@dataclass(frozen=True)
class Occasion:
    now: float
    goals: frozenset[str] = frozenset()
    dislikes: frozenset[str] = frozenset()
    """Food keys. They lower a recipe, and never rule it out."""
    minutes: float | None = None
    pantry: Mapping[str, float | None] = field(default_factory=dict)
    """Days until each food expires. Below zero, it has."""
    history: Sequence[Event] = ()
    planned: frozenset[str] = frozenset()
    """The ids of recipes that `history` has as cooked, though they are only planned."""
    choices_made: int = 0
    fused: Floats | None = None
    """`z`, which only a policy trained jointly with the running fusion reads."""
    situation: Mapping[str, float] = field(default_factory=dict)
    """Probabilities, under such names as "activity:frying" and "hazard:smoke"."""
    broken: frozenset[str] = frozenset()
    crowd: "Crowd | None" = None
    """What other households liked."""
