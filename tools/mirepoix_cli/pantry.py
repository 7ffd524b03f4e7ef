"""`mirepoix pantry`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix_cli.common import Gateway, Json, SettingsFile, emit, warn
from mirepoix_cli.policies import Kitchen, any_policy, kitchen_meant, kitchen_to_fill, split

if TYPE_CHECKING:
    from mirepoix.v1.household_pb2 import Pantry, PantryItem

app = typer.Typer(no_args_is_help=True, help="Keep track of what is in the kitchen.")

Foods = Annotated[list[str], typer.Argument(metavar="FOOD...")]
_REMARKS = {"proposed": "seen by a camera; add it to confirm", "out": "has run out"}


@app.command("list")
def list_foods(
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """List the foods, soonest to expire first."""
    from mirepoix.v1.policy_service_pb2 import GetHouseholdRequest

    with any_policy(server, settings_file) as policy:
        request = GetHouseholdRequest(kitchen=kitchen_meant(policy, kitchen))
        _show(policy.GetHousehold(request).pantry, as_json)


@app.command()
def add(
    foods: Foods,
    expires: Annotated[str, typer.Option(metavar="DATE", help="Such as 2027-01-31.")] = "",
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Add foods, or confirm those that a camera proposed."""
    from mirepoix.v1.household_pb2 import PantryItem

    items = [PantryItem(name=name, expiry_date=expires) for name in split(foods)]
    _update(kitchen, server, as_json, settings_file, add=items)


@app.command()
def remove(
    foods: Foods,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Forget foods."""
    _update(kitchen, server, as_json, settings_file, remove=split(foods))


@app.command()
def out(
    foods: Foods,
    kitchen: Kitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Say that foods have run out. For a week, what needs them is not suggested."""
    _update(kitchen, server, as_json, settings_file, out=split(foods))


def _update(
    kitchen: str,
    server: str | None,
    as_json: bool,
    settings_file: Path | None,
    add: Sequence["PantryItem"] = (),
    remove: Sequence[str] = (),
    out: Sequence[str] = (),
) -> None:
    from mirepoix.v1.policy_service_pb2 import UpdatePantryRequest

    with any_policy(server, settings_file) as policy:
        kitchen = kitchen_to_fill(policy, kitchen)
        updated = policy.UpdatePantry(
            UpdatePantryRequest(kitchen=kitchen, add=add, remove=remove, out=out)
        )
    _show(updated.pantry, as_json)
    for name in updated.unknown:
        warn(f"{name!r} is no food that we know, so no recipe will count it.")


def _show(pantry: "Pantry", as_json: bool) -> None:
    from mirepoix.messages import plain_name
    from mirepoix.v1.household_pb2 import Stock

    for item in sorted(pantry.items, key=lambda it: (it.stock, it.expiry_date or "never", it.name)):
        stock = plain_name(Stock.Name(item.stock))
        remark = f"use by {item.expiry_date}" if item.expiry_date else _REMARKS.get(stock)
        fields = {"name": item.name, "stock": stock, "expiry_date": item.expiry_date or None}
        emit(as_json, fields, f"{item.name} ({remark})" if remark else item.name)
