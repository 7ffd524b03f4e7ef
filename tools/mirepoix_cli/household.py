"""`mirepoix household`"""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix.errors import (
    DeniedError,
    InvalidInputError,
    NotFoundError,
    PreconditionError,
    needs_extra,
)
from mirepoix_cli.common import Actor, Gateway, Json, SettingsFile, emit, printable, warn
from mirepoix_cli.policies import (
    FIRST_KITCHEN,
    Allergies,
    Avoided,
    Diets,
    Dislikes,
    Goals,
    Kitchen,
    any_policy,
    kitchen_meant,
    split,
)
from mirepoix_cli.teach import exported_files, teacher
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.client import Client
    from mirepoix.v1.household_pb2 import Household

app = typer.Typer(no_args_is_help=True, help="Say who eats here, and what they must not eat.")


@app.command()
def show(
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Print the household, as `apply` reads it."""
    from mirepoix.v1.policy_service_pb2 import GetHouseholdRequest

    with any_policy(server, settings_file) as policy:
        request = GetHouseholdRequest(kitchen=kitchen_meant(policy, kitchen))
        _show(policy.GetHousehold(request).household, as_json)


@app.command()
def member(
    name: str,
    allergy: Allergies = None,
    diet: Diets = None,
    avoid: Avoided = None,
    dislike: Dislikes = None,
    goal: Goals = None,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Add a member, or add to a member's needs."""
    from mirepoix.v1.household_pb2 import Needs
    from mirepoix_policy.households import find_member
    from mirepoix_policy.needs import add_needs

    if any(not each.strip() for each in [*(allergy or ()), *(diet or ()), *(avoid or ())]):
        raise InvalidInputError("an allergy, a diet or a food has no name")
    added = Needs(
        allergies=split(allergy),
        diets=split(diet),
        avoid=split(avoid),
        dislikes=split(dislike),
        goals=split(goal),
    )
    with _changing(kitchen, server, as_json, settings_file) as household:
        add_needs((find_member(household, name) or household.members.add(name=name)).needs, added)


@app.command()
def teach(
    ingredient: str,
    made_of: Annotated[
        list[str], typer.Option(metavar="A,B", help="Its allergens, or the foods that are in it.")
    ],
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Teach an ingredient that is not known, so that recipes with it can be offered."""
    if not (parts := split(made_of)):
        raise InvalidInputError("--made-of names nothing")
    with _changing(kitchen, server, as_json, settings_file) as household:
        household.lessons.add(name=ingredient, made_of=parts)


@app.command()
def eating(
    members: Annotated[list[str] | None, typer.Argument(help="With none, everyone.")] = None,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Say who is at the table for the next four hours."""
    with _changing(kitchen, server, as_json, settings_file) as household:
        household.eaters[:] = split(members)
        household.ClearField("eaters_end_time")


@app.command()
def apply(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    lift: Annotated[bool, typer.Option("--lift", help="Let it drop restrictions.")] = False,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Replace the household with a YAML file's."""
    from mirepoix_cli.household_files import read_household

    given = read_household(file)
    with _changing(kitchen, server, as_json, settings_file, lift=lift) as household:
        given.kitchen, given.version = household.kitchen, household.version
        household.CopyFrom(given)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="A new zip.")],
    kitchen: Kitchen = "",
    actor: Actor = "",
    server: Gateway = None,
    settings_file: SettingsFile = None,
) -> None:
    """Write all that is stored of a kitchen: its household, history, explanations and photos."""
    from mirepoix.v1.policy_service_pb2 import ExportHouseholdRequest
    from mirepoix_cli import kitchen_data

    with _new_zip(file) as archive:
        with any_policy(server, settings_file) as policy:
            named, kitchen = kitchen, kitchen_meant(policy, kitchen, otherwise=FIRST_KITCHEN)
            with suppress(NotFoundError):  # A kitchen that is only guarded has data too.
                parts = policy.ExportHousehold(ExportHouseholdRequest(kitchen=kitchen))
                for name, its_parts in groupby(parts, lambda each: each.file):
                    with archive.open(f"household/{name}", "w", force_zip64=True) as entry:
                        entry.writelines(each.content for each in its_parts)
        kitchen_data.export_into(archive, kitchen, server, settings_file=settings_file, actor=actor)
        with _teaching(), teacher(server, settings_file) as client:
            _mention_other_lessons(client, named, kitchen)
            for name, content in exported_files(client, kitchen):
                archive.writestr(f"taught/{name}", content)
    note(f"Wrote {file}. It holds private data.")


@app.command()
def delete(
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    kitchen: Kitchen = "",
    actor: Actor = "",
    server: Gateway = None,
    settings_file: SettingsFile = None,
) -> None:
    """Erase all that is stored of a kitchen. It is still guarded."""
    from mirepoix.v1.policy_service_pb2 import DeleteHouseholdRequest
    from mirepoix_cli import kitchen_data

    with any_policy(server, settings_file) as policy:
        named, kitchen = kitchen, kitchen_meant(policy, kitchen, otherwise=FIRST_KITCHEN)
        if not yes:
            typer.confirm(f"Erase all the data of {kitchen!r}, for good?", abort=True, err=True)
        # First, or a suggestion made between the two would be stored.
        had = policy.DeleteHousehold(DeleteHouseholdRequest(kitchen=kitchen)).existed
    photos = 0
    with _teaching(), teacher(server, settings_file) as client:
        photos = sum(each.photos for each in client.forget_taught(kitchen))
        _mention_other_lessons(client, named, kitchen)
    erased = kitchen_data.erase(kitchen, server, settings_file=settings_file, actor=actor)
    said = (
        f"Erased from {kitchen!r}: {'its household' if had else 'no household, as it had none'}; "
        f"taught photos: {photos:,}; "
        f"incidents: {erased.incidents:,}; explanations: {erased.explanations:,}."
    )
    note(printable("\n".join([said, *erased.kept])))


def _mention_other_lessons(client: "Client", named: str, kitchen: str) -> None:
    """`teach` takes the first kitchen by default, which the only household's need not be."""
    with suppress(DeniedError):
        if not named and kitchen != FIRST_KITCHEN and list(client.taught(FIRST_KITCHEN)):
            warn(f"What {FIRST_KITCHEN!r} was taught is not covered: add --kitchen {FIRST_KITCHEN}")


@contextmanager
def _teaching() -> Iterator[None]:
    """The rest of a kitchen's data must be within reach even where no classification runs."""
    try:
        with needs_extra("models", "teaching"):
            yield
    except PreconditionError as error:
        warn(f"Taught photos, if there are any, are not covered: {error}")


@contextmanager
def _changing(
    kitchen: str, server: str | None, as_json: bool, settings_file: Path | None, lift: bool = False
) -> Iterator["Household"]:
    from mirepoix.v1.household_pb2 import Household
    from mirepoix.v1.policy_service_pb2 import ApplyHouseholdRequest, GetHouseholdRequest

    with any_policy(server, settings_file) as policy:
        household = Household(kitchen=kitchen_meant(policy, kitchen, otherwise=FIRST_KITCHEN))
        with suppress(NotFoundError):
            household = policy.GetHousehold(
                GetHouseholdRequest(kitchen=household.kitchen)
            ).household
        yield household
        applied = policy.ApplyHousehold(ApplyHouseholdRequest(household=household, lift=lift))
    _show(applied.household, as_json)
    for change in applied.plan_changes:
        warn(change)


def _show(household: "Household", as_json: bool) -> None:
    from mirepoix_cli.household_files import fields_of, to_yaml

    fields = {"kitchen": household.kitchen, **fields_of(household), "eaters": [*household.eaters]}
    emit(as_json, fields, f"# The kitchen {household.kitchen!r}\n{to_yaml(household).rstrip()}")
    if household.eaters and not as_json:
        until = household.eaters_end_time.ToDatetime(UTC).astimezone()
        note(f"At the table until {until:%a %H:%M}: {', '.join(household.eaters)}.")


@contextmanager
def _new_zip(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        stream = open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600))  # noqa: SIM115
    except OSError as error:
        raise InvalidInputError(f"cannot write {file}: {error.strerror}") from error
    try:
        with stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            yield archive
    except BaseException:
        file.unlink()  # Half an export must not pass for a whole one.
        raise
