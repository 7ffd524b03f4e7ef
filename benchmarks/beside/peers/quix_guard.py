"""Readings to alerts on Quix Streams, with Mirepoix's own parsing and limits.

It is spared the rest of what Mirepoix does: timers, charts, the check for repeated observations,
dead letters, the history of alerts and metrics.
"""

import argparse
import gc
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import Mock

from quixstreams import Application, State, message_context
from quixstreams.models.serializers import Deserializer, Serializer

from mirepoix.host import Host
from mirepoix.kitchens import Kitchens
from mirepoix.kitchens.settings import kitchens_in
from mirepoix.options import Options
from mirepoix.payloads import Payload
from mirepoix.payloads.senml import Senml
from mirepoix.priority import YOUNG_OBJECTS
from mirepoix.settings import Settings
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.yaml_files import read_sections
from mirepoix_gateway.intake import Intake
from mirepoix_gateway.settings import GatewaySettings
from mirepoix_guard import snapshots
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import step


class ToProtobuf(Serializer):
    def __call__(self, value: Alert | Observation, ctx: Any) -> bytes:
        return value.SerializeToString()


class FromProtobuf(Deserializer):
    def __call__(self, value: bytes, ctx: Any) -> Observation:
        return Observation.FromString(value)


def observations(data: bytes) -> Iterator[Observation]:
    record, now = message_context(), time.time()
    for index, report in enumerate(senml.parse(Payload(data, "", now))):
        name = f"{record.topic}:{record.partition}:{record.offset}:{index}"
        for output in intake.admit_report(report, name, now):
            yield output.message


def guard_from_store(observation: Observation, state: State) -> list[Alert]:
    """As Quix's manual has it: get the state, change it, and set it."""
    stored = state.get_bytes("guard")
    before = snapshots.load(stored) if stored else KitchenState(observation.kitchen)
    after, alerts = step(before, observation, time.time(), limits)
    state.set_bytes("guard", snapshots.dump(after))
    return alerts


def guard_with_cache(observation: Observation, state: State) -> list[Alert]:
    """The store is read back only when it differs from what this process last wrote."""
    kitchen, stored = observation.kitchen, state.get_bytes("guard")
    if stored != written.get(kitchen):
        kept[kitchen] = snapshots.load(stored) if stored else KitchenState(kitchen)
    alerts = guard_in_memory(observation)
    written[kitchen] = snapshots.dump(kept[kitchen])
    state.set_bytes("guard", written[kitchen])
    return alerts


def guard_in_memory(observation: Observation) -> list[Alert]:
    kitchen = observation.kitchen
    before = kept.get(kitchen) or KitchenState(kitchen)
    kept[kitchen], alerts = step(before, observation, time.time(), limits)
    return alerts


GUARDS = {"store": guard_from_store, "cache": guard_with_cache, "memory": guard_in_memory}
TUNING: dict[str, Any] = {
    # By default a full queue stops all fetching for a second.
    "consumer_extra_config": {"fetch.queue.backoff.ms": 10},
    # Larger batches spare the broker, which shares the cores.
    "producer_extra_config": {"linger.ms": 100},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("state", choices=GUARDS)
parser.add_argument("settings", type=Path, help="Mirepoix's own file.")
parser.add_argument("folder", type=Path)
parser.add_argument("--tuned", action="store_true")
arguments = parser.parse_args()

settings = Settings.from_sections(read_sections(arguments.settings))
gateway = GatewaySettings(**settings.services["gateway"])
host = Host(Mock(), Mock(), kitchens=Kitchens(kitchens_in(settings.kitchens, settings.mappings)))
senml, intake, limits = Senml(Options(), host), Intake(gateway, host), GuardSettings()
intake.recent.add = lambda *_: None
kept: dict[str, KitchenState] = {}
written: dict[str, bytes] = {}

app = Application(
    settings.kafka.servers,
    consumer_group=f"{settings.kafka.prefix}quix",
    auto_offset_reset="earliest",
    state_dir=arguments.folder,
    **(TUNING if arguments.tuned else {}),
)
(
    app.dataframe(app.topic(gateway.topics[0].name, value_deserializer="bytes"))
    .apply(observations, expand=True)
    .group_by(
        lambda observation: observation.kitchen,
        name="kitchen",
        key_serializer="str",
        key_deserializer="bytes",
        value_serializer=ToProtobuf(),
        value_deserializer=FromProtobuf(),
    )
    .apply(GUARDS[arguments.state], stateful=arguments.state != "memory", expand=True)
    .to_topic(app.topic(f"{settings.kafka.prefix}alerts", value_serializer=ToProtobuf()))
)
if arguments.tuned:
    gc.set_threshold(YOUNG_OBJECTS)  # As `mirepoix serve` does.
app.run()
