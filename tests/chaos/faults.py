"""The faults, and the waves in which they overlap."""

import random
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.chaos.cluster import wait_for
from tests.support import freeze

_GROUPS = {"gateway": "gateway.readings", "policy": "policy-words"}


class Fault(NamedTuple):
    kind: str
    target: str
    strike: Callable
    count: int = 1


def kill(service):
    def strike(cluster, traffic, generator):
        victim = generator.choice(cluster.replicas(service))
        _aim(traffic, generator)
        victim.end()
        time.sleep(generator.uniform(0, 3))
        cluster.start(service)

    return Fault("kill -9", service, strike)


def kill_all(service):
    def strike(cluster, traffic, generator):
        _aim(traffic, generator)
        for victim in cluster.replicas(service):
            victim.end()
            cluster.start(service)

    return Fault("kill -9 of every replica", service, strike)


def pause(service, extra_s=3):
    """It returns `extra_s` after the broker has given its partitions to the others."""

    def strike(cluster, traffic, generator):
        group, replicas = _GROUPS.get(service, service), cluster.replicas(service)
        wait_for(lambda: cluster.members(group) == len(replicas), f"{group} to settle")
        victim = generator.choice(replicas)
        _aim(traffic, generator)
        freeze(victim.process)
        try:
            wait_for(lambda: cluster.members(group) == len(replicas) - 1, f"{group} to move on")
            time.sleep(extra_s)
        finally:
            victim.process.send_signal(signal.SIGCONT)
        wait_for(lambda: cluster.members(group) == len(replicas), f"{victim.name} to rejoin")

    return Fault("pause until its partitions move", service, strike)


def scale(service):
    """One more replica, and then the oldest is asked to stop."""

    def strike(cluster, traffic, generator):
        group = _GROUPS.get(service, service)
        cluster.start(service)
        oldest, *others = cluster.replicas(service)
        wait_for(lambda: cluster.members(group) == len(others) + 1, f"{group} to grow")
        _aim(traffic, generator)
        assert oldest.end(signal.SIGTERM) == 0, f"{oldest.name} did not stop cleanly"

    return Fault("scale up or down", service, strike, count=2)


def restart_broker(*, gracefully=False):
    def strike(cluster, traffic, generator):
        time.sleep(generator.uniform(0, 6))
        _aim(traffic, generator)
        (cluster.broker.stop if gracefully else cluster.broker.kill)()
        cluster.broker.start(apart=True)

    return Fault("restart" if gracefully else "kill -9", "Kafka", strike)


def repeat_readings():
    return Fault("old readings sent again", "devices", lambda _, traffic, __: traffic.repeat(90))


def _aim(traffic, generator):
    """Wait until readings are on their way through the services."""
    with traffic.bursts:
        traffic.bursts.wait(5)
    time.sleep(generator.uniform(0, 0.04))


def waves_of(faults, seed):
    """As few as have one fault a target, each with its share of every target's."""
    generator = random.Random(seed)
    by_target = {}
    for fault in generator.sample(faults, len(faults)):
        by_target.setdefault(fault.target, []).append(fault)
    waves = [[] for _ in range(max(map(len, by_target.values())))]
    for own in by_target.values():
        for wave, fault in zip(generator.sample(waves, len(own)), own, strict=True):
            wave.append(fault)
    return waves


def strike(wave, cluster, traffic, seed):
    """All at once. Returns when every service works again."""
    with ThreadPoolExecutor(len(wave)) as pool:
        generators = [random.Random(f"{seed} {each.target}") for each in wave]
        list(pool.map(lambda each, own: each.strike(cluster, traffic, own), wave, generators))
    cluster.wait_until_working()
