"""Each peer's own Python environment, kept in the cache."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from uv import find_uv_bin

from benchmarks.beside.figures import say
from mirepoix.paths import cache

PEERS = Path(__file__).with_name("peers")
ROOT = Path(__file__).parents[2]
SAME_VERSIONS = (
    "av",
    "numpy",
    "openvino",
    "pillow",
    "msgspec",
    "protobuf",
    "tokenizers",
    "torch",
    "transformers",
)
"""The libraries that do the work on both sides."""


def programs_of(peer: str) -> Path:
    """The `bin` folder of an environment with `peers/PEER.txt` installed."""
    folder = cache() / "benchmarks" / "environments" / peer
    say(f"Setting up {peer}")
    for arguments in (
        ["venv", "--allow-existing", "--python", sys.executable, folder],
        ["pip", "install", "--python", folder, "-r", PEERS / f"{peer}.txt", "-c", "-"],
    ):
        subprocess.run(
            [find_uv_bin(), "--quiet", *arguments],
            check=True,
            input="\n".join(f"{each}=={version(each)}" for each in SAME_VERSIONS).encode(),
            cwd=ROOT,
            env=os.environ | {"UV_SYSTEM_CERTS": "1"},
        )
    return folder / "bin"
