"""All that is held of one kitchen, an item at a time."""

from collections.abc import Iterator

from mirepoix.bus import topics
from mirepoix.host import Host
from mirepoix.messages import parse
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.audit_pb2 import FalseAlarm
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.gateway_service_pb2 import ExportKitchenResponse as Item
from mirepoix.v1.gateway_service_pb2 import ServiceMemory
from mirepoix.v1.runner_pb2 import Checkpoint
from mirepoix_gateway.audit import entry_in
from mirepoix_gateway.database import (
    ALERTS,
    AUDIT,
    EXPLANATIONS,
    FALSE_ALARMS,
    RECIPE_EXPLANATIONS,
    Database,
)
from mirepoix_gateway.unmapped import Unmapped


def items_of(kitchen: str, host: Host, database: Database, unmapped: Unmapped) -> Iterator[Item]:
    if settings := host.kitchens.all().get(kitchen):
        yield Item(settings=settings)
    if status := host.bus.table(topics.KITCHEN_STATUS).rows().get(kitchen):
        yield Item(status=status)
    major, minor = unmapped.parted(kitchen)
    for field in major + minor:
        yield Item(unmapped_field=field)
    for token in host.bus.table(topics.TOKENS).rows().values():
        if list(token.kitchens) == [kitchen]:
            yield Item(token=token)
    for topic in topics.GUARD_STATE, topics.NOTIFY_STATE:
        if saved := host.bus.latest(topic, kitchen):
            yield Item(memory=ServiceMemory(topic=topic.name, state=parse(Checkpoint, saved).state))
    for row in database.oldest(ALERTS, kitchen):
        yield Item(alert=Alert.FromString(row.message))
    for row in database.oldest(FALSE_ALARMS, kitchen):
        yield Item(false_alarm=FalseAlarm.FromString(row.message))
    for table in EXPLANATIONS, RECIPE_EXPLANATIONS:
        for row in database.oldest(table, kitchen):
            yield Item(explanation=Explanation.FromString(row.message))
    for row in database.oldest(AUDIT, kitchen):
        yield Item(audit_entry=entry_in(row))
