"""Ray Serve with dynamic batching. Callers go straight to its replicas, which it prints."""

import json
import os
import signal
import time

import ray
from ray import serve
from ray.serve.context import _get_global_client
from starlette.responses import Response

from benchmarks.beside.peers.models import BATCH, load

WORKERS = int(os.environ["PEER_WORKERS"])


@serve.deployment(
    num_replicas=WORKERS,
    max_ongoing_requests=4 * max(BATCH.values()),
    logging_config={"enable_access_log": False},
    # The benchmark freezes it while the others run.
    health_check_timeout_s=3600,
)
class Encoders:
    def __init__(self):
        self._models = load(os.environ["PEER_MODELS"])

    async def __call__(self, request):
        return Response(await getattr(self, request.url.path[1:])(await request.body()))

    @serve.batch(max_batch_size=BATCH["photos"])
    async def photos(self, files):
        return self._models["photos"](files)

    @serve.batch(max_batch_size=BATCH["sounds"])
    async def sounds(self, files):
        return self._models["sounds"](files)

    @serve.batch(max_batch_size=BATCH["sentences"])
    async def sentences(self, texts):
        return self._models["sentences"]([each.decode() for each in texts])


def replicas():
    groups = _get_global_client().get_serve_details()["target_groups"]
    targets = [each for group in groups if group["protocol"] == "HTTP" for each in group["targets"]]
    return [f"http://127.0.0.1:{each['port']}" for each in targets]


if __name__ == "__main__":
    ray.init(include_dashboard=False, _system_config={"health_check_timeout_ms": 3_600_000})
    serve.start(http_options={"host": "127.0.0.1", "port": int(os.environ["PEER_PORT"])})
    serve.run(Encoders.bind())
    while len(replicas()) < WORKERS:
        time.sleep(0.1)
    print(json.dumps(replicas()), flush=True)
    signal.pause()
