"""Ten times the frames that vision can encode, with each process's memory watched."""

import itertools
import time
from contextlib import suppress
from statistics import median

import psutil

from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import UnavailableError
from mirepoix.messages import MIB
from tests.chaos.cluster import wait_for
from tests.chaos.report import Check

TIMES = 10
CAMERAS = 7
"""It shares no factor with the number of photos, so each frame differs from its camera's last."""
LEAST_PER_S = 20
GROWTH_SHARE = 0.1
"""Of the bytes sent while memory is watched. A process that kept its backlog would grow by 0.9."""


def flood(cluster, traffic, data, length_s):
    """Half comes over gRPC and half over Kafka. Memory is watched once the first 40% has passed."""
    photos = itertools.cycle(
        [each.read_bytes() for each in sorted(data.glob("photos-full-size/*"))]
    )
    (vision,) = cluster.replicas("vision")
    before = _counts(vision)
    start_time, sent, handled, sent_bytes, samples = time.monotonic(), 0, 0, 0, []
    while (elapsed_s := time.monotonic() - start_time) < length_s or sent < TIMES * handled:
        # Ahead of what it has handled, as that is counted only when a batch ends.
        due = max(round(LEAST_PER_S * (elapsed_s + 1)), (TIMES + 1) * handled)
        for number in range(sent, due, 4):
            frames = [
                client.picture(f"flooded-{each % CAMERAS}", next(photos), source="camera")
                for each in range(number, number + 4)
            ]
            if _sent(cluster, traffic, frames, over_grpc=number % 8 == 0):
                sent += len(frames)
                sent_bytes += sum(each.ByteSize() for each in frames)
        time.sleep(1)
        handled = _counts(vision)[0] - before[0]
        samples.append((sent_bytes, _memory(cluster)))
    wait_for(lambda: _counts(vision)[1] > before[1], "vision to shed")
    yield Check(
        "Ten times the camera load that it can handle",
        0 < TIMES * handled <= sent,
        f"{sent / elapsed_s:.1f} frames a second sent for {elapsed_s:.0f} s, and "
        f"{handled / elapsed_s:.1f} encoded; the stale ones were shed",
    )
    yield _flatness(samples[len(samples) * 2 // 5 :])


def _sent(cluster, traffic, frames, over_grpc):
    if over_grpc:
        return traffic.call("gateway", lambda each: each.ingest(*frames))
    with suppress(UnavailableError):
        cluster.bus.publish([Outgoing(topics.INGEST_MEDIA, each.kitchen, each) for each in frames])
        return True


def _counts(vision):
    names = "mirepoix_messages_total", "mirepoix_shed_total"
    return [int(wait_for(lambda n=name: vision.metric(n), name)["vision"]) for name in names]


def _memory(cluster):
    triton = psutil.Process(cluster.triton.process.pid)
    of_triton = sum(each.memory_info().rss for each in (triton, *triton.children()))
    return {each.name: each.memory_bytes() for each in cluster.replicas()} | {"Triton": of_triton}


def _flatness(samples):
    """From the median of the first third of the samples, to that of the last."""
    third = max(1, len(samples) // 3)
    first, last = samples[:third], samples[-third:]
    sent = median(each for each, _ in last) - median(each for each, _ in first)
    growth = {
        name: median(each[name] for _, each in last) - median(each[name] for _, each in first)
        for name in samples[0][1]
    }
    worst = max(growth, key=growth.get)
    return Check(
        "Memory stays flat",
        growth[worst] < GROWTH_SHARE * sent,
        f"while {sent / MIB:.0f} MiB came in, {worst} grew most: by {growth[worst] / MIB:.1f} MiB, "
        f"to {samples[-1][1][worst] / MIB:.0f}",
    )
