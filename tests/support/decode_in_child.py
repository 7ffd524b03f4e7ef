"""Decodes a file in a process of its own, and prints the outcome with its peak memory.

Usage: python -m tests.support.decode_in_child picture|sound FILE CALLERS
"""

import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mirepoix.errors import InvalidInputError
from mirepoix.senses.frames import frames
from mirepoix.senses.waves import decode, windows

STATUS = Path("/proc/self/status")


def mebibytes(field):
    # Not `ru_maxrss`, which a child inherits from the much larger test process.
    return int(re.search(rf"{field}:\s+(\d+)", STATUS.read_text())[1]) // 1024


def outcome(kind, data):
    parts, refusal = 0, None
    try:
        for _ in frames(data, 336, 0.5) if kind == "picture" else windows(decode(data)):
            parts += 1
    except InvalidInputError as error:
        refusal = str(error)
    return {"parts": parts, "refusal": refusal}


if __name__ == "__main__":
    kind, data, callers = sys.argv[1], Path(sys.argv[2]).read_bytes(), int(sys.argv[3])
    before = mebibytes("VmRSS")
    with ThreadPoolExecutor(callers) as pool:
        *_, last = pool.map(outcome, [kind] * callers, [data] * callers)
    print(json.dumps(last | {"peak_mib": mebibytes("VmHWM") - before}))
