"""Networks in process and on a real Triton (its Python form, on the CPU): agreement and cost.

Run it from the repository's root: python -m benchmarks.served_inference DATA
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from mirepoix import client as sending
from mirepoix.inference.catalogue import fusion
from mirepoix.inference.choice import TritonSettings
from mirepoix.inference.local import LocalInference
from mirepoix.inference.served_names import network_name
from mirepoix.inference.triton import TritonInference
from mirepoix.settings import Settings
from mirepoix.vectors import unpack
from mirepoix.weights import SHIPPED
from mirepoix_lab.local import LocalModels
from tests.support.triton import running_triton, shared_repository

COUNT = 8
SENTENCES = ["the pan is smoking", "what can I cook tonight with two eggs and some rice?"]


def core_seconds(triton):
    """Of this process, Triton, and the process that it has for each model."""
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = file.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if int(fields[3]) == triton.process.pid:
            ticks += int(fields[11]) + int(fields[12])
    return time.process_time() + ticks / os.sysconf("SC_CLK_TCK")


def observations(data):
    def first(folder, pattern):
        return [each.read_bytes() for each in sorted((data / folder).glob(pattern))[:COUNT]]

    return {
        "Photo": [sending.picture("", each) for each in first("photos-full-size", "*.jpg")],
        "Spoken order": [sending.sound("", each) for each in first("spoken-orders", "*.ogg")],
        "Sentence": [sending.text("", each) for each in SENTENCES * 50],
        "Readings": [
            sending.readings("", {"pan_temperature": (at, "°C")}) for at in range(20, 320)
        ],
    }


def compare(name, given, sides, triton):
    costs, encodings = [], []
    for models in sides:
        models.encode(given[:1])
        start = core_seconds(triton)
        encodings.append([models.encode([each])[0] for each in given])
        costs.append(f"{1000 * (core_seconds(triton) - start) / len(given):,.1f}")
    here, there = (
        np.array([unpack(one.vector) for each in side for one in each.embeddings if one.vector])
        for side in encodings
    )
    cosines = (here * there).sum(1) / np.linalg.norm(here, axis=1) / np.linalg.norm(there, axis=1)
    same = sum(a.transcript == b.transcript != "" for a, b in zip(*encodings, strict=True))
    cells = [name, len(given), f"{cosines.min():.4f}", same or "", *costs]
    print("|", " | ".join(map(str, cells)), "|")


def batching(inference, triton):
    network = fusion(SHIPPED)
    session = inference.load(network)
    row = {port.name: np.ones((1, *port.shape[1:]), port.dtype) for port in session.inputs}
    for callers in (1, 16):
        before, start = triton.statistics(network_name(network)), core_seconds(triton)
        with ThreadPoolExecutor(callers) as pool:
            list(pool.map(session.run, [row] * 800))
        cost = (core_seconds(triton) - start) / 0.8
        after = triton.statistics(network_name(network))
        rows, runs = (after[key] - before[key] for key in ("inference_count", "execution_count"))
        print(
            f"Fusion, {callers} callers: {rows / runs:.1f} rows a batch, {cost:.1f} core-ms a row"
        )


def main(data):
    with running_triton(shared_repository()) as triton:
        print(f"Ready after {core_seconds(triton):.0f} core-seconds")
        served = TritonInference(TritonSettings(address=triton.address, deadline_s=120))
        sides = [LocalModels(Settings(), each) for each in (LocalInference(), served)]
        print("| Input | n | Least cosine | Same transcript | Core-ms in process | On Triton |")
        for name, given in observations(data).items():
            compare(name, given, sides, triton)
        batching(served, triton)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
