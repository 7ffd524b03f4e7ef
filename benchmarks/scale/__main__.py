"""`python -m benchmarks.scale [PART...]` times each command and call, at two sizes."""

import argparse
import importlib
import statistics
import tempfile
from pathlib import Path

from benchmarks.beside.figures import say, shown, spread, table
from benchmarks.scale.interfaces import LEFT_OUT, untimed
from benchmarks.scale.stopwatch import Stopwatch, Timing

PARTS = ("start", "readings", "kitchens", "history", "recipes", "media", "models", "explanations")
"""Each is a module here with its `SIZES`, their `UNIT`, and `measure(watch, size)`."""


def measured(part: str, share: float) -> tuple[list[str], str]:
    """The labels of its rows, and its table."""
    module = importlib.import_module(f"benchmarks.scale.{part}")
    sizes, runs = [max(1, round(share * each)) for each in module.SIZES], []
    for size in sizes:
        say(f"Measuring {part}: {counted(size, module.UNIT)}")
        with tempfile.TemporaryDirectory() as folder:
            module.measure(watch := Stopwatch(Path(folder)), size)
        runs.append(watch.timings)
    rows = [
        [f"`{label}`{note and f', {note}'}", *cells([run[label, note] for run in runs], sizes)]
        for label, note in runs[0]
    ]
    times = [f"{counted(size, module.UNIT)}, ms" for size in sizes] if sizes[1:] else ["ms"]
    headings = ["Command or call", *times, *(["Time", "Work"] if sizes[1:] else []), "MiB"]
    return [label for label, _ in runs[0]], f"{module.__doc__}\n\n{table(headings, rows)}"


def counted(size: int, unit: str) -> str:
    return f"{size:,} {unit.removesuffix('s') if size == 1 else unit}"


def cells(timings: list[Timing], sizes: list[int]) -> list[str]:
    times = [spread([1000 * seconds for seconds in each.seconds]) for each in timings]
    small, large = (statistics.median(timings[at].seconds) for at in (0, -1))
    work = sizes[-1] / sizes[0] if timings[0].grows else 1
    growth = [f"×{large / small:.1f}", f"×{work:.0f}"] if sizes[1:] else []
    return [*times, *growth, " to ".join(shown(each.mib) for each in timings if each.mib)]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. The default is all.")
parser.add_argument("--share", type=float, default=1, help="Of each size, for a quicker look.")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part called {', '.join(sorted(unknown))}")
timed = []
for name in arguments.parts or PARTS:
    labels, text = measured(name, arguments.share)
    timed += labels
    print(f"## {name.capitalize()}\n\n{text}\n", flush=True)
if not arguments.parts:
    print("## Not timed\n")
    for names, reason in LEFT_OUT.items():
        print(f"- `{names.replace(', ', '`, `')}`: {reason}.")
    for name in untimed(timed):
        print(f"- `{name}`: no part times it yet.")
