"""The two forms of the run, and the run itself."""

import os
import time
from dataclasses import dataclass

from tests.chaos import faults, stories, verdict
from tests.chaos.blackout import blackout
from tests.chaos.cluster import Cluster
from tests.chaos.faults import kill, kill_all, pause, repeat_readings, restart_broker, scale
from tests.chaos.flood import flood
from tests.chaos.report import Report
from tests.chaos.traffic import Traffic


@dataclass(frozen=True)
class Plan:
    kitchens: int
    interval_s: int
    """Between a kitchen's readings."""
    span_s: int
    """Within which each story that happens only once begins."""
    replicas: dict
    faults: list
    blackout_s: int
    flood_s: int
    """For which memory is watched."""
    kafka: dict


_STATEFUL = ("gateway", "guard", "notify", "policy", "classification", "fusion")
_OTHERS = ("connector", "vision", "audio", "text", "sensor", "explain", "replay")

FULL = Plan(
    kitchens=200,
    interval_s=10,
    span_s=300,
    replicas=dict.fromkeys(_STATEFUL, 2) | dict.fromkeys(_OTHERS, 1),
    faults=[
        *map(kill, (*_STATEFUL, *_OTHERS)),
        *map(kill, ["gateway", "notify", "policy", "connector"] * 2),
        *map(kill, ("guard", "classification", "fusion", "sensor")),
        *map(kill_all, ("guard", "gateway", "notify", "policy")),
        *map(pause, _STATEFUL),
        pause("guard", extra_s=55),  # Long enough to take its pans' sensors for dead.
        *map(scale, ("guard", "gateway", "notify", "policy", "classification")),
        restart_broker(gracefully=True),
        restart_broker(),
        restart_broker(),
        repeat_readings(),
        repeat_readings(),
    ],
    blackout_s=60,
    flood_s=60,
    kafka={},
)

SHORT = Plan(
    kitchens=20,
    interval_s=4,
    span_s=4,
    replicas={"gateway": 2, "guard": 2, "notify": 2, "policy": 1, "connector": 1, "vision": 1},
    faults=[
        pause("guard"),
        scale("notify"),
        kill("connector"),
        kill("policy"),
        restart_broker(),
        repeat_readings(),
    ],
    blackout_s=10,
    flood_s=40,  # Any shorter, and the 20 MiB of a batch in hand can pass for growth.
    kafka={"partitions": 2, "session_timeout_s": 6},
)


def run(plan, folder, data, seed=0, say=print):
    start_time, report = time.monotonic(), Report()

    def note(text):
        say(f"{time.monotonic() - start_time:4.0f} s  {text}")

    kitchens = stories.kitchens(plan.kitchens, data, plan.span_s, seed)
    feeds = [
        {"topic": f"senml/{each.name}", "format": "senml", "kitchen": each.name}
        for each in kitchens
        if each.door == "mqtt"
    ]
    sections = {
        "kafka": plan.kafka,
        "guard": stories.GUARD,
        "connector": {"mqtt": feeds},
        "audio": {"transcribe": False},  # Triton then restarts sooner.
        "explain": {"media_mib": 16},  # Its cache is full by the time that memory is watched.
    }
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("MIREPOIX_") or name == "MIREPOIX_CACHE"
    }
    note(f"starting, with the logs in {folder}")
    with Cluster(folder, plan.replicas, sections, environment) as cluster:
        with Traffic(cluster, kitchens, plan.interval_s, data) as traffic:
            time.sleep(2 * plan.interval_s)  # So that there are open incidents to lose.
            for number, wave in enumerate(faults.waves_of(plan.faults, seed)):
                note("; ".join(f"{each.target}: {each.kind}" for each in wave))
                faults.strike(wave, cluster, traffic, f"{seed} {number}")
                report.faults += [each[:2] for each in wave for _ in range(each.count)]
            note("two oil fires, with Triton, the encoders and the database down")
            checks, down = blackout(cluster, traffic, data, plan.blackout_s)
            report.faults += down
            note("too many frames")
            checks += flood(cluster, traffic, data, plan.flood_s)
            note("the last readings")
            verdict.wait_for_timers(cluster, kitchens)
            verdict.wait_for_work(cluster)
        note("comparing")
        report.checks = [*verdict.checks(cluster, traffic, report), *checks]
    note("done")
    return report
