"""Who is at the table, what they need, and the checks on a change to that."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from mirepoix.errors import InvalidInputError
from mirepoix.messages import seconds, timestamp
from mirepoix.names import folded
from mirepoix.options import suggestion
from mirepoix.v1.household_pb2 import Household, Member, Needs
from mirepoix_policy.digest import APPLIANCES
from mirepoix_policy.ingredients import Restrictions, Taught
from mirepoix_policy.needs import check_names, refusing_unknown_names, restrictions_in
from mirepoix_policy.ranking import GOALS

MAX_MEMBERS = 200
MAX_LESSONS = 1000
EATERS_S = 4 * 3600
MAX_EATERS_S = 24 * 3600
_APPLIANCE_NAMES = {name: name for name in (*APPLIANCES, "hood")} | {
    "stove": "hob",
    "stovetop": "hob",
    "cooktop": "hob",
    "extractor": "hood",
}


@dataclass(frozen=True)
class Table:
    """The needs of all who eat one meal."""

    eaters: tuple[str, ...]
    restrictions: Restrictions
    dislikes: frozenset[str]
    goals: frozenset[str]
    taught: Taught | None


def table_of(household: Household, eaters: Sequence[str] = (), more: Needs | None = None) -> Table:
    """With no `eaters`, everyone eats."""
    members = [member_named(household, name) for name in eaters] or household.members
    everyone = [household.everyone, more or Needs(), *(member.needs for member in members)]
    taught = taught_in(household)
    restrictions = Restrictions()
    for needs in everyone:
        restrictions |= restrictions_in(needs, taught)
    with refusing_unknown_names():
        dislikes = Restrictions.parse(
            avoid=[name for needs in everyone for name in needs.dislikes], taught=taught
        )
    goals = frozenset(_goal(name) for needs in everyone for name in needs.goals)
    names = tuple(dict.fromkeys(member.name for member in members))
    return Table(names, restrictions, dislikes.avoided, goals, taught)


def eating_now(household: Household, now: float) -> Sequence[str]:
    """Empty for everyone."""
    return household.eaters if now < seconds(household.eaters_end_time) else ()


def lessons_in(household: Household) -> dict[str, list[str]]:
    lessons: dict[str, list[str]] = {}
    for lesson in household.lessons:
        lessons.setdefault(lesson.name, []).extend(lesson.made_of)
    return lessons


def taught_in(household: Household) -> Taught | None:
    lessons = lessons_in(household)
    with refusing_unknown_names():
        return Taught(lessons) if lessons else None


def find_member(household: Household, name: str) -> Member | None:
    return next((each for each in household.members if _same(each.name, name)), None)


def member_named(household: Household, name: str) -> Member:
    if member := find_member(household, name):
        return member
    names = ", ".join(each.name for each in household.members) or "none"
    raise InvalidInputError(f"nobody is called {name[:64]!r}. The members are: {names}")


def broken_appliances(household: Household) -> frozenset[str]:
    for name in household.broken_appliances:
        if _hyphenated(name) not in _APPLIANCE_NAMES:
            hint = suggestion(name, _APPLIANCE_NAMES)
            raise InvalidInputError(f"unknown appliance {name[:64]!r}. {hint}")
    return frozenset(_APPLIANCE_NAMES[_hyphenated(name)] for name in household.broken_appliances)


def check_minutes(minutes: float) -> None:
    if not (math.isfinite(minutes) and minutes > 0):
        raise InvalidInputError("minutes must be above 0")


def check_household(household: Household, now: float) -> None:
    """Raises for anything that could not be honoured, and gives `eaters` their end."""
    names = [each.name for each in household.members]
    check_names("members", names, MAX_MEMBERS)
    for name in names:
        if sum(_same(name, other) for other in names) > 1:
            raise InvalidInputError(f"two members are called {name!r}")
    check_names("lessons", [each.name for each in household.lessons], MAX_LESSONS)
    for lesson in household.lessons:
        if not lesson.made_of:
            raise InvalidInputError(f"say what {lesson.name!r} is made of")
        check_names("made_of", lesson.made_of)
    check_names("broken_appliances", household.broken_appliances)
    broken_appliances(household)
    if household.HasField("minutes"):
        check_minutes(household.minutes)
    table_of(household)

    if not household.HasField("eaters_end_time"):
        household.eaters_end_time.CopyFrom(timestamp(now + EATERS_S))
    elif seconds(household.eaters_end_time) > now + MAX_EATERS_S:
        raise InvalidInputError("eaters_end_time must be within a day")
    if eaters := eating_now(household, now):
        check_names("eaters", eaters, MAX_MEMBERS)
        table_of(household, eaters)
    else:
        household.ClearField("eaters")
        household.ClearField("eaters_end_time")


def lifted(old: Household, new: Household) -> Iterator[str]:
    """Each protection that `old` gives and `new` does not."""
    was_taught, taught = taught_in(old), taught_in(new)
    shared = restrictions_in(new.everyone, taught)
    yield from _lost("everyone", restrictions_in(old.everyone, was_taught), shared)
    for member in old.members:
        kept = restrictions_in((find_member(new, member.name) or Member()).needs, taught)
        yield from _lost(member.name, restrictions_in(member.needs, was_taught), kept | shared)
    parts = {(folded(each.name), folded(part)) for each in new.lessons for part in each.made_of}
    for lesson in old.lessons:
        for part in lesson.made_of:
            if (folded(lesson.name), folded(part)) not in parts:
                yield f"that {lesson.name} holds {part}"


def _lost(who: str, old: Restrictions, new: Restrictions) -> Iterable[str]:
    return [
        *(f"the allergy to {key}, for {who}" for key in sorted(old.allergies - new.allergies)),
        *(f"the diet {diet}, for {who}" for diet in sorted(old.diets - new.diets)),
        *(
            f"avoiding {key}, for {who}"
            for key in sorted(old.avoided - new.avoided - new.allergies)
        ),
    ]


def _goal(name: str) -> str:
    if (goal := _hyphenated(name)) not in GOALS:
        raise InvalidInputError(f"unknown goal {name[:64]!r}. {suggestion(name, GOALS)}")
    return goal


def _hyphenated(name: str) -> str:
    return "-".join(folded(name).replace("_", " ").split())


def _same(name: str, other: str) -> bool:
    return folded(name).split() == folded(other).split()
