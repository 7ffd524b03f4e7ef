"""Times a suggestion among 1,000 and 10,000 recipes, over gRPC and from the command line.

The recipes are the starter ones, each with a few ingredients swapped so that all differ.
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mirepoix.client import Client
from mirepoix.v1 import policy_service_pb2 as rpc
from mirepoix_policy.catalogue import FILES

SIZES = [int(each) for each in sys.argv[1:]] or [1_000, 10_000]
MIREPOIX = Path(sys.executable).with_name("mirepoix")
PORT = "50871"


def recipes(count):
    draw = random.Random(count)
    starters = [each for file in FILES for each in json.loads(file.read_bytes())]
    lines = [line for each in starters for line in each["recipeIngredient"]]
    for number in range(count):
        recipe = draw.choice(starters)
        ingredients = [*recipe["recipeIngredient"][:-2], *draw.sample(lines, 2)]
        yield recipe | {"name": f"{recipe['name']} {number}", "recipeIngredient": ingredients}


def cpu_s(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([MIREPOIX, *map(str, arguments)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def report(what, unit, times):
    medians = {size: statistics.median(each) for size, each in times.items()}
    shown = [
        f"{size:,}: {medians[size]:.2f} ({min(t):.2f} to {max(t):.2f})" for size, t in times.items()
    ]
    print(f"{what}, {unit}. {'; '.join(shown)}; ratio {medians[SIZES[-1]] / medians[SIZES[0]]:.2f}")


def over_grpc():
    serve = [MIREPOIX, "serve", "policy", "--port", PORT, "--metrics-port", "0"]
    times = {size: [] for size in SIZES}
    with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as server:
        try:
            with Client(f"127.0.0.1:{PORT}") as client:
                client.wait_until_ready()
                for size in SIZES * 101:
                    wishes = {"have": ["eggs", "tomato"]}
                    started = time.perf_counter()
                    client.policy.Recommend(rpc.RecommendRequest(kitchen=str(size), wishes=wishes))
                    times[size].append(1000 * (time.perf_counter() - started))
        finally:
            server.terminate()
    return {size: each[1:] for size, each in times.items()}


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MIREPOIX_HOME"] = folder
        files = {size: Path(folder, f"{size}.json") for size in SIZES}
        for size, file in files.items():
            file.write_text(json.dumps(list(recipes(size))))
        cpu_s("suggest")  # The first run compiles.
        unstored = {
            s: [cpu_s("suggest", "--recipes", f) for _ in range(3)] for s, f in files.items()
        }
        report("suggest --recipes FILE", "CPU s", unstored)
        for size in SIZES:
            cpu_s("household", "member", "Sam", "--allergy", "nuts", "--kitchen", size)
        imports = {s: [cpu_s("recipes", "import", f, "--kitchen", s)] for s, f in files.items()}
        report("recipes import", "CPU s", imports)
        stored = {size: [cpu_s("suggest", "--kitchen", size) for _ in range(5)] for size in SIZES}
        report("suggest, with no server", "CPU s", stored)
        report("Recommend over gRPC", "ms", over_grpc())


if __name__ == "__main__":
    main()
