"""Ten times the frames that vision can encode, with each process's memory watched."""

import time
from contextlib import suppress
from itertools import cycle
from statistics import median

import psutil

from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.errors import UnavailableError
from mirepoix.messages import MIB
from tests.chaos.cluster import PATIENCE_S, wait_for
from tests.chaos.report import Check

TIMES = 10
CAMERAS = 7
"""It shares no factor with the number of photos, so each frame differs from its camera's last."""
LEAST_PER_S = 40
"""Enough that a tenth of the bytes is well over what an allocator wavers by."""
WARM_AFTER = 24
"""Frames. ONNX Runtime lays out its buffers for good on the second batch of each size."""
GROWTH_SHARE = 0.1
"""Of the bytes sent while memory is watched. A process that kept its backlog would grow by 0.9."""


def flood(cluster, traffic, data, watched_s):
    """Half comes over gRPC and half over Kafka, until frames are shed and memory is watched."""
    photos = cycle([each.read_bytes() for each in sorted(data.glob("photos-full-size/*"))])
    (vision,) = cluster.replicas("vision")
    before, start_time = _counts(vision), time.monotonic()
    sent = sent_bytes = handled = shed = 0
    samples, end_s = [], PATIENCE_S
    while (
        (elapsed_s := time.monotonic() - start_time) < end_s or not shed or sent < TIMES * handled
    ):
        assert elapsed_s < PATIENCE_S, f"of {sent} frames, {handled} were encoded and {shed} shed"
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
        handled, shed = (now - then for now, then in zip(_counts(vision), before, strict=True))
        if handled >= WARM_AFTER:
            end_s = min(end_s, elapsed_s + watched_s)
            samples.append((sent_bytes, _memory(cluster)))
    yield Check(
        "Ten times the camera load that it can handle",
        0 < TIMES * handled <= sent,
        f"{sent / elapsed_s:.1f} frames a second sent for {elapsed_s:.0f} s, and "
        f"{handled / elapsed_s:.1f} encoded; {shed:,} were shed by then",
    )
    yield _flatness(samples)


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
    # Each model's process maps the pool that the server shares with it, so that counts once.
    of_triton = sum(each.memory_info().rss for each in (triton, *triton.children()))
    of_triton -= triton.memory_info().shared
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
