"""The gateway's readers of the ingest topics: ours, and those that others write."""

from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.wrappers_pb2 import BytesValue

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.host import Host
from mirepoix.messages import set_time
from mirepoix.payloads import PAYLOADS, Payload
from mirepoix.runner.service import BULK, Handler
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_gateway.intake import Intake, summary
from mirepoix_gateway.settings import GatewaySettings, IngestTopic


def ingest_handlers(
    intake: Intake, settings: GatewaySettings, host: Host
) -> dict[str, Handler[Any]]:
    """A group for each topic, so that frames never queue ahead of readings."""
    handlers: dict[str, Handler[Any]] = {
        "gateway.readings": _Observations(intake, Subscription((topics.INGEST_READINGS,))),
        "gateway.media": _Observations(intake, Subscription((topics.INGEST_MEDIA,), sheds=True)),
        "gateway.devices": _Reports(intake),
    }
    for index, topic in enumerate(settings.topics):
        path = f"gateway.topics.{index}"
        if (group := f"gateway.topic.{topic.name}") in handlers:
            raise PreconditionError(f"setting {path}: '{topic.name}' is listed twice")
        if topic.name in {ours.name for ours in topics.BUILT_IN}:
            raise PreconditionError(f"setting {path}: '{topic.name}' is one of our own topics")
        handlers[group] = _Payloads(intake, topic, path, host)
    return handlers


def _name(record: Record) -> str:
    return f"{record.topic.name[-60:]}:{record.position}"


class _Observations(Handler[Observation]):
    def __init__(self, intake: Intake, subscription: Subscription) -> None:
        self.subscription = subscription
        if not subscription.sheds:
            self.batch_size = BULK
        self._intake = intake

    def handle(self, message: Observation, record: Record) -> Iterable[Outgoing]:
        return self._intake.admit(message, _name(record), record.append_time_ms / 1000)


class _Reports(Handler[DeviceReport]):
    batch_size = BULK
    subscription = Subscription((topics.INGEST_DEVICES,))

    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def handle(self, message: DeviceReport, record: Record) -> Iterable[Outgoing]:
        return self._intake.admit_report(message, _name(record), record.append_time_ms / 1000)


class _Payloads(Handler[BytesValue]):
    batch_size = BULK

    def __init__(self, intake: Intake, topic: IngestTopic, path: str, host: Host) -> None:
        self.subscription = Subscription((topics.Topic.of_others(topic.name),))
        self._intake = intake
        self._binding = topic
        self._format = PAYLOADS.create(topic.format, topic.options, f"{path}.options", host)

    def handle(self, message: BytesValue, record: Record) -> Iterator[Outgoing]:
        if not message.value:
            return  # A tombstone.
        arrival_time = record.append_time_ms / 1000
        sent_time = (record.create_time_ms or record.append_time_ms) / 1000
        faults = []
        reports = self._format.parse(Payload(message.value, record.key, sent_time))
        for index, report in enumerate(reports):
            zoneless = report.local_time or not report.observation.HasField("source_time")
            if zoneless and record.create_time_ms:
                # Or a backlog would seem to have happened all at once, just now.
                report.local_time = False
                set_time(report.observation.source_time, sent_time)
            try:
                yield from self._intake.admit_report(
                    self._binding.bind(report), f"{_name(record)}:{index}", arrival_time
                )
            except InvalidInputError as error:
                faults.append(str(error))
        if faults:
            raise InvalidInputError(summary(faults))
