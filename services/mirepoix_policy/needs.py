"""People's needs, in their own words."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mirepoix.errors import InvalidInputError
from mirepoix.names import check_name
from mirepoix.v1.household_pb2 import Needs
from mirepoix_policy.ingredients import Restrictions, Taught

MAX_NAMES = 200


def add_needs(needs: Needs, added: Needs) -> None:
    for field, names in added.ListFields():
        had = getattr(needs, field.name)
        had.extend(each for each in dict.fromkeys(names) if each not in had)


def restrictions_in(needs: Needs, taught: Taught | None) -> Restrictions:
    for field, names in needs.ListFields():
        check_names(field.name, names)
    with refusing_unknown_names():
        return Restrictions.parse(needs.allergies, needs.diets, needs.avoid, taught)


def check_names(field: str, names: Sequence[str], limit: int = MAX_NAMES) -> None:
    if len(names) > limit:
        raise InvalidInputError(f"{field} holds more than {limit:,} names")
    for name in names:
        check_name(f"a name in {field}", name, required=True)


@contextmanager
def refusing_unknown_names() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InvalidInputError(str(error)) from None
