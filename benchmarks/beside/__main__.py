"""`python -m benchmarks.beside [PART...]` prints the table of docs/speed.md."""

import argparse
import importlib
import os
import platform
from pathlib import Path

import psutil

from benchmarks.beside.figures import say, table
from tests.support.commands import personal_variables

PARTS = ("encoders", "cameras", "readings", "alert_delay", "memory")
"""Each is a module here whose `rows(rounds)` yields `figures.Row`."""


def hardware() -> str:
    described = Path("/proc/cpuinfo").read_text()
    name = described.partition("model name")[2].partition("\n")[0].strip(": \t")
    speedups = [
        each for each in ("avx2", "avx512_vnni", "avx512_bf16", "amx_int8") if each in described
    ]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {name} ({', '.join(speedups)}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Python {platform.python_version()}"
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. The default is all.")
parser.add_argument("--rounds", type=int, default=5)
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part called {', '.join(sorted(unknown))}")
for name in personal_variables():  # Or a server might use a real database.
    del os.environ[name]
rows = []
for part in arguments.parts or PARTS:
    say(f"Measuring {part}")
    for row in importlib.import_module(f"benchmarks.beside.{part}").rows(arguments.rounds):
        rows.append(row.cells())
        say(" | ".join(rows[-1]))
print(f"{hardware()}. The median, and the range, of {arguments.rounds} rounds.\n")
print(table(("Work", "Mirepoix", "Beside", "Theirs", "Ratio", "Target"), rows))
