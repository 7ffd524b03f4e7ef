"""`mirepoix tokens`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mirepoix.errors import InvalidInputError
from mirepoix_cli.common import Actor, Gateway, Json, SettingsFile, emit
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.v1.token_pb2 import Token

app = typer.Typer(no_args_is_help=True, help="Make, list and revoke the tokens that calls need.")


class Right(StrEnum):
    READ = "read"
    SEND = "send"
    ADMINISTER = "administer"


@app.command()
def create(
    names: Annotated[list[str] | None, typer.Argument(help="One for each token.")] = None,
    right: Annotated[list[Right] | None, typer.Option(help="Give it once for each.")] = None,
    kitchen: Annotated[
        list[str] | None, typer.Option(help="Give it once for each. By default, all.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="Or YAML: `NAME: {rights: [...], kitchens: [...]}` lines.")
    ] = None,
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Make tokens, and print their secrets. They are never shown again."""
    from mirepoix.access.tokens import TokenScope
    from mirepoix.options import validate
    from mirepoix.yaml_files import read_sections
    from mirepoix_cli.gateways import any_gateway

    if file and not (names or right or kitchen):
        given = list(read_sections(file).items())
    elif names and right and not file:
        given = [
            (name, {"rights": right} | ({"kitchens": kitchen} if kitchen else {})) for name in names
        ]
    else:
        raise InvalidInputError("give names and --right, or else only --file")
    tokens = [validate(TokenScope, scope, name).token(name) for name, scope in given]
    with any_gateway(server, settings_file) as client:
        secrets = client.create_tokens(tokens, actor=by)
    for token, secret in zip(tokens, secrets, strict=True):
        emit(as_json, _fields(token) | {"secret": secret}, f"{token.name}  {secret}")
    note("A secret is shown only now. Calls need one, in MIREPOIX_TOKEN, even on this machine.")


@app.command("list")
def list_tokens(
    server: Gateway = None, as_json: Json = False, settings_file: SettingsFile = None
) -> None:
    """List the tokens that `create` made, and that still work."""
    from mirepoix_cli.gateways import any_gateway

    with any_gateway(server, settings_file) as client:
        for token in client.tokens():
            fields = _fields(token)
            fields |= {"creator": token.creator, "create_time": token.create_time.ToJsonString()}
            where = ", ".join(token.kitchens) or "every kitchen"
            made = f"made by {token.creator} on {fields['create_time'][:10]}"
            emit(as_json, fields, f"{token.name}  {', '.join(fields['rights'])} in {where}; {made}")


@app.command()
def revoke(
    names: Annotated[list[str], typer.Argument(help="From `mirepoix tokens list`.")],
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """End tokens, and their open streams."""
    from mirepoix_cli.gateways import any_gateway

    with any_gateway(server, settings_file) as client:
        client.revoke_tokens(names, actor=by)
    for name in names:
        emit(as_json, {"name": name}, f"Revoked {name}")


def _fields(token: "Token") -> dict[str, Any]:
    from mirepoix.access import right_names

    kitchens = list(token.kitchens) or None
    return {"name": token.name, "rights": right_names(token.rights), "kitchens": kitchens}
