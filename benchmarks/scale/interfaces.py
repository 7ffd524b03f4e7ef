"""Every command and call there is, from the command line itself and from the contract."""

import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any

import typer
from google.protobuf.descriptor import MethodDescriptor

from mirepoix import v1
from mirepoix_cli.main import app

LEFT_OUT = {
    "train, evaluate, tune, compose, models add": "they fit or score models on a data set",
    "topics create, dead-letters list, dead-letters redrive": "they need Kafka",
    "triton write, triton prune": "they export networks for Triton, once",
    "demo": "it plays at a set speed",
}


def _commands(command: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    below = getattr(command, "commands", {})
    if path and (not below or command.invoke_without_command):
        yield " ".join(path)
    for name, each in below.items():
        yield from _commands(each, (*path, name))


def _calls() -> Iterator[tuple[str, MethodDescriptor]]:
    for module in pkgutil.iter_modules(v1.__path__, "mirepoix.v1."):
        if module.name.endswith("_service_pb2"):
            for service in importlib.import_module(
                module.name
            ).DESCRIPTOR.services_by_name.values():
                short = service.name.removesuffix("Service")
                yield from ((f"{short}.{each.name}", each) for each in service.methods)


COMMANDS = list(_commands(typer.main.get_command(app)))
CALLS = dict(_calls())
"""By names such as `Gateway.Ingest`."""


def untimed(labels: list[str]) -> list[str]:
    """Those that no label starts with, and that are not left out on purpose."""
    excused = {name for names in LEFT_OUT for name in names.split(", ")}
    return [
        name
        for name in (*COMMANDS, *CALLS)
        if name not in excused and not any(f"{each} ".startswith(f"{name} ") for each in labels)
    ]
