"""Exports and erases what the gateway holds of a kitchen, on a server or in MIREPOIX_HOME."""

import json
import shutil
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any
from zipfile import ZipFile

from google.protobuf.json_format import MessageToDict

from mirepoix.messages import MIB
from mirepoix.v1 import gateway_service_pb2 as rpc
from mirepoix_cli.gateways import any_gateway

FOLDER = "kitchen"
_FILES = {
    "unmapped_field": "unmapped-fields",
    "token": "tokens",
    "alert": "alerts",
    "false_alarm": "false-alarms",
    "explanation": "explanations",
    "audit_entry": "audit",
}


def export_into(
    archive: ZipFile,
    kitchen: str,
    server: str | None,
    *,
    settings_file: Path | None = None,
    actor: str = "",
) -> dict[str, int]:
    """Add a file of JSON lines for each kind of item. Returns each one's name and length."""
    counts = {}
    with any_gateway(server, settings_file) as client:
        items = client.export_kitchen(rpc.ExportKitchenRequest(kitchen=kitchen, actor=actor))
        for kind, alike in groupby(items, lambda each: each.WhichOneof("item")):
            if kind:  # Else it is of a later release.
                name = f"{FOLDER}/{_FILES.get(kind, kind)}.jsonl"
                counts[name] = _write(archive, name, (getattr(each, kind) for each in alike))
    return counts


def erase(
    kitchen: str, server: str | None, *, settings_file: Path | None = None, actor: str = ""
) -> rpc.EraseKitchenResponse:
    """Its `kept` says what stays, for the person who asked."""
    with any_gateway(server, settings_file) as client:
        return client.erase_kitchen(rpc.EraseKitchenRequest(kitchen=kitchen, actor=actor))


def _write(archive: ZipFile, name: str, messages: Iterable[Any]) -> int:
    count = 0
    # Set aside, as an archive takes one file at a time and the pictures come meanwhile.
    with SpooledTemporaryFile(32 * MIB) as lines:
        for count, message in enumerate(messages, 1):
            fields = MessageToDict(message, preserving_proto_field_name=True)
            if isinstance(message, rpc.ServiceMemory):
                fields["state"] = json.loads(message.state)
            elif "picture" in fields:
                fields["picture"] = f"{FOLDER}/pictures/{count:06}.png"
                archive.writestr(fields["picture"], message.picture)
            lines.write(json.dumps(fields, ensure_ascii=False).encode() + b"\n")
        lines.seek(0)
        with archive.open(name, "w", force_zip64=True) as file:
            shutil.copyfileobj(lines, file)
    return count
