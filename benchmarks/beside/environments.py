"""Each peer's own Python environment, kept in the cache."""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from benchmarks.beside.figures import say
from mirepoix.paths import cache

PEERS = Path(__file__).with_name("peers")
ROOT = Path(__file__).parents[2]


def programs_of(peer: str) -> Path:
    """The `bin` folder of an environment with `peers/PEER.txt` installed.

    Libraries that Mirepoix shares with the peer are of the same version in both.
    """
    folder = cache() / "benchmarks" / "environments" / peer
    say(f"Setting up {peer}")
    shared = ROOT / "constraints.txt"
    for arguments in (
        ["venv", "--allow-existing", "--python", sys.executable, folder],
        ["pip", "install", "--python", folder, "-r", PEERS / f"{peer}.txt", "-c", shared],
    ):
        subprocess.run(
            [find_uv_bin(), "--quiet", *arguments],
            check=True,
            cwd=ROOT,
            env=os.environ | {"UV_SYSTEM_CERTS": "1"},
        )
    return folder / "bin"
