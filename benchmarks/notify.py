"""Times the notify service: one alert's way to a webhook, and a burst from many kitchens.

Run it from the repository's root: python -m benchmarks.notify
"""

import statistics
import tempfile
import time
from pathlib import Path

from mirepoix.logs import configure_logging
from mirepoix.settings import LogSettings
from tests.support.notifying import HANG, Receiver, Rig


def main() -> None:
    configure_logging(LogSettings(level="error"))
    for kitchens in (1, 100, 1000, 5000):
        runs = [burst(kitchens) for _ in range(21 if kitchens == 1 else 3)]
        spread = f"{min(runs):.3f} to {max(runs):.3f}"
        print(f"{kitchens:>6} kitchens: median {statistics.median(runs):.3f} s ({spread})")


def burst(kitchens: int) -> float:
    """Seconds until one contact has a critical from each kitchen, while another contact hangs."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Receiver() as well,
        Receiver(usual_answer=HANG) as hung,
        Rig(Path(folder), {"contacts": hung.contacts("hung") | well.contacts("well")}) as rig,
    ):
        start = time.perf_counter()
        for number in range(kitchens):
            rig.open(kitchen=f"flat-{number}")
        while len(well.requests) < kitchens:
            rig.step(0)
            time.sleep(0.001)
        return time.perf_counter() - start


if __name__ == "__main__":
    main()
