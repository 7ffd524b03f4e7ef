"""What things are called in Triton's repository.

Each version of a network is a model of its own. Triton's numbered versions share one config, so
they could not differ in shape, and adding one would touch what running services use.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from mirepoix.digests import digest_of, weights_beside
from mirepoix.errors import PreconditionError
from mirepoix.inference import Network

ASSETS = "assets"
"""The parameter of a model's config that names the model whose outputs are its files."""
ASSETS_INPUT = "unused"
"""Triton has no models without an input."""


def network_name(network: Network) -> str:
    name = f"{network.name}-{network.version}"
    if not is_plain(name):
        raise PreconditionError(
            f"'{name}' cannot be served: a network's name and version may hold only letters, "
            "digits, and . _ + -"
        )
    return name


def file_name(file: Path) -> str:
    """From its contents, as it lies elsewhere for whoever wrote the repository."""
    return f"onnx-{digest_of([file, *weights_beside(file)])}"


def assets_name(files: Iterable[Path]) -> str:
    return f"{ASSETS}-{digest_of(sorted(files), named=True)}"


def is_plain(name: str) -> bool:
    """Whether it can name nothing but a file in a folder."""
    return bool(re.fullmatch(r"\w[\w.+-]*", name))
