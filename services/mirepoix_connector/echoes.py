"""Recognises our own alerts coming back. Read as a smoke sensor, one would hold itself open."""

import re

from mirepoix_connector.settings import OURS

_TOPIC = re.compile(rf"^{OURS}/|/{OURS}[^/]*(?:/[^/]+)?/config$")
_ENTITY = re.compile(rf"(?:binary_)?sensor\.{OURS}")


def is_our_topic(topic: str) -> bool:
    return bool(_TOPIC.search(topic))


def is_our_entity(entity_id: str) -> bool:
    return bool(_ENTITY.match(entity_id))
