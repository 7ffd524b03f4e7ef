"""`mirepoix kitchens`"""

from pathlib import Path
from typing import Annotated

import typer

from mirepoix_cli.common import Actor, Gateway, Json, OneKitchen, SettingsFile, emit
from mirepoix_lab.progress import note

app = typer.Typer(
    no_args_is_help=True, help="Set up kitchens, their mappings and limits, with no restart."
)


@app.command("list")
def list_kitchens(
    kitchen: OneKitchen = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Print the kitchens that are set up, as a file that `apply` takes."""
    from mirepoix_cli.gateways import any_gateway
    from mirepoix_cli.kitchen_files import fields_of, to_yaml

    with any_gateway(server, settings_file) as client:
        kitchens = list(client.kitchens(kitchen))
    if as_json:
        for each in kitchens:
            emit(True, fields_of(each), "")
    else:
        print(to_yaml(kitchens), end="")


@app.command()
def apply(
    file: Annotated[Path, typer.Argument(help="With `kitchens` and `mappings`, as in settings.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check, but change nothing.")] = False,
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Replace each kitchen under `kitchens`, and add the mappings of any others. All, or none."""
    from mirepoix_cli.gateways import any_gateway
    from mirepoix_cli.kitchen_files import KitchenFile

    given = KitchenFile.read(file)
    with any_gateway(server, settings_file) as client:
        kitchens = given.laid_over(client.kitchens())
        changed = client.apply_kitchens(kitchens, validate_only=dry_run, actor=by)
    if as_json:
        for name in changed:
            emit(True, {"kitchen": name}, "")
    elif changed:
        emit(False, {}, "\n".join(changed))
    verb = "Would change" if dry_run else "Changed"
    note(f"{verb} {len(changed):,} of {len(kitchens):,} kitchens.")


@app.command()
def delete(
    names: Annotated[list[str], typer.Argument(help="Kitchens that `apply` set up.")],
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Go back to the settings file, or else the defaults, for these kitchens."""
    from mirepoix_cli.gateways import any_gateway

    with any_gateway(server, settings_file) as client:
        client.delete_kitchens(names, actor=by)
    for name in names:
        emit(as_json, {"kitchen": name}, f"Deleted the set-up of {name}")
