"""`mirepoix models`"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import typer

from mirepoix.errors import UnavailableError
from mirepoix_cli.common import (
    Gateway,
    Json,
    Model,
    SettingsFile,
    emit,
    settings_for_command,
    warn,
)
from mirepoix_cli.models_add import add
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.v1.inventory_pb2 import ModelInfo
    from mirepoix_lab.census import Census

app = typer.Typer(rich_markup_mode=None)
app.command()(add)

_KINDS = ("service", "encoder", "part", "head", "fusion", "policy")


@app.callback(invoke_without_command=True)
def models(
    context: typer.Context,
    model: Model = None,
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """List the encoders, heads, fusion and policy, with their licences.

    They are the running server's, and those of the setting server.peers. With no server, or with
    --model, they are what the settings load.
    """
    if context.invoked_subcommand:
        return
    from mirepoix.inventory import mismatches
    from mirepoix_lab.census import Census

    settings = settings_for_command(settings_file, model)
    served = None if model else _served(server, settings.server.peers)
    census = served or Census.of_settings(settings)
    listed = sorted(census.models, key=lambda each: _KINDS.index(each.kind))
    if served:
        note("This is what the running server has loaded.")
    else:
        note("This is what the settings would load.")
    if as_json:
        for each in listed:
            emit(True, _fields(each) | {"served": bool(served)}, "")
    elif listed:
        emit(False, {}, "\n".join(_table(listed)))
    if census.elsewhere:
        names = ", ".join(sorted(census.elsewhere))
        warn(f"That server does not run: {names}. In a cluster, server.peers says where they are.")
    for _, fault in () if served else mismatches(census.listed):
        warn(f"`serve` would refuse to start: {fault}.")


def _served(server: str | None, peers: Mapping[str, str]) -> "Census | None":
    from mirepoix_cli.gateways import running_gateway
    from mirepoix_lab.census import Census

    try:
        client = running_gateway(server)
    except UnavailableError:
        return None
    with client:
        return Census.of_server(client, peers)


def _fields(model: "ModelInfo") -> dict[str, object]:
    return {
        "name": model.name,
        "kind": model.kind,
        "version": model.version or None,
        "modality": model.modality or None,
        "purpose": model.purpose or None,
        "reads": [
            {
                "modality": each.modality or None,
                "encoder": each.encoder.name,
                "version": each.encoder.version,
                "missing": each.missing,
            }
            for each in model.reads
        ],
        "source": model.source or None,
        "origin": model.origin or None,
        "licence": model.licence or None,
        "non_commercial": model.non_commercial,
        "loaded": not model.left_out,
        "left_out": model.left_out or None,
    }


def _table(listed: Sequence["ModelInfo"]) -> list[str]:
    rows = [["NAME", "KIND", "VERSION", "STATE", "USE", "SOURCE", "READS"]]
    below: list[list[str]] = [[]]
    for each in listed:
        reads = (one.encoder.name + " (not running)" * one.missing for one in each.reads)
        rows.append(
            [
                each.name,
                each.kind,
                each.version or "-",
                "left out" if each.left_out else "loaded",
                "non-commercial" if each.non_commercial else "-",
                f"{each.source} {each.origin}".strip() or "-",
                each.modality or ", ".join(reads) or "-",
            ]
        )
        below.append([f"Licence: {each.licence or 'none stated'}"] if each.source else [])
        if each.left_out:
            below[-1].append(f"Left out: {each.left_out}")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        line
        for row, more in zip(rows, below, strict=True)
        for line in ("  ".join(map(str.ljust, row, widths)).rstrip(), *(f"  {one}" for one in more))
    ]
