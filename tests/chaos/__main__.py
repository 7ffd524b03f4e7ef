"""`make chaos`"""

import argparse
import functools
import logging
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from mirepoix.logs import configure_logging
from mirepoix.settings import LogSettings
from tests.chaos import plans
from tests.support import ROOT

parser = argparse.ArgumentParser("python -m tests.chaos", description=plans.__doc__)
parser.add_argument("--short", action="store_true", help="the form that `make test` runs")
parser.add_argument("--seed", type=int, default=0, help="of the stories and the order of faults")
options = parser.parse_args()

data = Path(os.environ.get("MIREPOIX_DATA", ROOT.parent / "shared" / "data"))
if not data.is_dir():
    parser.error(f"real data is not in {data}; set MIREPOIX_DATA")
configure_logging(LogSettings(level="error"))
logging.disable()  # Our own Kafka clients would tell of each outage.
signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped too.
folder = Path(tempfile.mkdtemp(prefix="mirepoix-chaos-"))
plan = plans.SHORT if options.short else plans.FULL
try:
    report = plans.run(plan, folder, data, options.seed, functools.partial(print, flush=True))
finally:
    shutil.rmtree(folder / "models", ignore_errors=True)
print(report)
if not report.passed:
    sys.exit(f"Failed. The logs and Kafka's data are in {folder}")
shutil.rmtree(folder)
