"""Reads what the cluster did from Kafka, PostgreSQL, the webhook and the logs, and checks it."""

import time
from collections import defaultdict

from mirepoix.alerts import RAISING
from mirepoix.bus import topics
from mirepoix.messages import LATE_S, seconds
from mirepoix.runner.checkpoints import REMEMBERED, fingerprint
from mirepoix_guard.unattended import UNATTENDED
from mirepoix_notify.notifying import BACKLOG_AFTER_S
from tests.chaos import incidents
from tests.chaos.cluster import wait_for
from tests.chaos.report import without

SETTLE_S = 90


def read(cluster, topic):
    records = cluster.bus.read_whole(topic, cluster.bus.partitions_of(topic))
    return [(each.key, topic.message.FromString(each.value)) for each in records]


def wait_for_timers(cluster, kitchens):
    """Faults hold timers up, so readings must go on until the last has run out."""
    waiting = {each.name for each in kitchens if each.story == "hob_left_on"}
    leaking = {each.name for each in kitchens if each.story == "leak"}

    def run_out():
        told = [each.data for each in cluster.webhook.requests[:]]
        alone = {each["kitchen"] for each in told if each["kind"] == UNATTENDED}
        dry = {each["kitchen"] for each in told if each["transition"] == "cleared"}
        return waiting <= alone and leaking <= dry

    wait_for(run_out, "each hob that was left on, and each leak, to be told of")


def wait_for_work(cluster):
    """Every replica must handle something more, however many faults it has been through."""

    def handled(replica):
        return sum(replica.metric("mirepoix_messages_total").values())

    for service in cluster.wanted.keys() - {"connector", "notify", "policy", "replay"}:
        replicas = cluster.replicas(service)
        before = sum(map(handled, replicas))
        wait_for(lambda r=replicas, n=before: sum(map(handled, r)) > n, f"{service} to go on")


def checks(cluster, traffic, report):
    yield from _settled(lambda: list(_readings(cluster, traffic)))
    alerts = [alert for _, alert in read(cluster, topics.ALERTS)]
    expected = incidents.undisturbed(traffic.readings)
    end_times = {each.kitchen: seconds(each.source_time) for each in traffic.readings}
    count, distinct = len({each.id for each in expected}), {_name(each) for each in alerts}
    late_times = _late_times(cluster)
    differences = list(incidents.compare(alerts, expected, end_times, report.apart, late_times))
    yield without(
        "The incidents equal an undisturbed run's",
        f"{count:,} incidents with {len(expected):,} transitions, in {len(end_times)} kitchens",
        differences if expected else ["the undisturbed run raised nothing"],
    )
    yield without(
        "No incident is doubled",
        f"{len(alerts):,} messages on the topic, of {len(distinct):,} transitions",
        incidents.doubled(alerts),
    )
    yield from _settled(lambda: [_stored(traffic, distinct), _notified(cluster, alerts)])
    yield _feedback(cluster, traffic)
    yield _sound_processes(cluster)


def _settled(probe):
    """The services may still be at the last readings. What is lost stays lost."""
    deadline = time.monotonic() + SETTLE_S
    while True:
        found = probe()
        if all(each.passed for each in found) or time.monotonic() > deadline:
            return found
        time.sleep(2)


def _late_times(cluster):
    seen, times = set(), defaultdict(list)
    for kitchen, each in read(cluster, topics.OBSERVATIONS_SENSOR):
        if each.late and (kitchen, each.id) not in seen:
            times[kitchen].append(seconds(each.source_time))
        seen.add((kitchen, each.id))
    return times


def _name(alert):
    return alert.id, alert.sequence


def _readings(cluster, traffic):
    passed = [each for _, each in read(cluster, topics.OBSERVATIONS_SENSOR)]
    arrived = {(each.kitchen, seconds(each.source_time)) for each in passed}
    sent = [(each.kitchen, seconds(each.source_time)) for each in traffic.readings]
    yield without(
        "No reading is dropped",
        f"{len(sent):,} sent, and {len(passed) - len(arrived):,} came more than once",
        [f"{each} never reached the guard's topic" for each in sent if each not in arrived],
    )
    fingerprints, delays = defaultdict(dict), {}
    for each in passed:
        fingerprints[each.kitchen][fingerprint(each)] = None
        delay_s = seconds(each.receive_time) - seconds(each.source_time)
        delays.setdefault((each.kitchen, seconds(each.source_time)), delay_s)
    counted = {}
    for kitchen, checkpoint in read(cluster, topics.GUARD_STATE):
        if checkpoint.epoch >= counted.get(kitchen, checkpoint).epoch:
            counted[kitchen] = checkpoint
    yield without(
        "The guard counted each once, in order",
        f"the slowest took {max(delays.values()):.0f} s to get in; {LATE_S} s would make it late",
        [
            f"{kitchen}'s checkpoint does not hold its {len(own)} readings"
            for kitchen, own in fingerprints.items()
            if kitchen not in counted
            or counted[kitchen].fingerprints != b"".join(list(own)[-REMEMBERED:])
        ],
    )


def _stored(traffic, distinct):
    stored = [_name(each) for each in traffic.call("gateway", lambda each: list(each.alerts()))]
    problems = [f"{each} is not stored" for each in distinct - set(stored)]
    problems += ["some are stored twice"] * (len(stored) != len(set(stored)))
    return without("The history holds each transition once", f"{len(stored):,} rows", problems)


def _notified(cluster, alerts):
    """A worse transition overtakes one that has not gone out, so it counts for both.

    Of an incident that came from a backlog and has ended since, notify tells only the end.
    """
    told = [each for each in cluster.webhook.accepted("desk") if not each["reminder"]]
    names, latest = {(each["id"], each["sequence"]) for each in told}, defaultdict(int)
    for each in told:
        if each["transition"] != "cleared":
            latest[each["id"]] = max(latest[each["id"]], each["sequence"])
    requests = cluster.webhook.requests[:]
    ends = {e.data["id"]: e.arrival_time for e in requests if e.data["transition"] == "cleared"}
    untold = {_name(e): e for e in alerts if e.transition in RAISING and latest[e.id] < e.sequence}
    lost = [
        each
        for each in untold.values()
        if ends.get(each.id, 0) - seconds(each.open_time) <= BACKLOG_AFTER_S
    ]
    return without(
        "Each alert reached the webhook",
        f"{len(names):,} notifications, and {len(told) - len(names)} repeats with the same id; "
        f"{len(untold) - len(lost)} alerts were over by then, and were told as cleared",
        [f"{each.kitchen}'s {each.kind} {_name(each)} did not" for each in lost],
    )


def _feedback(cluster, traffic):
    with cluster.postgres.connect(cluster.database) as connection:
        stored = connection.execute("SELECT kitchen, id FROM feedback").fetchall()
    problems = [f"{each} is lost" for each in set(traffic.feedback) - set(stored)]
    problems += ["some is stored twice"] * (len(stored) != len(set(stored)))
    problems += ["none was acknowledged"] * (not traffic.feedback)
    found = f"{len(traffic.feedback):,} acknowledged, and {len(stored):,} stored"
    return without("No acknowledged feedback is lost", found, problems)


def _sound_processes(cluster):
    problems = [
        f"{each.name} exited by itself"
        for each in cluster.replicas()
        if each.process.poll() is not None
    ]
    problems += [
        f"{each.log} has a traceback: {line[:100]}"
        for each in cluster.started
        for line in each.log.read_text().splitlines()
        # Those are how kafka-python tells of a broker that was killed. It carries on.
        if "Traceback" in line
        and "<KafkaTCPTransport" not in line
        and "Failed to build connection log_prefix" not in line
    ]
    letters = read(cluster, topics.DEAD_LETTERS)
    problems += [f"a dead letter of {each.service}: {each.cause}" for _, each in letters]
    return without(
        "Nothing crashed or became a dead letter", f"{len(cluster.started)} processes", problems
    )
