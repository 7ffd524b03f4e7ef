"""A household as YAML."""

from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator, Field

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.options import Name, Options, validate
from mirepoix.v1.household_pb2 import Household, Lesson, Member, Needs
from mirepoix.yaml_files import read_sections
from mirepoix_cli.policies import split
from mirepoix_policy.households import lessons_in


def _as_list(given: object) -> object:
    return split([given]) if isinstance(given, str) else [] if given is None else given


_Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list)]
_EMPTY_IS_NONE = BeforeValidator(lambda given: {} if given is None else given)


class _Needs(Options):
    allergies: _Names = ()
    diets: _Names = ()
    avoid: _Names = ()
    dislikes: _Names = ()
    goals: _Names = ()


class _File(Options):
    members: Annotated[dict[Name, _Needs], _EMPTY_IS_NONE] = Field({})
    everyone: _Needs = _Needs()
    minutes: float | None = None
    broken_appliances: _Names = ()
    lessons: Annotated[dict[Name, _Names], _EMPTY_IS_NONE] = Field({})
    without_starter_recipes: bool = False


def read_household(file: Path) -> Household:
    if not (sections := read_sections(file)):
        raise InvalidInputError(f"{file} is empty")
    try:
        given = validate(_File, sections)
    except PreconditionError as error:
        raise InvalidInputError(f"{file}: {error}") from error
    return Household(
        members=[
            Member(name=name, needs=Needs(**needs.model_dump()))
            for name, needs in given.members.items()
        ],
        everyone=Needs(**given.everyone.model_dump()),
        minutes=given.minutes,
        broken_appliances=given.broken_appliances,
        lessons=[Lesson(name=name, made_of=parts) for name, parts in given.lessons.items()],
        without_starter_recipes=given.without_starter_recipes,
    )


def fields_of(household: Household) -> dict[str, Any]:
    return {
        "members": {each.name: _lists(each.needs) for each in household.members},
        "everyone": _lists(household.everyone),
        "minutes": household.minutes or None,
        "broken_appliances": list(household.broken_appliances),
        "lessons": lessons_in(household),
        "without_starter_recipes": household.without_starter_recipes,
    }


def to_yaml(household: Household) -> str:
    fields = {
        key: value for key, value in fields_of(household).items() if value or key == "members"
    }
    return yaml.safe_dump(fields, default_flow_style=None, sort_keys=False, allow_unicode=True)


def _lists(needs: Needs) -> dict[str, list[str]]:
    return {field.name: list(names) for field, names in needs.ListFields()}
